"""The neural columns of `fit --neural`. Importing this module needs torch."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from classing.lists import Lists
from lm.corpus import Corpus
from lm.files import StrPath
from lm.jobs import parallel
from lm.lstm import train_lstm
from lm.model import LanguageModel
from lm.ragged import Ragged, offsets_of
from lm.store import require
from lm.vocab import Vocabulary
from rescore.causal_lm import CausalLm
from rescore.columns import Column, ModelCost
from rescore.dev import Dev
from rescore.lists import NBest
from rescore.risk import tune_weights
from rescore.system import System, weigh

log = logging.getLogger(__name__)

DEFAULT_CAUSAL_LM = "HuggingFaceTB/SmolLM2-135M"
_COPIES = 8  # Of the text, with other entities in it.


@dataclass(frozen=True)
class Backward(Column, kind="neural/backward"):
    """The cost under a model of sentences read from their last word to their first."""

    model: LanguageModel

    def costs(self, lists: NBest) -> np.ndarray:
        return self.model.sentence_costs(backwards(lists.hypotheses))

    def describe(self) -> str:
        return f"{ModelCost(self.model).describe()}, from right to left"

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel))


@dataclass(frozen=True)
class TopOfList(Column, kind="neural/top-of-list"):
    """A slow column, computed only for the hypotheses that a cheaper system ranks highest.

    Those are the best `size` of a list that are within `beam` of its lowest total cost. The others
    get the cost of `stand_in`, an LM among the ranker's columns, moved by as much as the two
    differ on average in the top. So all costs are finite and on one scale, and being left out is
    by itself neither a gain nor a loss: the column can be tuned like any other.
    """

    column: Column
    ranker: System
    stand_in: str
    size: int = 12
    beam: float = 10.0

    def costs(self, lists: NBest) -> np.ndarray:
        columns = self.ranker.column_costs(lists)
        if self.stand_in not in columns:  # Its weight is zero.
            columns[self.stand_in] = self.ranker.columns[self.stand_in].costs(lists)
        top = self.top(lists, weigh(columns, self.ranker.weights, len(lists.hypotheses)))
        exact, guesses = self.column.costs(lists.select(top)), columns[self.stand_in]
        shifts = np.add.reduceat(exact - guesses[top.values], top.offsets[:-1]) / top.lengths
        costs = guesses + shifts[lists.owners]
        costs[top.values] = exact
        return costs

    def top(self, lists: NBest, totals: np.ndarray) -> Ragged:
        """The hypotheses at the top of each list, given the ranker's totals."""
        order = np.lexsort((totals, lists.owners))
        limits = totals[order[lists.firsts]] + self.beam
        keep = (lists.ranks < self.size) & (totals[order] <= limits[lists.owners])
        return Ragged(order, lists.offsets).filter(keep)

    def describe(self) -> str:
        return f"{self.column.describe()}, on the top {self.size} of each list"

    def validate(self) -> None:
        require(isinstance(self.column, Column) and isinstance(self.ranker, System))
        require(self.stand_in in self.ranker.columns and self.size >= 1 and self.beam >= 0)


def neural_columns(
    corpus: Corpus,
    vocab: Vocabulary,
    dev: Dev,
    base: Mapping[str, Column],
    entities: Lists | None = None,
    causal_lm: StrPath | None = DEFAULT_CAUSAL_LM,
    *,
    fine_tune: bool = True,
    seed: int = 0,
) -> dict[str, Column]:
    """Train on `corpus`, and return the columns "lstm", "backward_lstm" and "causal_lm".

    `base` is the cheap columns that, with the LSTM, pick the top of each list for the causal LM:
    the recogniser's costs, lengths and a count LM. Leave out any that were learned from `dev`.
    `causal_lm` is a name on the Hugging Face hub, a folder, or None for no such column.
    """
    # First, so that a wrong name is found before any training.
    pretrained = CausalLm.from_pretrained(causal_lm) if causal_lm else None
    classes: list[Mapping[str, str]] = []
    copies: list[Corpus] = []
    if entities:
        members = entities.spelled_like(corpus).members
        listed = {word: name for name, phrase in members for word in phrase.split(" ")}
        classes.append(listed)
        copies = [entities.substitute(corpus, seed + i) for i in range(_COPIES)]

    def lstm(turn: Callable[[Corpus], Corpus]) -> LanguageModel:
        substitutions = [turn(copy) for copy in copies]
        held_out = turn(dev.references)
        return train_lstm(
            turn(corpus), vocab, classes, held_out, substitutions=substitutions, seed=seed
        )

    def causal() -> CausalLm | None:
        return (
            pretrained.fine_tune(corpus, copies, seed) if pretrained and fine_tune else pretrained
        )

    tasks: list[Callable[[], Any]] = [causal, partial(lstm, replace), partial(lstm, backwards)]
    tuned, forward, backward = parallel(call, tasks)
    columns: dict[str, Column] = {"lstm": ModelCost(forward), "backward_lstm": Backward(backward)}
    if tuned:
        cheap = {**base, "lstm": columns["lstm"]}
        weights = tune_weights(dev, {name: x.costs(dev.lists) for name, x in cheap.items()})
        columns["causal_lm"] = TopOfList(tuned, System(cheap, weights), "lstm")
    return columns


def backwards(corpus: Corpus) -> Corpus:
    """Each sentence with its words in reverse."""
    sentences = corpus.sentences
    flipped = Ragged(sentences.values[::-1].copy(), offsets_of(sentences.lengths[::-1]))
    return replace(corpus, sentences=flipped.take(np.arange(len(corpus))[::-1]))
