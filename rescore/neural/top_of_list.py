"""Sparing a slow column the hypotheses that have no chance."""

from dataclasses import dataclass

import numpy as np

from lm.store import require
from rescore.costs.columns import Column
from rescore.costs.weighted import WeightedSum, weigh
from rescore.data.lists import NBest


@dataclass(frozen=True)
class TopOfList(Column, kind="neural/top-of-list"):
    """A slow column, computed only for the hypotheses that a cheaper system ranks highest.

    Those are the best `size` of a list that are within `beam` of its lowest total cost. The others
    get the cost of `stand_in`, an LM among the ranker's columns, moved by as much as the two
    differ on average in the top. So all costs are finite and on one scale, and being left out is
    by itself neither a gain nor a loss: the column can be tuned like any other.
    """

    column: Column
    ranker: WeightedSum
    stand_in: str
    size: int = 12
    beam: float = 10.0

    def costs(self, lists: NBest) -> np.ndarray:
        columns = self.ranker.column_costs(lists)
        if self.stand_in not in columns:  # Its weight is zero.
            columns[self.stand_in] = self.ranker.columns[self.stand_in].costs(lists)
        totals = weigh(lists, columns, self.ranker.weights)
        top = lists.top(totals, self.size)
        top = top.filter(totals[top.values] <= totals[lists.cheapest(totals)][top.rows] + self.beam)
        exact, guesses = self.column.costs(lists.select(top)), columns[self.stand_in]
        shifts = np.add.reduceat(exact - guesses[top.values], top.offsets[:-1]) / top.lengths
        costs = guesses + shifts[lists.owners]
        costs[top.values] = exact
        return costs

    def describe(self) -> str:
        return f"{self.column.describe()}, on the top {self.size} of each list"

    def validate(self) -> None:
        require(isinstance(self.column, Column) and isinstance(self.ranker, WeightedSum))
        require(self.stand_in in self.ranker.columns and self.size >= 1 and self.beam >= 0)
