"""Linear SVMs on TF-IDF of words, word pairs, character n-grams and the dialog state."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from lm import printing
from lm.automaton import with_markers
from lm.corpus import Corpus
from lm.files import split_words
from lm.index import ABSENT, Index, fold, intern
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from lm.store import require
from rescore.route.classifier import Classifier, Examples
from rescore.route.ngrams import Weights, count_matrix, ngram_keys, row_sums

_STEM = 4  # Bigrams and pairs are of the first letters of words, as whole ones are too sparse.
_PAIR_WINDOW = 10
_LETTERS = 5  # The longest character n-gram, in bytes of UTF-8, with the word's edges.
_C = 0.7


class _Features(NamedTuple):
    """Keys for each sentence; or for each distinct word or state, and each sentence's `units`."""

    keys: Ragged
    units: Ragged | None = None


def _words(corpus: Corpus) -> _Features:
    return _Features(corpus.sentences.map(_hashes(corpus.words)))


def _bigrams(corpus: Corpus) -> _Features:
    return _Features(ngram_keys(with_markers(_stems(corpus)), 2, 2))


def _pairs(corpus: Corpus) -> _Features:
    stems = _stems(corpus)
    return _Features(Ragged(*_pair_keys(stems.values, stems.offsets)))


def _letters(corpus: Corpus) -> _Features:
    spellings = printing.strings([f" {word} " for word in corpus.words])
    letters = Ragged(spellings.values.astype(np.int32), spellings.offsets)
    return _Features(ngram_keys(letters, 2, _LETTERS), corpus.sentences)


def _context(corpus: Corpus) -> _Features:
    """The state as a whole and word by word, as it may be the sentence that came before."""
    states = corpus.states
    parts = [[name, *split_words(name.lower())] for name in (states.names if states else [])]
    keys = Ragged.from_rows([_hashes(row).tolist() for row in parts], np.int64)
    ids = states.ids if states else np.zeros(0, np.int32)
    return _Features(keys, Ragged(ids, offsets_of(np.full(len(corpus), bool(states)))))


def _stems(corpus: Corpus) -> Ragged:
    hashes = _hashes(word[:_STEM] for word in corpus.words)
    return corpus.sentences.map((hashes >> 1).astype(np.int32))


def _hashes(words: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(word.encode()) for word in words], np.int64)


# Each block of features is scaled to a length of its own.
_BLOCKS: dict[str, tuple[Callable[[Corpus], _Features], float]] = {
    "words": (_words, 0.5),
    "bigrams": (_bigrams, 0.7),
    "pairs": (_pairs, 0.8),
    "letters": (_letters, 1.0),
    "context": (_context, 0.5),
}


@dataclass(frozen=True)
class Linear(Classifier, kind="route/linear"):
    """The last column of a block's table is what a feature adds to the block's squared length.

    That counts a repeated feature as two different ones, so that the length is a sum too, and the
    letters of each distinct word are read only once.
    """

    blocks: Mapping[str, Weights]
    biases: np.ndarray
    unseen: float  # What a new feature adds to that length, so that novel text scores lower.

    @property
    def num_domains(self) -> int:
        return len(self.biases)

    def scores(self, corpus: Corpus) -> np.ndarray:
        scores = np.tile(self.biases, (len(corpus), 1))
        for name, weights in self.blocks.items():
            keys, units = _BLOCKS[name][0](corpus)
            ids = weights.find(keys)
            sums = row_sums(ids, weights.table)
            sums[:, -1] += self.unseen * np.diff(offsets_of(ids.values == ABSENT)[ids.offsets])
            sums = sums if units is None else row_sums(units, sums)
            scores += sums[:, :-1] / _length(sums[:, -1:])
        return scores

    def rounded(self) -> Self:
        return replace(self, blocks={name: x.rounded() for name, x in self.blocks.items()})

    def validate(self) -> None:
        require(self.biases.ndim == 1 and self.biases.dtype == np.float32)
        require(np.isfinite(self.biases).all() and 0 < self.unseen < 1e4)
        for name, weights in self.blocks.items():
            require(name in _BLOCKS and weights.width == self.num_domains + 1)


def train_linear(examples: Examples, seed: int = 0) -> Linear:
    from scipy import sparse
    from sklearn.svm import LinearSVC

    corpus = examples.corpus
    blocks: dict[str, tuple[Index, np.ndarray, Any]] = {}
    for name, (read, length) in _BLOCKS.items():
        keys, units = read(corpus)
        ids, firsts = intern(keys.values)
        if not len(firsts):
            continue
        counts = count_matrix(Ragged(ids, keys.offsets), len(firsts))
        counts = counts if units is None else count_matrix(units, len(keys)) @ counts
        idf = 1 + np.log((1 + len(corpus)) / (1 + (counts > 0).sum(axis=0)))
        vectors = counts.multiply(idf).multiply(length / _length(counts @ idf**2)[:, None])
        blocks[name] = Index.of(keys.values[firsts]), idf, vectors

    vectors = sparse.hstack([vectors for _, _, vectors in blocks.values()], "csr")
    vectors.indices, vectors.indptr = sparse.safely_cast_index_arrays(vectors)
    svm = LinearSVC(C=_C, dual=True, tol=0.03, random_state=seed).fit(vectors, examples.domains.ids)
    slopes, biases = svm.coef_.T, svm.intercept_
    if len(biases) == 1:  # Two domains share one SVM.
        slopes, biases = slopes * [-1, 1], biases * [-1, 1]
    tables = {}
    for name, (index, idf, _) in blocks.items():
        own, slopes = np.split(slopes, [len(idf)])
        table = np.c_[_BLOCKS[name][1] * idf[:, None] * own, idf**2]
        tables[name] = Weights(index, np.ascontiguousarray(table, np.float32))
    return Linear(tables, biases.astype(np.float32), (1 + np.log(1 + len(corpus))) ** 2)


def _length(squared: np.ndarray) -> np.ndarray:
    return np.sqrt(squared.clip(1))  # An IDF is at least 1, so only empty blocks are clipped.


@kernel
def _pair_keys(words: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word with each of those shortly before it, in either order."""
    keys, ends = np.empty(len(words) * _PAIR_WINDOW, np.int64), np.zeros(len(offsets), np.int64)
    at = 0
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            for j in range(max(offsets[row], i - _PAIR_WINDOW), i):
                keys[at] = fold(fold(1, min(words[i], words[j])), max(words[i], words[j]))
                at += 1
        ends[row + 1] = at
    return keys[:at], ends
