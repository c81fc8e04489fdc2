"""The one writer of long tables. A column is a `Ragged` of UTF-8 bytes, one row to a line."""

from collections.abc import Sequence

import numpy as np

from lm.kernel import copy_bytes, kernel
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


def paste(columns: Sequence[Ragged], separator: str = " ", end: str = "") -> Ragged:
    """Join columns side by side, and add `end`. An empty cell brings no separator."""
    left, *others = columns
    others = others or [Ragged(np.zeros(0, np.uint8), np.zeros_like(left.offsets))]
    for i, right in enumerate(others, 1):
        gaps = (np.frombuffer(x.encode(), np.uint8) for x in (separator, end * (i == len(others))))
        left = Ragged(*_paste(left.values, left.offsets, right.values, right.offsets, *gaps))
    return left


def lines(columns: Sequence[Ragged], separator: str = " ") -> bytes:
    """The columns as lines of text."""
    return paste(columns, separator, "\n").values.tobytes()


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
    unit, ten, at = np.uint64(10**places), np.uint64(10), np.uint64(0)
    for row in range(len(numbers)):
        rest = np.uint64(abs(numbers[row]) * unit + 0.5)
        text[at] = 45  # "-"
        at += np.uint64((numbers[row] < 0) & (rest > 0))
        point, limit = at + np.uint64(1), ten * unit
        while rest >= limit:
            point, limit = point + np.uint64(1), limit * ten
        end = point
        for i in range(places):
            place, digit = point + np.uint64(places - i), rest % ten
            text[place], rest = 48 + digit, rest // ten
            end = max(end, (place + np.uint64(1)) * np.uint64(digit > 0))  # No zeros at the end.
        text[point] = 46  # "."
        while point > at:
            point -= np.uint64(1)
            text[point], rest = 48 + rest % ten, rest // ten
        ends[row + 1] = at = end
    return text[:at], ends


@kernel
def _paste(
    left: np.ndarray,
    lefts: np.ndarray,
    right: np.ndarray,
    rights: np.ndarray,
    gap: np.ndarray,
    end: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    text = np.empty(len(left) + len(right) + (len(gap) + len(end)) * len(lefts), np.uint8)
    ends = np.zeros(len(lefts), np.int64)
    at = 0
    for row in range(len(lefts) - 1):
        copy_bytes(text, at, left, lefts[row], lefts[row + 1] - lefts[row])
        at += lefts[row + 1] - lefts[row]
        length = rights[row + 1] - rights[row]
        if length:
            for i in range(len(gap)):
                text[at + i] = gap[i]
            copy_bytes(text, at + len(gap), right, rights[row], length)
            at += len(gap) + length
        for i in range(len(end)):
            text[at + i] = end[i]
        ends[row + 1] = at = at + len(end)
    return text[:at], ends
