"""Rows of different lengths as one flat array: sentences, lists, strings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from lm.kernel import kernel
from lm.store import Stored, require


@dataclass(frozen=True)
class Ragged(Stored, kind="ragged"):
    """Row i is `values[offsets[i] : offsets[i + 1]]`. Offsets are int64 and span all values."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray | Sequence[int]) -> Self:
        return cls(values, offsets_of(lengths))

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]], dtype: DTypeLike = np.int32) -> Self:
        values = np.fromiter(chain.from_iterable(rows), dtype)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Self:
        return cls(matrix.ravel(), matrix.shape[1] * np.arange(len(matrix) + 1))

    @classmethod
    def positions(cls, offsets: np.ndarray) -> Self:
        """Rows that count up from one offset to the next."""
        return cls(np.arange(offsets[-1]), offsets)

    @classmethod
    def concatenate(cls, parts: Iterable["Ragged"]) -> Self:
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls.from_lengths(np.concatenate(values), np.concatenate(lengths))

    @classmethod
    def from_spans(cls, values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Self:
        """Copy out `lengths[i]` values from each `starts[i]`."""
        offsets = offsets_of(lengths)
        gathered = np.empty(offsets[-1], values.dtype)
        _gather(values, np.ascontiguousarray(starts, np.int64), offsets, gathered)
        return cls(gathered, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """The row that each value is in."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    def map(self, table: np.ndarray) -> "Ragged":
        """Replace each value v by `table[v]`."""
        return Ragged(table.take(self.values), self.offsets)

    def take(self, rows: np.ndarray) -> "Ragged":
        starts = self.offsets[rows]
        return Ragged.from_spans(self.values, starts, self.offsets[rows + 1] - starts)

    def joined(self, bounds: np.ndarray) -> "Ragged":
        """Rows `bounds[i]` to `bounds[i + 1]` as one row. The bounds must span all rows."""
        return Ragged(self.values, self.offsets[bounds])

    def filter(self, keep: np.ndarray) -> "Ragged":
        """Only the values where `keep` is true, in the same rows."""
        return Ragged(self.values[keep], offsets_of(keep)[self.offsets])

    def sums(self, table: np.ndarray) -> np.ndarray:
        """For each row, the sum of `table[v]` over its values."""
        return _sums(self.values, self.offsets, np.asarray(table, np.float64))

    def validate(self) -> None:
        require(self.values.ndim == self.offsets.ndim == 1 and self.offsets.dtype == np.int64)
        require(self.offsets[0] == 0 and self.offsets[-1] == len(self.values))
        require((self.offsets[1:] >= self.offsets[:-1]).all())


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


@kernel
def _gather(values: np.ndarray, starts: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(starts)):
        source, target = np.uint64(starts[row]), np.uint64(offsets[row])
        for i in range(np.uint64(offsets[row + 1] - offsets[row])):
            out[target + i] = values[source + i]


@kernel
def _sums(values: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> np.ndarray:
    sums = np.empty(len(offsets) - 1)
    for row in range(len(sums)):
        total = 0.0
        for i in range(offsets[row], offsets[row + 1]):
            total += table[values[i]]
        sums[row] = total
    return sums
