"""What speaks for and against each sighting of a phrase, as the inputs of a logistic regression.

It weighs how like a phrase the heard words are against how likely they are in themselves, and how
many phrases there are to resemble by chance.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lm.corpus import Labels
from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.edits.draft import aligned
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


class Evidence:
    """Each array has an entry for each sighting."""

    def __init__(self, found: Sightings) -> None:
        draft, proposals = found.proposals(said=True)
        self._found, self._words, self._text = found, draft.words, draft.text
        self._owners, self._first = (
            proposals.owners,
            draft.text.offsets[proposals.owners] + proposals.starts,
        )
        old, new = self._old, self._new = proposals.old(draft.text), proposals.new
        steps = aligned(draft.words, old, new, np.arange(len(old)))
        self._lost = old.filter(steps.values[steps.values != INSERTION] != CORRECT)
        self._gained = new.filter(steps.values[steps.values != DELETION] != CORRECT)
        self._changed = self._gained.sums(draft.words.letters.lengths).clip(1)  # In letters.
        self._spelled = draft.words.spell(old), draft.words.spell(new)
        self._slips = [mishearing(*pair) for pair in zip(*self._spelled, strict=True)]
        self._zipfs = draft.words.traits[:, 0].astype(float)
        self._outside = draft.text.lengths[self._owners] - old.lengths
        self._size = np.log(found.sizes[self._owners].clip(_SHORTEST))
        self._weights = np.array([x.weight for x in found.phrases])
        self._is_alias = np.array([x.said != x.tokens for x in found.phrases])
        self._is_chinese = np.array(
            [has_pinyin(x.said[0], draft.words.language) for x in found.phrases]
        )
        self._is_heard = sequence_keys(found.heard.tokens.take(found.runs)) == sequence_keys(new)
        self._edits = steps.sums(np.arange(4) != CORRECT)
        self.distance = np.maximum(self._edits, self._is_alias)  # The words that would change.
        self.is_there = self.distance == 0
        self._surprise = _frequencies(old.values, old.offsets, self._zipfs, self._floor)[0]
        self.is_distinct = _is_distinct(self._surprise, old.lengths, self._outside)

    @cached_property
    def inputs(self) -> dict[str, np.ndarray]:
        inputs, is_chinese = self._by_spelling(), self._is_chinese
        if is_chinese.any():
            inputs = {name: x * ~is_chinese for name, x in inputs.items()}
            inputs |= {name: x * is_chinese for name, x in self._by_syllable().items()}
        has_accent = np.array([not x.written.isascii() for x in self._found.phrases]) & ~is_chinese
        lacks_accent = has_accent & self.is_distinct & (self._found.unlike + self._slips[0] == 0)
        return inputs | {
            "strength": np.ones(len(self._old)),
            "weight": np.log(self._weights.clip(1e-9)),
            "certain": (self._is_said | lacks_accent | self._was_first).astype(float),
        }

    @property
    def is_open(self) -> np.ndarray:
        """Whether the phrase may be written, if it is likely."""
        (_, listed, has_nearer), lengths = self._competition, self._new.lengths
        is_free = ~self.is_there & ~has_nearer & (listed < lengths + self._was_first)
        # No word is added that nobody heard.
        is_backed = (self._lost.lengths > 0) | self._is_heard & ~self._is_alias | self._is_said
        # However much of a long phrase is the same, the rest must be alike too.
        is_alike = (lengths <= _NAME) | (self._found.slips[:, 0] < 1 + np.sqrt(self._changed))
        return is_free & is_backed & (is_alike | self._is_chinese) & (self._weights > 0)

    def logits(self, weights: Mapping[str, float]) -> np.ndarray:
        return np.dot([weights.get(name, 0.0) for name in self.inputs], [*self.inputs.values()])

    @property
    def _is_said(self) -> np.ndarray:
        """The text has it as the list says that it sounds."""
        return self._is_alias & (self._edits == 0) & (self._surprise > _EVERYDAY)

    @cached_property
    def _was_first(self) -> np.ndarray:
        """It was recognised, and so only a model that never saw the list can have dropped it."""
        new, found = self._new, self._found
        is_rare = _is_distinct(new.sums(_CERTAIN - self._zipfs), new.lengths, self._outside)
        return self._is_heard & is_rare & found.heard.is_first[found.runs]

    @cached_property
    def _floor(self) -> np.ndarray:
        """The least frequency of a word. Among unknown words, to be unknown says little."""
        if not self._words.general:
            return np.full(len(self._old), _ORDINARY)
        unknown = self._text.sums(self._zipfs == 0)[self._owners] - self._old.sums(self._zipfs == 0)
        return _ORDINARY * unknown / (self._outside + 2)

    @cached_property
    def _competition(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `_rivals`, but first the lead over the best rival, by a rough score."""
        found, first, is_wanted = self._found, self._first, self._weights > 0
        old_size, size = (letters.lengths + sounds.lengths for letters, sounds in self._spelled)
        score = 2 * np.log(self._spelled[1][0].lengths) + found.support
        score -= 8 * found.slips.sum(1) / size + 3 * sum(self._slips) / np.maximum(size, old_size)
        rivals, listed, has_nearer = _rivals(
            (first.argsort(kind="stable"), first, first + self._old.lengths),
            Labels.of(phrase.listed for phrase in found.phrases).ids,
            np.where(is_wanted, score, -np.inf),
            found.slips.sum(1) + sum(self._slips),
            self.is_there & is_wanted,
        )
        return score - rivals, listed, has_nearer

    def _by_spelling(self) -> dict[str, np.ndarray]:
        found, lost, gained, floor = self._found, self._lost, self._gained, self._floor
        old_letters, letters = (spelled[0].lengths for spelled in self._spelled)
        surprise, rarest, commonest = _frequencies(lost.values, lost.offsets, self._zipfs, floor)
        _, rarest_gained, _ = _frequencies(gained.values, gained.offsets, self._zipfs, 0 * floor)
        marks = np.unique(self._first[self.is_there & self.is_distinct])
        low = np.maximum(self._first - _NEAR, self._text.offsets[self._owners])
        high = np.minimum(self._first + _NEAR, self._text.offsets[self._owners + 1])
        return {
            "bias": np.ones(len(letters)),
            "misheard": np.sqrt(found.slips[:, 0] / letters),
            "unlike": found.unlike,
            "misheard in the text": self._slips[0] / letters,
            "other length": abs(old_letters - letters) / letters,
            "support": found.support,
            "margin": self._competition[0].clip(-3, 0),
            "list size": self._size,
            "old surprise": self._surprise.clip(max=16),
            "lost surprise": surprise.clip(max=12),
            "commonest lost": commonest,
            "gained letters": np.log(self._changed),
            "gains a common word": (rarest_gained - 3.5).clip(0, 3),
            "gains a rarer word": (rarest - rarest_gained.clip(1.5)).clip(0),
            "more words": (self._new.lengths - self._old.lengths).clip(0, 2),
            "several words": self._new.lengths > 1,
            "alone": 1 / (1 + self._outside),
            "others nearby": np.log1p(marks.searchsorted(high) - marks.searchsorted(low)),
        }

    def _by_syllable(self) -> dict[str, np.ndarray]:
        words, old, new = self._words, self._old, self._new
        unlike, other = self._syllables_apart(words.letters), self._syllables_apart(words.sounds)
        whole = ["".join(words.names[x] for x in old[row].tolist()) for row in range(len(old))]
        return {
            "chinese": np.ones(len(old)),
            "syllables": new.lengths,
            "same characters": new.lengths - self._gained.lengths,
            "other syllables": other * (1 + (new.lengths < 3)) + (old.lengths != new.lengths),
            "merged sounds": unlike - other,
            "chinese list size": self._size,
            "a word as it is": (words.general.zipfs(whole) - 2.5).clip(0),
        }

    def _syllables_apart(self, spellings: Ragged) -> np.ndarray:
        _, firsts, ids = np.unique(sequence_keys(spellings), return_index=True, return_inverse=True)
        same = firsts[ids].astype(np.int32)  # One word for all that are spelled alike.
        steps = aligned(
            self._words, self._old.map(same), self._new.map(same), np.arange(len(self._old))
        )
        return steps.sums(np.arange(4) != CORRECT)


def _is_distinct(surprise: np.ndarray, lengths: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Whether some words are too rare, or too much on their own, to be there by chance."""
    return (surprise > 3.5 + 1.5 * lengths) | (outside == 0) & (lengths > 1)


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
