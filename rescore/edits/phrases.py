"""Where listed phrases may have been said, and the chance of each.

A logistic regression weighs how like a phrase the heard words are against how likely they are in
themselves, and how many phrases there are to resemble by chance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.index import intern
from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.costs.regression import sigmoid
from rescore.edits.draft import Draft, aligned, ngrams
from rescore.edits.judging import judge
from rescore.edits.knowledge import Knowledge
from rescore.edits.phrase_list import PhraseIndex
from rescore.edits.proposals import Offer, Proposals
from rescore.edits.sounds import similarities
from rescore.edits.votes import VOTES, votes
from rescore.text.align import CORRECT, DELETION, INSERTION
from rescore.text.words import sequence_keys

_MATCHES, _LIKENESS = 4, 0.9
_SLACK, _LONGEST = 2, 12  # Tokens: that a span may have more than any phrase, and at all.
_ENDING = "'s"
_COMMON = 4.0  # The general frequency from which a listed word may well be the ordinary one.

# Chosen on the dev sets of several corpora together, with lists that nobody spoke among them.
GENERAL: Mapping[str, float] = {"bias": -5.0}


@dataclass(frozen=True)
class Sightings:
    """Proposals to write listed phrases."""

    draft: Draft  # With their words.
    proposals: Proposals
    written: Sequence[str]
    has_case: np.ndarray
    odds: np.ndarray  # The log of each one's weight,
    sizes: np.ndarray  # and of the size of its list.
    likeness: np.ndarray  # Of letters and of sounds, to the hypothesis that is most like it.

    @classmethod
    def of(cls, draft: Draft, lists: Sequence[tuple[PhraseIndex, np.ndarray]]) -> Self:
        """`lists` has each index, and the utterances that it is for."""
        longest = min(max(index.longest for index, _ in lists) + _SLACK, _LONGEST)
        draft, owners, starts, stops, spans, endings = _spans(draft, longest)
        keys, rows = (
            sequence_keys(spans),
            Ragged.from_lengths(
                np.arange(len(spans)), np.bincount(owners, minlength=len(draft.text))
            ),
        )
        letters, sounds = draft.words.spell(spans)
        found, tokens, written, facts = [], [], [], []
        for index, utterances in lists:
            own = rows.take(utterances).values
            own = own[spans.lengths[own] <= index.longest + _SLACK]
            ids, firsts = intern(keys[own])
            matches = index.alikes.find(
                letters.take(own[firsts]), sounds.take(own[firsts]), _MATCHES, _LIKENESS
            )
            each = matches.by_span(len(firsts)).take(ids)
            at, phrases = own[each.rows], index.owners[matches.targets[each.values]]
            likeness = np.column_stack([matches.letters, matches.sounds])[each.values]
            # A phrase once for each span of the draft, by the hypothesis that is most like it.
            order = np.argsort(-likeness.sum(1), kind="stable")
            places = np.column_stack([owners[at], starts[at], stops[at], endings[at], phrases])
            kept = np.sort(order[intern(sequence_keys(Ragged.from_matrix(places[order])))[1]])
            for row, phrase in zip(at[kept].tolist(), phrases[kept].tolist(), strict=True):
                *leading, last = index.tokens[phrase] or [""]
                ending, text = _ENDING * bool(endings[row]), index.given.phrases[phrase]
                ending *= not last.endswith(_ENDING)
                tokens.append([*leading, last + ending])
                written.append(text + ending)
                facts.append((index.has_case, index.given.weights.get(text, 1), len(index.given)))
            found.append((at[kept], likeness[kept]))
        at, likeness = map(np.concatenate, zip(*found, strict=True))
        words, ids = draft.words.including([token for row in tokens for token in row])
        new = Ragged.from_lengths(ids, list(map(len, tokens)))
        has_case, weights, sizes = np.array(facts).reshape(-1, 3).T
        proposals = Proposals.of(owners[at], starts[at], stops[at], new, {})
        draft = replace(draft, words=words)
        return cls(
            draft, proposals, written, has_case > 0, np.log(weights), np.log(sizes), likeness
        )

    def describe(self, knowledge: Knowledge | None) -> dict[str, np.ndarray]:
        """The regression's inputs, and "distance": the words that each would change."""
        draft, found, words = self.draft, self.proposals, self.draft.words
        old, new, text = found.old(draft.text), found.new, draft.text
        heard = dict(zip(VOTES, votes(draft, found).T, strict=True))
        (old_letters, old_sounds), (letters, sounds) = words.spell(old), words.spell(new)
        steps = aligned(words, old, new, np.arange(len(old)))
        distance = steps.sums(np.arange(4) != CORRECT)
        # Only the words that would change speak for themselves.
        lost = old.filter(steps.values[steps.values != INSERTION] != CORRECT)
        gained = new.filter(steps.values[steps.values != DELETION] != CORRECT)
        zipfs = (
            words.traits[:, 0]
            if knowledge is None
            else np.maximum(words.traits[:, 0], knowledge.targets.zipfs(len(words.names)))
        )
        rarest = np.full(len(old), 7.0)
        np.minimum.at(rarest, lost.rows, zipfs[lost.values])
        size, unlike = letters.lengths, 1 - self.likeness
        misheard = (heard["letters before"] + heard["letters mean"]) / size.clip(1)
        misheard_sounds = (heard["sounds before"] + heard["sounds mean"]) / sounds.lengths.clip(1)
        score = 2 * (self.likeness.sum(1) - misheard.clip(max=1) - misheard_sounds.clip(max=1))
        score += np.log(size.clip(1))
        first = text.offsets[found.owners] + found.starts
        is_exact = distance == 0
        rival, covered = _rivals(first, first + old.lengths, score, is_exact, len(text.values))
        outside = text.lengths[found.owners] - old.lengths
        inputs = {
            "bias": np.ones(len(old)),
            "unlike letters": unlike[:, 0],
            "unlike sounds": unlike[:, 1],
            "other letters": 1 - similarities(old_letters, letters),
            "other sounds": 1 - similarities(old_sounds, sounds),
            "misheard letters": misheard.clip(max=1),
            "misheard sounds": misheard_sounds.clip(max=1),
            "same letters": unlike[:, 0] == 0,
            "letters": np.log(size.clip(1)),
            "list size": self.sizes,
            "list size, unlike": self.sizes * unlike.sum(1),
            "rarest old word": rarest,
            "no word": rarest == 0,
            "old rarity": np.log1p(old.sums(8 - zipfs).clip(0)),
            "new frequency": gained.sums(zipfs) / gained.lengths.clip(1),
            "kept words": (steps.lengths - distance).clip(max=2),
            "more words": (new.lengths - old.lengths).clip(0, 2),
            "fewer words": (old.lengths - new.lengths).clip(0, 2),
            "fewer letters": (old_letters.lengths - size).clip(0) / size.clip(1),
            "margin": (score - rival).clip(-2, 0),
            "lead": (score - rival).clip(0, 2),
            "already listed": covered,
            "heard": heard["posterior for new"] ** 0.5,
            "agreed": heard["posterior for old"] * (heard["voters"] > 1),
            "alone": 1 / (1 + outside),
        }
        if knowledge:
            change = judge(knowledge.models[-1].model, draft, found)[:, 0]
            inputs["model"] = change.clip(-15, 15) / 5
        return inputs | {"distance": distance, "share for new": heard["share for new"]}


