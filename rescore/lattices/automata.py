"""Language models as lattices meet them: a step at a time, for many states at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lm.automaton import NO_WORD, Arcs
from lm.index import intern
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
        ngrams = np.column_stack([states[moving], tokens[moving]])
        # The distinct n-grams as a tree, in which a history is a chain of parents.
        nodes, count = np.full(len(moving), -1, np.int64), 0
        parents, words = [], []
        for column in ngrams.T:
            nodes[column == BOS] = -1
            ids, firsts = intern(nodes << 32 | column)
            parents.append(nodes[firsts])
            words.append(column[firsts])
            nodes, count = ids.astype(np.int64) + count, count + len(firsts)
        first = count - len(firsts)
        arcs = Arcs(np.concatenate(parents, dtype=np.int32), np.concatenate(words), first=first)
        costs = np.zeros(len(tokens))
        costs[moving] = self.model.arc_costs(arcs)[nodes]
        states[moving] = ngrams[:, 1:]
        return costs
