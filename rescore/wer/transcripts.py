"""Reading transcripts: Kaldi text, sclite's trn, and plain lines.

Files may have millions of lines, so they are parsed in blocks and ids stay bytes until needed.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, clean_text, read_bytes, split_words
from lm.index import ABSENT, Index, intern
from lm.jobs import parallel, progress
from lm.ragged import Ragged
from lm.table import Table, decode_spans, read_blocks
from rescore.data.context import Context
from rescore.data.directory import Text, data_directory, find_table
from rescore.wer.timed import Segment

Format: TypeAlias = Literal["kaldi", "trn", "lines", "stm", "ctm", "jsonl"]
Sentences: TypeAlias = Text | Sequence[str]

_TRN_ROW = re.compile(r"(.*)\(\s*([^()\s]+)\s*\)\s*")
_OTHER_FORMATS = "If lines do not start with ids, pass --format lines or --format trn."


@dataclass(frozen=True)
class Transcripts:
    text: Corpus
    keys: np.ndarray  # The fingerprint of each id.
    spellings: Ragged  # Each id's bytes, and one more.
    format: Format
    speakers: Labels | None = None  # If the file itself names them.
    phrases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By id.
    segments: Sequence[Segment] | None = None  # Of an STM file.
    assumed: bool = False  # Nothing said that its lines start with ids.

    @cached_property
    def ids(self) -> list[str]:
        spellings = self.spellings
        return decode_spans(spellings.values, spellings.offsets[:-1], spellings.lengths - 1)

    def take(self, rows: np.ndarray) -> "Transcripts":
        return replace(
            self,
            text=self.text.take(rows),
            keys=self.keys[rows],
            spellings=self.spellings.take(rows),
            speakers=self.speakers and self.speakers.take(rows),
        )

    def with_contexts(self, contexts: Sequence[Context]) -> "Transcripts":
        """With each utterance's phrases, and speakers if all have one."""
        speakers = [x.speaker for x in contexts if x.speaker is not None]
        return replace(
            self,
            speakers=Labels.of(speakers) if len(speakers) == len(self.keys) else None,
            phrases={self.ids[i]: x.phrases for i, x in enumerate(contexts) if x.phrases},
        )

    def find(self, others: "Transcripts") -> np.ndarray:
        """Our row for each of their ids, or -1."""
        if np.array_equal(self.keys, others.keys):
            return np.arange(len(self.keys))
        return Index.of(self.keys).find(others.keys).astype(np.int64)


def read_transcripts(given: Sentences, format: Format | None = None) -> Transcripts:
    """Read a file, a data directory, a corpus or a list of sentences.

    With no `format`, a file is trn if it is named so, and otherwise Kaldi text.
    """
    if isinstance(given, Sequence) and not isinstance(given, str):
        given = Corpus.of(given)
    if isinstance(given, Corpus):
        names = given.ids or [str(line + 1) for line in range(len(given))]
        table = Table.parse("\n".join(names).encode(), given.source)
        if not len(table) == len(table.codes) == len(given):
            raise InputError(f"{given.source}: each utterance id must be one word.")
        spellings = _spellings(table, table.keys)
        kind: Format = "kaldi" if given.ids else "lines"
        return Transcripts(replace(given, ids=None), table.codes, spellings, kind)
    path = find_table(given, "text") or Path(given, "text") if Path(given).is_dir() else given
    kind = format or ("trn" if ".trn" in Path(path).suffixes else "kaldi")
    blocks = _kaldi_blocks(path, format) if kind == "kaldi" else [_as_kaldi(path, kind)]
    found, lines = _join(progress(parallel(_parse, blocks), "reading"), str(path), kind)
    if not np.diff(np.sort(found.keys)).all():
        names_only = Table.parse("\n".join(found.ids).encode(), path)
        replace(names_only, lines=lines).require_distinct_keys(
            f"Keep one of the two. {_OTHER_FORMATS * (kind == 'kaldi')}".strip()
        )
    folder = data_directory(given)
    is_data = folder and (path != given or find_table(folder, "utt2spk"))
    return replace(found, assumed=kind == "kaldi" and not format and not is_data)


