"""A trained Model M."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.automaton import Arcs
from lm.model import LanguageModel
from lm.model_m.factor import Factor
from lm.model_m.templates import ContextReader
from lm.ragged import offsets_of
from lm.store import Stored, require, within
from lm.vocab import BOS, Vocabulary

GAMMA = 0.938  # Chen's constant: how much the size of the weights costs on unseen text.


@dataclass(frozen=True)
class Symbols(Stored, kind="model-m/symbols"):
    """How templates see words and dialog states."""

    views: str  # One letter for each row of `table`. The first, c, is the class that is predicted.
    table: np.ndarray  # int32 [view, word]. <s> alone is in the last class, never predicted.
    states: list[str]

    @property
    def classes(self) -> np.ndarray:
        return self.table[0]

    @property
    def num_classes(self) -> int:
        """How many can be predicted, the sentence end among them."""
        return int(self.classes[BOS])

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.classes).astype(np.int32)

    @cached_property
    def places(self) -> np.ndarray:
        """Each word's number among the members of its class."""
        members = np.argsort(self.classes, kind="stable")
        places = np.empty(len(members), np.int32)
        places[members] = (
            np.arange(len(members)) - offsets_of(self.class_sizes)[self.classes[members]]
        )
        return places

    def context_keys(self, reader: ContextReader, arcs: Arcs, chosen: np.ndarray) -> np.ndarray:
        """A state that training never saw has no contexts, so the model backs off without it."""
        states = arcs.words  # Not read.
        if reader.reads_states:
            states = np.full(len(arcs), -1, np.int32)
            if arcs.states:
                known = {name: i for i, name in enumerate(self.states)}
                ours = np.array([known.get(name, -1) for name in arcs.states.names], np.int32)
                states = ours[arcs.states.ids]
        return reader.keys(arcs.parents, arcs.words, states, self.table, chosen)

    def validate(self) -> None:
        require(self.table.ndim == 2 and len(self.table) == len(self.views))
        require(self.table.dtype == np.int32 and within(self.classes[1:], 0, self.num_classes))
        require(self.num_classes <= len(self.classes))


@dataclass(frozen=True)
class ModelM(LanguageModel, kind="model-m"):
    vocab: Vocabulary
    symbols: Symbols
    class_factor: Factor
    word_factor: Factor
    events: int  # Words and sentence ends in the training text.
    train_cost: float  # This and the next two are per event.
    weight_sum: float
    objective: float

    @cached_property
    def _readers(self) -> list[ContextReader]:
        factors = self.class_factor, self.word_factor
        return [ContextReader(factor.templates, self.symbols.views) for factor in factors]

    @cached_property
    def memory(self) -> int:
        return max(reader.memory for reader in self._readers)

    @cached_property
    def reads_states(self) -> bool:
        return any(reader.reads_states for reader in self._readers)

    @property
    def predicted_perplexity(self) -> float:
        """On unseen text like the training text: equation 1 of the paper."""
        return float(np.exp(self.train_cost + GAMMA * self.weight_sum))

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        symbols, (class_reader, word_reader) = self.symbols, self._readers
        costs = np.zeros(len(arcs))
        classes = symbols.classes[arcs.words]
        chosen = np.flatnonzero(arcs.words != BOS)
        costs[chosen] = self.class_factor.costs(
            symbols.context_keys(class_reader, arcs, chosen),
            classes[chosen],
            np.full(len(chosen), symbols.num_classes, np.int32),
        )
        sizes = symbols.class_sizes[classes]
        chosen = np.flatnonzero(sizes > 1)
        costs[chosen] += self.word_factor.costs(
            symbols.context_keys(word_reader, arcs, chosen),
            symbols.places[arcs.words[chosen]],
            sizes[chosen],
        )
        return costs

    def describe(self) -> dict[str, object]:
        factors = self.class_factor, self.word_factor
        return {
            "type": "Model M",
            "order": self.memory + 1,
            "words": len(self.vocab),
            "classes": self.symbols.num_classes - 1,
            "weights": sum(int(np.count_nonzero(factor.gains != 1)) for factor in factors),
            "training events": self.events,
            "objective per event": round(self.objective, 5),
            "training perplexity": round(float(np.exp(self.train_cost)), 2),
            "predicted test perplexity": round(self.predicted_perplexity, 2),
        }

    def validate(self) -> None:
        require(self.symbols.table.shape[1] == len(self.vocab) and self.memory >= 0)
