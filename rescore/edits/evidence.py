"""What speaks for and against each sighting of a phrase, as the inputs of a logistic regression.

It weighs how like a phrase the heard words are against how likely they are in themselves, and how
many phrases there are to resemble by chance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Labels
from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.edits.draft import Draft, aligned
from rescore.edits.mishearing import mishearing
from rescore.edits.sightings import Sightings
from rescore.edits.sounds import has_pinyin
from rescore.text.align import CORRECT, DELETION, INSERTION
from rescore.text.words import sequence_keys

# From egs/phrases/weights.py.
BY_SPELLING = {
    "bias": 5.49,
    "misheard": -6.69,
    "unlike": -4.14,
    "misheard in the text": -4.13,
    "other length": 3.62,
    "support": 0.55,
    "margin": 0.31,
    "list size": -0.73,
    "old surprise": 0.79,
    "lost surprise": -0.45,
    "commonest lost": -0.40,
    "gained letters": 1.42,
    "gains a common word": -1.03,
    "gains a rarer word": -0.68,
    "more words": -0.82,
    "several words": -0.67,
    "others nearby": 0.54,
    "alone": 2.37,
}
# In Chinese, any syllable is a letter or two from others. These are reasoned rather than fitted: a
# syllable is one of about 150, and a character one of about 10 that share it.
_BY_SYLLABLE = {
    "chinese": -4.0,
    "syllables": 5.0,
    "same characters": 2.3,
    "other syllables": -8.0,
    "merged sounds": -2.0,
    "chinese list size": -1.0,
    "a word as it is": -3.0,
}
GENERAL = BY_SPELLING | _BY_SYLLABLE | {"strength": 0.0, "weight": 1.0, "certain": 20.0}

_SHORTEST = 100  # A list of fewer phrases makes each no likelier.
_NEAR = 20  # Tokens either side, in which other phrases show that the list is in use.
_NAME = 2  # Tokens.
_CERTAIN = 9.0  # Frequencies are in log10 of a billion words. Surprise is what they lack of this.
_EVERYDAY = 4.0  # The surprise up to which a word is too common to be taken for an alias.
_ORDINARY = 4.5  # The frequency of words in a language that is not the one given.


@dataclass(frozen=True)
class Evidence:
    inputs: dict[str, np.ndarray]
    distance: np.ndarray  # The words that each would change.
    is_there: np.ndarray  # The text has the phrase already.
    is_open: np.ndarray  # It has neither this nor another as long there.
    is_distinct: np.ndarray  # Of the text's words.

    @classmethod
    def of(cls, found: Sightings) -> Self:
        draft, proposals = found.proposals(said=True)
        words, text, new = draft.words, draft.text, proposals.new
        old, owners = proposals.old(text), proposals.owners
        steps = aligned(words, old, new, np.arange(len(old)))
        distance = steps.sums(np.arange(4) != CORRECT)
        lost = old.filter(steps.values[steps.values != INSERTION] != CORRECT)
        gained = new.filter(steps.values[steps.values != DELETION] != CORRECT)
        spelled = words.spell(old), words.spell(new)
        (old_letters, old_sounds), (letters, sounds) = ([x.lengths for x in y] for y in spelled)
        slips = [mishearing(*pair) for pair in zip(*spelled, strict=True)]
        weights = np.array([phrase.weight for phrase in found.phrases])
        is_alias = np.array([phrase.said != phrase.tokens for phrase in found.phrases])
        is_there = (distance == 0) & ~is_alias

        # A rough score is enough to tell how near the next candidate is.
        score = 2 * np.log(letters) + found.support - 8 * found.slips.sum(1) / (letters + sounds)
        score -= 3 * sum(slips) / np.maximum(letters + sounds, old_letters + old_sounds)
        first = text.offsets[owners] + proposals.starts
        phrases = Labels.of(phrase.listed for phrase in found.phrases).ids
        rivals, listed, has_nearer = _rivals(
            (first.argsort(kind="stable"), first, first + old.lengths),
            phrases,
            np.where(weights > 0, score, -np.inf),
            found.slips.sum(1) + sum(slips),
            is_there & (weights > 0),
        )

        zipfs, outside = words.traits[:, 0].astype(float), text.lengths[owners] - old.lengths
        floor = _ORDINARY * (text.sums(zipfs == 0)[owners] - old.sums(zipfs == 0)) / (outside + 2)
        floor = floor if words.general else np.full(len(old), _ORDINARY)
        surprise, _, _ = _frequencies(old.values, old.offsets, zipfs, floor)
        lost_surprise, rarest, commonest = _frequencies(lost.values, lost.offsets, zipfs, floor)
        _, rarest_gained, _ = _frequencies(gained.values, gained.offsets, zipfs, 0 * floor)
        changed = gained.sums(words.letters.lengths).clip(1)
        size = np.log(found.sizes[owners].clip(_SHORTEST))
        is_distinct = _is_distinct(surprise, old.lengths, outside)
        marks = np.unique(first[is_there & is_distinct])
        low = np.maximum(first - _NEAR, text.offsets[owners])
        high = np.minimum(first + _NEAR, text.offsets[owners + 1])
        inputs = {
            "bias": np.ones(len(old)),
            "misheard": np.sqrt(found.slips[:, 0] / letters),
            "unlike": found.unlike,
            "misheard in the text": slips[0] / letters,
            "other length": abs(old_letters - letters) / letters,
            "support": found.support,
            "margin": (score - rivals).clip(-3, 0),
            "list size": size,
            "old surprise": surprise.clip(max=16),
            "lost surprise": lost_surprise.clip(max=12),
            "commonest lost": commonest,
            "gained letters": np.log(changed),
            "gains a common word": (rarest_gained - 3.5).clip(0, 3),
            "gains a rarer word": (rarest - rarest_gained.clip(1.5)).clip(0),
            "more words": (new.lengths - old.lengths).clip(0, 2),
            "several words": new.lengths > 1,
            "alone": 1 / (1 + outside),
            "others nearby": np.log1p(marks.searchsorted(high) - marks.searchsorted(low)),
        }
        is_chinese = np.array([has_pinyin(x.said[0], words.language) for x in found.phrases])
        if is_chinese.any():
            inputs = {name: x * ~is_chinese for name, x in inputs.items()}
            more = _by_syllable(draft, old, new, new.lengths - gained.lengths, size)
            inputs |= {name: x * is_chinese for name, x in more.items()}
        has_accent = np.array([not x.written.isascii() for x in found.phrases]) & ~is_chinese
        is_accented = has_accent & is_distinct & (found.unlike + slips[0] == 0)
        # A model that never saw the list may have dropped a phrase that was recognised.
        is_heard = sequence_keys(found.heard.tokens.take(found.runs)) == sequence_keys(new)
        is_rare = _is_distinct(new.sums(_CERTAIN - zipfs), new.lengths, outside)
        was_first = is_heard & is_rare & found.heard.is_first[found.runs]
        is_said = is_alias & (distance == 0) & (surprise > _EVERYDAY)
        inputs |= {
            "strength": np.ones(len(old)),
            "weight": np.log(weights.clip(1e-9)),
            "certain": (is_said | is_accented | was_first).astype(float),
        }
        is_open = ~is_there & ~has_nearer & (listed < new.lengths + was_first) & (weights > 0)
        is_open &= (lost.lengths > 0) | is_heard & ~is_alias | is_said  # No word is added unheard.
        # However much of a long phrase is the same, the rest must be alike too.
        is_long = new.lengths > _NAME
        is_open &= ~is_long | is_chinese | (found.slips[:, 0] < 1 + np.sqrt(changed))
        return cls(inputs, np.maximum(distance, is_alias), is_there, is_open, is_distinct)

    def logits(self, weights: Mapping[str, float]) -> np.ndarray:
        return np.dot([weights.get(name, 0.0) for name in self.inputs], [*self.inputs.values()])


def _is_distinct(surprise: np.ndarray, lengths: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Whether some words are too rare, or too much on their own, to be there by chance."""
    return (surprise > 3.5 + 1.5 * lengths) | (outside == 0) & (lengths > 1)


