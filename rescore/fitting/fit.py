"""From TRAIN and DEV to a system, and an account of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from classing.lists import Phrases
from lm import store
from lm.files import StrPath
from rescore.costs.columns import Column, ModelCost
from rescore.costs.dev import Comparison
from rescore.costs.relative import Rank, Runaway
from rescore.costs.tuner import one_blas_thread
from rescore.data.directory import Text
from rescore.edits.editor import Editor
from rescore.edits.phrase_list import AnyPhrases, PhraseList
from rescore.edits.rendering import edited
from rescore.fitting.account import Account, Step, edits_table, steps_table
from rescore.fitting.editing import Learner
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import Inputs, LabelledSet
from rescore.fitting.parts import PRETRAINED, Neural, Parts
from rescore.fitting.second_opinion import with_second_opinion
from rescore.fitting.selection import RUNAWAY, Selection, is_clear_gain
from rescore.fitting.style import learn_style
from rescore.fitting.trust import with_phrases
from rescore.fitting.tuning import base_columns
from rescore.formats.source import Data
from rescore.neural import TopOfList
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
_WORTH = 0.005  # The share of the errors that edits must save, as they double a call's time.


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
    for part, columns in parts.offers(lambda name: name in selection.columns):
        selection.try_columns(part, columns)
        offered |= columns
    selection.try_features("costs learned on DEV's lists", parts.features, (0.25, 1.0))
    selection.try_features("confusions", replace(parts.features, confusions=True), (0.5, 1.5))
    selection.try_minimum_risk()

    system, result = _chooser(parts, selection)
    if edits:
        log.info("Learning edits.")
        top = offered.get(PRETRAINED)
        pretrained = top.column if isinstance(top, TopOfList) else None
        system, result = _with_edits(parts, system, result, listed, pretrained, selection.account)
    # With no say in the words, a router still names domains, and a table is still a known name.
    idle = {name: column for name, column in offered.items() if column.tables or name == ROUTING}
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
        return system, system.run(whole.lists, edits=False)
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


class _Trial(NamedTuple):
    """An editor, those of the folds, and what they make of DEV."""

    editor: Editor
    by_fold: Sequence[Editor]
    result: Result
    errors: np.ndarray


def _with_edits(
    parts: Parts,
    system: System,
    result: Result,
    phrases: PhraseList | None,
    pretrained: Column | None,
    account: Account,
) -> tuple[System, Result]:
    """The same with an editor, if that helps or has phrases to write."""
    dev, normaliser, learner = parts.given.dev.dev, parts.given.normaliser, Learner(parts, result)

    def trial(editor: Editor, by_fold: Sequence[Editor], phrases: bool = False) -> _Trial:
        edits = learner.held_out(by_fold, phrases)
        made = replace(result, edits=edits, transcripts=edited(result.transcripts, edits))
        return _Trial(editor, by_fold, made, dev.errors_of(normaliser(made.transcripts)))

    def judge(part: str, tried: _Trial, size: int = 0) -> _Trial:
        helps = bool(tried.editor.trees) and tried.errors.sum() < (1 - _WORTH) * best.errors.sum()
        account.add(part, dev.rate(tried.errors), helps, size=size)
        return tried if helps else best

    best = plain = _Trial(*learner.without_trees(), result, dev.errors[result.chosen])
    learned = trial(*learner.with_trees(large=False))
    if is_clear_gain(plain.errors, learned.errors, 3):  # There is much to learn.
        larger = trial(*learner.with_trees(large=True))
        learned = learned if is_clear_gain(larger.errors, learned.errors) else larger
    best = judge("edits", learned, store.size(learned.editor, system))
    if pretrained and learned.editor.trees:
        folds = learner.dev_folds()
        advised = with_second_opinion(learned.editor, learned.by_fold, folds, pretrained)
        best = judge("pretrained LM on edits", trial(*advised))
    if best is not plain:
        system = replace(system, editor=best.editor, topic=parts.topic)
    if phrases or any(context.phrases for context in dev.lists.contexts or ()):
        trusting = with_phrases(best.editor, best.by_fold, learner.dev_folds(), phrases)
        best = trial(*trusting, phrases=True)
        system = replace(system, editor=best.editor)
        account.add("phrases", dev.rate(best.errors), True, size=store.size(phrases))
    return system, best.result
