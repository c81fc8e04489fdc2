"""Table 1 of Ravuri and Stolcke (2016) on SLURP, beside the paper's figures on Cortana.

Usage: route_table.py CORPUS FOLDER. Classifiers are kept in FOLDER, and used again if found there.
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import rescore.route.kinds  # noqa: F401
from lm import store
from rescore.route.classifier import Classifier, Examples
from rescore.route.training import TRAINERS, Settings, calibrate, read_labelled
from rescore.wer.bootstrap import paired_difference
from rescore.wer.routing import RouteReport

# Classifiers, how they are combined, and the paper's accuracy and F1.
PAPER = [
    ("ratio", "binary", 90.20, 88.83),
    ("boosting", "binary", 91.03, 90.28),
    ("rnn", "binary", 89.31, 87.74),
    ("lstm", "binary", 91.08, 90.02),
    ("lstm-multiclass", "softmax", 91.32, 89.86),
    ("gru", "binary", 91.13, 90.06),
    ("gru-multiclass", "softmax", 91.29, 89.89),
    ("ratio + rnn", "binary", 91.37, 90.32),
    ("ratio + lstm", "binary", 91.84, 91.01),
    ("ratio + gru", "binary", 91.90, 91.04),
    ("boosting + lstm", "binary", 91.77, 90.91),
    ("boosting + gru", "binary", 91.78, 90.91),
    ("ratio + lstm-multiclass", "average", 91.82, 90.97),
    ("ratio + gru-multiclass", "average", 91.82, 91.00),
]
BEYOND = [
    ("model-m-ratio", "binary"),
    ("gru-multiclass, convolution 3", "softmax"),
]


def main(corpus: Path, folder: Path) -> None:
    examples = Examples.of(*read_labelled(corpus / "train"))
    dev, (test, truth) = read_labelled(corpus / "dev"), read_labelled(corpus / "test")

    @cache
    def classifier(name: str) -> Classifier:
        path, (kind, _, width) = folder / name.replace(" ", ""), name.partition(", convolution ")
        if not path.exists():
            store.save(TRAINERS[kind](examples, Settings(convolution=int(width or 0))), path)
        return store.load(path, Classifier, "classifier")

    print("| Classifiers | Combination | Accuracy | Macro-F1 | Paper's accuracy | Paper's F1 |")
    print("|---|---|--:|--:|--:|--:|")
    right = {}
    for names, combination, *paper in PAPER + BEYOND:
        members = {name: classifier(name) for name in names.split(" + ")}
        router = replace(calibrate(examples, members, *dev, combination), reject=0)
        report = RouteReport.of(router.route(test), truth, router.fallback)
        right[names] = report.right
        figures = " | ".join(f"{x:.2f}" for x in (report.accuracy, report.macro_f1, *paper))
        print(f"| {names} | {combination} | {figures} |{'' if paper else ' | |'}", flush=True)
    both = right["ratio + gru"]
    for alone in "ratio", "gru":
        fewer = 1 - (~both).sum() / (~right[alone]).sum()
        gain = paired_difference(right[alone], both)
        print(f"ratio + gru against {alone}: {fewer:.1%} fewer errors; accuracy {gain}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
