"""From TRAIN and DEV to a system, and an account of it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lm.files import StrPath
from rescore.costs.columns import Column
from rescore.costs.dev import Comparison
from rescore.data.directory import Text
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import Inputs, LabelledSet
from rescore.fitting.parts import Neural, Parts
from rescore.fitting.selection import Selection, Step, first_pass_system
from rescore.fitting.tuning import base_columns
from rescore.formats.source import Data
from rescore.system.models import Model
from rescore.system.system import ROUTING, System
from rescore.wer.page import write_system_page

log = logging.getLogger(__name__)

FOLDS = 5
PAGE = "dev.html"


@dataclass(frozen=True)
class Fitted:
    """A system, and what each part added. Rescored WERs are cross-validated on DEV."""

    system: System
    steps: Sequence[Step]
    dev: Comparison
    _data: LabelledSet
    _costs: Mapping[str, np.ndarray]  # The system's columns on DEV.

    def save(self, folder: StrPath) -> Path:
        """Write the system and a report on DEV, whose path is returned."""
        self.system.save(folder)
        page, data = Path(folder, PAGE), self._data
        write_system_page(page, self.system, data.dev, data.folder, self._costs, tuned_here=True)
        return page

    def __str__(self) -> str:
        width = max(len(step.part) for step in self.steps)
        rows = [f"{'DEV, cross-validated':{width + 2}}    WER  change  soft WER"]
        before = self.dev.first_pass
        for i, step in enumerate(self.steps):
            change = f"{step.wer - before:+.2f}" if i else ""
            soft = "" if step.soft_wer is None else f"{step.soft_wer:.2f}"
            row = f"{'+' if i else ' '} {step.part:{width}} {step.wer:6.2f} {change:>7} {soft:>9}"
            rows.append(row.rstrip() if step.kept else f"{row}  left out")
            before = step.wer if step.kept else before
        return "\n".join([*rows, "", str(self.dev)])


def fit(
    train: Text,
    dev: Data,
    *,
    predefined: StrPath | None = None,
    models: Sequence[Model] = (),
    texts: Sequence[Text] = (),
    tables: Sequence[str] = (),
    pos: bool = False,
    neural: Neural | bool = False,
    ids: bool | None = None,
) -> Fitted:
    """Train on `train`, and choose every setting on `dev`.

    `predefined` is a file of entity lists. The user's own `models`, background `texts` and cost
    `tables` join in where they help, and so do part-of-speech classes with `pos`, and LSTMs and a
    pretrained LM with `neural`.
    """
    given = Inputs.read(train, dev, predefined, models, texts, tables, ids)
    parts, whole = Parts(given, pos, Neural() if neural is True else neural or None), given.dev.dev
    folds = assign_folds(len(whole.lists), FOLDS, given.dev.speakers)
    selection = Selection(parts.dev, folds, base_columns(whole.lists))
    offered: dict[str, Column] = {}
    for part, columns in parts:
        selection.try_columns(part, columns)
        offered |= columns
    selection.try_features("costs learned on DEV's lists", parts.features, (0.25, 1.0))
    selection.try_features("confusions", replace(parts.features, confusions=True), (1.0,))
    selection.try_minimum_risk()

    result = whole.compare(whole.lists.firsts)
    if selection.beats_first_pass():
        system = selection.system(parts.shortlist)
        result = replace(result, rescored=parts.dev.wer(selection.chosen))
        costs = system.column_costs(whole.lists, known=selection.costs)
    else:
        log.warning("DEV shows no clear gain, so the system keeps the first pass's choices.")
        system = first_pass_system(whole)
        costs = system.column_costs(whole.lists)
    if ROUTING in offered:  # Even if it has no say in the words, it can name their domain.
        columns, weights = (
            {**system.columns, ROUTING: offered[ROUTING]},
            {ROUTING: 0.0, **system.weights},
        )
        system = replace(system, columns=columns, weights=weights)
    return Fitted(system, selection.steps, result, given.dev, costs)
