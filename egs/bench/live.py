"""One list a call, warm: `System.best`, and KenLM's `score` on each hypothesis.

usage: live.py SYSTEM DATA FEWEST MOST [KENLM_MODEL]

Calls have from FEWEST to MOST hypotheses. Prints the microseconds a call of ours, then of KenLM's.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import rescore

CALLS = 1000

Call = tuple[list[str], dict[str, list[float]]]


def read_calls(data: str, fewest: int, most: int) -> list[Call]:
    lists, calls = rescore.read_nbest(data), []
    for i, u in enumerate(np.flatnonzero(lists.sizes >= most)[:CALLS]):
        one, depth = lists.take(np.array([u])), fewest + i % (most - fewest + 1)
        costs = {name: column[:depth].tolist() for name, column in one.costs.items()}
        calls.append(([" ".join(one.hypotheses[h]) for h in range(depth)], costs))
    if not calls:
        sys.exit(f"{data} has no list of {most} hypotheses.")
    return calls


def microseconds(choose: Callable[..., str], calls: list[Call]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        for texts, costs in calls:
            choose(texts, **costs)
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / len(calls)


def with_kenlm(path: str) -> Callable[..., str]:
    import kenlm

    score = kenlm.Model(path).score

    def choose(texts: list[str], ac_cost: list[float], lm_cost: list[float]) -> str:
        rows = zip(texts, ac_cost, lm_cost, strict=True)
        costs = [0.1 * a + 0.5 * g - 1.151293 * score(text) for text, a, g in rows]
        return texts[costs.index(min(costs))]

    return choose


if __name__ == "__main__":
    system, calls = (
        rescore.System.load(sys.argv[1]),
        read_calls(sys.argv[2], *map(int, sys.argv[3:5])),
    )
    print(microseconds(system.best, calls))
    for model in sys.argv[5:]:
        print(microseconds(with_kenlm(model), calls))
