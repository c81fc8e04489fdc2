"""Kaldi data directories: `text`, and tables of labels such as `utt2spk`."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from lm import printing
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, plain_spelling
from lm.table import Table

log = logging.getLogger(__name__)

Text: TypeAlias = StrPath | Corpus


def find_table(folder: StrPath, name: str) -> Path | None:
    """The table of that name, gzipped or not."""
    found = [path for path in (Path(folder, name), Path(folder, f"{name}.gz")) if path.exists()]
    if len(found) > 1:
        raise InputError(f"{folder}: has both {name} and {name}.gz. Remove the one that is stale.")
    return found[0] if found else None


def data_directory(reference: object) -> Path | None:
    """The folder that was given, or that holds a file named text."""
    if not isinstance(reference, str | os.PathLike):
        return None
    path = Path(reference)
    return path if path.is_dir() else path.parent if path.name in ("text", "text.gz") else None


def read_corpus(text: Text, ids: bool | None = None) -> Corpus:
    """Read a data directory, with its dialog states, or a file of one sentence a line."""
    if isinstance(text, Corpus):
        return text
    if not Path(text).is_dir():
        return Corpus.read(text, ids)
    path = find_table(text, "text")
    if not path:
        raise InputError(f"{text}: has no file named text, with 'id words...' on each line.")
    corpus = Corpus.read(path, ids=True)
    states = LabelTable.find(text, "utt2state")
    return replace(corpus, states=states.labels(corpus.ids or [])) if states else corpus


def text_lines(corpus: Corpus) -> bytes:
    """A Kaldi `text` file."""
    words = printing.spell(printing.strings(corpus.words), corpus.sentences)
    return printing.lines([printing.strings(corpus.ids or []), words])


def read_phrases(folder: StrPath) -> dict[str, list[str]] | None:
    """Each utterance's own phrases, from the rows "id phrase" of the folder's `utt2phrases`."""
    path = find_table(folder, "utt2phrases")
    if not path:
        return None
    table = Table.read(path)
    table.require_plain_keys()
    phrases: dict[str, list[str]] = {}
    for key, phrase in _keyed_rows(table):
        if phrase:
            phrases.setdefault(key, []).append(phrase)
    return phrases


def _keyed_rows(table: Table) -> Iterator[tuple[str, str]]:
    """Each row's key, and the rest of it with single spaces."""
    words, rows = table.words(skip=1)
    rests = printing.lines([printing.spell(printing.strings(words), rows)]).decode()
    return zip(table.strings(table.keys), rests.split("\n"), strict=False)


class LabelTable:
    """A table such as `utt2spk`. A label is the rest of its line, and may have spaces."""

    def __init__(self, path: StrPath) -> None:
        table = Table.read(path)
        table.require_plain_keys()
        table.require_distinct_keys()
        if len(table) and table.widths.min() < 2:
            raise table.error(table.widths.argmin(), "expected an id, a space and a label.")
        self.path = path
        self.by_id = dict(_keyed_rows(table))
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(self.by_id.values()):
            if (other := spellings.setdefault(plain_spelling(label).casefold(), label)) != label:
                log.warning("%s: %r and %r count as two labels.", path, other, label)
                break

    @classmethod
    def find(cls, folder: StrPath, name: str) -> "LabelTable | None":
        path = find_table(folder, name)
        return cls(path) if path else None

    def labels(self, ids: Sequence[str]) -> Labels:
        try:
            return Labels.of(self.by_id[key] for key in ids)
        except KeyError as missing:
            raise InputError(f"{self.path}: has no row for {missing}. Add one.") from None
