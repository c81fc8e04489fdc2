"""Letting DEV say how far to trust the user's phrases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rescore.costs.dev import Dev
from rescore.costs.regression import regress
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.examples import errors_saved
from rescore.edits.phrase_list import PhraseList
from rescore.edits.phrases import GENERAL, Sightings

_TRUST = 3.0  # The pull of the general weights for phrases, against DEV's evidence.


def with_phrases(
    whole: Editor,
    by_fold: Sequence[Editor],
    folds: Sequence[tuple[Dev, Draft]],
    phrases: PhraseList | None,
) -> tuple[Editor, list[Editor]]:
    """The same editors with the phrases. Each has weights from the folds that it may see."""
    names = [*GENERAL, *["model"] * bool(whole.knowledge)]
    prior = np.array([GENERAL.get(name, 0.0) for name in names])
    examples = {}
    for fold, (editor, (dev, draft)) in enumerate(zip(by_fold, folds, strict=True)):
        if len(dev.lists) and (indexes := editor.indexes(dev.lists, phrases)):
            found = Sightings.of(draft, indexes)
            inputs = found.describe(editor.knowledge)
            helps = errors_saved(found.draft, found.proposals, dev.references) > 0
            rows = np.column_stack([*(inputs[name] for name in names), helps])
            examples[fold] = rows[inputs["distance"] > 0]

    def trusting(editor: Editor, without: int) -> Editor:
        seen = [rows for fold, rows in examples.items() if fold != without]
        rows = np.concatenate([np.zeros((0, len(names) + 1)), *seen])
        weights = regress(rows[:, :-1], rows[:, -1], prior, _TRUST).tolist()
        return replace(
            editor, phrases=phrases, phrase_weights=dict(zip(names, weights, strict=True))
        )

    return trusting(whole, -1), [trusting(editor, fold) for fold, editor in enumerate(by_fold)]
