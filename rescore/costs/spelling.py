"""The price of an unknown word's spelling.

A model gives all unknown words one cost, so a misspelling would be cheaper than a member of a large
class. The chance of being this unknown word, and not another, makes up the difference.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from lm.backoff import BackoffModel
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.store import require
from lm.vocab import SPECIAL
from rescore.costs.columns import Column, PerWord
from rescore.costs.lexicon import Lexicon
from rescore.text.frequencies import Frequencies, frequencies
from rescore.text.numbers import has_digit

_BANDS = {"all": (0.0, 1e9), "common": (0.0, 10.5), "rare": (14.0, 21.0)}  # In nats.
_NUMBER = 4.5  # The general frequency of any number.
_ORDER = 3
_SAMPLE = 20_000  # Words that teach spelling.
_LISTED = 0.8  # The share of unknown words that the language's word list has.


@dataclass(frozen=True)
class SpellingCost(PerWord, kind="spelling-cost"):
    is_model = True

    lexicon: Lexicon
    letters: BackoffModel
    general: Frequencies
    unknown_mass: float  # What the words outside the model have of the general frequencies.

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        words = list(dict.fromkeys(word.casefold() for word in lexicon.vocab.words[len(SPECIAL) :]))
        sample = _spelled(words[:: len(words) // _SAMPLE + 1] or ["a"])
        general = frequencies(lexicon.language)
        mass = max(1 - float((10 ** (general.zipfs(words) - 9)).sum()), 0.01)
        return cls(lexicon, train_kneser_ney(sample, _ORDER, quiet=True), general, mass)

    def general_costs(self, words: list[str]) -> np.ndarray:
        """The cost of each word in the language at large, whether or not the model knows it."""
        return self._costs(tuple(words), 1.0)

    def token_costs(self, words: list[str]) -> np.ndarray:
        costs = np.zeros(len(words))
        if unknown := self.lexicon.missing(words):
            costs[unknown] = self._costs(tuple(words[i] for i in unknown), self.unknown_mass)
        return costs

    def describe(self) -> str:
        return "spelling of the words that the model does not know"

    def validate(self) -> None:
        require(isinstance(self.lexicon, Lexicon) and isinstance(self.letters, BackoffModel))
        require(isinstance(self.general, Frequencies) and self.unknown_mass > 0)

    @cached_property
    def _costs(self) -> Callable[[tuple[str, ...], float], np.ndarray]:
        """Several columns ask in turn for the same words."""
        return lru_cache(4)(self._price)

    def _price(self, words: Sequence[str], mass: float) -> np.ndarray:
        # Word lists leave out most numbers, which are no misspellings.
        zipfs = np.where([bool(has_digit(x)) for x in words], _NUMBER, self.general.zipfs(words))
        costs = (9 - zipfs) * np.log(10) + np.log(mass / _LISTED)
        if len(unlisted := np.flatnonzero(zipfs == 0)):
            spelled = self.letters.sentence_costs(_spelled([words[i] for i in unlisted.tolist()]))
            costs[unlisted] = spelled - np.log(1 - _LISTED * bool(self.general))
        return costs


@dataclass(frozen=True)
class GeneralCost(PerWord, kind="spelling-cost/general"):
    """A unigram of the language at large, or the part of each word's cost that is in a band."""

    is_model = True

    spelling: SpellingCost
    low: float = 0.0
    high: float = 1e9

    @classmethod
    def with_bends(cls, spelling: SpellingCost) -> dict[str, Column]:
        """A recogniser's bias is not the same for common, rare and made-up words."""
        return {f"general.{name}": cls(spelling, *band) for name, band in _BANDS.items()}

    def token_costs(self, words: list[str]) -> np.ndarray:
        return self.spelling.general_costs(words).clip(self.low, self.high) - self.low

    def describe(self) -> str:
        band = f", from {self.low:g} to {self.high:g} nats a word" if self.high < 1e9 else ""
        return f"unigram of the language at large{band}"

    def validate(self) -> None:
        require(isinstance(self.spelling, SpellingCost) and self.low < self.high)


def _spelled(words: list[str]) -> Corpus:
    return Corpus.of([" ".join(word) for word in words])
