"""Describing each proposal by what it changes."""

import numpy as np

from lm.automaton import with_markers
from lm.kernel import kernel
from lm.vocab import EOS
from rescore.edits.draft import Draft, aligned
from rescore.edits.judging import JUDGEMENT, judge
from rescore.edits.knowledge import Knowledge
from rescore.edits.proposals import EVIDENCE, Proposals
from rescore.edits.sounds import similarities
from rescore.edits.votes import VOTES, votes
from rescore.text.align import CORRECT

_TRAITS = "words", "rarest", "rarity", "digits", "unseen", "least seen"
# Which way a feature can move the gain, by a part of its name. Few examples then go a long way.
_FOR = (
    "likeness",
    "lead",
    "similarity",
    "rewrite rate",
    "rewrite count",
    "for new",
    "old wrong",
    "heard",
    "new missed",
)
_AGAINST = (
    "change",
    "by posterior",
    "by rank",
    " mean",
    "voter ",
    "for old",
    "nearest",
    "old missed",
    "new wrong",
)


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
        names = *_TRAITS, "count", "member", "sightings", "wrong", "missed"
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
    found["size"] = aligned(words, old, new, np.arange(len(new))).sums(np.arange(4) != CORRECT)
    # The words either side, with a sentence's edge as the commonest of all.
    marked = with_markers(text)
    first = marked.offsets[proposals.owners]
    for side, at in ("left", first + proposals.starts), ("right", first + proposals.stops + 1):
        found[f"{side} frequency"] = np.where(
            marked.values[at] > EOS, words.traits[marked.values[at], 0], 9
        )
    # Whether the whole utterance seems right as it is.
    voters, owners = draft.voters, proposals.owners
    firsts, gaps = voters.rows.offsets[:-1], draft.steps.sums(np.arange(4) != CORRECT)
    found["is first pass"] = (gaps[firsts] == 0)[owners]
    found["whole posterior"] = np.add.reduceat(voters.shares * (gaps == 0), firsts)[owners]
    found["spread"] = (np.add.reduceat(gaps, firsts) / voters.rows.lengths / (text.lengths + 1))[
        owners
    ]
    costs = voters.costs[firsts]
    found["first cost"] = np.where(size < 30, costs[owners], 0)
    found["first margin"] = (
        voters.costs[np.minimum(firsts + 1, voters.rows.offsets[1:] - 1)] - costs
    )[owners]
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
