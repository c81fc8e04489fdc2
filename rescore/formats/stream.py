"""JSON lines as they arrive. Each stands alone, so a bad one spoils no other."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from lm.errors import InputError
from lm.files import clean_text, open_input
from rescore.data.lists import NBest
from rescore.formats.json_lines import json_line, parse_entry
from rescore.formats.records import Record, parse_json
from rescore.formats.source import ListSource

_CHUNK = 1 << 20  # Bytes.
_ID = re.compile(rb'"id"\s*:\s*("(?:[^"\\]|\\.)*"|-?\d+)')


@dataclass(frozen=True)
class Failure:
    id: str | None
    message: str

    @classmethod
    def of(cls, record: Record, error: InputError) -> Self:
        cause = str(error).removeprefix(f"{record.place}: ")
        return cls(record.id, f"{record.place}: {cause}")

    def line(self) -> bytes:
        return json_line({"id": self.id, "error": self.message})


@dataclass(frozen=True)
class Request:
    record: Record
    lists: NBest

    @property
    def kind(self) -> tuple[object, ...]:
        """Requests of one kind can be rescored together."""
        return bool(self.lists.hypotheses.states), *self.lists.costs


def requests(source: ListSource) -> Iterator[list[Request | Failure]]:
    """The whole lines that have come since the last batch. It never waits for a second one."""
    started: list[bytes] = []
    count = 0
    with open_input(source.path) as stream:
        while (chunk := stream.read1(_CHUNK)) or any(started):  # type: ignore[attr-defined]
            *lines, rest = (chunk or b"\n").split(b"\n")
            if lines:
                lines[0], started = b"".join([*started, lines[0]]), []
            started.append(rest)
            yield [x for i, line in enumerate(lines, count + 1) for x in _parse(line, source, i)]
            count += len(lines)


def _parse(line: bytes, source: ListSource, number: int) -> list[Request | Failure]:
    try:
        text = clean_text(line.rstrip(), source.path, number).decode()
        records = [parse_entry(x, place) for place, x in parse_json(text, source.path, number)]
        if text.strip() and len(records) != 1:
            raise InputError(f"{source.path}:{number}: expected one JSON object on each line.")
        return [Request(record, source.lists_of(record)) for record in records]
    except InputError as error:
        return [Failure(_id_in(line), str(error))]


def _id_in(line: bytes) -> str | None:
    """Even if the line is cut short."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        return str(json.loads(line)["id"])
    with suppress(ValueError):
        return str(json.loads(found[1])) if (found := _ID.search(line)) else None
    return None
