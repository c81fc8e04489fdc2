"""The one writer of long tables. A column is a `Ragged` of UTF-8 bytes, one row to a line."""

from collections.abc import Sequence

import numpy as np

from lm.kernel import kernel
from lm.ragged import Ragged


def strings(texts: Sequence[str]) -> Ragged:
    encoded = [text.encode() for text in texts]
    values = np.frombuffer(bytearray().join(encoded), np.uint8)
    return Ragged.from_lengths(values, [len(text) for text in encoded])


def spell(words: Ragged, sentences: Ragged) -> Ragged:
    """Rows of word ids as text; `words` is the column of their spellings."""
    return Ragged(*_spell(words.values, words.offsets, sentences.values, sentences.offsets))


def decimals(numbers: np.ndarray, places: int) -> Ragged:
    """Numbers rounded to at most `places` decimals."""
    numbers = np.ascontiguousarray(numbers, np.float64)
    large = ~(np.abs(numbers) < 10.0 ** (17 - places))
    column = Ragged(*_decimals(np.where(large, 0.0, numbers), places))
    if not large.any():
        return column
    both = Ragged.concatenate([column, strings([repr(x) for x in numbers[large].tolist()])])
    return both.take(np.where(large, len(column) + np.cumsum(large) - 1, np.arange(len(column))))


def decimal_rows(rows: Ragged, places: int) -> Ragged:
    """Several numbers in each cell."""
    positions = Ragged(np.arange(len(rows.values), dtype=np.int32), rows.offsets)
    return spell(decimals(rows.values, places), positions)


def paste(columns: Sequence[Ragged], separator: str = " ") -> Ragged:
    """Join columns side by side. An empty cell brings no separator."""
    left, *others = columns
    gap = np.frombuffer(separator.encode(), np.uint8)
    for right in others:
        left = Ragged(*_paste(left.values, left.offsets, gap, right.values, right.offsets))
    return left


def lines(columns: Sequence[Ragged], separator: str = " ") -> bytes:
    """The columns as lines of text."""
    ends = Ragged.from_matrix(np.full((len(columns[0]), 1), ord("\n"), np.uint8))
    return paste([paste(columns, separator), ends], "").values.tobytes()


@kernel
def _spell(
    letters: np.ndarray, spellings: np.ndarray, ids: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = len(ids)
    for word in ids:
        size += spellings[word + 1] - spellings[word]
    text, ends = np.empty(size, np.uint8), np.zeros(len(offsets), np.int64)
    at = 0
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            if i > offsets[row]:
                text[at] = 32
                at += 1
            for j in range(spellings[ids[i]], spellings[ids[i] + 1]):
                text[at] = letters[j]
                at += 1
        ends[row + 1] = at
    return text[:at], ends


@kernel
def _decimals(numbers: np.ndarray, places: int) -> tuple[np.ndarray, np.ndarray]:
    text, ends = np.empty(21 * len(numbers), np.uint8), np.zeros(len(numbers) + 1, np.int64)
    digits = np.empty(20, np.uint8)
    scale = 10.0**places
    at = 0
    for row in range(len(numbers)):
        rest = np.uint64(abs(numbers[row]) * scale + 0.5)
        if numbers[row] < 0 and rest:
            text[at] = 45  # "-"
            at += 1
        count = last = 0
        while rest or count <= places:
            digits[count] = rest % np.uint64(10)
            rest //= np.uint64(10)
            count += 1
        while last < places and digits[last] == 0:
            last += 1
        for i in range(count - 1, last - 1, -1):
            if i == places - 1:
                text[at] = 46  # "."
                at += 1
            text[at] = 48 + digits[i]
            at += 1
        ends[row + 1] = at
    return text[:at], ends


@kernel
def _paste(
    left: np.ndarray, lefts: np.ndarray, gap: np.ndarray, right: np.ndarray, rights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    text = np.empty(len(left) + len(gap) * len(lefts) + len(right), np.uint8)
    ends = np.zeros(len(lefts), np.int64)
    at = np.uint64(0)
    for row in range(len(lefts) - 1):
        for i in range(np.uint64(lefts[row]), np.uint64(lefts[row + 1])):
            text[at] = left[i]
            at += np.uint64(1)
        if rights[row + 1] > rights[row]:
            for i in range(len(gap)):
                text[at] = gap[i]
                at += np.uint64(1)
        for i in range(np.uint64(rights[row]), np.uint64(rights[row + 1])):
            text[at] = right[i]
            at += np.uint64(1)
        ends[row + 1] = at
    return text[:at], ends
