"""A system: named cost columns and their weights."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import lm.load  # noqa: F401  Lets files name every kind of model.
from lm import store
from lm.errors import InputError
from lm.files import StrPath
from rescore.columns import Column, TableCost
from rescore.formats.kaldi_nbest import WORDS
from rescore.lists import RECOGNISER_COSTS, NBest

SYSTEM_FILE = "system.safetensors"
TOTAL_COST = "total_cost"

store.declare_homes(
    {"learned": "rescore.learned", "route": "rescore.route.kinds", "causal-lm": "rescore.causal_lm"}
)


@dataclass(frozen=True)
class System(store.Stored, kind="system"):
    """Chooses the hypothesis with the lowest weighted sum of costs."""

    columns: Mapping[str, Column]
    weights: Mapping[str, float]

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
        return [table for table in named if table not in RECOGNISER_COSTS]

    def column_costs(self, lists: NBest) -> dict[str, np.ndarray]:
        return {name: column.costs(lists) for name, column in self._active.items()}

    def total_costs(self, lists: NBest) -> np.ndarray:
        return weigh(self.column_costs(lists), self.weights, len(lists.hypotheses))

    def choose(self, lists: NBest) -> np.ndarray:
        """The best hypothesis of each list."""
        return lists.cheapest(self.total_costs(lists))

    def rerank(self, lists: NBest) -> NBest:
        """The lists in the system's order, with every column and the total among their costs."""
        costs = self.column_costs(lists)
        total = weigh(costs, self.weights, len(lists.hypotheses))
        return replace(lists, costs={**lists.costs, **costs, TOTAL_COST: total}).sorted_by(total)

    def best(
        self, hypotheses: Sequence[str], state: str | None = None, **costs: Sequence[float]
    ) -> str:
        """Rescore one utterance: `system.best(texts, ac_cost=[...], lm_cost=[...])`."""
        lists = NBest.of({"utterance": hypotheses}, costs, None if state is None else [state])
        return hypotheses[self.choose(lists)[0]]

    def describe(self) -> dict[str, object]:
        return {"type": "system"} | {
            name: f"weight {self.weights[name]:.5g} ({column.describe()})"
            for name, column in self.columns.items()
        }

    def validate(self) -> None:
        store.require(all(isinstance(column, Column) for column in self.columns.values()))

    @property
    def _active(self) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if self.weights[name]}


def system_file(folder: StrPath) -> Path:
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"{folder}: is a file, and a system is a folder. Use another name.")
    return Path(folder, SYSTEM_FILE)


def weigh(costs: Mapping[str, np.ndarray], weights: Mapping[str, float], size: int) -> np.ndarray:
    """The weighted sum. An infinite cost rules a hypothesis out, even under a negative weight."""
    total = np.zeros(size)
    for name, column in costs.items():
        if weights[name]:
            with np.errstate(over="ignore", invalid="ignore"):
                total += weights[name] * column
    total[~np.isfinite(total)] = np.inf
    return total
