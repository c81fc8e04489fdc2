"""Kaldi's tables of words, word ids and costs. Whatever their form, they are read as text."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np

from lm import printing
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.index import intern
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from lm.table import BLOCK_BYTES, MAX_WORDS, Table, count_lines
from rescore.data.symbols import Symbols, whole_numbers
from rescore.formats.kaldi_fst import MAGIC, unaligned
from rescore.formats.kaldi_io import Specifier

_BINARY = b" \0B"  # What follows the key of a binary entry.
_LONGEST = 5 * MAX_WORDS + 4096  # Binary entry.


def table_blocks(given: StrPath, costs: bool = False) -> Iterator[tuple[bytes, StrPath, int]]:
    """Cut a table between rows into arguments for `Table.parse`.

    Binary values do not say what they are: one float if `costs`, and otherwise integers.
    """
    specifier, line = Specifier.parse(given), 1
    for text in _as_text(_chunks(specifier, costs), specifier.place, costs):
        yield text, specifier.place, line
        line += count_lines(text)


def read_table(given: StrPath, costs: bool = False) -> Table:
    text = b"".join(block[0] for block in table_blocks(given, costs))
    return Table.parse(text, Specifier.parse(given).place)


def sentences_of(table: Table, symbols: Symbols | None) -> Corpus:
    """The rows, less their keys. With `symbols`, a table of nothing but numbers holds word ids."""
    corpus = Corpus.from_table(table, skip=1)
    if not symbols or not all(re.fullmatch(r"[0-9]+", word) for word in corpus.words):
        return corpus
    fields = np.delete(np.arange(len(table.codes)), table.keys)
    ids = Ragged.from_lengths(whole_numbers(table, fields), table.widths - 1)
    return symbols.corpus(ids, table.source)


def encode_words(keys: Ragged, corpus: Corpus) -> Ragged:
    words = printing.spell(printing.strings(corpus.words), corpus.sentences)
    return join_rows(printing.paste([keys, words]), "\n")


def encode_vectors(keys: Ragged, vectors: Ragged, text: bool) -> Ragged:
    """Entries of int32 vectors."""
    if text:
        return join_rows(keys, " ", spell_vectors(vectors), "\n")
    items = np.empty(len(vectors.values) + len(vectors), [("size", "u1"), ("value", "<i4")])
    items["size"] = 4
    items["value"] = np.insert(vectors.values, vectors.offsets[:-1], vectors.lengths)
    values = Ragged(items.view(np.uint8), items.itemsize * offsets_of(vectors.lengths + 1))
    return join_rows(keys, _BINARY.decode(), values)


def join_rows(first: Ragged, *others: Ragged | str) -> Ragged:
    """Columns side by side with nothing between. A string is a column of itself."""

    def column(part: Ragged | str) -> Ragged:
        if isinstance(part, Ragged):
            return part
        values = np.frombuffer(bytearray(part.encode()) * len(first), np.uint8)
        return Ragged(values, len(part) * np.arange(len(first) + 1))

    return printing.paste([first, *map(column, others)], "")


def spell_vectors(vectors: Ragged) -> Ragged:
    values = vectors.values.astype(np.int64)
    ids, firsts = intern(values + (1 << 32))
    return printing.spell(printing.decimals(values[firsts], 0), Ragged(ids, vectors.offsets))


def spell_numbers(numbers: np.ndarray) -> Ragged:
    """float32 in six digits where those read back exactly, and otherwise in nine."""
    values = numbers.astype(np.float64)
    ordinary = np.isfinite(values) & (values != 0)
    powers = np.floor(np.log10(np.abs(values), where=ordinary, out=np.zeros(len(values))))
    scales = 10.0**powers
    short, long = (np.round(values / scales, places) for places in (5, 8))
    with np.errstate(over="ignore"):
        digits = np.where((short * scales).astype(np.float32) == numbers, short, long)
    scientific = (powers < -2) | (powers > 4)
    exponents = printing.decimals(powers[scientific], 0)
    exponents = Ragged(exponents.values, exponents.offsets[offsets_of(scientific)])
    mantissas = printing.decimals(np.where(scientific, digits, digits * scales), 10)
    return printing.paste([mantissas, exponents], "e")


def _chunks(specifier: Specifier, costs: bool) -> Iterator[bytes]:
    """The bytes of an archive, or of the archive that a script stands for."""
    if not specifier.is_script:
        with specifier.open() as stream:
            yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
        return
    chunk = bytearray()
    for key, file, archive in specifier.script_entries():
        if not (value := _script_value(archive, costs)):
            raise InputError(f"{file}: ends before the value of {key!r}. Make the script again.")
        chunk += key.encode() + b" " + value
        if len(chunk) > BLOCK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _script_value(archive: IO[bytes], costs: bool) -> bytes:
    first = archive.read(1)
    if first != b"\0":
        return first if first in b"\n" else first + archive.readline().rstrip(b"\n") + b"\n"
    head = archive.read(6)
    count = int.from_bytes(head[2:], "little")
    rest = (4 if head[1:2] == b"\x08" else 0) if costs else 5 * min(count, MAX_WORDS)
    return first + head + archive.read(rest)


def _as_text(chunks: Iterator[bytes], source: str, costs: bool) -> Iterator[bytes]:
    """Whole lines of text, from an archive in which text and binary entries may be mixed."""
    data = b""
    for chunk in chain(filter(None, chunks), [b""]):
        data += chunk
        if b" " + MAGIC in data[:4096]:
            raise InputError(f"{source}: holds lattices, not a table. Pass --format lattice.")
        while b"\0" in data and (mark := data.find(_BINARY)) >= 0:
            start = data.rfind(b"\n", 0, mark) + 1
            text, end = _spell_binary(data[start:], costs)
            if not end and (not chunk or len(data) - start > _LONGEST):
                key = data[start:mark][:100].decode(errors="replace")
                raise InputError(
                    f"{source}: the binary entry of {key!r} is cut short, or does not hold "
                    f"{'one cost' if costs else 'word ids'}. Is this the right table?"
                )
            if start or end:
                yield data[:start] + text
            data = data[start + end :]
            if not end:
                break
        else:
            cut = data.rfind(b"\n") + 1 if chunk else len(data)
            if cut:
                yield data[:cut]
            data = data[cut:]


def _spell_binary(entries: bytes, costs: bool) -> tuple[bytes, int]:
    """The leading binary entries as text, and where they end."""
    data = np.frombuffer(bytearray(entries), np.uint8)
    starts, lengths, values, offsets, end = _binary_entries(data, unaligned(data), costs)
    keys, rows = Ragged.from_spans(data, starts, lengths), Ragged(values, offsets)
    if not costs:
        return printing.lines([keys, spell_vectors(rows)]), end
    numbers = values[offsets[:-1]].view(np.float32).copy()
    doubles = np.flatnonzero(rows.lengths == 2)
    with np.errstate(over="ignore", invalid="ignore"):
        numbers[doubles] = rows.take(doubles).values.view(np.float64)
        return printing.lines([keys, spell_numbers(numbers)]), end


@kernel
def _binary_entries(
    data: np.ndarray, ints: np.ndarray, costs: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Each whole entry's key span and int32 values. A cost is the bits of a float or a double."""
    most = len(data) // 8 + 1
    starts, lengths = np.empty(most, np.int64), np.empty(most, np.int64)
    values, offsets = np.empty(2 * most, np.int32), np.zeros(most + 1, np.int64)
    end = rows = 0
    while True:
        at = end
        while at < len(data) and data[at] > 32:
            at += 1
        if at == end or at + 8 > len(data) or ints[at] & 0xFFFFFF != 0x420020:  # " \0B"
            break
        size = ints[at] >> 24
        count, first, stride = (size // 4, at + 4, 4) if costs else (ints[at + 4], at + 9, 5)
        stop = first + stride * count - (not costs)
        valid = (size == 4 or (costs and size == 8)) and count >= 0 and stop <= len(data)
        for i in range(count * valid):
            values[offsets[rows] + i] = ints[first + stride * i]
            valid &= costs or data[first + stride * i - 1] == 4
        if not valid:
            break
        starts[rows], lengths[rows], offsets[rows + 1] = end, at - end, offsets[rows] + count
        end, rows = stop, rows + 1
    return starts[:rows], lengths[:rows], values[: offsets[rows]], offsets[: rows + 1], end
