"""Our own JSON-lines form, one utterance a line:

{"id": "utt1", "ref": "to boston", "hyps": [{"text": "two boston", "ac_cost": 81.5}, ...]}
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, open_output, split_words
from rescore.data.context import Context, Details
from rescore.data.lists import AC_COST, RECOGNISER_COSTS, NBest
from rescore.formats.gathering import records_of
from rescore.formats.recordings import hypothesis, label, seconds, word, written_words
from rescore.formats.records import (
    NO_DETAILS,
    Hypothesis,
    Record,
    checked,
    field,
    is_text,
    json_values,
    optional_text,
    to_cost,
)
from rescore.formats.timing import Span


def read_json_lines(path: StrPath) -> Iterator[Record]:
    return (parse_entry(entry, place) for place, entry in json_values(path))


def write_json_lines(lists: NBest, path: StrPath, references: Corpus | None = None) -> None:
    """Write lists with all that is known of them, and whichever references there are."""
    with open_output(path) as stream:
        stream.writelines(json_line(entry_of(record)) for record in records_of(lists, references))


def parse_entry(entry: Any, place: str) -> Record:
    if isinstance(entry, dict) and "hyps" not in entry:
        raise InputError(f'{place}: has no "hyps". Add them, or name the format with --format.')
    hypotheses = [_hypothesis(hyp, place) for hyp in field(entry, "hyps", list, place)]
    reference, state = (optional_text(entry, name, place) for name in ("ref", "state"))
    context = read_context(entry, place)
    return Record(
        place, read_id(entry, place), hypotheses, reference, state and _tidy(state), context
    )


def read_id(entry: dict, place: str) -> str:
    return str(entry["id"]) if type(entry.get("id")) is int else field(entry, "id", str, place)


def read_context(entry: dict, place: str) -> Context:
    phrases = checked(entry.get("phrases") or [], list, '"phrases"', place)
    # A field that has one of our names and another type is the user's own.
    known: dict[str, Any] = {
        name: _tidy(str(value)) if name == "speaker" else label(value)
        for name in ("speaker", "recording", "channel")
        if type(value := entry.get(name)) is int or (is_text(value) and split_words(value))
    }
    for name in "start", "end":
        with suppress(TypeError, ValueError, OverflowError):
            known[name] = seconds(entry.get(name))
    used = "id", "hyps", "ref", "state", "phrases", *known
    return Context(
        phrases=tuple(filter(None, (_tidy(checked(x, str, "a phrase", place)) for x in phrases))),
        fields={name: value for name, value in entry.items() if name not in used},
        **known,
    )


def entry_of(record: Record) -> dict[str, Any]:
    given = {"id": record.id, "ref": record.reference, "state": record.state or None}
    hyps = [
        {"text": text}
        | details_fields(details)
        | {name: "inf" if x == math.inf else x for name, x in costs.items()}  # JSON has none.
        for text, costs, details in record.hypotheses
    ]
    return _known(given) | context_fields(record.context) | {"hyps": hyps}


def context_fields(context: Context) -> dict[str, object]:
    names = "speaker", "recording", "channel", "start", "end"
    known = {name: getattr(context, name) for name in names} | {"phrases": context.phrases or None}
    return _known(known) | {k: v for k, v in context.fields.items() if known.get(k) is None}


def details_fields(details: Details) -> dict[str, object]:
    return _known({"origin": details.origin, "times": details.times}) | dict(details.fields)


def json_line(entry: Mapping[str, object]) -> bytes:
    """Strict JSON, which has null where Python would write NaN."""
    try:
        line = json.dumps(entry, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json_line(json.loads(json.dumps(entry), parse_constant=lambda _: None))
    return line.encode(errors="backslashreplace") + b"\n"


def _hypothesis(hyp: Any, place: str) -> Hypothesis:
    hyp = {"text": hyp} if isinstance(hyp, str) else hyp
    text = field(hyp, "text", str, place)
    if "score" in hyp and AC_COST in hyp:
        raise InputError(f'{place}: "score" stands for -{AC_COST}. Give only one of them.')
    costs = {
        name: to_cost(hyp[name], f"{place}: {name}") for name in RECOGNISER_COSTS if name in hyp
    }
    fields = {name: value for name, value in hyp.items() if name != "text" and name not in costs}
    if not fields:
        return Hypothesis(text, costs, NO_DETAILS)
    origin = fields.pop("origin") if is_text(fields.get("origin")) else None
    times = _times(fields.pop("times", None), text, place)
    if not times and (words := fields.get("words")):  # As Whisper and most services have them.
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            timed = [word(x["word"], x["start"], x["end"]) for x in words]
            times = hypothesis(text, timed).details.times
    return Hypothesis(text, costs, Details(origin, times, fields))


def _times(times: Any, text: str, place: str) -> Sequence[Span] | None:
    if times is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        spans = [(seconds(start), seconds(end)) for start, end in times]
        if len(spans) == len(written_words(text)):
            return [(start, max(start, end)) for start, end in spans] or None
    raise InputError(
        f'{place}: expected [start, end] in "times" for each word of {text!r:.60}, in seconds. '
        "Correct the field, or remove it."
    )


def _tidy(text: str) -> str:
    """As a row of a table would have it."""
    return " ".join(split_words(text))


def _known(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
