"""Class files, as people type them and spreadsheets save them."""

import csv
from collections.abc import Iterator, Mapping

from lm.errors import InputError
from lm.files import StrPath, read_text, split_words, write_text

_HEADINGS = {"word", "words", "class", "classes", "cluster", "phrase", "member", "entity", "type"}


def read_rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells, less blank rows, comments and a header.

    Cells are separated by tabs, or else by commas or semicolons, or else by the first space. A
    comment starts with # and has no tab, since # is a word in some corpora.
    """
    lines = [
        (number, line)
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if split_words(line) and ("\t" in line or not line.lstrip().startswith("#"))
    ]
    texts = [line for _, line in lines]
    delimiter = next(
        (d for d in ",;" if all(d in t and "\t" not in t.strip() for t in texts)), None
    )
    for i, (number, line) in enumerate(lines):
        if delimiter:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{path}:{number}: not a CSV row: {error}.") from None
        elif "\t" in line.strip():
            cells = line.split("\t")
        else:
            cells = " ".join(split_words(line)).split(" ", 1)
        cells = [" ".join(words) for words in map(split_words, cells) if words]
        if cells and (i or not {cell.lower() for cell in cells} <= _HEADINGS):
            yield number, cells


def read_classes(path: StrPath) -> dict[str, str]:
    """Read hard classes from "word<TAB>class" rows."""
    classes: dict[str, str] = {}
    lines: dict[str, int] = {}
    for line, cells in read_rows(path):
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


def write_classes(classes: Mapping[str, str], path: StrPath) -> None:
    write_text(path, "".join(f"{word}\t{name}\n" for word, name in classes.items()))
