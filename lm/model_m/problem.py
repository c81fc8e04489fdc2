"""One convex problem: the class factor, or the word factor of some classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lm.automaton import Arcs
from lm.errors import InputError
from lm.kernel import simd_kernel
from lm.model_m import owlqn
from lm.model_m.features import Features
from lm.model_m.objective import Likelihood
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader


@dataclass(frozen=True)
class Regulariser:
    """The penalty `l1 * |weight| + weight^2 / (2 * variance)`; the defaults are Chen's."""

    l1: float = 0.5
    variance: float = 6.0
    # Other penalties for some templates. Those of the word factor are named with "c0 " in front.
    by_template: Mapping[str, "Regulariser"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (0 <= self.l1 < 1e9 and 1e-9 < self.variance < 1e9):
            raise InputError("The l1 penalty must be 0 or more, the variance above 0, both finite.")


@dataclass(frozen=True)
class Solution:
    features: Features
    weights: np.ndarray
    cost: float
    objective: float
    events: int


@dataclass(frozen=True)
class Problem:
    symbols: Symbols
    arcs: Arcs  # Of the whole text,
    counts: np.ndarray  # and how often each is used.
    reader: ContextReader
    chosen: np.ndarray  # The arcs that are this problem's events.
    of_classes: bool

    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each event's outcome, and how many were on offer."""
        choices = self.symbols.choices[0 if self.of_classes else 1][self.arcs.words[self.chosen]]
        return choices[:, 1].copy(), choices[:, 2].copy()

    def keys(self, reader: ContextReader) -> np.ndarray:
        return self.symbols.context_keys(reader, self.arcs, self.chosen)

    def penalties(self, regulariser: Regulariser) -> np.ndarray:
        """Two rows: each template's l1, and the inverse of its variance."""
        own = [regulariser.by_template.get(t, regulariser) for t in self.reader.templates]
        return np.array([(x.l1, 1 / x.variance) for x in own], np.float32).T

    def likelihood(self) -> Likelihood:
        reader, counts = self.reader, self.counts[self.chosen]
        return Likelihood.of(self.keys(reader), reader.columns, *self.outcomes(), counts)

    def solve(self, likelihood: Likelihood, regulariser: Regulariser, tolerance: float) -> Solution:
        """Features that `likelihood` has not observed stay at 0."""
        events, features = int(self.counts[self.chosen].sum()), likelihood.features
        templates = np.repeat(features.templates, features.outcomes.lengths)
        l1, l2 = (penalty[templates] for penalty in self.penalties(regulariser))

        def smooth(weights: np.ndarray, gradient: np.ndarray, scales: np.ndarray) -> float:
            cost, expected = likelihood.normalise(weights)
            return cost + _penalise(weights, expected, features.observed, l2, gradient, scales)

        weights, objective = owlqn.minimise(smooth, l1, tolerance * events)
        return Solution(features, weights, likelihood.cost(weights), objective, events)


@simd_kernel
def _penalise(
    weights: np.ndarray,
    expected: np.ndarray,
    observed: np.ndarray,
    l2: np.ndarray,
    gradient: np.ndarray,
    scales: np.ndarray,
) -> float:
    """The smooth objective, less the normalisers. A scale of 0 holds a weight at 0."""
    total = 0.0
    for i in range(len(weights)):
        weight = np.float64(weights[i])
        total += weight * (0.5 * l2[i] * weight - observed[i])
        gradient[i] = expected[i] - observed[i] + l2[i] * weight
        scales[i] = 1 / (0.5 * (observed[i] + expected[i]) + l2[i]) if observed[i] else 0
    return total
