"""Scoring words whose classes are hidden.

The token model remembers a window of words. Each distinct window has a block of token arcs, one
for each way to class its words, numbered as digits with the oldest word first. The blocks are
priced in one batch, and a forward pass then runs over the prefix tree.
"""

from dataclasses import dataclass

import numpy as np

from lm.automaton import NO_WORD, Arcs, read_history
from lm.errors import InputError
from lm.index import fold, intern, mix
from lm.kernel import kernel
from lm.model import LanguageModel
from lm.ragged import Ragged, offsets_of
from lm.store import require, within
from lm.vocab import Vocabulary

MAX_TOKEN_ARCS = 50_000_000  # In one batch: some 4 GB.


@dataclass(frozen=True)
class SoftModel(LanguageModel, kind="soft"):
    """A sentence's probability is the sum over its class sequences, or that of the likeliest."""

    vocab: Vocabulary
    token_model: LanguageModel
    tokens: Ragged  # Those that each word can be.
    viterbi: bool = False

    @property
    def memory(self) -> None:
        return None

    @property
    def reads_states(self) -> bool:
        return self.token_model.reads_states

    def automaton(self) -> tuple[LanguageModel, Ragged]:
        return self.token_model, self.tokens

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        choices = self.tokens.lengths
        states = arcs.states.ids if arcs.states else np.zeros(len(arcs), np.int32)
        memory = self.token_model.memory or 0
        keys, sizes, widths = _windows(arcs.parents, arcs.words, states, choices, memory)
        windows, firsts = intern(keys)
        if max(sizes[firsts].sum(), widths.sum()) > MAX_TOKEN_ARCS:
            raise InputError(
                "These words have too many sequences of classes to score. "
                "Train the model with a lower order, or with fewer classes for each word."
            )
        blocks = offsets_of(sizes[firsts].astype(np.int64))
        owners = np.repeat(firsts, np.diff(blocks))
        words, parents = arcs.words[owners], arcs.parents[owners]
        before, choice = np.divmod(np.arange(len(owners)) - blocks[windows[owners]], choices[words])
        token_arcs = Arcs(
            np.where(parents < 0, -1, blocks[windows[parents]] + before).astype(np.int32),
            self.tokens.values[self.tokens.offsets[words] + choice],
            arcs.states and arcs.states.take(owners),
        )
        probabilities = np.exp(-self.token_model.arc_costs(token_arcs))
        rows = offsets_of(widths.astype(np.int64))
        totals = _forward(
            arcs.parents, choices[arcs.words], blocks[windows], probabilities, rows, self.viterbi
        )
        with np.errstate(divide="ignore"):
            return -np.log(totals)

    def describe(self) -> dict[str, object]:
        facts = self.token_model.describe()
        return facts | {
            "type": f"soft {facts['type']}",
            "words": len(self.vocab),
            "word-class pairs": len(self.tokens.values),
            "scoring": "Viterbi" if self.viterbi else "sum",
        }

    def validate(self) -> None:
        require(isinstance(self.token_model, LanguageModel) and self.token_model.memory is not None)
        require(len(self.tokens) == len(self.vocab) and self.tokens.lengths.min() > 0)
        require(within(self.tokens.values, 0, len(self.token_model.vocab)))
        require(self.tokens.values.dtype == np.int32 and isinstance(self.viterbi, bool))


@kernel
def _windows(
    parents: np.ndarray, words: np.ndarray, states: np.ndarray, choices: np.ndarray, memory: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each arc: its window's fingerprint, the ways to class the window, and the ways to class
    the words that stay in memory. The counts are floats, which cannot wrap round.
    """
    keys = np.empty(len(words), np.int64)
    sizes, widths = np.ones(len(words)), np.ones(len(words))
    history = np.empty(memory + 1, np.int64)
    for arc in range(len(words)):
        read_history(parents, words, arc, history)
        key = mix(1, states[arc] + 2)
        for lag in range(memory + 1):
            key = fold(key, history[lag])
            widths[arc] = sizes[arc]
            if history[lag] != NO_WORD:
                sizes[arc] *= choices[history[lag]]
        keys[arc] = key
    return keys, sizes, widths


@kernel
def _forward(
    parents: np.ndarray,
    choices: np.ndarray,
    blocks: np.ndarray,
    probabilities: np.ndarray,
    rows: np.ndarray,
    viterbi: bool,
) -> np.ndarray:
    """Each arc's probability. Its row of `shares` has each token history's part in that."""
    totals = np.zeros(len(parents))
    shares = np.zeros(rows[-1] + 1)
    shares[-1] = 1  # The row before the first word.
    for arc in range(len(parents)):
        parent, start, stop = parents[arc], rows[arc], rows[arc + 1]
        first, last = (rows[-1], len(shares)) if parent < 0 else (rows[parent], rows[parent + 1])
        step, to, total = blocks[arc], start, 0.0
        for before in range(first, last):
            for _ in range(choices[arc]):
                share = shares[before] * probabilities[step]
                shares[to] = max(shares[to], share) if viterbi else shares[to] + share
                total = max(total, share) if viterbi else total + share
                step += 1
                to = to + 1 if to + 1 < stop else start  # Forgets the oldest digit.
        totals[arc] = total
        if total > 0:
            for to in range(start, stop):
                shares[to] /= total
    return totals
