"""Rows and columns, as people type them and spreadsheets save them."""

import csv
import logging
import re
from dataclasses import dataclass
from typing import Self

from lm.errors import InputError
from lm.files import StrPath, read_text

log = logging.getLogger(__name__)

MAX_TITLE_ROWS = 5

# What a column holds, and its headings from the surest down, without case, spaces or a plural.
_HEADINGS = {
    "phrase": "word phrase member entity value hotword keyword keyphrase keyterm term fullname "
    "displayname name entry item token text product customer contact",
    "class": "class cluster category list type entitytype label tag slot group kind",
    "weight": "weight boost score probability prob intensifier",
    "sound": "soundslike sound pronunciation pronounced spoken spokenform",
    "first name": "firstname givenname",
    "last name": "lastname surname familyname",
    "other": "note comment remark description id count phone email department date ipa",
}
_ROLES = {word: role for role, words in _HEADINGS.items() for word in words.split()}
_RANKS = {word: rank for rank, word in enumerate(_ROLES)}
_ENDINGS = ("s$", ""), ("es$", ""), ("ies$", "y"), ("names?$", "")
_SURE_HEADING = re.compile(
    r"(?i)(^|(customer|contact|full) )(name|phrase|keyword|hotword)s?$"
).search
_CONTROLS = re.compile(r"[\0-\10\13-\37]")
_JSON = re.compile(r'[\[{]( ?"[^\t]*)?')
_ONE_COMMA = re.compile(r'[^,"]+, [^,"]+')
_QUOTED_CELL = re.compile(r'"(?=.*(?:[,;]|""))(?:[^"]|"")+"')
_QUOTED_ROW = re.compile(r'"[^\t]*"(\t"[^\t]*")*')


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
        content = _CONTROLS.sub(" ", read_text(path))
        if "  " in content:
            content = re.sub("  +", " ", content)
        content = content.replace(" \t", "\t").replace("\t ", "\t")
        texts = [line.strip(" ") for line in content.split("\n")]
        lines = [
            number
            for number, text in enumerate(texts, 1)
            if text.strip("\t ") and (text[0] != "#" or "\t" in text)
        ]
        texts = [texts[number - 1] for number in lines]
        if texts and _JSON.fullmatch(texts[0]):
            raise InputError(f"{path}: this looks like JSON. Give plain text or CSV, a row a line.")
        delimiter = _delimiter(texts)
        start, columns = _header(texts, delimiter)
        if start > 1:
            log.info("%s: skipping the title, above line %d.", path, lines[start - 1])
        lines, texts = lines[start:], texts[start:]
        if delimiter in (",", ";") or all(_QUOTED_ROW.fullmatch(x.strip()) for x in texts):
            lines, rows = _parse_csv(path, lines, texts, delimiter or "\t")
        else:
            rows = [text.split("\t") if delimiter else [text.strip("\t")] for text in texts]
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
        word = re.sub(r"\(.*\)|[\W_]", "", cell[:100].lower())
        forms = [word, *(re.sub(end, new, word) for end, new in _ENDINGS)]
        if re.fullmatch(r"\W*[^\W_]+ names?\W*", cell.lower()):  # Such as "Drug name".
            forms.append("name")
        found += [(_RANKS[form], place, _ROLES[form]) for form in forms if form in _ROLES][:1]
    return {role: place for _, place, role in sorted(found, reverse=True)}


def _delimiter(texts: list[str]) -> str:
    for delimiter in "\t,;":
        if len(_header(texts, delimiter)[1]) > 1:
            return delimiter
    if any("\t" in text.strip("\t ") for text in texts):
        return "\t"
    if _header(texts, "")[1]:
        return ""
    for delimiter in ";,":
        titles = next((i for i, text in enumerate(texts) if delimiter in text), len(texts))
        body = texts[titles:]
        if body and is_title(titles, len(texts)) and all(delimiter in text for text in body):
            # "Allen, Aaron" and "ACME, INC." are names.
            names = sum(
                bool(_ONE_COMMA.fullmatch(x)) and (x.istitle() or x.isupper()) for x in body
            )
            quoted = sum(bool(_QUOTED_CELL.fullmatch(x)) for x in body)
            return "" if delimiter == "," and 2 * (names + quoted) > len(body) else delimiter
    return ""


def is_title(rows: int, total: int) -> bool:
    """Whether so many rows at the top of a table are few enough to be its title."""
    return rows <= MAX_TITLE_ROWS and 3 * rows <= total


def _header(texts: list[str], delimiter: str) -> tuple[int, dict[str, int]]:
    """How many lines the header and its title take, and the columns that it names."""
    best: tuple[int, dict[str, int]] = 0, {}
    widest = 0
    for i, text in enumerate(texts[: MAX_TITLE_ROWS + 1]):
        cells = text.split(delimiter) if delimiter else [text]
        columns, filled = name_columns(cells), [x for x in cells if x.strip() not in ("", '""')]
        capitals = all(cell.strip(' "')[:1].isupper() for cell in filled)
        if not delimiter:
            is_header = "phrase" in columns and (i == 0 or (capitals and bool(_SURE_HEADING(text))))
        elif len(filled) < 2 or (len(filled) <= widest and len(columns) < 3):
            is_header = False
        else:
            # One heading proves little: many a class list has a row "name<TAB>Aaron".
            enough = len(columns) + (capitals and delimiter != "\t" and not i) > 1
            start = cells[0] + delimiter
            is_header = {"phrase", "class"} <= set(columns) or (
                enough and not any(x.startswith(start) and x != text for x in texts[:1000])
            )
        if is_header and (len(columns) > len(best[1]) or not delimiter):
            best = i + 1, columns
        widest = max(widest, len(filled))
    return best


def _parse_csv(
    path: StrPath, lines: list[int], texts: list[str], delimiter: str
) -> tuple[list[int], list[list[str]]]:
    """Where each row starts, and its cells. A quoted cell may run over several lines."""
    starts, rows, done = [], [], 0
    spaced = (text + " " if '"' in text else text for text in texts)
    reader = csv.reader(spaced, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if reader.line_num > done + 1 and "".join(texts[done : reader.line_num]).count('"') % 2:
                raise csv.Error("a quote is never closed")
            starts.append(lines[done])
            rows.append([cell.replace("\t", " ").strip(" ") for cell in row])
            done = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}:{lines[done]}: not a CSV row: {error}. Correct it.") from None
    return starts, rows


def unquoted(cell: str) -> str:
    """Spreadsheets quote a cell that has a comma or a quote, even where commas part nothing."""
    quoted = cell.startswith('"') and _QUOTED_CELL.fullmatch(cell)
    return cell[1:-1].replace('""', '"') if quoted else cell
