"""One list a call, warm: `System.best` beside KenLM's `score` on each hypothesis.

usage: live.py SYSTEM KENLM_MODEL DATA

Prints the microseconds a call of ours, then of KenLM's.
"""

import sys
import time

import kenlm
import numpy as np

import rescore

if __name__ == "__main__":
    system, score = rescore.System.load(sys.argv[1]), kenlm.Model(sys.argv[2]).score
    lists, calls = rescore.read_nbest(sys.argv[3]), []
    for u in np.flatnonzero(lists.sizes == 300):
        one = lists.take(np.array([u]))
        texts = [" ".join(one.hypotheses[i]) for i in range(300)]
        calls.append((texts, one.costs["ac_cost"].tolist(), one.costs["lm_cost"].tolist()))

    def ours(texts: list[str], acoustic: list[float], graph: list[float]) -> str:
        return system.best(texts, ac_cost=acoustic, lm_cost=graph)

    def theirs(texts: list[str], acoustic: list[float], graph: list[float]) -> str:
        rows = zip(texts, acoustic, graph, strict=True)
        costs = [0.1 * a + 0.5 * g - 1.151293 * score(text) for text, a, g in rows]
        return texts[costs.index(min(costs))]

    for choose in ours, theirs:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            for call in calls:
                choose(*call)
            times.append(time.perf_counter() - start)
        print(1e6 * min(times) / len(calls))
