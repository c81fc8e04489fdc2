"""Letting DEV say how far to trust the user's phrases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lm.corpus import Corpus
from rescore.costs.dev import Dev
from rescore.costs.regression import regress
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.evidence import GENERAL, Evidence
from rescore.edits.examples import errors_saved
from rescore.edits.phrase_list import PhraseList
from rescore.edits.sightings import Indexes, Sightings

_TRUST = 3.0  # The pull of the general weights, against DEV's evidence.
# Against a phrase in place of right words: one that is missed, since the user cares most for those
# words; and one in place of words that were wrong too.
_MISSED, _NO_WORSE = 2.0, 0.15


def with_phrases(
    whole: Editor,
    by_fold: Sequence[Editor],
    folds: Sequence[tuple[Dev, Draft]],
    phrases: PhraseList | None,
) -> tuple[Editor, list[Editor]]:
    """The same editors with the phrases. Each has weights from the folds that it may see."""
    tables = [
        examples(draft, whole.indexes(dev.lists, phrases), dev.references) for dev, draft in folds
    ]

    def trusting(editor: Editor, without: int) -> Editor:
        seen = (table for fold, table in enumerate(tables) if fold != without)
        return replace(editor, phrases=phrases, phrase_weights=weigh(seen, GENERAL, _TRUST))

    return trusting(whole, -1), [trusting(editor, fold) for fold, editor in enumerate(by_fold)]


def examples(draft: Draft, indexes: Indexes, references: Corpus) -> np.ndarray:
    """A row for each sighting: the inputs, whether it is right, and how much it counts."""
    if not len(draft.text) or not (found := Sightings.of(draft, indexes)):
        return np.zeros((0, len(GENERAL) + 2))
    evidence, (draft, proposals) = Evidence(found), found.proposals()
    saved = errors_saved(draft, proposals, references)
    said, right = [f" {' '.join(references[u])} " for u in range(len(references))], saved > 0
    for row in np.flatnonzero(right).tolist():
        right[row] = f" {' '.join(found.phrases[row].tokens)} " in said[proposals.owners[row]]
    inputs = (evidence.inputs.get(name, np.zeros(len(found))) for name in GENERAL)
    counts = np.select([right, saved < 0], [_MISSED, 1], _NO_WORSE)
    return np.column_stack([*inputs, right, counts])[evidence.is_open]


def weigh(
    tables: Iterable[np.ndarray], prior: Mapping[str, float], pull: float
) -> dict[str, float]:
    """The weights that fit some `examples`."""
    rows = np.concatenate(list(tables))
    weights = np.array([prior[name] for name in GENERAL])
    used = np.flatnonzero(rows[:, :-2].any(0))
    weights[used] = regress(rows[:, used], rows[:, -2], weights[used], pull, rows[:, -1])
    return dict(zip(GENERAL, weights.tolist(), strict=True))
