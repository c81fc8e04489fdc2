"""What the parts of a phrase file mean: which are classes, phrases, weights and sounds.

Nothing but a header or a tab says so outright. Where the file could mean two things, it is refused.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_low

from classing.sheet import Sheet, is_title, name_columns, unquoted
from lm.errors import InputError

log = logging.getLogger(__name__)

NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?")

_MANY_CLASSES = 100
_SAMPLE = 1000  # Lines that are enough to tell a layout by.
_BULLET = re.compile(r"([-*•]|\d+[.)]) ")
_SRILM = re.compile(r"(\S+) (?:(0?\.\d+|[01](?:\.0*)?|\d(?:\.\d+)?[eE]-\d\d?) )?(.+)")
_NAME_THEM = "Name the columns in a first row, such as class, phrase, weight, sounds like, notes"
_WHOLE_LINES = "If each line is one whole phrase, put the heading 'phrase' above the first"


@dataclass(frozen=True)
class Entries:
    """Columns with an item for each phrase. The last three may be missing, or have gaps."""

    lines: Sequence[int]
    phrases: Sequence[str]
    classes: Sequence[str] = ()
    weights: Sequence[float | None] = ()
    sounds: Sequence[Sequence[str]] = ()


def entries_of(sheet: Sheet, classes: bool) -> Entries:
    """`classes` says that classes are expected, so that a line's first word may be one."""
    if sheet.columns:
        return _by_header(sheet)
    if sheet.delimiter:
        sheet = replace(sheet, rows=[x if all(x) else list(filter(None, x)) for x in sheet.rows])
    if any(len(row) > 1 for row in sheet.rows):
        return _by_cells(sheet, classes)
    texts = [unquoted(row[0]) for row in sheet.rows]
    if len(texts) > 1 and all(map(_BULLET.match, texts)):
        texts = [text.partition(" ")[2] for text in texts]
    return (
        _srilm(sheet, texts)
        or _spotter(sheet, texts)
        or _numbered(sheet, texts)
        or (_by_first_word(sheet, texts) if classes else None)
        or Entries(sheet.lines, texts)
    )


def number(text: str) -> float:
    return float(text.replace(",", "."))


def _by_header(sheet: Sheet) -> Entries:
    columns = sheet.columns
    if "phrase" not in columns and {"first name", "last name"} & set(columns):
        names = zip(sheet.column("first name"), sheet.column("last name"), strict=True)
        phrases = [" ".join(name).strip() for name in names]
    elif "phrase" in columns:
        phrases = sheet.column("phrase")
    else:
        used = {place for row in sheet.rows for place, cell in enumerate(row) if cell}
        if len(unnamed := used - set(columns.values())) != 1:
            raise InputError(
                f"{sheet.source}: the header does not say which column has the phrases. "
                "Call that column 'phrase'."
            )
        phrases = replace(sheet, columns={"phrase": unnamed.pop()}).column("phrase")
    sounds = sheet.column("sound") if "sound" in columns else []
    return Entries(
        sheet.lines,
        list(map(unquoted, phrases)),
        sheet.column("class"),
        _weights(sheet, sheet.column("weight")),
        [re.split("[,;|=]", unquoted(cell)) if cell else () for cell in sounds],
    )


def _weights(sheet: Sheet, cells: list[str]) -> list[float | None]:
    values = {cell: number(cell) for cell in set(cells) if NUMBER.fullmatch(cell)}
    for row, cell in enumerate(cells):
        if cell and cell not in values:
            raise sheet.error(row, f"the weight {cell!r} is not a number. Correct or clear it.")
    return list(map(values.get, cells))


