"""The layout of a recurrent classifier's weights."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from lm.store import Stored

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
