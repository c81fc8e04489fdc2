"""Making a system from models that exist already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lm.errors import InputError
from rescore.columns import Column, ModelCost, Rank, TableCost, WordCount
from rescore.dev import Comparison, Dev
from rescore.lists import AC_COST, LM_COST, RECOGNISER_COSTS
from rescore.models import Model, as_model
from rescore.risk import tune_weights
from rescore.source import Data, as_source
from rescore.system import System, weigh


@dataclass(frozen=True)
class Tuned:
    """A system, and how it does on the lists that it was tuned on."""

    system: System
    dev: Comparison


def tune(dev: Data | Dev, models: Sequence[Model], tables: Sequence[str] = ()) -> Tuned:
    """Weigh the models, the recogniser's costs, a word count and the user's own cost `tables`."""
    columns = _model_columns(models)
    dev = dev if isinstance(dev, Dev) else Dev.read(as_source(dev, tables))
    given = [name for name in RECOGNISER_COSTS if name in dev.lists.costs]
    first_pass: dict[str, Column] = {name: TableCost(name) for name in given} or {"rank": Rank()}
    if taken := [name for name in tables if name in columns]:
        raise InputError(f"The name {taken[0]} is taken. Rename that table.")
    columns = first_pass | columns | {name: TableCost(name) for name in tables}
    costs = {name: column.costs(dev.lists) for name, column in columns.items()}
    weights = tune_weights(dev, costs)
    chosen = dev.lists.cheapest(weigh(costs, weights, len(dev.errors)))
    return Tuned(System(columns, weights), dev.compare(chosen))


def make_system(models: Sequence[Model], weights: Mapping[str, float] | None = None) -> System:
    """A system with given weights. The columns are ac_cost, lm_cost, lm1, lm2... and word_count.

    The defaults are Kaldi's habit: acoustic scale 0.1, and half each for the old and new LMs.
    """
    weights = weights or {}
    columns: dict[str, Column] = {n: TableCost(n, required=n in weights) for n in RECOGNISER_COSTS}
    columns |= _model_columns(models)
    if unknown := [name for name in weights if name not in columns]:
        raise InputError(f"No column is named {unknown[0]!r}. There are {', '.join(columns)}.")
    defaults = {name: 0.5 / max(len(models), 1) for name in columns}
    return System(columns, {**defaults, AC_COST: 0.1, LM_COST: 0.5, "word_count": 0.0, **weights})


def _model_columns(models: Sequence[Model]) -> dict[str, Column]:
    columns = {f"lm{i}": ModelCost(as_model(model)) for i, model in enumerate(models, 1)}
    return {**columns, "word_count": WordCount()}
