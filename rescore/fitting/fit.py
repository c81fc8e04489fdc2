"""From TRAIN and DEV to a system, and an account of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from classing.lists import Phrases
from lm import store
from lm.files import StrPath
from rescore.costs.columns import Column, ModelCost
from rescore.costs.dev import Comparison
from rescore.costs.relative import Rank, Runaway
from rescore.costs.tuner import one_blas_thread
from rescore.data.directory import Text
from rescore.data.lists import RECOGNISER_COSTS
from rescore.edits.editor import Editor
from rescore.edits.phrase_list import AnyPhrases, PhraseList
from rescore.edits.rendering import edited
from rescore.fitting.account import Account, Step, edits_table, steps_table
from rescore.fitting.editing import Learner
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import Inputs, LabelledSet
from rescore.fitting.parts import Neural, Parts
from rescore.fitting.second_opinion import with_second_opinion
from rescore.fitting.selection import RUNAWAY, Selection, is_clear_gain
from rescore.fitting.style import learn_style
from rescore.fitting.trust import with_phrases
from rescore.fitting.tuning import base_columns
from rescore.formats.source import Data
from rescore.system.confidence import Calibration
from rescore.system.models import Model
from rescore.system.result import Result
from rescore.system.system import PAGE, ROUTING, System, as_phrase_list
from rescore.wer.normalise import Normaliser
from rescore.wer.page.effects import errors_saved
from rescore.wer.page.writing import write_system_page
from rescore.wer.summary import Rules

log = logging.getLogger(__name__)

FOLDS = 5


@dataclass(frozen=True)
class Fitted:
    """A system, and what each part added. Rescored WERs are cross-validated on DEV."""

    system: System
    steps: Sequence[Step]
    dev: Comparison
    _data: LabelledSet
    _result: Result  # On DEV, cross-validated.

    def save(self, folder: StrPath) -> Path:
        """Write the system and a report on DEV, whose path is returned."""
        self.system.save(folder)
        page, data = Path(folder, PAGE), self._data
        write_system_page(page, self.system, data.dev, data.folder, self._result)
        return page

    def __str__(self) -> str:
        tables, result = [steps_table(self.steps)], self._result
        if result.edits:
            rules = Rules(normaliser=Normaliser(tokens=self.system.normaliser))
            tables.append(
                edits_table(result.edits, errors_saved(result, self._data.dev.written, rules))
            )
        return "\n\n".join([*tables, str(self.dev)])


@one_blas_thread()
def fit(
    train: Text,
    dev: Data,
    *,
    predefined: Phrases | None = None,
    models: Sequence[Model] = (),
    texts: Sequence[Text] = (),
    tables: Sequence[str] = (),
    pos: bool = False,
    neural: Neural | bool = False,
    ids: bool | None = None,
    language: str = "en",
    edits: bool = True,
    phrases: AnyPhrases | None = None,
) -> Fitted:
    """Train on `train`, and choose every setting on `dev`.

    `predefined` is a file of entity lists. The user's own `models`, background `texts` and cost
    `tables` join in where they help, and so do part-of-speech classes with `pos`, and LSTMs and a
    pretrained LM with `neural`. Without `edits`, the system only chooses among the hypotheses.
    `phrases` are names that it should listen for.
    """
    listed = as_phrase_list(phrases, edits)
    given = Inputs.read(train, dev, predefined, models, texts, tables, ids, language)
    parts, whole = Parts(given, pos, Neural() if neural is True else neural or None), given.dev.dev
    folds = assign_folds(len(whole.lists), FOLDS, given.dev.speakers)
    base = base_columns(whole.lists) | {RUNAWAY: Runaway()}
    selection = Selection(parts.dev, folds, base, parts.spelling)
    offered: dict[str, Column] = {}
    for part, columns in parts:
        selection.try_columns(part, columns)
        offered |= columns
    selection.try_features("costs learned on DEV's lists", parts.features, (0.25, 1.0))
    selection.try_features("confusions", replace(parts.features, confusions=True), (0.5, 1.5))
    selection.try_minimum_risk()

    system, result = _chooser(parts, selection)
    if edits:
        log.info("Learning edits.")
        system, result = _with_edits(parts, system, result, listed, selection.account)
    # With no say in the words, a router still names domains, and a table is still a known name.
    idle = {n: x for n, x in offered.items() if n == ROUTING or {*x.tables} - {*RECOGNISER_COSTS}}
    weights = dict.fromkeys(idle, 0.0) | dict(system.weights)
    system = replace(system, columns=idle | dict(system.columns), weights=weights)
    judge = cast(ModelCost, offered["mixture"]) if "mixture" in system.columns else None
    calibration = Calibration.fit(result, whole.references, given.normaliser, judge)
    errors = whole.errors_of(given.normaliser(result.transcripts))
    system = replace(system, calibration=calibration)
    return Fitted(system, selection.account.steps, whole.compare(errors), given.dev, result)


def _chooser(parts: Parts, selection: Selection) -> tuple[System, Result]:
    """The system that chooses among hypotheses, and its cross-validated result on DEV."""
    given, whole, short = parts.given, parts.given.dev.dev, parts.dev
    system = System(
        {"rank": Rank()}, {"rank": 1.0}, normaliser=given.normaliser, scores=given.scores
    )
    if not is_clear_gain(short.errors[short.lists.firsts], short.errors[selection.chosen]):
        log.warning("DEV shows no clear gain, so the system keeps the first pass's choices.")
        return system, system.run(whole.lists)
    kept = selection.weighted()
    is_styled = given.written.words != given.text.words
    system = replace(
        system,
        columns=kept.columns,
        weights=kept.weights,
        shortlist=parts.shortlist,
        risk_scale=selection.risk_scale,
        topic=parts.topic,
        stand_ins=parts.stand_ins,
        style=learn_style(short, selection.chosen, given.written if is_styled else None),
    )
    costs = {name: selection.costs[name] for name in selection.columns if kept.weights[name]}
    costs = {name: whole.lists.widened(parts.rows, column) for name, column in costs.items()}
    totals = whole.lists.widened(parts.rows, selection.totals)
    strays = parts.topic.strays(whole.lists, is_dev=True)
    return system, system.decide(whole.lists, system, costs, totals, strays)


def _with_edits(
    parts: Parts, system: System, result: Result, phrases: PhraseList | None, account: Account
) -> tuple[System, Result]:
    """The same with an editor, if that helps or has phrases to write."""
    dev, normaliser, learner = parts.given.dev.dev, parts.given.normaliser, Learner(parts, result)

    def trial(by_fold: Sequence[Editor], phrases: bool = True) -> tuple[Result, np.ndarray]:
        edits = learner.held_out(by_fold, phrases)
        transcripts = edited(result.lists.transcripts(result.chosen), edits)
        errors = dev.errors_of(normaliser(transcripts))
        return replace(result, edits=edits, transcripts=transcripts), errors

    editor, by_fold = learner.with_trees(large=False)
    tried, errors = trial(by_fold, phrases=False)
    if is_clear_gain(dev.errors[result.chosen], errors, 3):
        larger = learner.with_trees(large=True)
        second, fewer = trial(larger[1], phrases=False)
        if not is_clear_gain(fewer, errors):
            (editor, by_fold), tried, errors = larger, second, fewer
    kept = bool(editor.trees) and errors.sum() < dev.errors[result.chosen].sum()
    account.add("edits", dev.rate(errors), kept, size=store.size(editor, system))
    if parts.pretrained and editor.trees:
        advised = with_second_opinion(editor, by_fold, learner.dev_folds(), parts.pretrained)
        second, fewer = trial(advised[1], phrases=False)
        helps = fewer.sum() < min(errors.sum(), dev.errors[result.chosen].sum())
        account.add("pretrained LM on edits", dev.rate(fewer), helps)
        if helps:
            (editor, by_fold), tried, kept = advised, second, True
    if kept:
        system, result = replace(system, editor=editor, topic=parts.topic), tried
    else:
        editor, by_fold = learner.plain, [learner.plain] * len(by_fold)
    if phrases or any(context.phrases for context in dev.lists.contexts or ()):
        editor, by_fold = with_phrases(editor, by_fold, learner.dev_folds(), phrases)
        system, (result, errors) = replace(system, editor=editor), trial(by_fold)
        account.add("phrases", dev.rate(errors), True, size=store.size(phrases) if phrases else 0)
    return system, result
