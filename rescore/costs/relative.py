"""Columns that judge a hypothesis against the rest of its list."""

from dataclasses import dataclass

import numpy as np

from lm.index import intern
from lm.ragged import Ragged
from lm.store import require
from rescore.costs.columns import Column, TableCost
from rescore.data.lists import NBest
from rescore.text.align import count_errors
from rescore.text.words import rewrite

_FAMILIAR = 4.0  # Nats a word, up to which a model is trusted in full.
_SPELLING = 0.75
_RUNAWAY = 20  # Words.


@dataclass(frozen=True)
class Rank(Column, kind="rank"):
    """All that is known of the first pass's opinion when the lists have no costs."""

    def costs(self, lists: NBest) -> np.ndarray:
        return np.log1p(lists.ranks)

    def describe(self) -> str:
        return "log of the first-pass rank"


@dataclass(frozen=True)
class NotFirst(Column, kind="not-first"):
    def costs(self, lists: NBest) -> np.ndarray:
        return (lists.ranks > 0).astype(np.float64)

    def describe(self) -> str:
        return "1 for all but the first pass's choice"


@dataclass(frozen=True)
class SummedCost(Column, kind="summed-cost"):
    """For a recogniser's score that is a mean, as Whisper's is. A model's cost is a sum.

    The whole list takes the first pass's length, as a mean's own count of tokens is not known.
    """

    mean: TableCost

    def costs(self, lists: NBest) -> np.ndarray:
        events = lists.hypotheses.sentences.lengths[lists.firsts] + 1
        return self.mean.costs(lists) * np.repeat(events, lists.sizes)

    def describe(self) -> str:
        return f"{self.mean.table} times the first pass's length"

    def validate(self) -> None:
        require(isinstance(self.mean, TableCost))


@dataclass(frozen=True)
class Disagreement(Column, kind="disagreement"):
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


@dataclass(frozen=True)
class LetterDistance(Column, kind="letter-distance"):
    def costs(self, lists: NBest) -> np.ndarray:
        letters = rewrite(lists.hypotheses, list)
        return count_errors(letters, letters, np.repeat(lists.firsts, lists.sizes))

    def describe(self) -> str:
        return "letters that differ from the first pass"


@dataclass(frozen=True)
class HedgedCost(Column, kind="hedged-cost"):
    """A model's cost, made safe to use with no tuning.

    Each word gets back the first pass's mean cost, so that dropping words gains nothing. The higher
    that mean, the less the model knows of such speech, and the less say it gets.
    """

    model: Column
    spelling: Column

    def costs(self, lists: NBest) -> np.ndarray:
        costs, events = self.model.costs(lists), lists.hypotheses.sentences.lengths + 1
        spelled = costs + _SPELLING * self.spelling.costs(lists)
        mean, whole = (np.repeat((x / events)[lists.firsts], lists.sizes) for x in (costs, spelled))
        return (spelled - whole.clip(max=1e3) * events) * _FAMILIAR / mean.clip(_FAMILIAR, 1e3)

    def describe(self) -> str:
        return f"{self.model.describe()}, against the first pass's mean a word"

    def validate(self) -> None:
        require(isinstance(self.model, Column) and isinstance(self.spelling, Column))


@dataclass(frozen=True)
class Runaway(Column, kind="runaway"):
    """Rules out a hypothesis several times as long as the rest, as from a decoder in a loop."""

    def costs(self, lists: NBest) -> np.ndarray:
        lengths = lists.hypotheses.sentences.lengths
        if lengths.max() <= _RUNAWAY:
            return np.zeros(len(lengths))
        medians = lengths[np.lexsort((lengths, lists.owners))[lists.firsts + lists.sizes // 2]]
        return np.where(lengths > 3 * np.repeat(medians, lists.sizes) + _RUNAWAY, np.inf, 0)

    def describe(self) -> str:
        return "rules out a hypothesis far longer than the rest"
