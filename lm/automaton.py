"""A language model as a weighted automaton, expanded on demand.

A state is the last `memory` words, and an arc is a state and a word. Text is first walked to find
the distinct arcs that it uses, and the model then prices each of those once. With unbounded memory
the automaton is the text's prefix tree.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lm.corpus import Labels
from lm.index import fold, intern, mix
from lm.kernel import inline, kernel
from lm.ragged import Ragged
from lm.vocab import BOS, EOS

NO_WORD = -1


@dataclass(frozen=True)
class Arcs:
    """Words with their histories, which is all that a model is ever asked to price.

    Arc i reads `words[i]` in the state that the earlier arc `parents[i]` leads to, so its history
    is the words up the chain of parents. A chain ends, with parent -1, at a `<s>` arc, which is
    free; if it ends at another word, nothing is known of what came before. Both arrays are int32.
    """

    parents: np.ndarray
    words: np.ndarray
    states: Labels | None = None  # The dialog state of each arc's sentence.
    first: int = 0  # The arcs before this one are only history: a model need not price them.

    def __len__(self) -> int:
        return len(self.words)

    @property
    def wanted(self) -> np.ndarray:
        """The arcs that need a cost."""
        return self.first + np.flatnonzero(self.words[self.first :] != BOS)

    @cached_property
    def by_parent(self) -> np.ndarray:
        """The same arcs, with those that share a history side by side."""
        return _by_parent(self.parents, self.words, self.first)


def expand(
    sentences: Ragged, memory: int | None, states: Labels | None = None
) -> tuple[Arcs, Ragged]:
    """The distinct arcs that the sentences use, and each one's path from `<s>` to `</s>`."""
    tokens = with_markers(sentences)
    starts = states.ids if states else np.zeros(len(tokens), np.int32)
    keys = _arc_keys(tokens.values, tokens.offsets, starts, -1 if memory is None else memory)
    path, firsts = intern(keys)
    words = tokens.values[firsts]
    parents = path[firsts - 1]
    parents[words == BOS] = -1
    if states:
        states = states.take(tokens.rows[firsts])
    return Arcs(parents, words, states), Ragged(path, tokens.offsets)


def with_markers(sentences: Ragged) -> Ragged:
    """Put `<s>` and `</s>` around each sentence."""
    return Ragged(*_with_markers(sentences.values, sentences.offsets))


@inline
def read_histories(
    parents: np.ndarray, words: np.ndarray, arcs: np.ndarray, history: np.ndarray
) -> None:
    """Set `history[k, i]` to the word k before that of `arcs[i]`, padding with `<s>` or NO_WORD."""
    ancestors = np.empty(len(arcs), np.int32)
    for i in range(len(arcs)):
        arc = np.uint32(arcs[i])
        history[0, i], ancestors[i] = words[arc], parents[arc]
    for lag in range(1, len(history)):
        for i in range(len(arcs)):
            ended, arc = ancestors[i] < 0, np.uint32(max(ancestors[i], 0))
            word, parent = words[arc], parents[arc]
            padding = BOS if history[lag - 1, i] == BOS else NO_WORD
            history[lag, i] = padding if ended else word
            ancestors[i] = -1 if ended else parent


@kernel
def _by_parent(parents: np.ndarray, words: np.ndarray, first: int) -> np.ndarray:
    ends = np.zeros(len(words) + 2, np.uint32)
    for arc in range(first, len(words)):
        ends[np.uint32(parents[arc] + 2)] += words[arc] != BOS
    for parent in range(len(words) + 1):
        ends[parent + 1] += ends[parent]
    order = np.empty(ends[-1], np.int32)
    for arc in range(first, len(words)):
        if words[arc] != BOS:
            run = np.uint32(parents[arc] + 1)
            order[ends[run]] = arc
            ends[run] += 1
    return order


@kernel
def _with_markers(words: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tokens = np.empty(len(words) + 2 * len(offsets) - 2, np.int32)
    ends = np.zeros(len(offsets), np.int64)
    for row in range(len(offsets) - 1):
        ends[row + 1] = offsets[row + 1] + 2 * row + 2
        tokens[ends[row]], tokens[ends[row + 1] - 1] = BOS, EOS
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            tokens[i + np.uint64(2 * row + 1)] = words[i]
    return tokens, ends


@kernel
def _arc_keys(
    tokens: np.ndarray, offsets: np.ndarray, states: np.ndarray, memory: int
) -> np.ndarray:
    """A fingerprint of each token with the `memory` before it, or with all if that is -1."""
    keys = np.empty(len(tokens), np.int64)
    oldest = -1  # A word times this cancels it, as it leaves the rolling window.
    for _ in range(memory + 1):
        oldest = fold(oldest, 0)
    for row in range(len(offsets) - 1):
        salt, key = mix(1, states[row] + 2), 0
        start, stop = offsets[row], offsets[row + 1]
        if memory < 0:
            for i in range(start, stop):
                key = mix(key, tokens[i] + 1)
                keys[i] = key ^ salt
            continue
        for i in range(start, stop):
            leaving = tokens[np.uint64(max(i - memory - 1, start))]  # <s> is 0.
            key = fold(key, tokens[np.uint64(i)] + oldest * leaving)
            keys[np.uint64(i)] = key ^ salt
    return keys
