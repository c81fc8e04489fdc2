"""The record that every reader of another recogniser's files yields, and what they read with."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard, TypeVar

from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.data.context import Context, Details

T = TypeVar("T")

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
_GAP = re.compile(r"\s*")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON's escapes can spell these.
# Vosk writes 0,5 under some locales. Valid JSON never matches.
_DECIMAL_COMMA = re.compile(r'("(?:confidence|conf|start|end)"\s*:\s*-?\d+),(?=\d)')
_SUFFIXES = re.compile(
    r"(?i)(\.(wav|flac|mp3|m4a|ogg|opus))?(\.(nbest|score|hyp|ctm|txt|jsonl?))?(\.gz)?$"
)

NO_CONTEXT, NO_DETAILS = Context(), Details()


class Hypothesis(NamedTuple):
    text: str
    costs: Mapping[str, float] = {}
    details: Details = NO_DETAILS


@dataclass(frozen=True)
class Record:
    place: str  # The file and line, for messages.
    id: str
    hypotheses: Sequence[Hypothesis]  # Best first.
    reference: str | None = None
    state: str | None = None
    context: Context = NO_CONTEXT


def recording_of(record: Record) -> str:
    return record.context.recording or record.id


def by_recording(records: Iterable[Record]) -> dict[str, list[Record]]:
    """The segments of each recording, in order of time."""
    recordings: dict[str, list[Record]] = {}
    for record in records:
        recordings.setdefault(recording_of(record), []).append(record)
    return {name: in_time(segments) for name, segments in recordings.items()}


def in_time(segments: Sequence[Record]) -> list[Record]:
    """Sorted by their starts, if all have one."""
    if any(record.context.start is None for record in segments):
        return list(segments)
    return sorted(segments, key=lambda record: record.context.start or 0)


def to_cost(value: object, place: str, scale: float = 1.0) -> float:
    """A number or its text, times `scale`, which is negative for a score."""
    try:
        cost = math.nan if isinstance(value, bool) else scale * float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        cost = math.nan
    if not cost > -math.inf:
        raise InputError(f"{place}: {value!r:.40} is not a usable number. Correct or remove it.")
    return cost


def json_values(path: StrPath) -> Iterator[tuple[str, Any]]:
    """Each JSON value of a file, or each item if the value is a list, with its place."""
    return parse_json(read_text(path), path)


def parse_json(text: str, path: StrPath, line: int = 1) -> Iterator[tuple[str, Any]]:
    if _DECIMAL_COMMA.search(text, 0, 1 << 16):
        text = _DECIMAL_COMMA.sub(r"\1.", text)
    end, first_line = 0, line
    while (start := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", end, start)
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line = first_line - 1 + getattr(error, "lineno", line + 1 - first_line)
            cause = getattr(error, "msg", error)
            raise InputError(
                f"{path}:{line}: not valid JSON ({cause}). Is the file cut short, or edited?"
            ) from None
        if isinstance(value, list):
            yield from ((f"{path}:{line}: item {i}", item) for i, item in enumerate(value, 1))
        else:
            yield f"{path}:{line}", value
        line += text.count("\n", start, end)


def placed_lines(path: StrPath) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, with its place."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return ((f"{path}:{number}", line) for number, line in numbered if split_words(line))


def stem(file: StrPath) -> str:
    """The id of the utterance or recording that a file is named after."""
    return "_".join(split_words(_SUFFIXES.sub("", Path(file).name, count=1)))


@contextmanager
def laid_out(place: str, layout: str) -> Iterator[None]:
    """Let a reader take a JSON value's layout for granted. If it is wrong, say so."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{place}: is not laid out as in {layout}: {cause}. Is --format right?"
        ) from None


def is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and not _NOT_TEXT.search(value)


def checked(value: object, kind: type[T], what: str, place: str) -> T:
    if not isinstance(value, kind) or (kind is str and not is_text(value)):
        raise InputError(f"{place}: expected {_KINDS[kind]} for {what}. Is --format right?")
    return value


def field(holder: object, name: str, kind: type[T], place: str) -> T:
    """A field that a JSON object must have."""
    holder = checked(holder, dict, f'what holds "{name}"', place)
    return checked(holder.get(name), kind, f'"{name}"', place)


def optional_text(holder: Mapping[str, object], name: str, place: str) -> str | None:
    return None if holder.get(name) is None else field(holder, name, str, place)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json itself would silently keep the last of two equal keys."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} is repeated")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_distinct)
