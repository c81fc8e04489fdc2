"""What language models say of proposals. They price only each span and the few words after it."""

from collections.abc import Sequence

import numpy as np

from lm.automaton import Arcs
from lm.kernel import kernel
from lm.model import LanguageModel
from lm.vocab import BOS, EOS, UNK
from rescore.edits.draft import Draft
from rescore.edits.proposals import Proposals

_AFTER = 3  # Words. Any later ones would change little.
_AROUND = 8
_ALL_UNKNOWN = 7.7  # The general frequency that a small model's unknown words have together.
JUDGEMENT = "change", "old cost", "new cost", "cost nearby"


def judge(models: Sequence[LanguageModel], draft: Draft, proposals: Proposals) -> list[np.ndarray]:
    """For each model and proposal, the change in cost; the old and the new words' own costs; and
    the mean cost of a word nearby.
    """
    text, new, spans = draft.text, proposals.new, (proposals.starts, proposals.stops)
    parents, words, owners, marks = _arcs(
        text.values, text.offsets, proposals.owners, *spans, new.values, new.offsets
    )
    ids = np.where(words > EOS, draft.words.model_ids[words], words)
    # With one cost for all unknown words, a misspelling would be cheaper than a rare name.
    rarities = (ids == UNK) * (_ALL_UNKNOWN - draft.words.traits[words, 0]) * np.log(10)
    arcs = Arcs(parents, ids, draft.states and draft.states.take(owners))
    return [_changes(model.arc_costs(arcs).clip(max=40) + rarities, marks) for model in models]


@kernel
def _arcs(
    text: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    new: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A chain of arcs for each sentence, and a branch off it for each proposal.

    `marks` has where the old words start, end, and cease to matter; the same of the new words; and
    where their surroundings start and end.
    """
    size = len(text) + 2 * len(offsets) + len(new) + _AFTER * len(owners)
    parents, words = np.empty(size, np.int32), np.empty(size, np.int32)
    utterances, marks, at = np.empty(size, np.int32), np.empty((len(owners), 8), np.int64), 0
    for u in range(len(offsets) - 1):
        length = offsets[u + 1] - offsets[u]
        for k in range(-1, length + 1):
            words[at] = BOS if k < 0 else EOS if k == length else text[offsets[u] + k]
            parents[at], utterances[at] = at - 1 if k >= 0 else -1, u
            at += 1
    for p, u in enumerate(owners):
        first, length = offsets[u] + 2 * u + 1, offsets[u + 1] - offsets[u]
        i, j = starts[p], stops[p]
        count, after = ends[p + 1] - ends[p], min(_AFTER, length + 1 - j)
        low, high = first + max(i - _AROUND, 0), first + min(j + _AROUND, length + 1)
        marks[p] = (
            first + i,
            first + j,
            first + j + after,
            at,
            at + count,
            at + count + after,
            low,
            high,
        )
        for k in range(count + after):
            words[at] = new[ends[p] + k] if k < count else words[first + j + k - count]
            parents[at], utterances[at] = at - 1 if k else first + i - 1, u
            at += 1
    return parents[:at], words[:at], utterances[:at], marks


@kernel
def _changes(costs: np.ndarray, marks: np.ndarray) -> np.ndarray:
    found = np.empty((len(marks), 4), np.float32)
    for p in range(len(marks)):
        old, old_end, old_after, new, new_end, new_after, low, high = marks[p]
        found[p, 0] = costs[new:new_after].sum() - costs[old:old_after].sum()
        found[p, 1], found[p, 2] = costs[old:old_end].sum(), costs[new:new_end].sum()
        found[p, 3] = costs[low:high].mean()
    return found
