"""Rows and columns, as people type them and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from typing import Self

from lm.errors import InputError
from lm.files import StrPath, read_text

MAX_TITLE_ROWS = 5

# What a column holds, and its headings from the surest down, without case, spaces or a plural.
_HEADINGS = {
    "phrase": "word phrase member entity value hotword keyword keyphrase keyterm term fullname "
    "displayname name entry item token text product customer contact",
    "class": "class cluster category list type entitytype classname label tag slot group kind",
    "weight": "weight boost score probability prob intensifier",
    "sound": "soundslike sound pronunciation pronounced spoken spokenform",
    "first name": "firstname givenname",
    "last name": "lastname surname familyname",
    "other": "note comment remark description id count phone email department date ipa",
}
_ROLES = {word: role for role, words in _HEADINGS.items() for word in words.split()}
_RANKS = {word: rank for rank, word in enumerate(_ROLES)}
_SPACES = re.compile(r"[\0-\10\13- ]{2,}|[\0-\10\13-\37]")
_QUOTED = re.compile(r'"[^\t]*"(\t"[^\t]*")*')


@dataclass(frozen=True)
class Sheet:
    """A file's rows of cells, less blank rows, comments, and a header with any title above it."""

    source: str
    lines: list[int]  # Each row's line number.
    rows: list[list[str]]
    delimiter: str  # Empty if each line is one cell.
    columns: dict[str, int]  # What the header says, such as {"phrase": 1, "class": 0}.

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Cells are separated by tabs, or else by the commas or semicolons that all rows have.

        A comment starts with # and has no tab, since # is a word in some corpora.
        """
        texts = [line.strip(" ") for line in _SPACES.sub(" ", read_text(path)).split("\n")]
        lines = [
            number
            for number, text in enumerate(texts, 1)
            if text.strip("\t ") and (text[0] != "#" or "\t" in text)
        ]
        texts = [texts[number - 1] for number in lines]
        delimiter = _delimiter(texts)
        start, columns = _header(texts, delimiter)
        lines, texts = lines[start:], texts[start:]
        quoted = delimiter in (",", ";") or all(_QUOTED.fullmatch(x.strip()) for x in texts)
        if quoted:  # Otherwise quotes are part of the words.
            lines, rows = _parse_csv(path, lines, texts, delimiter or "\t")
        else:
            rows = [text.split("\t") for text in texts]
        if not delimiter:
            rows = [[" ".join(row).strip(" ")] for row in rows]
        elif quoted or any(" \t" in text or "\t " in text for text in texts):
            rows = [[cell.strip(" \t") for cell in row] for row in rows]
        if not all(map(any, rows)):
            lines = [line for line, row in zip(lines, rows, strict=True) if any(row)]
            rows = list(filter(any, rows))
        return cls(str(path), lines, rows, delimiter, columns)

    def column(self, role: str) -> list[str]:
        """The cells under a heading: all empty if the header has none such."""
        if (place := self.columns.get(role)) is None:
            return [""] * len(self.rows)
        return [row[place] if place < len(row) else "" for row in self.rows]

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}:{self.lines[row]}: {message}")


def name_columns(cells: list[str]) -> dict[str, int]:
    """The place of each kind of column that these cells would name, if they were a header."""
    found = []
    for place, cell in enumerate(cells):
        word = re.sub(r"\(.*\)|[\W_]", "", cell.lower())
        forms = word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)
        found += [(_RANKS[form], place, _ROLES[form]) for form in forms if form in _ROLES]
    return {role: place for _, place, role in sorted(found, reverse=True)}


def _delimiter(texts: list[str]) -> str:
    if any("\t" in text.strip("\t ") for text in texts):
        return "\t"
    for delimiter in ",;":
        top = texts[: MAX_TITLE_ROWS + 1]
        if any(len(name_columns(text.split(delimiter))) > 1 for text in top):
            return delimiter
    if _header(texts, "")[1]:
        return ""
    for delimiter in ";,":
        titles = next((i for i, text in enumerate(texts) if delimiter in text), len(texts))
        body = texts[titles:]
        few_titles = titles <= MAX_TITLE_ROWS and 2 * titles <= len(body)
        if body and few_titles and all(delimiter in text for text in body):
            # "Allen, Aaron" and "ACME, INC." are names.
            named = (", " in text and (text.istitle() or text.isupper()) for text in body)
            return "" if delimiter == "," and 2 * sum(named) > len(body) else delimiter
    return ""


def _header(texts: list[str], delimiter: str) -> tuple[int, dict[str, int]]:
    """How many lines the header and its titles take, and the columns that it names."""
    for i, text in enumerate(texts[: MAX_TITLE_ROWS + 1]):
        cells = text.split(delimiter) if delimiter else [text]
        columns, filled = name_columns(cells), [x for x in cells if x.strip(' "')]
        if len(filled) > 1:
            # One heading proves little: there is a row "name<TAB>Aaron" in many a class list.
            capitals = delimiter != "\t" and all(x.strip(' "')[0].isupper() for x in filled)
            recurs = any(x.startswith(cells[0] + delimiter) and x != text for x in texts)
            sure = {"phrase", "class"} <= set(columns)
            if sure or (len(columns) + capitals > 1 and not recurs):
                return i + 1, columns
            if not any(len(name_columns(x.split(delimiter))) > 1 for x in texts[i + 1 : i + 3]):
                break
            if recurs:
                break
        elif "phrase" in columns and not delimiter and (i == 0 or (i < 3 and text[0].isupper())):
            return i + 1, columns
    return 0, {}


def _parse_csv(
    path: StrPath, lines: list[int], texts: list[str], delimiter: str
) -> tuple[list[int], list[list[str]]]:
    """The rows, and where each starts: a quoted cell may run over several lines."""
    starts, rows, done = [], [], 0
    reader = csv.reader(
        (text + " " if text.count('"') % 2 else text for text in texts),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for row in reader:
            starts.append(lines[done])
            rows.append(row)
            done = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}:{lines[done]}: not a CSV row: {error}. Check its quotes."
        ) from None
    return starts, rows
