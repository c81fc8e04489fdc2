"""The tuner: column weights that minimise word errors."""

from collections.abc import Mapping

import numpy as np

from lm.kernel import kernel
from rescore.dev import Dev
from rescore.lists import AC_COST, NBest

_CLIP = 100.0  # In units of a column's typical spread: past this, a cost is simply very high.
_PULL = 0.05  # Towards zero, in errors. Without it the softmax hardens into a staircase.


def tune_weights(dev: Dev, costs: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Minimise the expected errors under the softmax of the weighted costs."""
    from scipy.optimize import minimize

    pairs = [standardise(dev.lists, column) for column in costs.values()]
    columns, scales = np.array([column for column, _ in pairs]), np.array([s for _, s in pairs])

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        totals = np.einsum("k,kh->h", weights, columns)
        risk, slopes = expected_errors(totals, dev.errors, dev.lists.offsets)
        gradient = np.einsum("kh,h->k", columns, slopes)
        return risk + _PULL * weights @ weights, gradient + 2 * _PULL * weights

    bounds = [(0 if name == AC_COST else None, None) for name in costs]
    weights = minimize(objective, np.zeros(len(costs)), jac=True, bounds=bounds).x
    weights = _refine(dev, columns, weights)
    return dict(zip(costs, (weights / scales).tolist(), strict=True))


def standardise(lists: NBest, costs: np.ndarray) -> tuple[np.ndarray, float]:
    """Costs above their list's lowest, in units of their median; and that unit.

    A few huge costs would swamp a mean or a standard deviation.
    """
    costs = costs.clip(max=1e300)
    excess = costs - np.repeat(costs[lists.cheapest(costs)], lists.sizes)
    spread = excess[(excess > 1e-9) & (excess < 1e8)]
    scale = float(np.median(spread)) if len(spread) else 1.0
    return excess.clip(max=_CLIP * scale) / scale, scale


def _refine(dev: Dev, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Move each weight a little, where that lowers the true errors over a whole stretch."""
    factors = np.exp(np.linspace(-0.4, 0.4, 17))
    for k, column in enumerate(columns):
        rest = np.einsum("k,kh->h", weights, columns) - weights[k] * column
        errors = [
            dev.errors[dev.lists.cheapest(rest + f * weights[k] * column)].sum() for f in factors
        ]
        smoothed = np.convolve(errors, np.ones(5), "valid") + 1e-3 * np.abs(np.log(factors[2:-2]))
        weights[k] *= factors[2 + smoothed.argmin()]
    return weights


@kernel
def expected_errors(
    totals: np.ndarray, errors: np.ndarray, offsets: np.ndarray
) -> tuple[float, np.ndarray]:
    """The expected errors when hypotheses are drawn by exp(-total), and their gradient."""
    risk, slopes = 0.0, np.empty(len(totals))
    for u in range(len(offsets) - 1):
        rows = range(offsets[u], offsets[u + 1])
        lowest, mass, mean = np.inf, 0.0, 0.0
        for row in rows:
            lowest = min(lowest, totals[row])
        for row in rows:
            slopes[row] = np.exp(lowest - totals[row]) if totals[row] < lowest + 30 else 0.0
            mass += slopes[row]
            mean += slopes[row] * errors[row]
        mean /= mass
        for row in rows:
            slopes[row] *= (mean - errors[row]) / mass
        risk += mean
    return risk, slopes
