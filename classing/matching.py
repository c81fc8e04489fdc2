"""Finding listed phrases in sentences."""

from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.files import plain_spelling
from lm.index import ABSENT, Index, intern, probe
from lm.kernel import kernel

CASES = str, str.lower, str.upper


@dataclass(frozen=True)
class PrefixTree:
    """Node 0 is the root, and edge i, whose key is `node << 32 | word`, leads to node i + 1."""

    words: dict[str, int]
    edges: Index
    phrases: np.ndarray  # The first phrase that ends at each node, or ABSENT.

    @classmethod
    def of(cls, phrases: list[str]) -> Self:
        text = Corpus.of(list(map(plain_spelling, phrases)))
        words, lengths = text.sentences.values, text.sentences.lengths
        nodes, edges = np.zeros(len(text), np.int64), np.zeros(0, np.int64)
        for depth in range(lengths.max(initial=0)):
            alive = np.flatnonzero(lengths > depth)
            keys = nodes[alive] << 32 | words[text.sentences.offsets[alive] + depth]
            ids, firsts = intern(keys)
            nodes[alive] = len(edges) + 1 + ids
            edges = np.r_[edges, keys[firsts]]
        ending = np.full(len(edges) + 1, ABSENT)
        ends, firsts = np.unique(nodes, return_index=True)
        ending[ends] = firsts
        return cls({word: i for i, word in enumerate(text.words)}, Index.of(edges), ending)

    def find(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """Start, length and phrase of each match in those sentences: leftmost, then longest."""
        spellings = map(plain_spelling, corpus.words)
        ids = np.fromiter(map(self.words.get, spellings, repeat(ABSENT)), np.int64)
        words, offsets = ids[corpus.sentences.values], corpus.sentences.offsets
        return _find(self.edges.keys, self.edges.slots, self.phrases, words, offsets, rows)


def letter_cases(corpus: Corpus, groups: np.ndarray) -> np.ndarray:
    """For each sentence, which of `CASES` leaves its whole group as it is; 0 if it has both."""
    words = ["" if word[:1] in "<[!" else word for word in corpus.words]  # Not [NOISE].
    flags = np.array([(word != word.upper(), word != word.lower()) for word in words], bool)
    bounds = corpus.sentences.offsets[groups]
    lower, upper = (
        np.diff(np.r_[0, np.cumsum(flag[corpus.sentences.values])][bounds]) > 0
        for flag in flags.reshape(-1, 2).T
    )
    return np.repeat((lower & ~upper) + 2 * (upper & ~lower), np.diff(groups))


@kernel
def _find(
    keys: np.ndarray,
    slots: np.ndarray,
    phrases: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    found, count = np.empty((len(words), 3), np.int64), 0
    for row in rows:
        start, end = offsets[row], offsets[row + 1]
        while start < end:
            node, length, phrase = 0, 1, ABSENT
            for at in range(start, end):
                if words[at] == ABSENT:
                    break
                node = slots[probe(keys, slots, node << 32 | words[at])] + 1
                if not node:
                    break
                if phrases[node] != ABSENT:
                    length, phrase = at + 1 - start, phrases[node]
            if phrase != ABSENT:
                found[count, 0], found[count, 1], found[count, 2] = start, length, phrase
                count += 1
            start += length
    return found[:count]
