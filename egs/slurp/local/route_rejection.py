"""How much of two domains that the router never saw goes to the fallback.

Usage: route_rejection.py CORPUS. Every domain takes a turn, in alphabetical pairs. The threshold is
set on the other domains' DEV sentences, for 5% false rejection.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescore.route.classifier import Examples
from rescore.route.training import calibrate, read_labelled, train_classifiers
from rescore.wer.routing import RouteReport


def main(corpus: Path) -> None:
    (train, domains), dev = read_labelled(corpus / "train"), read_labelled(corpus / "dev")
    test, truth = read_labelled(corpus / "test")
    names = sorted(domains.names)
    print("| Left out | Their utterances rejected | Other utterances rejected |\n|---|--:|--:|")
    reports = {}
    for pair in zip(names[::2], names[1::2], strict=False):
        rows = np.flatnonzero(domains.among(list(pair)) < 0)
        examples = Examples.of(train.take(rows), domains.take(rows))
        router = replace(calibrate(examples, train_classifiers(examples), *dev), reject=5)
        report = RouteReport.of(router.route(test), truth, router.fallback)
        reports[", ".join(pair)] = np.array([report.rejected, report.outside])
    reports["All pairs"] = np.hstack(list(reports.values()))
    for name, (rejected, outside) in reports.items():
        theirs = f"{rejected[outside].sum()} of {outside.sum()}, {rejected[outside].mean():.1%}"
        print(f"| {name} | {theirs} | {rejected[~outside].mean():.1%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
