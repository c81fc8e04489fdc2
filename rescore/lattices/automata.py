"""Language models as lattices meet them: a step at a time, for many states at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lm.automaton import NO_WORD, Arcs
from lm.index import fold, intern
from lm.kernel import kernel
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.vocab import BOS


class Automaton(ABC):
    """A state is a row of int32, and a token leads from it to just one other."""

    @property
    @abstractmethod
    def start(self) -> list[int]: ...

    @abstractmethod
    def step(self, states: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Move each state, in place, over its token, and return the costs. NO_WORD is no move."""

    def sentence_costs(self, sentences: Ragged) -> np.ndarray:
        """The cost of each row of tokens."""
        states = np.tile(np.array(self.start, np.int32), (len(sentences), 1))
        costs, lengths = np.zeros(len(sentences)), sentences.lengths
        for i in range(lengths.max(initial=0)):
            tokens = sentences.values.take(sentences.offsets[:-1] + i, mode="clip")
            costs += self.step(states, np.where(i < lengths, tokens, NO_WORD))
        return costs


@dataclass(frozen=True)
class Histories(Automaton):
    """Any finite-state model: a state is the last tokens, oldest first."""

    model: LanguageModel

    @property
    def start(self) -> list[int]:
        return [BOS] * max(self.model.memory or 0, 1)

    def step(self, states: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        moving = np.flatnonzero(tokens != NO_WORD)
        ids, firsts = intern(_state_keys(states, moving))
        first = len(firsts) * states.shape[1]
        arcs = Arcs(*_move(states, tokens, moving, ids, firsts), first=first)
        costs = np.zeros(len(tokens))
        costs[moving] = self.model.arc_costs(arcs)[first:]
        return costs


@kernel
def _state_keys(states: np.ndarray, rows: np.ndarray) -> np.ndarray:
    keys = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        key = 1
        for j in range(states.shape[1]):
            key = fold(key, states[np.uint64(row), j])
        keys[i] = key
    return keys


@kernel
def _move(
    states: np.ndarray, tokens: np.ndarray, rows: np.ndarray, ids: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move these rows. Returns arcs: a chain for each distinct state, then one for each token."""
    width, at = states.shape[1], 0
    parents = np.empty(len(firsts) * width + len(rows), np.int32)
    words = np.empty_like(parents)
    for row in rows[firsts]:
        for j in range(width):
            words[at] = states[row, j]
            parents[at] = -1 if j == 0 or words[at] == BOS else at - 1
            at += 1
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        words[at + i] = tokens[row]
        parents[at + i] = -1 if tokens[row] == BOS else (ids[i] + 1) * width - 1
        for j in range(width - 1):
            states[row, j] = states[row, j + 1]
        states[row, width - 1] = tokens[row]
    return parents, words