def _by_syllable(
    draft: Draft, old: Ragged, new: Ragged, kept: np.ndarray, size: np.ndarray
) -> dict[str, np.ndarray]:
    words, pairs = draft.words, np.arange(len(old))
    differing = []
    for spellings in words.letters, words.sounds:
        _, firsts, ids = np.unique(sequence_keys(spellings), return_index=True, return_inverse=True)
        same = firsts[ids].astype(np.int32)  # One word for all that are spelled alike.
        differing.append(
            aligned(words, old.map(same), new.map(same), pairs).sums(np.arange(4) != 0)
        )
    whole = ["".join(words.names[x] for x in old[row].tolist()) for row in pairs.tolist()]
    return {
        "chinese": np.ones(len(old)),
        "syllables": new.lengths,
        "same characters": kept,
        "other syllables": differing[1]
        + (old.lengths != new.lengths)
        + (new.lengths < 3) * differing[1],
        "merged sounds": differing[0] - differing[1],
        "chinese list size": size,
        "a word as it is": (words.general.zipfs(whole) - 2.5).clip(0),
    }


@kernel
def _frequencies(
    words: np.ndarray, offsets: np.ndarray, zipfs: np.ndarray, floors: np.ndarray
) -> np.ndarray:
    """Each row's surprise, and its lowest and highest frequency. None is under its floor."""
    found = np.zeros((3, len(floors)))
    for row, floor in enumerate(floors):
        found[1, row] = 7
        for word in words[offsets[row] : offsets[row + 1]]:
            zipf = max(zipfs[word], floor)
            found[0, row] += _CERTAIN - zipf
            found[1, row], found[2, row] = min(found[1, row], zipf), max(found[2, row], zipf)
    return found


@kernel
def _rivals(
    spans: tuple, phrases: np.ndarray, scores: np.ndarray, slips: np.ndarray, is_there: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best score of another phrase for any of each one's tokens; the length of the longest
    phrase that the text has there already; and whether a part of its span is nearer to its phrase.
    """
    order, starts, stops = spans
    rivals, listed = np.full(len(order), -np.inf), np.zeros(len(order), np.int64)
    has_nearer = np.zeros(len(order), np.bool_)
    for k, a in enumerate(order):
        for b in order[k + 1 :]:
            if starts[b] >= stops[a]:
                break
            for one, other in (a, b), (b, a):
                if phrases[a] != phrases[b]:
                    rivals[one] = max(rivals[one], scores[other])
                elif starts[one] <= starts[other] and stops[other] <= stops[one]:
                    has_nearer[one] |= slips[other] < slips[one]
                listed[one] = max(listed[one], (stops[other] - starts[other]) * is_there[other])
    return rivals, listed, has_nearer