class _Block(NamedTuple):
    table: Table
    sentences: Ragged  # Over the block's own numbering of words.
    fields: np.ndarray  # Where each of those words first stands.
    spellings: Ragged  # Of the ids.


def _parse(text: tuple[bytes, StrPath, int]) -> _Block:
    table = Table.parse(*text)
    if text[2] == 1:
        try:
            table.require_text()
        except InputError as error:
            raise InputError(f"{error} For STM, CTM or JSON lines, pass --format.") from None
        table.require_plain_keys()
    codes = Ragged.from_spans(table.codes, table.keys + 1, table.widths - 1)
    numbers, firsts = intern(codes.values)
    fields = firsts + np.searchsorted(codes.offsets, firsts, "right")
    return _Block(table, Ragged(numbers, codes.offsets), fields, _spellings(table, table.keys))


def _join(blocks: Iterable[_Block], source: str, format: Format) -> tuple[Transcripts, np.ndarray]:
    """The whole text, and each row's line number. Only words not met before become strings."""
    words: list[str] = []
    known = Index.of(np.empty(0, np.int64))
    buffers = [bytearray() for _ in range(6)]  # They grow in place: nothing is held twice.
    for table, sentences, fields, spellings in blocks:
        codes = table.codes[fields]
        numbers = known.find(codes)
        if len(new := np.flatnonzero(numbers == ABSENT)):
            numbers[new] = len(words) + np.arange(len(new))
            words += table.strings(fields[new])
            known = Index.of(np.concatenate([known.keys, codes[new]]))
        parts = numbers.take(sentences.values), sentences.lengths, table.codes[table.keys]
        for buffer, part in zip(
            buffers, (*parts, spellings.values, spellings.lengths, table.lines), strict=True
        ):
            buffer += part.data
    types = np.int32, np.int64, np.int64, np.uint8, np.int64, np.int64
    values, lengths, keys, letters, id_lengths, lines = map(np.frombuffer, buffers, types)
    text = Corpus(words, Ragged.from_lengths(values, lengths), source=source)
    return Transcripts(text, keys, Ragged.from_lengths(letters, id_lengths), format), lines


def _spellings(table: Table, fields: np.ndarray) -> Ragged:
    starts, lengths = table.spans(fields)
    return Ragged.from_spans(table.data, starts, lengths + 1)


def _kaldi_blocks(path: StrPath, format: Format | None) -> Iterator[tuple[bytes, StrPath, int]]:
    for block, _, line in read_blocks(path):
        if line == 1 and not format:
            rows = [row for row in block[:4096].splitlines()[:20] if row.strip()]
            if rows and all(re.search(rb"\(\S*\d\S*\)\s*$", row) for row in rows):
                raise InputError(
                    f"{path}:1: lines end with an id in brackets, as in trn files. Pass "
                    "--format trn, or --format kaldi if these are words."
                )
        yield block, path, line


def _as_kaldi(path: StrPath, format: Format) -> tuple[bytes, StrPath, int]:
    """The same lines, each starting with its id. A plain line's id is its number."""
    lines = clean_text(read_bytes(path), path).decode().removesuffix("\n").split("\n")
    if format == "lines":
        firsts = [word for line in lines[:100] for word in split_words(line)[:1]]
        if len(set(firsts)) == len(firsts) > 1 and all(re.search(r"\D\d", x) for x in firsts):
            raise InputError(
                f"{path}:1: {firsts[0]!r} looks like an utterance id. Leave out --format lines."
            )
        return "\n".join(f"{n} {line}" for n, line in enumerate(lines, 1)).encode(), path, 1
    for i, line in enumerate(lines):
        if line.startswith(";;") or not line.strip():
            lines[i] = ""
        elif row := _TRN_ROW.fullmatch(line):
            lines[i] = f"{row[2]} {row[1]}"
        else:
            raise InputError(
                f"{path}:{i + 1}: a trn line must end with its id, as in 'some words (ann-01)'. "
                "Add it, or pass another --format."
            )
    return "\n".join(lines).encode(), path, 1
