"""Cost columns: anything that gives each hypothesis a number, for a system to weigh."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import UNK, Vocabulary
from rescore.costs.lexicon import Lexicon
from rescore.data.lists import NBest

HOPELESS = 1e8  # A cost this far above its list's lowest is a recogniser's way to say "never".
_CAP = 100  # In units of a table's typical spread: past this, a cost is simply very high.


class Column(Stored, ABC):
    """Beside its costs, a column says what it needs and what it can do."""

    @abstractmethod
    def costs(self, lists: NBest) -> np.ndarray:
        """A float64 for each hypothesis, from its own list alone. Infinity rules it out."""

    @abstractmethod
    def describe(self) -> str:
        """A few words for `rescore info`."""

    @property
    def tables(self) -> list[str]:
        """The cost tables of the lists that it reads."""
        return []

    @property
    def forward_model(self) -> LanguageModel | None:
        """The model whose sentence costs these are, which a lattice can be composed with."""
        return None

    def model_words(self, tokens: list[str]) -> list[str]:
        """How its model spells those tokens."""
        return tokens

    def token_costs(self, words: list[str]) -> np.ndarray | None:
        """If it is a sum over tokens that are priced whatever their neighbours, their prices."""
        return None

    def word_costs(self, text: Corpus) -> Ragged | None:
        """Each token's part of the cost, if it has one; for a model, then the sentence end's."""
        costs = self.token_costs(text.words)
        return None if costs is None else text.sentences.map(costs)


@dataclass(frozen=True)
class TableCost(Column, kind="table-cost"):
    """A cost that comes with the lists: the recogniser's, or one of the user's own."""

    table: str
    required: bool = True  # If not, lists may lack it.
    cap: float = HOPELESS  # How far above its list's lowest a cost can count.

    @classmethod
    def capped(cls, table: str, lists: NBest) -> Self:
        """So that a few outliers, here or in other lists like these, cannot sway a weight."""
        column = cls(table)
        return replace(column, cap=min(_CAP * spread(lists, column.costs(lists)), HOPELESS))

    @property
    def tables(self) -> list[str]:
        return [self.table]

    def costs(self, lists: NBest) -> np.ndarray:
        if (costs := lists.costs.get(self.table)) is None:
            if not self.required:
                return np.zeros(len(lists.hypotheses))
            raise InputError(
                f"{lists.hypotheses.source}: the system was made for lists with {self.table}, "
                "which these lack. Give that table too, or tune a system on lists like these."
            )
        if costs.max(initial=-np.inf) <= costs.min(initial=np.inf) + self.cap:
            return costs
        lowest = lists.lowest(costs)
        return np.where(costs > lowest + HOPELESS, np.inf, np.minimum(costs, lowest + self.cap))

    def describe(self) -> str:
        return "from the lists"

    def validate(self) -> None:
        require(0 < self.cap <= HOPELESS)


@dataclass(frozen=True)
class ModelCost(Column, kind="model-cost"):
    model: LanguageModel
    backward: bool = False  # It reads from the end, and so sees other contexts than a forward one.
    lexicon: Lexicon | None = None

    @property
    def forward_model(self) -> LanguageModel | None:
        return None if self.backward else self.model

    def model_words(self, tokens: list[str]) -> list[str]:
        return self.lexicon.words(tokens) if self.lexicon else tokens

    def costs(self, lists: NBest) -> np.ndarray:
        text = self.lexicon(lists.for_models) if self.lexicon else lists.for_models
        return self.model.sentence_costs(text.reversed() if self.backward else text)

    def word_costs(self, text: Corpus) -> Ragged:
        text = replace(text, words=self.model_words(text.words))
        if not self.backward:
            return self.model.word_costs(text)
        costs = self.model.word_costs(text.reversed())
        # The words go back into reading order. The sentence's boundary stays last.
        places = np.arange(len(costs.values))
        starts, lasts = costs.offsets[:-1][costs.rows], costs.offsets[1:][costs.rows] - 1
        mirrored = np.where(places == lasts, places, starts + lasts - 1 - places)
        return Ragged(costs.values[mirrored], costs.offsets)

    def describe(self) -> str:
        (_, kind), *facts = self.model.describe().items()
        parts = [str(kind), *(f"{name} {value}" for name, value in facts[:2])]
        return ", ".join(["backward"] * self.backward + parts)

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel) and isinstance(self.lexicon, Lexicon | None))


class PerWord(Column):
    is_model: ClassVar[bool] = False  # Whether it asks what a language model knows.

    @abstractmethod
    def token_costs(self, words: list[str]) -> np.ndarray: ...

    def costs(self, lists: NBest) -> np.ndarray:
        text = lists.for_models if self.is_model else lists.hypotheses
        return text.sentences.sums(self.token_costs(text.words))


@dataclass(frozen=True)
class WordCount(PerWord, kind="word-count"):
    def token_costs(self, words: list[str]) -> np.ndarray:
        return np.ones(len(words))

    def costs(self, lists: NBest) -> np.ndarray:
        return lists.hypotheses.sentences.lengths.astype(np.float64)

    def describe(self) -> str:
        return "words in the hypothesis"


@dataclass(frozen=True)
class LetterCount(PerWord, kind="letter-count"):
    def token_costs(self, words: list[str]) -> np.ndarray:
        return np.array([len(word) for word in words], np.float64)

    def describe(self) -> str:
        return "letters in the hypothesis"


@dataclass(frozen=True)
class UnknownCount(PerWord, kind="unknown-count"):
    is_model = True

    vocab: Vocabulary
    lexicon: Lexicon | None = None

    def token_costs(self, words: list[str]) -> np.ndarray:
        words = self.lexicon.words(words) if self.lexicon else words
        return (self.vocab.ids(words) == UNK).astype(np.float64)

    def describe(self) -> str:
        return "words that the model does not know"


def spread(lists: NBest, costs: np.ndarray) -> float:
    """How far a cost typically is above its list's lowest. Huge ones would swamp a mean."""
    costs = costs.clip(max=1e300)
    excess = costs - lists.lowest(costs)
    usual = excess[(excess > 1e-9) & (excess < HOPELESS)]
    return float(np.median(usual)) if len(usual) else 1.0
