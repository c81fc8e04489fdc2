"""A system: named cost columns and their weights."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import lm.load  # noqa: F401  Lets files name every kind of model.
from lm import store
from lm.errors import InputError
from lm.files import StrPath
from lm.ragged import Ragged
from rescore.costs.columns import Column, TableCost
from rescore.costs.weighted import WeightedSum, weigh
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.formats.kaldi_nbest import WORDS

if TYPE_CHECKING:
    from rescore.route.column import RoutedCost
    from rescore.route.router import Routes
    from rescore.system.consensus import Calibration, Confidences

SYSTEM_FILE = "system.safetensors"
TOTAL_COST = "total_cost"
ROUTING = "routing"  # The column that has the router, if there is one.
_LEAD = 0.02  # Enough to survive the rounding of costs in a lattice.

store.declare_homes(
    {
        "learned": "rescore.costs.learned",
        "neural": "rescore.neural",
        "phrases": "rescore.costs.phrases",
        "calibration": "rescore.system.consensus",
        "route": "rescore.route.kinds",
        "causal-lm": "rescore.neural.causal_lm",
    }
)


@dataclass(frozen=True)
class System(WeightedSum, kind="system"):
    """Chooses the hypothesis with the lowest weighted sum of costs."""

    shortlist: "Shortlist | None" = None
    # If set, the choice is by minimum Bayes risk, under the softmax of the totals times this.
    risk_scale: float | None = None
    calibration: "Calibration | None" = None

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            for file in name, getattr(column, "table", name):  # Both are used as file names.
                if not re.fullmatch(r"\w[\w.-]*", file) or file in (WORDS, TOTAL_COST):
                    raise InputError(f"{file!r} cannot name a column. Use another plain word.")
            if not np.isfinite(self.weights[name]):
                raise InputError(f"The weight of {name} must be finite, not {self.weights[name]}.")

    @classmethod
    def load(cls, path: StrPath) -> "System":
        """Open a system's folder."""
        file = Path(path, SYSTEM_FILE) if Path(path).is_dir() else path
        if not Path(file).exists():
            raise InputError(f"{path}: no system here. Make one with rescore fit, tune or system.")
        return store.load(file, cls, "system")

    def save(self, path: StrPath) -> None:
        """Write the system, models and all, into a folder."""
        store.save(self, system_file(path))

    @property
    def tables(self) -> list[str]:
        """The user's own cost tables that the lists must come with."""
        named = (column.table for column in self._active.values() if isinstance(column, TableCost))
        own = [table for table in named if table not in RECOGNISER_COSTS]
        return own + (self.shortlist.system.tables if self.shortlist else [])

    def column_costs(
        self, lists: NBest, known: Mapping[str, np.ndarray] | None = None
    ) -> dict[str, np.ndarray]:
        """Each column that has a weight. Hypotheses off the shortlist cost infinity.

        `known` has any columns' costs on the shortlist that need not be computed again.
        """
        rows = self.shortlist.rows(lists) if self.shortlist else None
        short, known = lists if rows is None else lists.select(rows).renumbered(), known or {}
        costs = {n: known[n] if n in known else x.costs(short) for n, x in self._active.items()}
        if rows is not None:
            for name, column in costs.items():
                costs[name] = np.full(len(lists.hypotheses), np.inf)
                costs[name][rows.values] = column
        return costs

    def total_costs(
        self, lists: NBest, costs: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """The weighted sums; but a minimum-risk choice is moved just ahead of the cheapest."""
        costs = self.column_costs(lists) if costs is None else costs
        totals = weigh(costs, self.weights, len(lists.hypotheses))
        if self.risk_scale:
            from rescore.system.consensus import minimum_risk

            cheapest, safest = lists.cheapest(totals), minimum_risk(lists, totals, self.risk_scale)
            totals[safest] = totals[cheapest] - _LEAD * (safest != cheapest)
        return totals

    def choose(self, lists: NBest) -> np.ndarray:
        """The best hypothesis of each list."""
        return lists.cheapest(self.total_costs(lists))

    def rerank(self, lists: NBest) -> NBest:
        """The lists in the system's order, with every column and the total among their costs."""
        costs = self.column_costs(lists)
        total = self.total_costs(lists, costs)
        return replace(lists, costs={**costs, **lists.costs, TOTAL_COST: total}).sorted_by(total)

    def confidences(self, lists: NBest) -> "Confidences":
        """The choices, with the chance that each is right, and that each of its words is."""
        if not self.calibration:
            raise InputError("This system has no confidences: make it with rescore fit or tune.")
        costs = self.column_costs(lists)
        totals = weigh(costs, self.weights, len(lists.hypotheses))
        chosen = lists.cheapest(self.total_costs(lists, costs))
        return self.calibration.confidences(lists, totals, chosen)

    def domains(self, lists: NBest) -> "Routes":
        """The domain of each utterance, judged from its list."""
        short = lists.select(self.shortlist.rows(lists)) if self.shortlist else lists
        return self._routing.router.route_lists(short)

    def with_hard_routing(self) -> "System":
        """Let the likeliest domain's model take all, instead of mixing them by posterior."""
        return replace(self, columns={**self.columns, ROUTING: replace(self._routing, hard=True)})

    def best(
        self, hypotheses: Sequence[str], state: str | None = None, **costs: Sequence[float]
    ) -> str:
        """Rescore one utterance: `system.best(texts, ac_cost=[...], lm_cost=[...])`."""
        lists = NBest.of({"utterance": hypotheses}, costs, None if state is None else [state])
        return hypotheses[self.choose(lists)[0]]

    def describe(self) -> dict[str, object]:
        facts: dict[str, object] = {"type": "system"}
        if self.shortlist:
            names = ", ".join(self.shortlist.system.columns)
            facts["shortlist"] = f"the {self.shortlist.depth} best by {names}"
        for name, column in self.columns.items():
            facts[name] = f"weight {self.weights[name]:.5g} ({column.describe()})"
        return facts | {"choice": "minimum risk" if self.risk_scale else "lowest cost"}

    def validate(self) -> None:
        super().validate()
        store.require(0 <= (self.risk_scale or 0) < np.inf)

    @property
    def _routing(self) -> "RoutedCost":
        from rescore.route.column import RoutedCost

        column = self.columns.get(ROUTING)
        if not isinstance(column, RoutedCost):
            raise InputError("This system has no router: fit it on a TRAIN that has utt2domain.")
        return column

    @property
    def _active(self) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if self.weights[name]}


@dataclass(frozen=True)
class Shortlist(store.Stored, kind="shortlist"):
    """A quick system that spares the slow columns the hopeless hypotheses."""

    system: System
    depth: int

    def rows(self, lists: NBest) -> Ragged:
        """The best of each list and the first pass's choice, in the first pass's order."""
        keep = np.zeros(len(lists.hypotheses), bool)
        keep[lists.top(self.system.total_costs(lists), self.depth).values] = True
        keep[lists.firsts] = True
        return Ragged.positions(lists.offsets).filter(keep)

    def validate(self) -> None:
        store.require(isinstance(self.system, System) and isinstance(self.depth, int))
        store.require(0 < self.depth < 1 << 31)


def system_file(folder: StrPath) -> Path:
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"{folder}: is a file, and a system is a folder. Use another name.")
    return Path(folder, SYSTEM_FILE)
