"""Describing each proposal by what it changes."""

import numpy as np

from lm.kernel import kernel
from rescore.edits.draft import Draft
from rescore.edits.judging import JUDGEMENT, judge
from rescore.edits.knowledge import Knowledge
from rescore.edits.proposals import EVIDENCE, Proposals
from rescore.edits.sounds import similarities
from rescore.edits.votes import VOTES, votes

_TRAITS = "words", "rarest", "rarity", "digits", "unseen", "least seen"
# Which way a feature can move the gain, by a part of its name. Few examples then go a long way.
_FOR = "likeness", "similarity", "rewrite rate", "rewrite count", "for new", "old wrong", "heard"
_AGAINST = "change", "by posterior", "by rank", " mean", "voter ", "for old", "nearest"


def describe(knowledge: Knowledge, draft: Draft, proposals: Proposals) -> dict[str, np.ndarray]:
    words, text, old, new = draft.words, draft.text, proposals.old(draft.text), proposals.new
    targets, size = knowledge.targets, text.lengths[proposals.owners]
    found = dict(zip(EVIDENCE, proposals.evidence.T, strict=True))
    found |= zip(VOTES, votes(draft, proposals).T, strict=True)
    for number, column in enumerate(knowledge.models):
        judged = judge(column.model, draft, proposals, column.backward)
        found |= zip((f"model {number} {name}" for name in JUDGEMENT), judged.T, strict=True)
    for side, rows in ("old", old), ("new", new):
        traits = words.traits[rows.values], targets.word_counts(rows.values), rows.offsets
        columns = *_summarise(*traits).T, *targets.facts(rows).T, *knowledge.rewrites.facts(rows).T
        names = *_TRAITS, "count", "member", "sightings", "wrong"
        found |= zip((f"{side} {name}" for name in names), columns, strict=True)
        found[f"{side} repeats"] = _repeats(
            text.values,
            text.offsets,
            proposals.owners,
            proposals.starts,
            proposals.stops,
            rows.values,
            rows.offsets,
        )
    for unit, a, b in zip(("letters", "sounds"), words.spell(old), words.spell(new), strict=True):
        found[f"old {unit}"], found[f"more {unit}"] = a.lengths, b.lengths - a.lengths
        found[f"similarity of {unit}"] = similarities(a, b)
    found["more words"] = new.lengths - old.lengths
    found["change of rarity"] = found["new rarity"] - found["old rarity"]
    found["length"] = size.clip(max=30)
    found["before"], found["after"] = (
        proposals.starts.clip(max=2),
        (size - proposals.stops).clip(max=2),
    )
    return found


def matrix(features: dict[str, np.ndarray]) -> np.ndarray:
    return np.array(list(features.values()), np.float32).T


def direction(name: str) -> int:
    """1 if a higher value can only speak for a proposal, -1 if only against it, or else 0."""
    return any(part in name for part in _FOR) - any(part in name for part in _AGAINST)


@kernel
def _summarise(traits: np.ndarray, counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    found = np.zeros((len(offsets) - 1, len(_TRAITS)), np.float32)
    for row in range(len(found)):
        found[row, 1], found[row, 5] = 9, 1e6
        for at in range(offsets[row], offsets[row + 1]):
            found[row, 0] += 1
            found[row, 1] = min(found[row, 1], traits[at, 0])
            found[row, 2] += 9 - traits[at, 0]
            found[row, 3] += traits[at, 1]
            found[row, 4] += counts[at] == 0
            found[row, 5] = min(found[row, 5], counts[at])
    return found


@kernel
def _repeats(
    text: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    words: np.ndarray,
    ends: np.ndarray,
) -> np.ndarray:
    """How much some words repeat those around each span, as when a speaker starts again."""
    found = np.zeros(len(owners), np.float32)
    for p, u in enumerate(owners):
        for gap in range(1, 4):
            for at in starts[p] - gap, stops[p] + gap - 1:
                for k in range(ends[p], ends[p + 1] * (0 <= at < offsets[u + 1] - offsets[u])):
                    found[p] += (words[k] == text[offsets[u] + at]) / gap
    return found
