"""Learning how far to trust a slow language model on the trees' best proposals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rescore.costs.columns import Column
from rescore.costs.dev import Dev
from rescore.costs.regression import regress
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.examples import errors_saved
from rescore.edits.features import describe, matrix
from rescore.edits.second_opinion import INPUTS, SecondOpinion, consult

_PULL = 5.0
_MOST_WORDS = 4000  # Of each fold that give examples. The regressions have few weights.


def with_second_opinion(
    editor: Editor, by_fold: Sequence[Editor], folds: Sequence[tuple[Dev, Draft]], model: Column
) -> tuple[Editor, list[Editor]]:
    """The editors with an opinion from `model`. A fold's own has not seen that fold."""
    examples = [_examples(model, own, *fold) for own, fold in zip(by_fold, folds, strict=True)]
    inputs, saved = (np.concatenate(x) for x in zip(*examples, strict=True))
    owners = np.repeat(np.arange(len(examples)), [len(x) for _, x in examples])
    sizes = inputs[:, INPUTS.index("size")].clip(1)
    prior = np.equal(INPUTS, "logit") * 1.0  # With no examples, the trees' opinion stands.

    def learn(own: Editor, without: int) -> Editor:
        counts = (owners != without) * sizes**0.5
        fixes, breaks = (
            regress(inputs, (sign * saved / sizes).clip(0, 1), sign * prior, _PULL, counts)
            for sign in (1, -1)
        )
        return replace(own, second_opinion=SecondOpinion(model, fixes, breaks))

    return learn(editor, -1), [learn(own, fold) for fold, own in enumerate(by_fold)]


def _examples(
    model: Column, editor: Editor, dev: Dev, draft: Draft
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs of a fold's best proposals, and the errors that each would save."""
    if not (editor.knowledge and editor.trees and len(draft.text)):
        return np.zeros((0, len(INPUTS))), np.zeros(0)
    some = np.arange(0, len(draft.text), len(draft.text.values) // _MOST_WORDS + 1)
    draft, proposals = editor.knowledge.propose(draft.revised(some))
    features = describe(editor.knowledge, draft, proposals)
    logits = editor.trees.predict(matrix(features))
    rows, inputs = consult(model, draft, proposals, features, logits)
    return inputs, errors_saved(draft, proposals.take(rows), dev.references.take(some))
