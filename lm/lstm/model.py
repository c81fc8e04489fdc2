"""A trained LSTM, and how it prices arcs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.automaton import Arcs
from lm.corpus import Labels
from lm.lstm.network import Tree, run
from lm.lstm.softmax import Softmax
from lm.model import LanguageModel
from lm.store import require
from lm.torch_support import fast_dtype, from_numpy, threads, torch
from lm.vocab import BOS, Vocabulary


@dataclass(frozen=True)
class Lstm(LanguageModel, kind="lstm"):
    """One layer, whose input and output embeddings are tied.

    The weights are `embeddings` and `bias` for the words; `input` and `recurrent` for the gates;
    and `gate_biases`, with a row for no known dialog state and then one for each of `states`.
    """

    vocab: Vocabulary
    states: list[str]
    weights: dict[str, np.ndarray]

    @property
    def memory(self) -> None:
        return None

    @property
    def reads_states(self) -> bool:
        return bool(self.states)

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        tree = Tree.of(arcs, state_rows(self.states, arcs.states, len(arcs)))
        # An arc with no history is priced as the network does before it has read anything.
        bias = self.weights["bias"].astype(np.float64)
        costs = np.where(arcs.words == BOS, 0, np.logaddexp.reduce(bias) - bias[arcs.words])
        with threads(1):
            word_gates, state_gates, recurrent, softmax = self._layers

            def inputs(block: slice) -> torch.Tensor:
                gates = word_gates.index_select(0, tree.words[block])
                return gates + state_gates[tree.states[block]] if self.states else gates

            for block, outputs in run(tree, inputs, recurrent):
                children = tree.children.take(np.arange(block.start, block.stop))
                costs[children.values] = softmax.costs(outputs, children.map(arcs.words))
        return costs

    def describe(self) -> dict[str, object]:
        words, units = self.weights["embeddings"].shape
        return {"type": "lstm", "units": units, "words": words, "states": len(self.states)}

    def validate(self) -> None:
        words, units = len(self.vocab), self.weights["embeddings"].shape[1]
        shapes = {
            "embeddings": (words, units),
            "bias": (words,),
            "input": (4 * units, units),
            "recurrent": (4 * units, units),
            "gate_biases": (1 + len(self.states), 4 * units),
        }
        require({name: array.shape for name, array in self.weights.items()} == shapes)
        require(all(w.dtype == np.float32 and abs(w).max() < 1e4 for w in self.weights.values()))
        require(all(isinstance(state, str) for state in self.states))

    @cached_property
    def _layers(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, Softmax]:
        """Each word's share of the gates is worked out once for all."""
        weights, dtype = from_numpy(self.weights), fast_dtype()
        biases = weights["gate_biases"]
        return (
            biases[0].addmm(weights["embeddings"], weights["input"].T).to(dtype),
            (biases - biases[0]).to(dtype),
            weights["recurrent"].to(dtype),
            Softmax(self.weights["embeddings"], self.weights["bias"]),
        )


def state_rows(known: list[str], states: Labels | None, count: int) -> np.ndarray:
    """The row of `gate_biases` for each of `count` states."""
    return states.among(known) + 1 if states else np.zeros(count, np.int32)
