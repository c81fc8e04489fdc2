"""Columns with weights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lm.store import Stored, require
from rescore.costs.columns import Column
from rescore.data.lists import NBest


@dataclass(frozen=True)
class WeightedSum(Stored, kind="weighted-sum"):
    columns: Mapping[str, Column]
    weights: Mapping[str, float]

    def column_costs(self, lists: NBest) -> dict[str, np.ndarray]:
        return {name: x.costs(lists) for name, x in self.columns.items() if self.weights[name]}

    def validate(self) -> None:
        require(all(isinstance(column, Column) for column in self.columns.values()))


def weigh(costs: Mapping[str, np.ndarray], weights: Mapping[str, float], size: int) -> np.ndarray:
    """The weighted sum. An infinite cost rules a hypothesis out, even under a negative weight."""
    total = np.zeros(size)
    for name, column in costs.items():
        if weights[name]:
            with np.errstate(over="ignore", invalid="ignore"):
                total += weights[name] * column
    total[~np.isfinite(total)] = np.inf
    return total
