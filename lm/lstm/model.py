"""A trained LSTM, and how it prices arcs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.automaton import Arcs
from lm.corpus import Labels
from lm.lstm.network import Tree, indices, run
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
        nodes, words = indices(tree.children.rows), indices(arcs.words[tree.children.values])
        with threads(1), torch.no_grad():
            weights = self._tensors

            def inputs(block: slice) -> torch.Tensor:
                gates = weights["word_gates"].index_select(0, tree.words[block])
                if self.states:
                    gates += weights["state_gates"].index_select(0, tree.states[block])
                return gates

            # An arc with no history is priced as the network does before it has read anything.
            costs = -weights["bias"].float().log_softmax(0).cpu().double().numpy()[arcs.words]
            found = torch.empty_like(words, dtype=torch.float32)
            for block, outputs in run(tree, inputs, weights["recurrent"]):
                logits = torch.addmm(weights["bias"], outputs, weights["embeddings"].T)
                span = slice(*tree.children.offsets[[block.start, block.stop]])
                found[span] = logits.log_softmax(1)[nodes[span] - block.start, words[span]]
        costs[tree.children.values] = -found.cpu().numpy()
        costs[arcs.words == BOS] = 0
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
        require(all(np.isfinite(array).all() for array in self.weights.values()))
        require(all(isinstance(state, str) for state in self.states))

    @cached_property
    def _tensors(self) -> dict[str, torch.Tensor]:
        """The weights, with each word's share of the gates worked out once for all."""
        weights = from_numpy(self.weights)
        biases = weights.pop("gate_biases")
        weights["word_gates"] = biases[0].addmm(weights["embeddings"], weights.pop("input").T)
        weights["state_gates"] = biases - biases[0]
        return {name: tensor.to(fast_dtype()) for name, tensor in weights.items()}


def state_rows(known: list[str], states: Labels | None, count: int) -> np.ndarray:
    """The row of `gate_biases` for each of `count` states."""
    if not states:
        return np.zeros(count, np.int32)
    rows = {name: row for row, name in enumerate(known, 1)}
    return np.array([rows.get(name, 0) for name in states.names], np.int32)[states.ids]
