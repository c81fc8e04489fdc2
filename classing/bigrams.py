"""The bigram counts that clustering works on, and the mutual information that it maximises."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.automaton import with_markers
from lm.corpus import Corpus, Labels
from lm.ragged import Ragged
from lm.vocab import EOS, Vocabulary


@dataclass(frozen=True)
class Bigrams:
    """Counts between nodes: the words to cluster, commonest first, then the classes that are held
    fixed, then the sentence boundary.
    """

    words: list[str]
    counts: np.ndarray
    # Row n has node n's successors and row len(counts) + n its predecessors, as node and count.
    neighbours: Ragged
    weights: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, fixed: Mapping[str, str] | None = None) -> Self:
        corpus.require_words()
        vocab = Vocabulary.from_corpus(corpus)
        tokens = with_markers(vocab.encode(corpus)).values
        tokens = np.maximum(tokens[np.r_[tokens[:-1] != EOS, True]], EOS)  # One mark a boundary.
        counts = np.bincount(tokens, minlength=len(vocab))
        seen = [word for word in np.argsort(-counts, kind="stable").tolist() if counts[word]]
        seen.remove(EOS)
        fixed = fixed or {}
        free = [word for word in seen if vocab.words[word] not in fixed]
        held = [word for word in seen if vocab.words[word] in fixed]
        classes = Labels.of(fixed[vocab.words[word]] for word in held)
        size = len(free) + len(classes.names) + 1
        node_of = np.full(len(vocab), size - 1)
        node_of[free], node_of[held] = np.arange(len(free)), len(free) + classes.ids
        nodes = node_of[tokens]
        pairs, weights = np.unique(nodes[:-1] << 32 | nodes[1:], return_counts=True)
        left, right = pairs >> 32, pairs & 0xFFFFFFFF
        backwards = np.argsort(right << 32 | left)
        neighbours = Ragged.from_lengths(
            np.r_[right, left[backwards]].astype(np.uint32),
            np.r_[np.bincount(left, minlength=size), np.bincount(right, minlength=size)],
        )
        words = [vocab.words[word] for word in free]
        return cls(words, np.bincount(nodes[1:]), neighbours, np.r_[weights, weights[backwards]])

    @property
    def num_fixed(self) -> int:
        return len(self.counts) - len(self.words)

    def class_counts(self, classes: np.ndarray) -> np.ndarray:
        """The class bigram counts, given each node's class."""
        size, end = int(classes.max()) + 1, len(self.weights) // 2
        left = np.repeat(classes.astype(np.int64), self.neighbours.lengths[: len(classes)])
        cells = left * size + classes[self.neighbours.values[:end]]
        return np.bincount(cells, self.weights[:end], size * size).reshape(size, size)


def mutual_information(corpus: Corpus, classes: Mapping[str, str]) -> float:
    """Between the classes of adjacent words, in bits. The sentence boundary is one more class, and
    so is each word that `classes` lacks.
    """
    bigrams = Bigrams.of(corpus, classes)
    joint = bigrams.weights[: len(bigrams.weights) // 2]

    def entropy(counts: np.ndarray) -> float:
        shares = counts / counts.sum()
        return -float((shares * np.log2(shares)).sum())

    return 2 * entropy(bigrams.counts) - entropy(joint)
