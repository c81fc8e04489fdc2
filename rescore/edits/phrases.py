"""The changes that a user's phrases call for, and those that they forbid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rescore.costs.regression import sigmoid
from rescore.edits.draft import Draft
from rescore.edits.endings import inflected
from rescore.edits.evidence import Evidence
from rescore.edits.phrase_list import Tokens
from rescore.edits.proposals import Offer
from rescore.edits.rendering import Change
from rescore.edits.sightings import Indexes, Phrase, Sightings

SOURCE = "phrase"


@dataclass(frozen=True)
class Wishes:
    offers: list[Offer] = field(default_factory=list)
    barred: Mapping[int, Sequence[Tokens]] = field(default_factory=dict)  # By utterance.
    kept: dict[int, set[Tokens]] = field(default_factory=dict)  # The phrases that it has already.

    @classmethod
    def of(cls, draft: Draft, indexes: Indexes, weights: Mapping[str, float]) -> Self:
        found = Sightings.of(draft, indexes)
        made = cls(barred={} if found is None else found.barred)
        if not found:
            return made
        evidence = Evidence(found)
        logits, places = evidence.logits(weights), found.heard.places[found.runs]
        chances = sigmoid(logits)
        likely = np.flatnonzero(evidence.is_open & (logits > 0))
        there = np.flatnonzero(evidence.is_there)
        taken = set[tuple[int, int]]()
        # The likeliest first. Then the longest of those that are there, which may need capitals.
        for row in np.append(
            likely[np.argsort(-logits[likely], kind="stable")],
            there[np.argsort(places[there, 1] - places[there, 2], kind="stable")],
        ).tolist():
            (u, start, stop), phrase = places[row].tolist(), found.phrases[row]
            span = [(u, at) for at in range(start, stop)]
            if not taken.isdisjoint(span):
                continue
            taken.update(span)
            if phrase.weight <= 0:
                made.offers.extend(_other_words(found, found.runs[row], phrase))
            elif not evidence.is_there[row]:
                made.offers.append(_listed(found, row, chances[row], evidence.distance[row]))
            elif evidence.is_distinct[row]:
                made.kept.setdefault(u, set()).add(phrase.tokens)
                made.offers.extend([_listed(found, row, 1, 0)] if phrase.has_case else [])
        return made

    def allow(self, u: int, tokens: list[str], change: Change) -> bool:
        """Unless it writes a suppressed phrase, or is another's change to a listed one."""

        def gained(phrase: Tokens) -> int:
            before = tokens[max(change.start - len(phrase) + 1, 0) : change.start]
            after, old = (
                tokens[change.stop : change.stop + len(phrase) - 1],
                tokens[change.start : change.stop],
            )
            return _count([*before, *change.new, *after], phrase) - _count(
                [*before, *old, *after], phrase
            )

        kept = () if change.source == SOURCE else self.kept.get(u, ())
        return all(gained(x) <= 0 for x in self.barred.get(u, ())) and all(
            gained(x) >= 0 for x in kept
        )


def _listed(found: Sightings, row: int, chance: float, distance: int) -> Offer:
    draft, phrase, run = found.draft, found.phrases[row], found.runs[row]
    (u, start, stop), heard = found.heard.places[run].tolist(), _tokens(found, run)
    backing = float(found.heard.shares[run]) * (heard == phrase.tokens)
    old = tuple(draft.words.names[x] for x in draft.text[u][start:stop].tolist())
    tokens, words = phrase.tokens, phrase.written.split(" ")
    is_sentence = len(old) < len(draft.text[u]) or len(old) == 1
    if is_sentence and not backing and len(old) == len(tokens) == len(words):
        ends = [(x, draft.words.language, i == len(old) - 1) for i, x in enumerate(old)]
        tokens = tuple(inflected(x, *end) for x, end in zip(tokens, ends, strict=True))
        words = [inflected(x, *end) for x, end in zip(words, ends, strict=True)]
    reason = f"a listed phrase, with a chance of {chance:.0%}" if distance else "as the list has it"
    forms = ((tokens, " ".join(words)),) if tokens != old or phrase.has_case else ()
    gain = float((2 * chance - 1) * distance) * (tokens != old)
    return Offer(u, Change(start, stop, tokens, SOURCE, gain, reason, forms), backing)


def _other_words(found: Sightings, run: int, phrase: Phrase) -> Iterator[Offer]:
    """What the voters have in place of a suppressed phrase."""
    heard = found.heard
    u, start, stop = heard.places[run].tolist()
    own = heard.rows[u]
    for other in own[(heard.places[own] == heard.places[run]).all(1)].tolist():
        if not _count(tokens := _tokens(found, other), phrase.tokens):
            share, reason = float(heard.shares[other]), "in place of a suppressed phrase"
            yield Offer(u, Change(start, stop, tokens, SOURCE, share, reason), share)


def _tokens(found: Sightings, run: int) -> Tokens:
    return tuple(found.draft.words.names[x] for x in found.heard.tokens[run].tolist())


def _count(tokens: Sequence[str], phrase: Tokens) -> int:
    starts = (at for at, token in enumerate(tokens) if token == phrase[0])
    return sum(tuple(tokens[at : at + len(phrase)]) == phrase for at in starts)