def offers(
    draft: Draft,
    indexes: Sequence[tuple[PhraseIndex, np.ndarray]],
    knowledge: Knowledge | None,
    weights: Mapping[str, float],
) -> list[Offer]:
    """The phrases that were more likely said than not."""
    found = Sightings.of(draft, indexes)
    inputs, new, words = found.describe(knowledge), found.proposals.new, found.draft.words
    chances = sigmoid(logits(inputs, weights) + found.odds)
    # A phrase that is there already may still be written otherwise.
    is_there, zipfs = inputs["distance"] == 0, words.traits[new.values, 0]
    is_rare = np.bincount(new.rows, zipfs < _COMMON + (new.lengths > 1)[new.rows], len(new)) > 0
    made = []
    for row in np.flatnonzero(np.where(is_there, is_rare & found.has_case, chances > 0.5)).tolist():
        gain = max(float((2 * chances[row] - 1) * inputs["distance"][row]), 0.0)
        sure = f"the listed phrase was said, with a chance of {chances[row]:.0%}"
        account = "phrase", gain, "the list writes it so" if is_there[row] else sure
        u, change, backing = found.proposals.offer(
            row, words.names, inputs["share for new"][row], account
        )
        made.append(Offer(u, replace(change, phrases=((change.new, found.written[row]),)), backing))
    return made


def logits(inputs: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weight * inputs[name] for name, weight in weights.items() if name in inputs], 0)


def _spans(
    draft: Draft, longest: int
) -> tuple[Draft, np.ndarray, np.ndarray, np.ndarray, Ragged, np.ndarray]:
    """The voters' n-grams, each with its utterance and the span of the draft that it stands for.

    One that ends in a possessive comes without it, and is marked.
    """
    voters, steps = draft.voters, draft.steps
    rows, starts, spans = ngrams(voters.text, longest)
    # For each token of a voter, the tokens of the draft before it, and up to its end.
    is_old, is_new = steps.values != INSERTION, steps.values != DELETION
    passed = np.cumsum(is_old)
    passed -= np.r_[0, passed][steps.offsets[:-1]][steps.rows]
    first = voters.text.offsets[rows] + starts
    low, high = (passed - is_old)[is_new][first], passed[is_new][first + spans.lengths - 1]
    owners = voters.rows.rows[rows].astype(np.int64)
    keys = sequence_keys(
        Ragged.from_matrix(np.column_stack([owners, low, high, sequence_keys(spans)]))
    )
    kept = intern(np.where(high > low, keys, -1))[1]
    spans, names = spans.take(kept), draft.words.names
    lasts, inverse = np.unique(spans.values[spans.offsets[1:] - 1], return_inverse=True)
    words, stems = draft.words.including([names[x].removesuffix(_ENDING) for x in lasts.tolist()])
    spans.values[spans.offsets[1:] - 1] = stems[inverse]
    endings = (stems != lasts)[inverse]
    return replace(draft, words=words), owners[kept], low[kept], high[kept], spans, endings


@kernel
def _rivals(
    starts: np.ndarray,
    stops: np.ndarray,
    scores: np.ndarray,
    is_exact: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The best score of another proposal for any of each one's tokens; and whether it would break
    up a phrase that the text has already.
    """
    best, second = np.full(size, -9.0), np.full(size, -9.0)
    exact_start, exact_stop = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for p in range(len(starts)):
        for at in range(starts[p], stops[p]):
            second[at] = max(second[at], min(best[at], scores[p]))
            best[at] = max(best[at], scores[p])
            if is_exact[p] and stops[p] - starts[p] > exact_stop[at] - exact_start[at]:
                exact_start[at], exact_stop[at] = starts[p], stops[p]
    rivals, covered = np.full(len(starts), -9.0), np.zeros(len(starts))
    for p in range(len(starts)):
        for at in range(starts[p], stops[p]):
            rivals[p] = max(rivals[p], second[at] if scores[p] == best[at] else best[at])
            if exact_stop[at]:
                covered[p] = max(
                    covered[p], min((exact_stop[at] - exact_start[at]) / (stops[p] - starts[p]), 1)
                )
    return rivals, covered
