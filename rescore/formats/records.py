"""One utterance's list as a record: what the readers of other recognisers' files yield."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.data.lists import NBest

T = TypeVar("T")

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
_GAP = re.compile(r"\s*")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON's escapes can spell these.


@dataclass(frozen=True)
class Record:
    place: str  # The file and line, for messages.
    id: str
    hypotheses: Sequence[tuple[str, Mapping[str, float]]]  # Text and costs, best first.
    reference: str | None = None
    state: str | None = None


def gather(records: Iterable[Record], source: StrPath) -> tuple[NBest, Corpus | None]:
    """The records as lists, and their references if all have one."""
    by_id: dict[str, Record] = {}
    costs: dict[str, list[float]] | None = None
    for record in records:
        if split_words(record.id) != [record.id]:
            raise InputError(f"{record.place}: the id {record.id!r} must be one word.")
        if (first := by_id.setdefault(record.id, record)) is not record:
            raise InputError(
                f"{record.place}: {record.id!r} is also the id at {first.place}. Keep one."
            )
        if not record.hypotheses:
            raise InputError(f"{record.place}: has no hypothesis. Give one, even if it is empty.")
        for _, own in record.hypotheses:
            costs = {name: [] for name in own} if costs is None else costs
            if own.keys() != costs.keys():
                odd = min(own.keys() ^ costs.keys())
                raise InputError(
                    f"{record.place}: only some hypotheses have a number for {odd}. "
                    "Give it to all, or to none."
                )
            for name, cost in own.items():
                costs[name].append(cost)
    if not by_id:
        raise InputError(f"{source}: the N-best lists are empty.")
    texts = {key: [text for text, _ in record.hypotheses] for key, record in by_id.items()}
    states = [record.state or "" for record in by_id.values()]
    said = [record.reference for record in by_id.values() if record.reference is not None]
    try:
        lists = NBest.of(texts, costs, states if any(states) else None)
        references = replace(Corpus.of(said), ids=list(by_id), source=str(source))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    lists = replace(lists, hypotheses=replace(lists.hypotheses, source=str(source)))
    return lists, references if len(said) == len(by_id) else None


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
    text = read_text(path)
    decode = json.JSONDecoder(object_pairs_hook=_distinct).raw_decode
    end, line = 0, 1
    while (start := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", end, start)
        try:
            value, end = decode(text, start)
        except (ValueError, RecursionError) as error:
            line, cause = getattr(error, "lineno", line), getattr(error, "msg", error)
            raise InputError(
                f"{path}:{line}: not valid JSON ({cause}). Is the file cut short, or edited?"
            ) from None
        if isinstance(value, list):
            yield from ((f"{path}:{line}: item {i}", item) for i, item in enumerate(value, 1))
        else:
            yield f"{path}:{line}", value
        line += text.count("\n", start, end)


def checked(value: object, kind: type[T], what: str, place: str) -> T:
    if not isinstance(value, kind) or (isinstance(value, str) and _NOT_TEXT.search(value)):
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
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} is repeated")
        fields[key] = value
    return fields
