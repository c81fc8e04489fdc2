"""Archives of Kaldi's Lattice and CompactLattice, text or binary, read a piece at a time."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

import numpy as np

from lm.errors import InputError
from lm.files import StrPath
from lm.ragged import Ragged
from rescore.data.lattice import FINAL, Lattices
from rescore.formats.kaldi_fst import MAGIC, MAX_BYTES, BinaryFst, cut_fst, encode_fsts, parse_fsts
from rescore.formats.kaldi_fst_text import encode_text, parse_text
from rescore.formats.kaldi_io import Specifier

BATCH_BYTES = 1 << 21

_KEY = re.compile(rb"\s*([^\x00- ]{1,4096})(?: |(?=\s))")
_TEXT_START = re.compile(rb"[ \t\r]*\n")
_TEXT_END = re.compile(rb"\n[ \t\r]*\n\s*")
_OLD_LINE_END = re.compile(rb"[ \t]*\r")
_LOOKAHEAD = 1 << 13  # More than a key and what tells text from binary.


def stream_lattices(given: StrPath) -> Iterator[Callable[[], Lattices]]:
    """Cut an archive into batches, each a function that parses it, so that threads can."""
    batch: list[_Entry] = []
    size = 0
    for entry in _entries(Specifier.parse(given)):
        if batch and (size > BATCH_BYTES or entry.form != batch[0].form):
            yield partial(_parse, batch)
            batch, size = [], 0
        batch.append(entry)
        size += len(entry.value if isinstance(entry.value, bytes) else entry.value.body)
    if batch:
        yield partial(_parse, batch)


def holds_lattices(given: StrPath) -> bool:
    """Whether an archive or script starts with a lattice. Only files are looked into."""
    specifier = Specifier.parse(given)
    if specifier.is_command or not specifier.is_repeatable:
        return False
    if specifier.is_script:
        head = b"".join(b"key " + at.read(64) for *_, at in islice(specifier.script_entries(), 1))
    else:
        with specifier.open() as stream:
            head = stream.read(_LOOKAHEAD)
    key = _KEY.match(head)
    return bool(key and re.match(re.escape(MAGIC) + rb"|[ \t\r]*\n\d+\s", head[key.end() :]))


def encode_lattices(lattices: Lattices, text: bool) -> Ragged:
    return encode_text(lattices) if text else encode_fsts(lattices)


@dataclass(slots=True)
class _Entry:
    source: str
    key: str
    value: BinaryFst | bytes
    line: int = 1
    ended: bool = True  # Whether text had its closing blank line.

    @property
    def form(self) -> object:
        return self.source, isinstance(self.value, bytes) or self.value.layout


def _entries(specifier: Specifier) -> Iterator[_Entry]:
    if specifier.is_script:
        for key, file, archive in specifier.script_entries():
            yield _Reader(archive, file, _LOOKAHEAD).value(key)
        return
    with specifier.open() as stream:
        reader = _Reader(stream, specifier.place, BATCH_BYTES)
        while key := reader.key():
            yield reader.value(key)


def _parse(batch: list[_Entry]) -> Lattices:
    source, keys = batch[0].source, [entry.key for entry in batch]
    if fsts := [entry.value for entry in batch if isinstance(entry.value, BinaryFst)]:
        if fsts[0].layout.floats == 1:
            raise InputError(f"{source}: holds plain FSTs, and not lattices with acoustic costs.")
        return parse_fsts(source, keys, fsts)
    bodies = [entry.value for entry in batch if isinstance(entry.value, bytes)]
    lattices = parse_text(source, keys, bodies, batch[0].line)
    # An editor may drop the last blank line, but then every state still leads somewhere.
    offsets = lattices.offsets[lattices.states[-2] :]
    if not (
        batch[-1].ended or (np.diff(offsets).all() and FINAL in lattices.targets[offsets[0] :])
    ):
        raise lattices.error(-1, "is cut short. Copy or make the archive again.")
    return lattices


class _Reader:
    def __init__(self, stream: IO[bytes], source: str, block: int) -> None:
        self._stream, self._source, self._block = stream, source, block
        self._data, self._at, self._line = b"", 0, 1
        self._more()
        self._data = self._data.removeprefix(codecs.BOM_UTF8)

    def key(self) -> str:
        """The next key; empty at the end."""
        while len(self._data) - self._at < _LOOKAHEAD and self._more():
            pass
        match = _KEY.match(self._data, self._at)
        if not match and not self._data[self._at :].strip():
            return self.key() if self._more() else ""
        try:
            key = match[1].decode() if match else ""
        except UnicodeDecodeError:
            key = ""
        if not match or not key:
            raise InputError(
                f"{self._source}: expected a key and a lattice. This is not a Kaldi lattice "
                "archive, or it is damaged or cut short."
            )
        self._line += match[0].count(b"\n")
        self._at = match.end()
        return key

    def value(self, key: str) -> _Entry:
        place = f"{self._source}: the lattice of {key!r}"
        if _TEXT_START.match(self._data, self._at):
            return self._text(key)
        if _OLD_LINE_END.match(self._data, self._at):
            raise InputError(f"{place} has lines that end in CR alone. Save it with LF line ends.")
        if not MAGIC.startswith(self._data[self._at : self._at + len(MAGIC)]):
            raise InputError(f"{place} is neither text nor binary. Is this a lattice archive?")
        while True:
            try:
                found = cut_fst(self._data, self._at)
            except ValueError as error:
                raise InputError(f"{place} {error}.") from None
            if found:
                fst, self._at = found
                return _Entry(self._source, key, fst)
            if not self._more():
                raise InputError(f"{place} is cut short. Copy or make the archive again.")

    def _text(self, key: str) -> _Entry:
        while not (match := _TEXT_END.search(self._data, self._at)) and self._more():
            pass
        end = match.end() if match else len(self._data)
        body = self._data[self._at : end] + (b"" if match else b"\n")
        entry = _Entry(self._source, key, body, self._line, ended=bool(match))
        self._at, self._line = end, self._line + body.count(b"\n")
        return entry

    def _more(self) -> bool:
        rest = self._data[self._at :]
        if len(rest) > MAX_BYTES:
            raise InputError(f"{self._source}: a lattice may take {MAX_BYTES >> 30} GiB at most.")
        more = self._stream.read(max(self._block, len(rest)))
        self._data, self._at = rest + more, 0
        return bool(more)
