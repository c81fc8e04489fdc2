"""Kaldi's words.txt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.corpus import MARKERS, Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.index import ABSENT, Index, intern
from lm.ragged import Ragged
from lm.table import Table

EPSILON = "<eps>"


@dataclass(frozen=True)
class Symbols:
    """Words and their ids, row by row. Id 0, which stands for no word, is always there."""

    source: str
    words: list[str]
    ids: np.ndarray

    @classmethod
    def read(cls, path: StrPath) -> Self:
        table = Table.read(path)
        if not len(table):
            raise InputError(f"{path}: is empty. Expected 'word id' on each line.")
        table.require_plain_keys()
        if (table.widths != 2).any():
            raise table.error((table.widths != 2).argmax(), "expected a word, a space and its id.")
        ids, words = (
            whole_numbers(table, table.keys + 1).astype(np.int64),
            table.strings(table.keys),
        )
        numbers, firsts = intern(ids)
        if len(firsts) < len(ids):
            row = np.argmax(numbers != np.arange(len(ids)))
            earlier = words[firsts[numbers[row]]]
            raise table.error(row, f"{ids[row]} is also the id of {earlier!r}. Keep one of them.")
        if ids.min() > 0:
            words, ids = [EPSILON, *words], np.append(0, ids)
        return cls(str(path), words, ids)

    @classmethod
    def of(cls, words: Sequence[str], source: str) -> Self:
        """Number distinct words from 1."""
        return cls(source, [EPSILON, *words], np.arange(len(words) + 1))

    @cached_property
    def by_word(self) -> dict[str, int]:
        return dict(zip(self.words, self.ids.tolist(), strict=True))

    @cached_property
    def silent(self) -> np.ndarray:
        """Whether each row is no word of a sentence."""
        return (self.ids == 0) | [word in MARKERS for word in self.words]

    def rows(self, ids: np.ndarray, source: str) -> np.ndarray:
        rows = self._index.find(ids.astype(np.int64))
        if len(rows) and rows.min() == ABSENT:
            raise InputError(
                f"{source}: has the word id {ids[rows.argmin()]}, which {self.source} lacks. "
                "Give the words.txt of the decoding graph."
            )
        return rows

    def corpus(self, ids: Ragged, source: str) -> Corpus:
        """Rows of word ids as sentences."""
        numbers, firsts = intern(ids.values.astype(np.int64))
        rows = self.rows(ids.values[firsts], source)
        sentences, spoken = Ragged(numbers, ids.offsets), ~self.silent[rows]
        if not spoken.all():
            renumbered = np.cumsum(spoken, dtype=np.int32) - 1
            sentences = sentences.filter(spoken[numbers]).map(renumbered)
        return Corpus([self.words[row] for row in rows[spoken].tolist()], sentences, source=source)

    @cached_property
    def _index(self) -> Index:
        return Index.of(self.ids)


def whole_numbers(table: Table, fields: np.ndarray) -> np.ndarray:
    """Fields that must be ids, as int32."""
    numbers = table.numbers(fields)
    valid = (numbers >= 0) & (numbers < 2**31) & (numbers == np.floor(numbers))
    if not valid.all():
        field = fields[~valid][:1]
        message = f"expected an id, a whole number from 0, and not {table.strings(field)[0]!r}."
        raise table.error(table.row_of(field[0]), message)
    return numbers.astype(np.int32)
