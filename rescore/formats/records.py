"""One utterance's list as a record: what the readers of other recognisers' files yield."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.data.context import Context, Details
from rescore.data.lists import AC_COST, NBest

T = TypeVar("T")

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
_GAP = re.compile(r"\s*")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON's escapes can spell these.
_TABLE_NAME = re.compile(r"(?!words(_text)?$)\w[\w.-]*")  # A column may be written to a file.
_NO_CONTEXT, _NO_DETAILS = Context(), Details()


class Hypothesis(NamedTuple):
    text: str
    costs: Mapping[str, float] = {}
    details: Details = _NO_DETAILS


@dataclass(frozen=True)
class Record:
    place: str  # The file and line, for messages.
    id: str
    hypotheses: Sequence[Hypothesis]  # Best first.
    reference: str | None = None
    state: str | None = None
    context: Context = _NO_CONTEXT


def gather(
    records: Iterable[Record], source: StrPath, tables: Collection[str] = ()
) -> tuple[NBest, Corpus | None]:
    """The records as lists, and whichever references they have.

    A field that is a number in every hypothesis becomes a cost column, as those in `tables` must.
    """
    by_id: dict[str, Record] = {}
    for record in records:
        if split_words(record.id) != [record.id]:
            raise InputError(f"{record.place}: the id {record.id!r} must be one word.")
        if (first := by_id.setdefault(record.id, record)) is not record:
            raise InputError(
                f"{record.place}: {record.id!r} is also the id at {first.place}. Keep one."
            )
        if not record.hypotheses:
            raise InputError(f"{record.place}: has no hypothesis. Give one, even if it is empty.")
    if not by_id:
        raise InputError(f"{source}: the N-best lists are empty.")
    placed = [(record.place, hyp) for record in by_id.values() for hyp in record.hypotheses]
    texts = {key: [hyp.text for hyp in record.hypotheses] for key, record in by_id.items()}
    costs = _columns(placed, tables)
    states = [record.state or "" for record in by_id.values()]
    said = {key: x.reference for key, x in by_id.items() if x.reference is not None}
    try:
        lists = NBest.of(texts, costs, states if any(states) else None)
        references = replace(Corpus.of(list(said.values())), ids=list(said), source=str(source))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    contexts = [record.context for record in by_id.values()]
    details = [_without(hyp.details, costs) for _, hyp in placed]
    lists = replace(
        lists,
        hypotheses=replace(lists.hypotheses, source=str(source)),
        contexts=contexts if contexts.count(_NO_CONTEXT) < len(contexts) else None,
        details=details if details.count(_NO_DETAILS) < len(details) else None,
    )
    return lists, references if said else None


def _columns(
    placed: Sequence[tuple[str, Hypothesis]], tables: Collection[str]
) -> dict[str, list[float]]:
    hypotheses = [hyp for _, hyp in placed]
    numeric = [
        name
        for name in hypotheses[0].details.fields
        if _TABLE_NAME.fullmatch(name)
        and all(_is_cost(hyp.details.fields.get(name)) for hyp in hypotheses)
    ]
    named = [name for name in tables if any(name in hyp.details.fields for hyp in hypotheses)]
    own = dict.fromkeys(name for hyp in hypotheses for name in hyp.costs)
    columns: dict[str, list[float]] = {name: [] for name in (*own, *numeric, *named)}
    for name, column in columns.items():
        for place, hyp in placed:
            if name in hyp.costs:
                column.append(hyp.costs[name])
            elif name in hyp.details.fields:
                column.append(to_cost(hyp.details.fields[name], f"{place}: {name}"))
            else:
                raise InputError(
                    f"{place}: only some hypotheses have a number for {name}. "
                    "Give it to all, or to none."
                )
    return columns


def _is_cost(value: Any) -> bool:
    """A whole number that a float would round is no cost, but an id or the like."""
    if type(value) is int:
        return abs(value) < 2**53
    return value == "inf" or (type(value) is float and value > -math.inf)


def _without(details: Details, names: Collection[str]) -> Details:
    if not details.fields:
        return details
    fields = {name: value for name, value in details.fields.items() if name not in names}
    return Details(details.origin, details.times, fields)


def costs_of_scores(scores: Sequence[object], place: str) -> list[dict[str, float]]:
    """The costs of one list. A hypothesis whose score is None costs as much as the one above."""
    costs = [None if score is None else to_cost(score, place, -1) for score in scores]
    last = next((cost for cost in costs if cost is not None), 0.0)
    return [{AC_COST: (last := last if cost is None else cost)} for cost in costs]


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
