"""The tuner: weights that minimise word errors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.costs.columns import spread
from rescore.costs.dev import Dev
from rescore.costs.weighted import softmax, weigh
from rescore.data.lists import AC_COST, NBest

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PULL = 0.05  # Towards zero, in errors.
_SHARPNESS = 1.5
BREAKING = 0.5


@dataclass(frozen=True)
class Risk:
    """The soft word errors when each list's hypotheses are drawn by exp(-total cost).

    Weights are one vector: those of the columns, in their own units, then those of the features.
    """

    names: list[str]
    columns: np.ndarray  # [column, hypothesis], standardised,
    units: np.ndarray  # and what each was divided by.
    errors: Ragged
    barred: np.ndarray  # Infinity for a hypothesis that is ruled out, and otherwise 0.
    features: "csr_array | None" = None  # Scaled so that their weights have a unit prior.

    @classmethod
    def of(cls, dev: Dev, costs: Mapping[str, np.ndarray], breaking: float = BREAKING) -> Self:
        """`breaking` is what it costs, beside its errors, to spoil a first pass that was right."""
        columns, units = zip(*(standardise(dev.lists, c) for c in costs.values()), strict=True)
        spoils = np.repeat(dev.errors[dev.lists.firsts] == 0, dev.lists.sizes) & (dev.errors > 0)
        errors = Ragged(dev.errors + breaking * spoils, dev.lists.offsets)
        barred = np.where(weigh(dev.lists, costs, dict.fromkeys(costs, 1.0)) == np.inf, np.inf, 0)
        return cls(list(costs), np.array(columns), np.array(units), errors, barred)

    def take(self, utterances: np.ndarray) -> "Risk":
        rows = Ragged.positions(self.errors.offsets).take(utterances)
        features = None if self.features is None else self.features[rows.values]
        columns = self.columns.take(rows.values, 1)
        errors, barred = rows.map(self.errors.values), self.barred[rows.values]
        return Risk(self.names, columns, self.units, errors, barred, features)

    def totals(self, weights: np.ndarray) -> np.ndarray:
        totals = np.einsum("k,kh->h", weights[: len(self.names)], self.columns) + self.barred
        return (
            totals if self.features is None else totals + self.features @ weights[len(self.names) :]
        )

    def minimise(self) -> np.ndarray:
        from scipy.optimize import Bounds, minimize

        num, start = len(self.names), np.zeros(len(self.names))
        if self.features is not None:
            start = np.r_[replace(self, features=None).minimise(), np.zeros(self.features.shape[1])]
        stiffness, lowest = np.ones(len(start)), np.full(len(start), -np.inf)
        stiffness[:num] = 2 * _PULL
        if AC_COST in self.names:  # A huge acoustic cost must never become a merit.
            lowest[self.names.index(AC_COST)] = 0

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            risks, slopes = soft_errors(self.totals(weights), self.errors, _SHARPNESS)
            gradient = stiffness * weights
            penalty = np.einsum("i,i", gradient, weights) / 2
            gradient[:num] += np.einsum("kh,h->k", self.columns, slopes)
            if self.features is not None:
                gradient[num:] += slopes @ self.features
            return risks.sum() + penalty, gradient

        settings = {"ftol": 1e-9 if self.features is None else 2e-5, "maxiter": 100, "maxcor": 6}
        return minimize(objective, start, jac=True, bounds=Bounds(lowest), options=settings).x

    def column_weights(self, weights: np.ndarray) -> dict[str, float]:
        """For the columns as they were given."""
        return dict(
            zip(self.names, (weights[: len(self.names)] / self.units).tolist(), strict=True)
        )


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Folds are tuned on threads of our own, which BLAS's would only fight with."""
    import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


def tune_weights(dev: Dev, costs: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Minimise the soft errors, then refine on the true ones."""
    risk = Risk.of(dev, costs, breaking=0)
    return risk.column_weights(_refine(dev, risk, risk.minimise()))


def standardise(lists: NBest, costs: np.ndarray) -> tuple[np.ndarray, float]:
    """Costs above their list's lowest, in units of their spread, or 0 if infinite; and the unit."""
    unit, finite = spread(lists, costs), costs.clip(max=1e300)
    return np.where(costs == np.inf, 0, finite - lists.lowest(finite)) / unit, unit


def soft_errors(
    totals: np.ndarray, errors: Ragged, sharpness: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Each list's -log E[exp(-sharpness * errors)] / sharpness, and its gradient in `totals`.

    It is far less noisy than a count of errors and, unlike their mean, is not lowered by a softmax
    that hardens into a staircase.
    """
    return _soft_errors(totals, errors.values, errors.offsets, sharpness)


def _refine(dev: Dev, risk: Risk, weights: np.ndarray) -> np.ndarray:
    """Move each weight a little, where that lowers the true errors over a whole stretch."""
    factors = np.exp(np.linspace(-0.4, 0.4, 17))
    for k, column in enumerate(risk.columns):
        rest = risk.totals(weights) - weights[k] * column
        errors = [dev.wer(dev.lists.cheapest(rest + f * weights[k] * column)) for f in factors]
        smoothed = np.convolve(errors, np.ones(5), "valid") + 1e-9 * np.abs(np.log(factors[2:-2]))
        weights[k] *= factors[2 + smoothed.argmin()]
    return weights


@kernel
def _soft_errors(
    totals: np.ndarray, errors: np.ndarray, offsets: np.ndarray, sharpness: float
) -> tuple[np.ndarray, np.ndarray]:
    risks, slopes = np.empty(len(offsets) - 1), np.empty(len(totals))
    tilted, shares = totals + sharpness * errors, np.empty(len(totals))
    for u in range(len(risks)):
        start, stop = offsets[u], offsets[u + 1]
        risks[u] = (
            softmax(tilted, start, stop, slopes) - softmax(totals, start, stop, shares)
        ) / sharpness
        for row in range(start, stop):
            slopes[row] = (slopes[row] - shares[row]) / sharpness
    return risks, slopes
