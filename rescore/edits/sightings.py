"""Where listed phrases may have been said."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from lm.index import intern
from lm.ragged import Ragged
from rescore.edits.draft import Draft
from rescore.edits.endings import affixes, with_affixes
from rescore.edits.heard import LONGEST_RUN, Heard, row_keys
from rescore.edits.mishearing import mishearing
from rescore.edits.phrase_list import PhraseIndex, Tokens
from rescore.edits.proposals import Proposals

Indexes: TypeAlias = Iterable[tuple[PhraseIndex, np.ndarray]]  # Each with its utterances.

_MATCHES, _LIKENESS = 4, 0.9
_FARTHEST = 0.45  # Of a phrase's letters and sounds.
_UNHEARD = 6  # Letters that a run may have more or fewer. A part of a phrase is not the phrase.
_SLACK = 2  # Tokens that a run may have more than any phrase.
_SHORT_RUN, _SHORT_LETTERS = 4, 20


class Phrase(NamedTuple):
    """As it would stand in the text, with the affixes that were heard."""

    listed: str
    written: str
    tokens: Tokens
    said: Tokens  # The way to say it that was matched.
    weight: float
    has_case: bool


@dataclass(frozen=True)
class Sightings:
    """Spans of a draft for which some voter has words like a phrase."""

    draft: Draft
    heard: Heard
    phrases: list[Phrase]
    runs: np.ndarray  # For each, the run that is most like it,
    slips: np.ndarray  # and how far that is misheard, in letters and in sounds.
    unlike: np.ndarray  # The share of its letters that differ at all.
    support: np.ndarray  # The log of the voters' posteriors, less for those that are further.
    sizes: np.ndarray  # The phrases that each utterance has.
    barred: dict[int, list[Tokens]]  # Those that it suppresses, by utterance.

    @classmethod
    def of(cls, draft: Draft, indexes: Indexes) -> Self | None:
        """None if there are no lists."""
        heard, sizes = None, np.zeros(len(draft.text))
        phrases: list[Phrase] = []
        parts, barred = [], dict[int, list[Tokens]]()
        for index, utterances in indexes:
            heard = heard or Heard.of(draft)
            sizes[utterances] += len(index.given)
            for u in utterances.tolist() if index.suppressed else ():
                barred[u] = barred[u] + index.suppressed if u in barred else index.suppressed
            tried = _worth_trying(draft, heard, index, heard.rows.take(utterances).values)
            runs, targets, *measures = _matches(heard, index, tried)
            phrases += _phrases(heard, runs, index, targets, draft.words.names)
            parts.append((runs, *measures))
        if not heard:
            return None
        runs, slips, unlike, support = map(np.concatenate, zip(*parts, strict=True))
        return cls(draft, heard, phrases, runs, slips, unlike, support, sizes, barred)

    def __len__(self) -> int:
        return len(self.runs)

    def proposals(self, said: bool = False) -> tuple[Draft, Proposals]:
        """To write each phrase, or how it is `said`; and a draft that has those words."""
        rows = [phrase.said if said else phrase.tokens for phrase in self.phrases]
        words, ids = self.draft.words.including([token for row in rows for token in row])
        owners, starts, stops = np.ascontiguousarray(self.heard.places[self.runs].T)
        new = Ragged.from_lengths(ids, list(map(len, rows)))
        return replace(self.draft, words=words), Proposals.of(owners, starts, stops, new, {})


def _worth_trying(draft: Draft, heard: Heard, index: PhraseIndex, runs: np.ndarray) -> np.ndarray:
    """Most runs are long, and few phrases. A long one must have half of its words from those."""
    runs = runs[heard.tokens.lengths[runs] <= index.longest + _SLACK]
    if index.longest + _SLACK <= _SHORT_RUN:
        return runs
    tokens, names = heard.tokens.take(runs), draft.words.names
    used, is_listed = np.unique(draft.voters.text.values), np.zeros(len(names))
    is_listed[used] = [names[word] in index.words_of_long for word in used.tolist()]
    is_short = (tokens.lengths <= _SHORT_RUN) | (heard.letters.lengths[runs] <= _SHORT_LETTERS)
    return runs[is_short | (2 * tokens.sums(is_listed) >= tokens.lengths)]


def _matches(heard: Heard, index: PhraseIndex, own: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each target once for each span of the draft, with the run of `own` that is most like it."""
    ids, firsts = intern(heard.keys[own])
    letters, sounds = heard.letters.take(own[firsts]), heard.sounds.take(own[firsts])
    matches = index.alikes.find(letters, sounds, _MATCHES, _LIKENESS)
    pairs = [
        (x.take(matches.spans), listed.take(matches.targets))
        for x, listed in ((letters, index.alikes.letters), (sounds, index.alikes.sounds))
    ]
    slips = np.column_stack([mishearing(*pair) for pair in pairs])
    costs = slips.sum(1)
    each = matches.by_span(len(firsts)).take(ids)
    is_near = costs < _FARTHEST * sum(listed.lengths for _, listed in pairs)
    is_near &= abs(pairs[0][0].lengths - pairs[0][1].lengths) <= _UNHEARD
    each = each.filter((is_near & (index.lengths[matches.targets] <= LONGEST_RUN))[each.values])
    order = np.argsort(costs[each.values], kind="stable")
    runs, rows = own[each.rows[order]], each.values[order]
    spans = np.column_stack([heard.places[runs], heard.is_bare[runs], matches.targets[rows]])
    groups, kept = intern(row_keys(spans))
    support = np.log(np.bincount(groups, heard.shares[runs].clip(1e-3) * np.exp(-costs[rows] / 2)))
    rows = rows[kept]
    return runs[kept], matches.targets[rows], slips[rows], 1 - matches.letters[rows], support


def _phrases(
    heard: Heard, runs: np.ndarray, index: PhraseIndex, targets: np.ndarray, names: list[str]
) -> list[Phrase]:
    plain = {}
    for target in np.unique(targets).tolist():
        owner = index.owners[target]
        text, tokens = index.given.phrases[owner], tuple(index.tokens[owner])
        weight = index.given.weights.get(text, 1.0)
        plain[target] = Phrase(
            text, text, tokens, tuple(index.tokens[target]), weight, index.has_case
        )
    phrases = [plain[target] for target in targets.tolist()]
    for row in np.flatnonzero(heard.is_bare[runs]).tolist():
        run, phrase = heard.tokens[runs[row]], phrases[row]
        ends = affixes(names[run[0]])[0], affixes(names[run[-1]])[2]
        (written,), tokens, said = (
            with_affixes(x, *ends) for x in ([phrase.written], phrase.tokens, phrase.said)
        )
        phrases[row] = phrase._replace(written=written, tokens=tokens, said=said)
    return phrases
