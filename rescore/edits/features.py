"""Describing each proposal by what it changes."""

import re

import numpy as np

from lm.automaton import with_markers
from lm.index import intern
from lm.kernel import kernel
from lm.ragged import Ragged
from lm.vocab import EOS
from rescore.edits.draft import Draft, aligned
from rescore.edits.judging import JUDGEMENT, judge
from rescore.edits.knowledge import Knowledge
from rescore.edits.proposals import EVIDENCE, Proposals
from rescore.edits.sounds import similarities
from rescore.edits.votes import VOTES, votes
from rescore.text.align import CORRECT

HANDICAP = "handicap"  # How many of its best hypotheses a list was robbed of, for training.
_TRAITS = "words", "rarest", "rarity", "digits", "unseen", "least seen"
# Which way a feature can move the gain, by a part of its name. Few examples then go a long way.
_FOR = re.compile(
    "likeness|lead|similarity|rewrite (rate|count)|for new|old wrong|heard|new missed"
)
_AGAINST = re.compile(
    "change|by (posterior|rank)| mean|voter |for old|nearest|old missed|new wrong"
)
_CHANNEL = 1.5  # Nats for each letter or sound that the voters lack.
_SHORT = 30  # Tokens. All longer utterances are alike, so that an hour's is no special case.


def describe(knowledge: Knowledge, draft: Draft, proposals: Proposals) -> dict[str, np.ndarray]:
    """Stored trees know these by their order."""
    words, old, new = draft.words, proposals.old(draft.text), proposals.new
    found = dict(zip(EVIDENCE, proposals.evidence.T, strict=True))
    found |= zip(VOTES, votes(draft, proposals).T, strict=True)
    for number, judged in enumerate(judge(knowledge.models, draft, proposals)):
        found |= zip((f"model {number} {name}" for name in JUDGEMENT), judged.T, strict=True)
    found["lead among rivals"] = _shares_of_span(proposals, found)
    if domains := knowledge.domains:
        own = domains.likeliest(draft.text)[proposals.owners]
        found["change in domain"] = domains.costs(new, own) - domains.costs(old, own)
    for side, rows in ("old", old), ("new", new):
        found |= {f"{side} {k}": x for k, x in _of_words(knowledge, draft, proposals, rows).items()}
    for unit, a, b in zip(("letters", "sounds"), words.spell(old), words.spell(new), strict=True):
        found[f"old {unit}"], found[f"more {unit}"] = a.lengths, b.lengths - a.lengths
        found[f"similarity of {unit}"] = similarities(a, b)
    found["more words"] = new.lengths - old.lengths
    found["change of rarity"] = found["new rarity"] - found["old rarity"]
    found["size"] = aligned(words, old, new, np.arange(len(new))).sums(np.arange(4) != CORRECT)
    # The words either side, with a sentence's edge as the commonest of all.
    marked = with_markers(draft.text)
    for side, at in ("left", proposals.starts), ("right", proposals.stops + 1):
        beside = marked.values[marked.offsets[proposals.owners] + at]
        found[f"{side} frequency"] = np.where(beside > EOS, words.traits[beside, 0], 9)
    found |= {name: column[proposals.owners] for name, column in _of_utterances(draft).items()}
    found["before"] = proposals.starts.clip(max=2)
    found["after"] = (draft.text.lengths[proposals.owners] - proposals.stops).clip(max=2)
    found[HANDICAP] = np.zeros(len(proposals))
    return found


def matrix(features: dict[str, np.ndarray]) -> np.ndarray:
    return np.array(list(features.values()), np.float32).T


def direction(name: str) -> int:
    """1 if a higher value can only speak for a proposal, -1 if only against it, or else 0."""
    return bool(_FOR.search(name)) - bool(_AGAINST.search(name))


def _shares_of_span(proposals: Proposals, found: dict[str, np.ndarray]) -> np.ndarray:
    """A noisy channel's posterior among all that a span might be. Trees see one at a time."""
    distances = found["letters by rank"] + found["sounds by rank"]
    odds = np.exp(-(found["model 1 change"] + _CHANNEL * distances).clip(-40, 40))
    spans = intern((proposals.owners << 24 | proposals.starts) << 8 | proposals.stops & 255)[0]
    return odds / (1 + np.bincount(spans, odds)[spans])


def _of_words(
    knowledge: Knowledge, draft: Draft, proposals: Proposals, rows: Ragged
) -> dict[str, np.ndarray]:
    """What is known of the old words of each proposal, or of the new."""
    targets, text, spans = knowledge.targets, draft.text, (proposals.starts, proposals.stops)
    traits = draft.words.traits[rows.values], targets.word_counts(rows.values), rows.offsets
    repeats = _repeats(
        text.values, text.offsets, proposals.owners, *spans, rows.values, rows.offsets
    )
    columns = *_summarise(*traits).T, *targets.facts(rows).T, *knowledge.rewrites.facts(rows).T
    names = *_TRAITS, "count", "member", "sightings", "wrong", "missed", "repeats"
    return dict(zip(names, (*columns, repeats), strict=True))


def _of_utterances(draft: Draft) -> dict[str, np.ndarray]:
    """Whether each one seems right as it is."""
    voters, lengths = draft.voters, draft.text.lengths
    firsts, gaps = voters.rows.offsets[:-1], draft.steps.sums(np.arange(4) != CORRECT)
    seconds = np.minimum(firsts + 1, voters.rows.offsets[1:] - 1)
    return {
        "is first pass": gaps[firsts] == 0,
        "whole posterior": np.add.reduceat(voters.shares * (gaps == 0), firsts),
        "spread": np.add.reduceat(gaps, firsts) / voters.rows.lengths / (lengths + 1),
        "first cost": np.where(lengths < _SHORT, voters.costs[firsts], 0),
        "first margin": voters.costs[seconds] - voters.costs[firsts],
        "length": lengths.clip(max=_SHORT),
    }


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
