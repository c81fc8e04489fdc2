"""The one reader of whitespace-separated text: corpora, Kaldi tables and ARPA files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.errors import InputError
from lm.files import StrPath, clean_text, open_input, read_bytes
from lm.index import intern, mix
from lm.kernel import inline, kernel, trailing_zeros
from lm.ragged import Ragged

MAX_WORDS = 50_000  # In one line.
BLOCK_BYTES = 1 << 21

_PADDING = b"\n" + bytes(8)  # Ends the last line, and lets kernels read eight bytes at a time.
_POWERS_OF_TEN = np.array([float(10**i) for i in range(23)])  # All exact in a double.
_NOT_TEXT = {"JSON": r'\[?\{ ?"', "CTM or STM": r"(\S+ ){2,3}(\d+\.\d+ ){2}\D"}
_CSV_KEY = re.compile(r'([^,;]+)[,;].*|"(.+)"')
_HEADER = re.compile(
    r"(id|key|utt(erance)?([-_]?id)?) (text|words|sentence|transcript(ion)?|reference|hypothesis)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """The non-blank lines of a text as rows of fields.

    Fields are numbered through the whole text: row r has fields `offsets[r]` to `offsets[r + 1]`.
    """

    source: str
    data: np.ndarray  # The text's bytes.
    starts: np.ndarray  # Where each field starts in `data`.
    codes: np.ndarray  # Each field's fingerprint: equal fields have equal codes, in any table.
    offsets: np.ndarray
    lines: np.ndarray  # Each row's line number.

    @classmethod
    def read(cls, path: StrPath) -> Self:
        return cls.parse(read_bytes(path), path)

    @classmethod
    def parse(cls, text: bytes, source: StrPath, first_line: int = 1) -> Self:
        data = np.frombuffer(clean_text(text, source, first_line) + _PADDING, np.uint8)
        table = cls(str(source), data, *_split(data, _octets(data), first_line))
        if len(table) and table.widths.max() > MAX_WORDS:
            raise table.error(
                table.widths.argmax(),
                f"a line may have {MAX_WORDS:,} words at most. Put one sentence on each line.",
            )
        return table

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def widths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def keys(self) -> np.ndarray:
        """The first field of each row."""
        return self.offsets[:-1]

    def error(self, row: int | np.integer, message: str) -> InputError:
        return InputError(f"{self.source}:{self.lines[row]}: {message}")

    def row_of(self, field: int | np.integer) -> int:
        return int(np.searchsorted(self.offsets, field, "right")) - 1

    def row(self, row: int | np.integer) -> list[str]:
        return self.strings(np.arange(self.offsets[row], self.offsets[row + 1]))

    def spans(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each field starts in `data`, and its length."""
        starts = self.starts[fields]
        return starts, _lengths(_octets(self.data), starts)

    def strings(self, fields: np.ndarray) -> list[str]:
        return decode_spans(self.data, *self.spans(fields))

    def words(self, skip: int = 0) -> tuple[list[str], Ragged]:
        """The distinct words, and each row as ids among them, less its first `skip` fields."""
        codes = Ragged(self.codes, self.offsets)
        if skip:
            codes = Ragged.from_spans(self.codes, self.keys + skip, self.widths - skip)
        ids, firsts = intern(codes.values)
        fields = firsts + skip * np.searchsorted(codes.offsets, firsts, "right")
        return self.strings(fields), Ragged(ids, codes.offsets)

    def numbers(self, fields: np.ndarray) -> np.ndarray:
        """The fields as float64. Infinities are numbers; `nan` is an error."""
        numbers = _plain_decimals(self.data, self.starts[fields])
        others = np.flatnonzero(np.isnan(numbers))
        for i, text in zip(others, self.strings(fields[others]), strict=True):
            try:
                numbers[i] = float(text)
            except ValueError:
                numbers[i] = np.nan
            if np.isnan(numbers[i]):
                hint = "Use a decimal point." if "," in text else "Correct or remove the row."
                raise self.error(self.row_of(fields[i]), f"{text!r} is not a number. {hint}")
        return numbers

    def require_text(self) -> None:
        """Refuse other files that would pass for sentences."""
        if "\\data\\" in self.strings(self.keys[:100]):
            raise InputError(
                f"{self.source}: this is an ARPA model, not text. Give it as the model."
            )
        rows = [" ".join(self.row(row)) for row in range(min(len(self), 10))]
        for name, pattern in _NOT_TEXT.items():
            if rows and all(re.match(pattern, row) for row in rows):
                raise self.error(0, f"this looks like {name}. Give plain text, a sentence a line.")

    def require_plain_keys(self) -> None:
        """Refuse a spreadsheet's header, separators and quotes, which would pass for keys."""
        self.require_text()
        cells = [_CSV_KEY.fullmatch(key) for key in self.strings(self.keys[:100])]
        # Keys such as "ann,1" and "ann,2" are real: their first cells could not be keys.
        if cells and len({cell[1] or cell[2] for cell in cells if cell}) == len(cells):
            raise self.error(
                0, "this looks like CSV. Separate the columns by spaces or tabs, with no quotes."
            )
        if cells and _HEADER.fullmatch(" ".join(self.row(0))):
            raise self.error(0, "this looks like a header. Remove the line.")

    def require_distinct_keys(self, remedy: str = "Keep one of the two rows.") -> None:
        ids, firsts = intern(self.codes[self.keys])
        if len(firsts) < len(self):
            row = np.argmax(ids != np.arange(len(ids)))
            earlier = self.lines[firsts[ids[row]]]
            raise self.error(
                row, f"{self.row(row)[0]!r} is also the id of line {earlier}. {remedy}"
            )


