"""What proposals would really do, where the references are known."""

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from rescore.edits.draft import Draft, aligned
from rescore.edits.proposals import Proposals
from rescore.text.align import DELETION, INSERTION, count_errors

_CONTEXT = 30  # Tokens either side of a proposal, in which its errors are counted.


def errors_saved(draft: Draft, proposals: Proposals, references: Corpus) -> np.ndarray:
    """The word errors that each proposal would save.

    A long utterance is cut to a window around it, with its reference cut at the same places.
    """
    text, new, owners = draft.text, proposals.new, proposals.owners
    words, ids = draft.words.including(references.words)
    said = references.sentences.map(ids)
    steps = aligned(words, text, said, np.arange(len(text)))
    # For each token of the text, the reference's tokens before it.
    is_said = steps.values != DELETION
    passed = (np.cumsum(is_said) - is_said)[steps.values != INSERTION]
    first, last = text.offsets[owners], text.offsets[owners + 1]
    start, stop = first + proposals.starts, first + proposals.stops
    low, high = np.maximum(start - _CONTEXT, first), np.minimum(stop + _CONTEXT, last)
    passed = np.append(passed, 0)
    begin = np.where(low > first, passed[low], said.offsets[owners])
    end = np.where(high < last, passed[high], said.offsets[owners + 1])
    wanted = Corpus(words.names, Ragged.from_spans(said.values, begin, end - begin))
    starts = np.column_stack([low, len(text.values) + new.offsets[:-1], stop]).ravel()
    lengths = np.column_stack([start - low, new.lengths, high - stop]).ravel()
    after = Ragged.from_spans(np.concatenate([text.values, new.values]), starts, lengths)
    after, before = (
        after.joined(3 * np.arange(len(new) + 1)),
        Ragged.from_spans(text.values, low, high - low),
    )
    errors = [
        count_errors(wanted, Corpus(words.names, x), np.arange(len(x))) for x in (before, after)
    ]
    return errors[0] - errors[1]
