"""Columns with weights, and what their totals say of a list."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.kernel import inline, kernel
from lm.store import Stored, require
from rescore.costs.columns import Column
from rescore.data.lists import NBest


@dataclass(frozen=True)
class WeightedSum(Stored, kind="weighted-sum"):
    columns: Mapping[str, Column]
    weights: Mapping[str, float]

    @cached_property
    def active(self) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if self.weights[name]}

    def column_costs(self, lists: NBest) -> dict[str, np.ndarray]:
        return {name: column.costs(lists) for name, column in self.active.items()}

    def totals(self, lists: NBest) -> np.ndarray:
        return weigh(lists, self.column_costs(lists), self.weights)

    def validate(self) -> None:
        require(all(isinstance(column, Column) for column in self.columns.values()))
        require(all(np.isfinite(self.weights[name]) for name in self.columns))


def weigh(
    lists: NBest, costs: Mapping[str, np.ndarray], weights: Mapping[str, float]
) -> np.ndarray:
    """The weighted sums. An infinite cost rules a hypothesis out, whatever its table's weight."""
    totals = np.zeros(len(lists.hypotheses))
    with np.errstate(over="ignore", invalid="ignore"):
        for name, column in costs.items():
            if weights[name]:
                totals += weights[name] * column
    totals[~np.isfinite(totals)] = np.inf
    for table in lists.costs.values():
        totals[table == np.inf] = np.inf
    return totals


@kernel
def posteriors(totals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The softmax of the negated totals within each list."""
    shares = np.empty(len(totals))
    for u in range(len(offsets) - 1):
        softmax(totals, offsets[u], offsets[u + 1], shares)
    return shares


@inline
def softmax(totals: np.ndarray, start: int, stop: int, shares: np.ndarray) -> float:
    """Of one list, whose soft minimum is returned. If all of it is ruled out, all are equal."""
    lowest, mass = 1e300, 0.0
    for row in range(start, stop):
        lowest = min(lowest, totals[row])
    for row in range(start, stop):
        excess = min(totals[row], 1e300) - lowest
        shares[row] = np.exp(-excess) if excess < 30 else 0.0
        mass += shares[row]
    for row in range(start, stop):
        shares[row] /= mass
    return lowest - np.log(mass)
