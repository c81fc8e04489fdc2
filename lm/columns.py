"""Telling a table of sentences and labels from sentences alone."""

import csv
import re

from lm.table import Table

_SAMPLE_BYTES = 1 << 16
_TABULAR = (
    "this looks like CSV or TSV, whose other columns would become words. "
    "Save the column of sentences alone"
)
_HEADING = re.compile(r"text|sentence|utterance|transcript(ion)?|query|question|phrase", re.I)


def require_one_column(table: Table, strict: bool) -> None:
    """Refuse CSV or TSV that has a header; if `strict`, also that with a column of labels."""
    sample = table.data[:-8][:_SAMPLE_BYTES].tobytes().decode(errors="ignore")
    sample = re.sub(r"(?<=\d),(?=\d{3}\b)", "", sample)  # As in 1,000.
    lines = [line.strip() for line in sample.split("\n")[:-1] if line.strip()][:200]
    for delimiter in ",;\t":
        if len(lines) < 2 or sum(delimiter in line for line in lines) < 0.9 * len(lines):
            continue
        rows = [row for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1]
        if len(rows) > 1 and _has_header(rows):
            raise table.error(0, f"{_TABULAR}, with no header.")
        if len(rows) > 1 and strict and _has_labels(rows, delimiter):
            raise table.error(0, f"{_TABULAR}, or pass --no-ids if it is all words.")


def _has_header(rows: list[list[str]]) -> bool:
    headings = [cell.strip(' "') for cell in rows[0]]
    alike = sum(len(row) == len(headings) for row in rows) >= 0.7 * len(rows)
    is_prose = any(heading.count(" ") > 1 for heading in headings)
    return alike and not is_prose and any(map(_HEADING.fullmatch, headings)) and _has_spaces(rows)


def _has_labels(rows: list[list[str]], delimiter: str) -> bool:
    """In prose, a space follows a comma. Where tabs part the words, no cell has several."""
    firsts, lasts = [row[0] for row in rows], [row[-1] for row in rows]
    if delimiter == "\t":
        coded = all(re.fullmatch(r"\d+|\w+_\w+", cell) for cell in firsts) and _recur(firsts)
        return _has_spaces(rows) and (coded or (_recur(lasts) and _single_words(lasts)))
    return any(
        not any(row[after].startswith(" ") for row in rows)
        and (_recur(cells) or (_single_words(cells) and _has_spaces(rows)))
        for cells, after in ((firsts, 1), (lasts, -1))
    )


def _recur(cells: list[str]) -> bool:
    return len(set(cells)) <= 0.7 * len(cells)


def _single_words(cells: list[str]) -> bool:
    return not any(" " in cell.strip() for cell in cells)


def _has_spaces(rows: list[list[str]]) -> bool:
    return not all(map(_single_words, rows))
