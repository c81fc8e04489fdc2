"""A trained Model M."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.automaton import Arcs
from lm.model import LanguageModel
from lm.model_m.factor import Factor
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader
from lm.store import require
from lm.vocab import Vocabulary

GAMMA = 0.938  # Chen's constant: how much the size of the weights costs on unseen text.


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
        symbols, probabilities = self.symbols, np.ones(len(arcs))
        for i, factor in enumerate((self.class_factor, self.word_factor)):
            factor.multiply(probabilities, arcs, self._readers[i], symbols, symbols.choices[i])
        return 0.0 - np.log(probabilities)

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
