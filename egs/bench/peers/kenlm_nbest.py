"""The usual Python loop over KenLM: read three tables, score, choose.

usage: kenlm_nbest.py MODEL FOLDER
"""

import sys
from pathlib import Path

import kenlm


def main(model_path: str, folder: Path) -> None:
    score = kenlm.Model(model_path).score
    best: dict[str, tuple[float, str]] = {}
    tables = ((folder / name).open() for name in ("words_text", "ac_cost", "lm_cost"))
    for row, acoustic, graph in zip(*tables, strict=True):
        key, _, words = row.rstrip().partition(" ")
        cost = 0.1 * float(acoustic.split()[1]) + 0.5 * float(graph.split()[1])
        cost -= 0.5 * 2.302585 * score(words)
        utterance = key.rpartition("-")[0]
        if utterance not in best or cost < best[utterance][0]:
            best[utterance] = cost, words
    sys.stdout.writelines(f"{utterance} {words}\n" for utterance, (_, words) in best.items())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