def _by_cells(sheet: Sheet, classes: bool) -> Entries:
    """Rows of several cells, with no header."""
    if len(sheet.rows) == 1 and sheet.delimiter != "\t" and not classes:
        cells = sheet.rows[0]  # As in a prompt for Whisper.
        if not any(map(NUMBER.fullmatch, cells)):
            return Entries(sheet.lines * len(cells), cells)
    known = {row[0] for row in sheet.rows[:_SAMPLE] if row[1:] and not NUMBER.fullmatch(row[1])}
    rows = [  # Someone typed a space for a tab.
        row[0].split(" ", 1) if len(row) == 1 and row[0].partition(" ")[0] in known else row
        for row in sheet.rows
    ]
    sheet, weights = _without_numbers(_without_title(replace(sheet, rows=rows)))
    if all(len(row) == 1 for row in sheet.rows):
        return Entries(sheet.lines, [row[0] for row in sheet.rows], weights=weights)
    sheet = _with_classes_first(sheet)
    names = [row[0] for row in sheet.rows]
    if all(len(row) == 2 for row in sheet.rows):
        return Entries(sheet.lines, [row[1] for row in sheet.rows], names, weights)
    if len(set(names)) < len(names):
        raise sheet.error(
            wide := next(i for i, row in enumerate(sheet.rows) if len(row) > 2),
            f"column 3 ({sheet.rows[wide][2]!r}) may hold members or notes. {_NAME_THEM}; "
            "or give each member a row of its own.",
        )
    members = [(i, cell) for i, row in enumerate(sheet.rows) for cell in row[1:]]
    return Entries(
        [sheet.lines[i] for i, _ in members],
        [cell for _, cell in members],
        [names[i] for i, _ in members],
    )


def _without_numbers(sheet: Sheet) -> tuple[Sheet, list[float | None]]:
    """Take out a column that counts the rows, and one of weights, which is returned."""
    rows = sheet.rows
    if len(rows) > 2 and all(row[0] == str(i) and row[1:] for i, row in enumerate(rows, 1)):
        rows = [row[1:] for row in rows]
    weights: list[float | None] = []
    width = max(map(len, rows))
    places = [i for i in range(1, min(width, 3)) if _mostly_numbers(x[i] for x in rows if x[i:])]
    # In "digit<TAB>1", "digit<TAB>2", the numbers are members.
    if len(places) == 1 and width <= 3 and not (width == 2 and _few([row[0] for row in rows])):
        (at,) = places
        weights = _weights(sheet, [row[at] if at < len(row) else "" for row in rows])
        rows = [row[:at] + row[at + 1 :] for row in rows]
        if at == 1 and width == 3:  # SRILM's order.
            weights = _within_classes([row[0] for row in rows], weights)
    return replace(sheet, rows=rows), weights


def _without_title(sheet: Sheet) -> Sheet:
    titles = next(i for i, row in enumerate(sheet.rows) if len(row) > 1)
    if not titles or not is_title(titles, len(sheet.rows)):
        return sheet
    # Among phrases with weights, a row of one cell is a phrase, unless a blank line follows it.
    weighted = len(sheet.rows[titles]) == 2 and NUMBER.fullmatch(sheet.rows[titles][1])
    if weighted and sheet.lines[titles] == sheet.lines[titles - 1] + 1:
        return sheet
    log.warning("%s: skipping the title, above line %d.", sheet.source, sheet.lines[titles])
    return replace(sheet, lines=sheet.lines[titles:], rows=sheet.rows[titles:])


def _with_classes_first(sheet: Sheet) -> Sheet:
    """The rows, each with a class and then its members."""
    rows = sheet.rows
    for i, row in enumerate(rows):
        if len(row) == 1:
            raise sheet.error(i, "expected a class, a tab and a phrase, as in the other rows.")
    names, seconds = [row[0] for row in rows], [row[1] for row in rows]
    if _few(seconds) and not _few(names) and all(len(row) == 2 for row in rows):
        rows, names = [row[::-1] for row in rows], seconds
    is_csv = sheet.delimiter != "\t"  # Spreadsheets tend to have headers and notes.
    if _is_unknown_header(rows[0], names[1:], is_csv):
        raise sheet.error(0, f"this looks like a header, of unknown columns. {_NAME_THEM}.")
    like_names = len(rows) > 1 and any(" " in name or name.istitle() for name in set(names))
    all_alone = is_csv and len(set(names)) == len(rows) > 2 and all(len(x) == 2 for x in rows)
    if all_alone or (like_names and not _few(names)):
        raise sheet.error(0, f"column 1 does not look like classes. {_NAME_THEM}.")
    return replace(sheet, rows=rows)


