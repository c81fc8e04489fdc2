"""Sparing the slow columns the hopeless hypotheses."""

from dataclasses import dataclass

import numpy as np

from lm.ragged import Ragged
from lm.store import Stored, require
from rescore.costs.weighted import WeightedSum
from rescore.data.lists import NBest


@dataclass(frozen=True)
class Shortlist(Stored, kind="shortlist"):
    ranker: WeightedSum  # A quick one.
    depth: int
    renumbers: bool = False  # Whether the columns see ranks on the shortlist, not the first pass's.

    def cut(self, lists: NBest) -> tuple[NBest, Ragged]:
        """The best of each list and the first pass's choice, in their order; and their rows."""
        rows = Ragged.positions(lists.offsets)
        if lists.sizes.max() <= self.depth:
            return lists, rows
        keep = np.zeros(len(lists.hypotheses), bool)
        keep[lists.top(self.ranker.totals(lists), self.depth).values] = True
        keep[lists.firsts] = True
        short = lists.select(rows := rows.filter(keep))
        return short.renumbered() if self.renumbers else short, rows

    def validate(self) -> None:
        require(isinstance(self.ranker, WeightedSum) and isinstance(self.depth, int))
        require(0 < self.depth < 1 << 31)
