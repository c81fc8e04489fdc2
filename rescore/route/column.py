"""Routing as a stage of rescoring: a mixture of domain models, weighed by the router.

A domain's model is the general model, whatever that is, times the ratio by which the domain's text
departs from all the text (fast marginal adaptation, taken to n-grams, and left unnormalised):

    P(words | list) = P_general(words) * sum over d of P(d | list) * ratio_d(words)

The general model factors out and keeps its own column, so it is scored only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.automaton import Arcs, expand
from lm.backoff import BackoffModel
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from lm.store import Stored, require
from rescore.costs.columns import Column
from rescore.data.lists import NBest
from rescore.route.classifier import Examples, normalised, restricted
from rescore.route.router import Router

# For each order, the domain's share where its model is interpolated with that of all the text.
_SHARES = {1: 0.8, 4: 0.5}
_NEGLIGIBLE = 1e-3  # A domain with a lower posterior leaves its share to the general model.


@dataclass(frozen=True)
class DomainModel(Stored, kind="route/domain-model"):
    """Kneser-Ney models of one domain's text, or of all the text, at each order."""

    models: Sequence[BackoffModel]

    def costs(self, arcs: Arcs) -> list[np.ndarray]:
        return [model.arc_costs(arcs) for model in self.models]

    def validate(self) -> None:
        require(all(isinstance(model, BackoffModel) for model in self.models))
        require([model.order for model in self.models] == list(_SHARES))


@dataclass(frozen=True)
class RoutedCost(Column, kind="route/cost"):
    """What routing adds to the general model's cost. With `hard`, the best domain takes all."""

    router: Router
    background: DomainModel
    models: Sequence[DomainModel]  # In the order of the router's domains.
    hard: bool = False

    def costs(self, lists: NBest) -> np.ndarray:
        routes = self.router.route_lists(lists)
        weights = routes.posteriors.astype(np.float64)
        if self.hard:
            weights = np.eye(len(self.models))[weights.argmax(axis=1)]
        weights[(weights < _NEGLIGIBLE) | routes.rejected[:, None]] = 0
        sentences = restricted(self.router.vocab, normalised(lists.hypotheses)).sentences
        owners = lists.owners
        with np.errstate(divide="ignore"):
            total = np.log((1 - weights.sum(axis=1)).round(6).clip(0))[owners]
        alike: dict[bytes, list[int]] = {}  # Domains of the same lists, as all of a lone one's are.
        for domain in np.flatnonzero(weights.any(axis=0)).tolist():
            alike.setdefault((weights[:, domain] > 0).tobytes(), []).append(domain)
        shares = np.array(list(_SHARES.values()))[:, None]
        for domains in alike.values():
            rows = np.flatnonzero(weights[owners, domains[0]])
            arcs, paths = expand(sentences.take(rows), max(_SHARES) - 1)
            own = np.array([self.models[domain].costs(arcs) for domain in domains])
            ratios = 1 - shares + shares * np.exp(self.background.costs(arcs) - own)
            log_ratios = [paths.sums(x) for x in np.log(ratios).mean(axis=1)]  # A geometric mean.
            terms = np.log(weights[:, domains][owners[rows]].T) + log_ratios
            total[rows] = np.logaddexp(total[rows], np.logaddexp.reduce(terms))
        return -total

    def rounded(self) -> Self:
        """A copy that routes and scores nearly the same, and is stored in a fifth of the space."""
        classifiers = {name: x.rounded() for name, x in self.router.classifiers.items()}
        background, *models = (
            DomainModel([model.rounded() for model in part.models])
            for part in (self.background, *self.models)
        )
        router = replace(self.router, classifiers=classifiers)
        return replace(self, router=router, background=background, models=models)

    def describe(self) -> str:
        return f"{'hard' if self.hard else 'soft'} routing among {len(self.models)} domains"

    def validate(self) -> None:
        require(isinstance(self.router, Router) and len(self.models) == len(self.router.domains))
        for part in self.background, *self.models:
            require(isinstance(part, DomainModel))
            require(all(model.vocab == self.router.vocab for model in part.models))


def train_domain_model(examples: Examples, domain: str | None) -> DomainModel:
    """The model of one domain, or with None the background. Each is a job of its own."""
    names = examples.domains.names
    if domain is not None and domain not in names:
        raise InputError(f"No domain is named {domain!r}. There are {', '.join(names)}.")
    wanted = np.array([domain in (None, name) for name in names])
    text = examples.text(wanted[examples.domains.ids])
    return DomainModel([train_kneser_ney(text, n, examples.vocab, quiet=True) for n in _SHARES])