def _is_unknown_header(row: list[str], later_classes: list[str], is_csv: bool) -> bool:
    """Whether a row is alone in its class, and is written as headings are."""
    others = Counter(later_classes)
    if not others or row[0].lower() in map(str.lower, others):
        return False
    capitals = all(cell[0].isupper() for cell in row)
    if capitals and not any(name[0].isupper() for name in others):
        return True
    if is_csv and len(row) == 2 and min(others.values()) > 1:
        return True
    named = {"class", "phrase"} & set(name_columns(re.split("[ _]", " ".join(row))))
    return _few(later_classes) and (bool(named) or (capitals and not row[0].isupper()))


def _srilm(sheet: Sheet, texts: list[str]) -> Entries | None:
    """`CLASS probability phrase`, where a few lines may lack the probability."""
    top = [_SRILM.fullmatch(text) for text in texts[:_SAMPLE]]
    given = [match[2] for match in top if match and match[2]]
    if not all(top) or 2 * len(given) < len(top) or not given:
        return None
    parts = [match.groups("") for text in texts if (match := _SRILM.fullmatch(text))]
    names, numbers, phrases = map(list, zip(*parts, strict=True))
    if len(parts) < len(texts) or _few(phrases) or not (_few(names) or set(given) - {"0", "1"}):
        return None  # Such as "Xanax 0.5 mg", or "Group 1 Automotive".
    return Entries(sheet.lines, phrases, names, _within_classes(names, _weights(sheet, numbers)))


def _within_classes(names: list[str], probabilities: list[float | None]) -> list[float | None]:
    """Relative to the class's median, since the members of a long list are each less likely."""
    by_class = defaultdict(list)
    for name, probability in zip(names, probabilities, strict=True):
        if probability:
            by_class[name].append(abs(probability))
    usual = {name: median_low(values) for name, values in by_class.items()}
    return [p and p / usual[name] for name, p in zip(names, probabilities, strict=True)]


def _spotter(sheet: Sheet, texts: list[str]) -> Entries | None:
    """NeMo's `gpu_gpu_g p u`. Unlike in `new_york`, a spelling tends to repeat the phrase."""
    if not all("_" in text for text in texts):
        return None
    repeats = (text.lower().replace(" ", "").split("_") for text in texts[:_SAMPLE])
    if 3 * sum(parts[0] in parts[1:] for parts in repeats) < len(texts[:_SAMPLE]):
        return None
    parts = [text.split("_") for text in texts]
    return Entries(sheet.lines, [x[0].strip() for x in parts], sounds=[x[1:] for x in parts])


def _numbered(sheet: Sheet, texts: list[str]) -> Entries | None:
    """A weight after every phrase, with only a space between."""
    if not all(NUMBER.fullmatch(text.rpartition(" ")[2]) for text in texts):
        return None
    phrases, _, numbers = map(list, zip(*(text.rpartition(" ") for text in texts), strict=True))
    if len(texts) == 1 or not all(phrases) or _few(phrases):
        return None  # Such as "Boeing 737" and "Boeing 747".
    log.warning("%s: taking each line's last number as a weight. %s.", sheet.source, _WHOLE_LINES)
    return Entries(sheet.lines, phrases, weights=_weights(sheet, numbers))


def _by_first_word(sheet: Sheet, texts: list[str]) -> Entries | None:
    """`CITY san jose` or `$city san jose`, where the first word is plainly no part of a name."""
    if not all(" " in text for text in texts):
        return None
    names, _, phrases = map(list, zip(*(text.partition(" ") for text in texts), strict=True))
    if not _few(names):
        return None
    marked = all(re.search(r"^[$@<\[]|_", name) for name in set(names))
    if marked or ("".join(names).isupper() and "".join(phrases).islower()):
        return Entries(sheet.lines, phrases, names)
    if all(re.search(r" :\S+$", text) for text in texts):
        return None
    raise sheet.error(
        0,
        f"{names[0]!r} may be a class, or the first word of a phrase. If it is a class, put a tab "
        f"after each class. {_WHOLE_LINES}.",
    )


def _mostly_numbers(cells: Iterable[str]) -> bool:
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in islice(cells, _SAMPLE)]
    return 2 * sum(numbers) > len(numbers)


def _few(cells: list[str]) -> bool:
    """Whether these recur as the names of classes do."""
    return len(set(cells)) <= min(0.8 * len(cells), _MANY_CLASSES)
