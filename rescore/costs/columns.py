"""Cost columns: anything that gives each hypothesis a number, for a system to weigh."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lm.errors import InputError
from lm.index import intern
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import UNK, Vocabulary
from rescore.data.lists import NBest


class Column(Stored, ABC):
    @abstractmethod
    def costs(self, lists: NBest) -> np.ndarray:
        """A float64 for each hypothesis. Infinity rules it out."""

    @abstractmethod
    def describe(self) -> str:
        """A few words for `rescore info`."""


@dataclass(frozen=True)
class TableCost(Column, kind="table-cost"):
    """A cost that comes with the lists: the recogniser's, or one of the user's own."""

    table: str
    required: bool = True  # If not, lists may lack it.

    def costs(self, lists: NBest) -> np.ndarray:
        if self.table in lists.costs:
            return lists.costs[self.table]
        if not self.required:
            return np.zeros(len(lists.hypotheses))
        raise InputError(
            f"{lists.hypotheses.source}: the system was made for lists with {self.table}, which "
            "these lack. Give that table too, or tune a system on lists like these."
        )

    def describe(self) -> str:
        return "from the lists"


@dataclass(frozen=True)
class ModelCost(Column, kind="model-cost"):
    model: LanguageModel

    def costs(self, lists: NBest) -> np.ndarray:
        return self.model.sentence_costs(lists.hypotheses)

    def describe(self) -> str:
        (_, kind), *facts = self.model.describe().items()
        return ", ".join([str(kind), *(f"{name} {value}" for name, value in facts[:2])])

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel))


@dataclass(frozen=True)
class BackwardCost(Column, kind="backward-cost"):
    """A model that reads sentences from the end, and so sees other contexts than a forward one."""

    model: LanguageModel

    def costs(self, lists: NBest) -> np.ndarray:
        return self.model.sentence_costs(lists.hypotheses.reversed())

    def describe(self) -> str:
        return f"backward, {ModelCost(self.model).describe()}"

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel))


class PerWord(Column):
    """A sum over the words of a hypothesis, each priced whatever its neighbours."""

    @abstractmethod
    def word_costs(self, words: list[str]) -> np.ndarray: ...

    def costs(self, lists: NBest) -> np.ndarray:
        return lists.hypotheses.sentences.sums(self.word_costs(lists.hypotheses.words))


@dataclass(frozen=True)
class WordCount(PerWord, kind="word-count"):
    def word_costs(self, words: list[str]) -> np.ndarray:
        return np.ones(len(words))

    def describe(self) -> str:
        return "words in the hypothesis"


@dataclass(frozen=True)
class LetterCount(PerWord, kind="letter-count"):
    def word_costs(self, words: list[str]) -> np.ndarray:
        return np.array([len(word) for word in words], np.float64)

    def describe(self) -> str:
        return "letters in the hypothesis"


@dataclass(frozen=True)
class UnknownCount(PerWord, kind="unknown-count"):
    vocab: Vocabulary

    def word_costs(self, words: list[str]) -> np.ndarray:
        return (self.vocab.ids(words) == UNK).astype(np.float64)

    def describe(self) -> str:
        return "words that the model does not know"


@dataclass(frozen=True)
class Rank(Column, kind="rank"):
    """All that is known of the first pass's opinion when the lists have no costs."""

    def costs(self, lists: NBest) -> np.ndarray:
        return np.log1p(lists.ranks)

    def describe(self) -> str:
        return "log of the first-pass rank"


@dataclass(frozen=True)
class Dissent(Column, kind="dissent"):
    """How far a hypothesis's words are from those of the rest of its list, weighted by 1/rank."""

    def costs(self, lists: NBest) -> np.ndarray:
        sentences, owners = lists.hypotheses.sentences, lists.owners
        votes = 1 / (1 + lists.ranks)
        votes /= np.bincount(owners, votes)[owners]
        pairs, _ = intern(owners[sentences.rows] << 32 | sentences.values)
        shares = np.bincount(pairs, votes[sentences.rows]).clip(max=1)
        return Ragged(pairs, sentences.offsets).sums(1 - 2 * shares)

    def describe(self) -> str:
        return "disagreement with the rest of the list"
