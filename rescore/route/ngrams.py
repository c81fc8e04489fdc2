"""Scores that are sums over n-grams, which all the count-based classifiers come down to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lm.index import ABSENT, Index, fold
from lm.kernel import kernel, simd_kernel
from lm.packing import round_to
from lm.ragged import Ragged
from lm.store import Stored, require


def ngram_keys(tokens: Ragged, low: int, high: int) -> Ragged:
    """The fingerprints of each row's n-grams of orders `low` to `high`, by end and then order."""
    return Ragged(*_ngram_keys(tokens.values, tokens.offsets, low, high))


def count_matrix(ids: Ragged, size: int) -> Any:
    """How often each row has each id, as a sparse array."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(ids.values)), (ids.rows, ids.values)), (len(ids), size))


def row_sums(ids: Ragged, table: np.ndarray) -> np.ndarray:
    """For each row of `ids`, the sum of those rows of a float32 table. ABSENT adds nothing."""
    return _row_sums(ids.values, ids.offsets, table)


@dataclass(frozen=True)
class Weights(Stored, kind="route/weights"):
    """A float32 vector for each feature, which is known by its fingerprint."""

    features: Index
    table: np.ndarray

    @property
    def width(self) -> int:
        return self.table.shape[1]

    def find(self, keys: Ragged) -> Ragged:
        return Ragged(self.features.find(keys.values), keys.offsets)

    def sums(self, keys: Ragged) -> np.ndarray:
        return row_sums(self.find(keys), self.table)

    def rounded(self) -> Self:
        order = np.argsort(self.features.keys)  # Sorted keys pack well.
        return type(self)(Index.of(self.features.keys[order]), round_to(self.table[order], 1 / 8))

    def validate(self) -> None:
        require(self.table.ndim == 2 and len(self.table) == len(self.features.keys))
        require(self.table.dtype == np.float32 and np.isfinite(self.table).all())


@kernel
def _ngram_keys(
    tokens: np.ndarray, offsets: np.ndarray, low: int, high: int
) -> tuple[np.ndarray, np.ndarray]:
    keys = np.empty(len(tokens) * (high - low + 1), np.int64)
    ends = np.zeros(len(offsets), np.int64)
    at = 0
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            key = 1
            for lag in range(min(high, i + 1 - offsets[row])):
                key = fold(key, tokens[i - lag])
                if lag + 1 >= low:
                    keys[at] = key
                    at += 1
        ends[row + 1] = at
    return keys[:at], ends


@simd_kernel
def _row_sums(ids: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
    for row in range(len(sums)):
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            if ids[i] != ABSENT:
                for column in range(table.shape[1]):
                    sums[row, column] += table[np.uint32(ids[i]), column]
    return sums
