"""The neural columns of `fit --neural`. Importing this module needs torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import call

import numpy as np

from classing.lists import Lists
from classing.schemes import Scheme
from lm.corpus import Corpus
from lm.files import StrPath
from lm.jobs import parallel
from lm.lstm import Lstm, train_lstm
from lm.store import require
from lm.vocab import Vocabulary
from rescore.causal_lm import CausalLm
from rescore.columns import BackwardCost, Column, ModelCost
from rescore.dev import Dev
from rescore.lists import NBest
from rescore.risk import tune_weights
from rescore.system import System, weigh

_COPIES = 8  # Of the text, with other entities in it.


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
        totals = weigh(columns, self.ranker.weights, len(lists.hypotheses))
        top = lists.top(totals, self.size)
        top = top.filter(totals[top.values] <= totals[lists.cheapest(totals)][top.rows] + self.beam)
        exact, guesses = self.column.costs(lists.select(top)), columns[self.stand_in]
        shifts = np.add.reduceat(exact - guesses[top.values], top.offsets[:-1]) / top.lengths
        costs = guesses + shifts[lists.owners]
        costs[top.values] = exact
        return costs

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
    causal_lm: StrPath | None = None,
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
    classes = Scheme(corpus, entities).hard(vocab)
    copies = [entities.substitute(corpus, seed + i) for i in range(_COPIES)] if entities else []

    def lstm(text: Corpus, held_out: Corpus, *copies: Corpus) -> Lstm:
        return train_lstm(text, vocab, classes, held_out, substitutions=copies, seed=seed)

    texts = corpus, dev.references, *copies
    tasks: dict[str, Callable[[], Column]] = {}
    if pretrained:  # The longest task starts first.
        tasks["causal_lm"] = lambda: (
            pretrained.fine_tune(corpus, copies, seed) if fine_tune else pretrained
        )
    tasks["lstm"] = lambda: ModelCost(lstm(*texts))
    tasks["backward_lstm"] = lambda: BackwardCost(lstm(*map(Corpus.reversed, texts)))
    columns = dict(zip(tasks, parallel(call, list(tasks.values())), strict=True))
    if pretrained:
        cheap = {**base, "lstm": columns["lstm"]}
        weights = tune_weights(dev, {name: x.costs(dev.lists) for name, x in cheap.items()})
        columns["causal_lm"] = TopOfList(columns.pop("causal_lm"), System(cheap, weights), "lstm")
    return columns
