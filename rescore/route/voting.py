"""How much say each hypothesis of an N-best list has in the list's domain."""

from collections.abc import Mapping

import numpy as np

from rescore.costs.tuner import standardise
from rescore.costs.weighted import posteriors
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.route.combiner import softmax

RANK, DOUBT = "rank", "doubt"
BY_RANK = {RANK: 1.0}  # Shares of 1, 1/2, 1/3...: needs no costs, and nothing fitted.


def shallow(lists: NBest, depth: int | None) -> NBest:
    """The first `depth` hypotheses of each list."""
    if depth is None or depth >= lists.sizes.max():
        return lists
    return lists.select(lists.top(lists.ranks, depth))


def evidence(lists: NBest, confidences: np.ndarray) -> dict[str, np.ndarray]:
    """Costs that speak against a hypothesis. One that fits no domain is likely misheard."""
    given = {name: lists.costs[name] for name in RECOGNISER_COSTS if name in lists.costs}
    return given | {RANK: np.log1p(lists.ranks), DOUBT: -confidences.astype(np.float64)}


def shares(
    lists: NBest, costs: Mapping[str, np.ndarray], weights: Mapping[str, float]
) -> np.ndarray:
    """The softmax, within each list, of the weighted costs."""
    totals = np.sum([weight * costs[name].clip(-1e12, 1e12) for name, weight in weights.items()], 0)
    return posteriors(totals, lists.offsets)


def pooled(lists: NBest, shares: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each list's weighted mean of scores, whose last axes are [hypothesis, domain]."""
    return np.add.reduceat(scores * shares.astype(np.float32)[:, None], lists.firsts, axis=-2)


def fit_weights(
    lists: NBest, costs: Mapping[str, np.ndarray], logits: np.ndarray, domains: np.ndarray
) -> dict[str, float]:
    """The weights under which the pooled logits, at their best temperature, predict `domains`."""
    from scipy.optimize import minimize

    pairs = {name: standardise(lists, column.clip(max=1e12)) for name, column in costs.items()}
    columns = {name: column.clip(max=100) for name, (column, _) in pairs.items()}
    ours, owners = np.flatnonzero(domains >= 0), lists.owners

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        said = shares(lists, columns, dict(zip(columns, x[1:], strict=True)))
        means = pooled(lists, said, logits).astype(np.float64)
        slopes = softmax(x[0] * means) * (domains >= 0)[:, None]
        cost = -np.log(slopes[ours, domains[ours]].clip(1e-300)).sum()
        slopes[ours, domains[ours]] -= 1
        level = (slopes * means).sum(axis=1)
        own = np.einsum("hd,hd->h", slopes.astype(np.float32)[owners], logits)
        pulls = x[0] * said * (level[owners] - own)
        gradient = np.array([level.sum(), *(pulls @ column for column in columns.values())])
        return cost + 0.5 * ((x - 1) ** 2).sum(), gradient + x - 1  # A weak prior, for few lists.

    start = np.ones(1 + len(columns))
    x = minimize(objective, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-5).x
    return {name: float(w / pairs[name][1]) for name, w in zip(columns, x[1:], strict=True)}
