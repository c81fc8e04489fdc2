"""The paper's recurrent classifiers, as a router file holds them. `networks` is the torch side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from lm.corpus import Corpus
from lm.store import Stored, require
from lm.vocab import Vocabulary
from rescore.route.classifier import Classifier, restricted

if TYPE_CHECKING:
    from rescore.route.networks import Networks

Cell: TypeAlias = Literal["rnn", "lstm", "gru"]


@dataclass(frozen=True)
class Shape(Stored, kind="route/shape"):
    cell: Cell
    binary: bool  # A network for each domain, or else one for all.
    embedding: int = 200
    hidden: int = 15
    convolution: int = 0

    def sizes(self, words: int, domains: int) -> dict[str, tuple[int, ...]]:
        """Of each weight, named as in the paper. The first axis is the network.

        Gates lie side by side in W, U and b: i, f, c, o in the LSTM, and z, r, h in the GRU. The
        RNN adds the word's vector straight into its state, so the two are of one size.
        """
        embedding, hidden = self.embedding, self.embedding if self.cell == "rnn" else self.hidden
        gates = {"rnn": 1, "lstm": 4, "gru": 3}[self.cell] * hidden
        outputs = 2 if self.binary else domains
        sizes = {"v": (words, embedding), "U": (hidden, gates), "b": (1, gates)}
        sizes |= {"W_out": (hidden, outputs), "b_out": (1, outputs)}
        if self.cell != "rnn":
            sizes["W"] = embedding, gates
        if self.cell == "gru":
            sizes["b"] = 1, 2 * hidden  # Its h has no bias.
        if self.cell == "lstm":
            sizes["V"] = hidden, hidden
        if self.convolution:
            sizes |= {"W_conv": (self.convolution * embedding, embedding), "b_conv": (1, embedding)}
        return {name: (domains if self.binary else 1, *size) for name, size in sizes.items()}


@dataclass(frozen=True)
class Recurrent(Classifier, kind="route/recurrent"):
    neural = True

    vocab: Vocabulary
    shape: Shape
    weights: Mapping[str, np.ndarray]

    @property
    def num_domains(self) -> int:
        return self.weights["b_out"].shape[0 if self.shape.binary else 2]

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self._networks.scores(restricted(self.vocab, corpus).sentences)

    def validate(self) -> None:
        sizes = {name: weights.shape for name, weights in self.weights.items()}
        require(sizes == self.shape.sizes(len(self.vocab), self.num_domains))
        require(all(np.isfinite(weights).all() for weights in self.weights.values()))

    @cached_property
    def _networks(self) -> "Networks":
        from rescore.route.networks import Networks

        return Networks(self.shape, self.weights)
