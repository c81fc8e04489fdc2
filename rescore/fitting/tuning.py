"""Making a system from models that exist already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lm.errors import InputError
from rescore.costs.columns import Column, LetterCount, ModelCost, Rank, TableCost, WordCount
from rescore.costs.dev import Comparison, Dev
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import weigh
from rescore.data.lists import AC_COST, LM_COST, RECOGNISER_COSTS, NBest
from rescore.formats.source import Data, as_source
from rescore.system.consensus import Calibration
from rescore.system.models import Model, as_model
from rescore.system.system import System


@dataclass(frozen=True)
class Tuned:
    """A system, and how it does on the lists that it was tuned on."""

    system: System
    dev: Comparison


def tune(
    dev: Data | Dev, models: Sequence[Model], tables: Sequence[str] = (), letter_count: bool = False
) -> Tuned:
    """Weigh the models, the recogniser's costs, a word count and the user's own cost `tables`."""
    own = _model_columns(models) | table_columns(tables)
    if letter_count:
        own["letter_count"] = LetterCount()
    dev = dev if isinstance(dev, Dev) else Dev.read(as_source(dev, tables))
    columns = base_columns(dev.lists) | own
    costs = {name: column.costs(dev.lists) for name, column in columns.items()}
    weights = tune_weights(dev, costs)
    totals = weigh(costs, weights, len(dev.errors))
    chosen = dev.lists.cheapest(totals)
    calibration = Calibration.fit(dev.lists, totals, chosen, dev.references)
    return Tuned(System(columns, weights, calibration=calibration), dev.compare(chosen))


def make_system(models: Sequence[Model], weights: Mapping[str, float] | None = None) -> System:
    """A system with given weights. The columns are ac_cost, lm_cost, lm1, lm2... and word_count.

    The defaults are Kaldi's habit: acoustic scale 0.1, and half each for the old and new LMs.
    """
    weights = weights or {}
    columns: dict[str, Column] = {n: TableCost(n, required=n in weights) for n in RECOGNISER_COSTS}
    columns |= {**_model_columns(models), "word_count": WordCount()}
    if unknown := [name for name in weights if name not in columns]:
        raise InputError(f"No column is named {unknown[0]!r}. There are {', '.join(columns)}.")
    defaults = {name: 0.5 / max(len(models), 1) for name in columns}
    return System(columns, {**defaults, AC_COST: 0.1, LM_COST: 0.5, "word_count": 0.0, **weights})


def base_columns(lists: NBest) -> dict[str, Column]:
    """What is known of the first pass's opinion, and a word count."""
    given = [name for name in RECOGNISER_COSTS if name in lists.costs]
    first_pass: dict[str, Column] = {name: TableCost(name) for name in given} or {"rank": Rank()}
    return first_pass | {"word_count": WordCount()}


def table_columns(tables: Sequence[str]) -> dict[str, Column]:
    """The user's own cost tables. The prefix keeps their names apart from ours."""
    return {f"table.{name}": TableCost(name) for name in tables if name not in RECOGNISER_COSTS}


def _model_columns(models: Sequence[Model]) -> dict[str, Column]:
    return {f"lm{i}": ModelCost(as_model(model)) for i, model in enumerate(models, 1)}
