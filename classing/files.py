"""Files that give each word its class, hard or soft."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from classing.sheet import Sheet, name_columns
from classing.spans import Spans
from lm.corpus import MARKERS, Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, write_text
from lm.ragged import offsets_of
from lm.soft import Labelled
from lm.vocab import EOS, SPECIAL, UNK

Classes: TypeAlias = Mapping[str, str] | Labelled  # Hard or soft.
Row: TypeAlias = tuple[int, list[str]]

# A file of soft classes starts so. It has the text, a member to a row, with _END after each
# sentence; then the class of <unk>, and the lists.
_SOFT, _END = ["<s>", "soft classes"], [SPECIAL[EOS], "end"]


def read_classes(path: StrPath) -> dict[str, str]:
    """Read hard classes from "word<TAB>class" rows."""
    classes = load_classes(path)
    if isinstance(classes, Labelled):
        raise InputError(f"{path}: holds soft classes, and hard ones are needed here.")
    return dict(classes)


def load_classes(classes: StrPath | Classes) -> Classes:
    """Hard or soft classes, or a file of either."""
    if not isinstance(classes, str | os.PathLike):
        return classes
    rows = _rows(Sheet.read(classes))
    return _soft(rows[1:], classes) if rows and rows[0][1] == _SOFT else _hard(rows, classes)


def write_classes(classes: Classes, path: StrPath) -> None:
    if isinstance(classes, Labelled):
        spans = Spans.of_labelled(classes)
        running = [[phrase, name] for name, phrase in spans.phrases(classes.text)]
        bounds = np.searchsorted(spans.starts, classes.text.sentences.offsets).tolist()
        rows = [_SOFT]
        for start, stop in pairwise(bounds):
            rows += [*running[start:stop], _END]
        rows += [[SPECIAL[UNK], classes.unknown], *([p, name] for name, p in classes.members)]
    else:
        rows = [list(row) for row in classes.items()]
        if rows and len(name_columns(rows[0])) > 1:  # Or it would be skipped on reading.
            rows.insert(0, ["word", "class"])
    write_text(path, "".join(f"{member}\t{name}\n" for member, name in rows))


def _rows(sheet: Sheet) -> list[Row]:
    """Each row's line number, and its member and class."""
    sheet = replace(sheet, rows=[row if row[1:] else row[0].split(" ", 1) for row in sheet.rows])
    named = {"phrase", "class"}
    if sheet.rows and not sheet.delimiter and named <= set(found := name_columns(sheet.rows[0])):
        sheet = replace(sheet, lines=sheet.lines[1:], rows=sheet.rows[1:], columns=found)
    cells = zip(sheet.column("phrase"), sheet.column("class"), strict=True)
    rows = [list(filter(None, x)) for x in (cells if named <= set(sheet.columns) else sheet.rows)]
    if all(len(row) == 3 and re.fullmatch(r"[01]+ \d+", f"{row[0]} {row[2]}") for row in rows):
        rows = [[word, bits] for bits, word, _ in rows]  # The `paths` of Brown clustering.
    return [(line, row) for line, row in zip(sheet.lines, rows, strict=True) if row]


def _hard(rows: list[Row], path: StrPath) -> dict[str, str]:
    classes: dict[str, str] = {}
    lines: dict[str, int] = {}
    for line, cells in rows:
        if len(cells) != 2 or " " in cells[0]:
            raise InputError(f"{path}:{line}: expected one word, a tab and the word's class.")
        word, name = cells
        if classes.setdefault(word, name) != name:
            raise InputError(
                f"{path}:{line}: {word!r} already has a class on line {lines[word]}. Hard classes "
                "allow one for each word: delete one of the lines. If the rows are "
                "'class<TAB>phrase', give the file as --predefined."
            )
        lines.setdefault(word, line)
    if not classes:
        raise InputError(f"{path}: has no classes. Give 'word<TAB>class' rows.")
    return classes


def _soft(rows: list[Row], path: StrPath) -> Labelled:
    sentences: list[str] = []
    running: list[tuple[str, str]] = []
    pending: list[tuple[str, str]] = []
    for line, cells in rows:
        if cells == _END:
            sentences.append(" ".join(phrase for _, phrase in pending))
            running += pending
            pending = []
        elif len(cells) == 2 and set(MARKERS).isdisjoint(cells[0].split(" ")):
            pending.append((cells[1], cells[0]))
        else:
            raise InputError(f"{path}:{line}: expected a word or phrase, a tab and its class.")
    if not running or not pending or pending[0][1] != SPECIAL[UNK]:
        raise InputError(f"{path}: these soft classes are cut short. Make them again.")
    offsets = offsets_of([phrase.count(" ") + 1 for _, phrase in running])
    spans = Spans(offsets[:-1], np.diff(offsets), Labels.of(name for name, _ in running))
    text = replace(Corpus.of(sentences), source=str(path))
    return spans.label(text, pending[0][0], pending[1:])
