"""Columns that judge how words are written: their capitals and punctuation."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.model import LanguageModel
from lm.store import require
from rescore.costs.columns import Column, PerWord
from rescore.data.lists import NBest
from rescore.text.words import rewrite

_PART = re.compile(r"[\w']+|[^\w']")
_MARKS = {
    "capitals": lambda word: word != word.lower(),
    "commas": lambda word: word[-1] in ",\uff0c\u3001",
    "marks": lambda word: not word[-1].isalnum(),
}
_EDGES = {  # The word to look at, and what it may have.
    "first_capital": (0, _MARKS["capitals"]),
    "last_stop": (-1, lambda word: word[-1] in ".?!\u3002\uff1f\uff01"),
}


@dataclass(frozen=True)
class MarkCount(PerWord, kind="style/marks"):
    which: str

    @classmethod
    def all(cls) -> dict[str, Column]:
        return {which: cls(which) for which in _MARKS}

    def token_costs(self, words: list[str]) -> np.ndarray:
        return np.array(list(map(_MARKS[self.which], words)), np.float64)

    def describe(self) -> str:
        return f"words with {self.which}"

    def validate(self) -> None:
        require(self.which in _MARKS)


@dataclass(frozen=True)
class EdgeMark(Column, kind="style/edge"):
    which: str

    @classmethod
    def all(cls) -> dict[str, Column]:
        return {which: cls(which) for which in _EDGES}

    def costs(self, lists: NBest) -> np.ndarray:
        (at, has), text = _EDGES[self.which], lists.hypotheses
        sentences = (text.sentences[row] for row in range(len(text)))
        return np.array([len(x) and has(text.words[x[at]]) for x in sentences], np.float64)

    def describe(self) -> str:
        return f"1 for a {self.which.replace('_', ' ')}"

    def validate(self) -> None:
        require(self.which in _EDGES)


@dataclass(frozen=True)
class StyleCost(Column, kind="style/cost"):
    """A trigram in which each mark and capital is an event, so a word is one however written."""

    model: LanguageModel

    @classmethod
    def of(cls, written: Corpus) -> Self:
        return cls(train_kneser_ney(rewrite(written, _events), 3, quiet=True).rounded())

    def costs(self, lists: NBest) -> np.ndarray:
        return self.model.sentence_costs(rewrite(lists.hypotheses.compact(), _events))

    def describe(self) -> str:
        return "trigram of words, capitals and marks"

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel))


def _events(word: str) -> list[str]:
    events = []
    for part in _PART.findall(word):
        events.append("9" if part.isdigit() else part.lower())
        if part != part.lower():
            events.append("^^" if part.isupper() and part[1:] else "^")
    return events