def read_blocks(path: StrPath) -> Iterator[tuple[bytes, StrPath, int]]:
    """Cut a long file at line ends into arguments for `Table.parse`."""
    with open_input(path) as stream:
        line = 1
        while block := stream.read(BLOCK_BYTES) + stream.readline():
            yield block, path, line
            line += count_lines(block)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def decode_spans(data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> list[str]:
    """Spans of a table's bytes as strings, decoded all at once."""
    spans = Ragged.from_spans(data, starts, lengths + 1)
    spans.values[spans.offsets[1:] - 1] = ord("\n")
    return spans.values.tobytes().decode().split("\n")[:-1]


def fingerprint_spans(data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The codes that these spans of a table's bytes would have as fields."""
    return _fingerprints(_octets(data), starts, lengths)


def _octets(data: np.ndarray) -> np.ndarray:
    """A view whose item i is the eight bytes from i on."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=(1,))


@inline
def _field_length(octets: np.ndarray, start: int) -> int:
    length = 0
    while True:
        octet = octets[np.uint64(start + length)]
        # The lowest bit left is the top bit of the first byte below 0x21.
        blanks = (octet - np.uint64(0x2121212121212121)) & ~octet & np.uint64(0x8080808080808080)
        if blanks:
            return length + (int(np.int64(trailing_zeros(blanks))) >> 3)
        length += 8


@inline
def _fingerprint(octets: np.ndarray, start: int, length: int) -> int:
    code = 0
    while length >= 8:
        code = mix(code, octets[np.uint64(start)])
        start += 8
        length -= 8
    return code ^ (int(np.int64(octets[np.uint64(start)])) & ((1 << 8 * length) - 1))


@kernel
def _split(data: np.ndarray, octets: np.ndarray, line: int) -> tuple[np.ndarray, ...]:
    end = len(data) - 8
    newlines = 0
    for i in range(end):
        newlines += data[i] == 10
    starts, codes = np.empty(end // 2 + 1, np.int64), np.empty(end // 2 + 1, np.int64)
    offsets, lines = np.zeros(newlines + 1, np.int64), np.empty(newlines, np.int64)
    at = fields = rows = 0
    while at < end:
        length = _field_length(octets, at)
        if length:
            starts[fields], codes[fields] = at, _fingerprint(octets, at, length)
            fields += 1
        at += length + 1
        if data[at - 1] == 10:
            if fields > offsets[rows]:
                lines[rows], offsets[rows + 1] = line, fields
                rows += 1
            line += 1
    return starts[:fields], codes[:fields], offsets[: rows + 1], lines[:rows]


@kernel
def _lengths(octets: np.ndarray, starts: np.ndarray) -> np.ndarray:
    lengths = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        lengths[i] = _field_length(octets, starts[i])
    return lengths


@kernel
def _fingerprints(octets: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    codes = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        codes[i] = _fingerprint(octets, starts[i], lengths[i])
    return codes


@kernel
def _plain_decimals(data: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Parse the likes of -12.345 and 4.7e-06, to 18 digits; anything else is left as NaN."""
    numbers = np.empty(len(starts))
    for i in range(len(starts)):
        negative = data[starts[i]] == 45  # "-"
        at = starts[i] + negative
        mantissa = digits = 0
        point = -1
        while digits < 18:
            if 48 <= data[at] <= 57:
                mantissa = 10 * mantissa + data[at] - 48
                digits += 1
            elif data[at] == 46 and point < 0:  # "."
                point = digits
            else:
                break
            at += 1
        places = digits - point if point >= 0 else 0
        # "e-0" and a digit, as C prints small numbers.
        if (
            data[at] == 101
            and data[at + 1] == 45
            and data[at + 2] == 48
            and 48 <= data[at + 3] <= 57
        ):
            places += data[at + 3] - 48
            at += 4
        if digits and data[at] <= 32 and places < len(_POWERS_OF_TEN):
            numbers[i] = (-mantissa if negative else mantissa) / _POWERS_OF_TEN[places]
        else:
            numbers[i] = np.nan
    return numbers
