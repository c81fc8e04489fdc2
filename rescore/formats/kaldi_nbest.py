"""N-best lists as Kaldi's tables: `words_text` and cost tables, keyed by UTTERANCE-RANK."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lm import printing
from lm.errors import InputError
from lm.files import StrPath
from lm.index import ABSENT, Index, intern
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from lm.table import BLOCK_BYTES, Table, count_lines, decode_spans, fingerprint_spans
from rescore.data.lists import NBest
from rescore.data.symbols import Symbols
from rescore.formats.kaldi_io import Archive, Specifier, open_archive
from rescore.formats.kaldi_tables import (
    encode_words,
    join_rows,
    read_table,
    sentences_of,
    table_blocks,
)

WORDS = "words_text"
_NEAR = 1 << 16  # Bytes that hold most lists. Searching a whole block would hold up the threads.


class OutOfStep(Exception):
    """The tables are not grouped by utterance and in one order, so they cannot be streamed."""


@dataclass(frozen=True)
class Block:
    """The same utterances from every table, not yet parsed, as arguments for `Table.parse`."""

    words: tuple[bytes, StrPath, int]
    costs: Mapping[str, tuple[bytes, StrPath, int]]

    def parse(self, symbols: Symbols | None = None) -> NBest:
        words = Table.parse(*self.words)
        costs = {name: Table.parse(*text) for name, text in self.costs.items()}
        keys = words.codes[words.keys]
        if not all(np.array_equal(keys, table.codes[table.keys]) for table in costs.values()):
            raise OutOfStep
        return _join(words, costs, symbols)


def read_tables(
    words: StrPath | Table, costs: Mapping[str, StrPath], symbols: Symbols | None = None
) -> NBest:
    """Read whole tables, whose rows may be in any order. Each is a path or a specifier."""
    rows = words if isinstance(words, Table) else read_table(words)
    return _join(rows, {name: read_table(at, costs=True) for name, at in costs.items()}, symbols)


def stream_tables(words: StrPath, costs: Mapping[str, StrPath]) -> Iterator[Block]:
    """Cut the tables between utterances. Raises `OutOfStep`, here or from `Block.parse`."""
    followers = {name: _Follower(table) for name, table in costs.items()}
    source, rest, line = Specifier.parse(words).place, b"", 1
    for block, _, _ in table_blocks(words):
        text = (rest + block).removeprefix(BOM_UTF8)
        cut = _last_utterance(text)
        text, rest = text[:cut], text[cut:]
        if cut:
            count = count_lines(text)
            yield Block((text, source, line), {n: f.read(count) for n, f in followers.items()})
            line += count
        elif len(rest) > 8 * BLOCK_BYTES:
            raise OutOfStep
    yield Block((rest, source, line), {n: f.read(None) for n, f in followers.items()})


def write_tables(batches: Iterable[NBest], folder: StrPath) -> None:
    """Write `words_text` and a table for each cost. No file changes until all are complete."""
    write_encoded(map(encode_lists, batches), folder)


def write_encoded(batches: Iterable[Mapping[str, Ragged]], folder: StrPath) -> None:
    """Write batches of entries, by the name of their table."""
    with ExitStack() as stack:
        archives: dict[str, Archive] = {}
        for tables in batches:
            for name, entries in tables.items():
                if name not in archives:
                    archives[name] = stack.enter_context(open_archive(Path(folder, name)))
                archives[name].write(entries)
                archives[name].stream.flush()  # A full disk must show before any is replaced.


def encode_lists(lists: NBest) -> dict[str, Ragged]:
    keys = rank_keys(lists)
    costs = {name: printing.decimals(column, 6) for name, column in lists.costs.items()}
    tables = {name: join_rows(keys, " ", column, "\n") for name, column in costs.items()}
    return {WORDS: encode_words(keys, lists.hypotheses), **tables}


def rank_keys(lists: NBest) -> Ragged:
    utterances = printing.strings(lists.utterances).take(lists.owners)
    return printing.paste([utterances, printing.decimals(lists.positions + 1, 0)], "-")


def _last_utterance(text: bytes) -> int:
    """Where the rows of the last utterance start."""
    end = len(text)
    while end and text[end - 1 : end].isspace():
        end -= 1
    last_key = text[text.rfind(b"\n", 0, end) + 1 :].split(None, 1)[:1]
    prefix = b"\n" + b"".join(last_key).rpartition(b"-")[0] + b"-"
    found = text.find(prefix, max(end - 2 * _NEAR, 0))
    if found < max(end - _NEAR, _NEAR):  # It may start before that.
        found = -1 if text.startswith(prefix[1:]) else text.find(prefix)
    return found + 1


class _Follower:
    """A cost table, read only as far as the words have come."""

    def __init__(self, table: StrPath) -> None:
        self._blocks = (text for text, _, _ in table_blocks(table, costs=True))
        self._source, self._buffer, self._line = Specifier.parse(table).place, b"", 1
        self._ends = np.zeros(0, np.int64)  # Of the buffer's lines.

    def read(self, count: int | None) -> tuple[bytes, StrPath, int]:
        """The next `count` lines, or all that are left."""
        while len(self._ends) < (count or np.inf) and (more := next(self._blocks, b"")):
            if len(self._buffer) > 8 * BLOCK_BYTES:
                raise OutOfStep
            ends = np.flatnonzero(np.frombuffer(more, np.uint8) == ord("\n")) + 1
            self._ends = np.concatenate([self._ends, len(self._buffer) + ends])
            self._buffer += more
        line, count = self._line, count or len(self._ends) + 1
        cut = self._ends[count - 1] if count <= len(self._ends) else len(self._buffer)
        text, self._buffer = self._buffer[:cut], self._buffer[cut:]
        self._ends, self._line = self._ends[count:] - cut, line + count
        return text, self._source, line


def _join(words: Table, costs: Mapping[str, Table], symbols: Symbols | None) -> NBest:
    starts, lengths = words.spans(words.keys)
    ranks = _split_ranks(words.data, starts, lengths)
    if len(ranks) and ranks.min() < 0:
        words.require_plain_keys()
        row = ranks.argmin()
        raise words.error(row, f"{words.row(row)[0]!r} is not a key like UTTERANCE-1, with a rank.")
    owners, firsts = intern(fingerprint_spans(words.data, starts, lengths))
    places = owners.astype(np.int64) << 32 | ranks
    order = None if (places[1:] > places[:-1]).all() else np.argsort(places, kind="stable")
    if order is not None:
        words.require_distinct_keys()
    lists = NBest(
        decode_spans(words.data, starts[firsts], lengths[firsts]),
        offsets_of(np.bincount(owners)),
        sentences_of(words, symbols),
        {name: _costs(table, words) for name, table in costs.items()},
    )
    return lists if order is None else lists.select(Ragged(order, lists.offsets))


def _costs(table: Table, words: Table) -> np.ndarray:
    """The table's costs, in the order of the words' rows."""
    if (table.widths != 2).any():
        table.require_plain_keys()
        raise table.error((table.widths != 2).argmax(), "expected a key, a space and one cost.")
    costs = table.numbers(table.keys + 1)
    wanted, keys = words.codes[words.keys], table.codes[table.keys]
    if np.array_equal(wanted, keys):
        return costs
    table.require_distinct_keys()
    rows = Index.of(keys).find(wanted)
    for has, lacks, found in (words, table, rows), (table, words, Index.of(wanted).find(keys)):
        if (found == ABSENT).any():
            row = found.argmin()
            raise InputError(
                f"{lacks.source}: has no row for {has.row(row)[0]!r}, which is on line "
                f"{has.lines[row]} of {has.source}. Every table needs the same keys."
            )
    return costs[rows]


@kernel
def _split_ranks(data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The number after each key's last hyphen, or -1. Shortens `lengths` to what comes before."""
    ranks = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        at, rank, unit = starts[i] + lengths[i] - 1, 0, 1
        while at > starts[i] and 48 <= data[at] <= 57 and unit < 10**9:
            rank += unit * (data[at] - 48)
            unit *= 10
            at -= 1
        ranks[i] = rank if unit > 1 and at > starts[i] and data[at] == 45 else -1
        lengths[i] = at - starts[i]
    return ranks
