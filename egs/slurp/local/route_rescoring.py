"""Routing from whole lists against the first-pass best, and routed rescoring against unrouted.

Usage: route_rescoring.py CORPUS. Every system has the recogniser's costs, word and letter counts
and a mixture of three Model Ms, with weights tuned on DEV.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from classing.cluster import cluster
from lm.mixture import Mixture
from lm.model_m import train_model_m
from rescore.costs.columns import LetterCount, ModelCost, WordCount
from rescore.costs.dev import Dev
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import weigh
from rescore.route.routing import domain_table
from rescore.route.training import read_labelled, train_routed_cost
from rescore.wer.bootstrap import paired_difference
from rescore.wer.routing import RouteReport


def main(corpus: Path) -> None:
    train, domains = read_labelled(corpus / "train")
    dev, test = Dev.read(corpus / "dev"), Dev.read(corpus / "test")
    dev_domains = domain_table(corpus / "dev").labels(dev.lists.utterances)
    truth = domain_table(corpus / "test").labels(test.lists.utterances)
    routed = train_routed_cost(train, domains, dev.lists, dev.references, dev_domains)

    router = routed.router
    first = router.route(test.lists.transcripts(test.lists.firsts))
    best, whole = (
        RouteReport.of(routes, truth, router.fallback)
        for routes in (first, router.route_lists(test.lists))
    )
    print(f"accuracy from the first-pass best {best.accuracy:.2f}, from lists {whole.accuracy:.2f}")
    print(f"  {paired_difference(best.right, whole.right)}")

    general = Mixture.of([train_model_m(train, cluster(train, n), 4) for n in (30, 80, 200)])
    columns = {"lm": ModelCost(general), "words": WordCount(), "letters": LetterCount()}
    shared = [
        {**part.lists.costs, **{name: column.costs(part.lists) for name, column in columns.items()}}
        for part in (dev, test)
    ]
    shuffled = domains.take(np.random.default_rng(0).permutation(len(train)))
    systems = {
        "unrouted": None,
        "routed": routed,
        "hard routing": replace(routed, hard=True),
        "shuffled domains": train_routed_cost(train, shuffled, dev.lists, dev.references),
    }
    errors = {}
    for name, column in systems.items():
        on_dev, on_test = (
            costs | ({"routing": column.costs(part.lists)} if column else {})
            for costs, part in zip(shared, (dev, test), strict=True)
        )
        chosen = test.lists.cheapest(weigh(test.lists, on_test, tune_weights(dev, on_dev)))
        errors[name] = test.errors[chosen]
        print(f"{name}: WER {test.wer(chosen):.2f}")
        if column:
            words = test.references.sentences.lengths
            print(f"  {paired_difference(errors['unrouted'], errors[name], words)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
