"""What a recogniser's file says beside words and costs. It is carried from input to output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Context:
    """Of one utterance. Times are in seconds from the start of the recording."""

    speaker: str | None = None
    phrases: Sequence[str] = ()  # What may be said in this utterance alone.
    recording: str | None = None
    channel: str | None = None
    start: float | None = None
    end: float | None = None
    fields: Mapping[str, object] = field(default_factory=dict)  # Any others, as JSON values.


@dataclass(frozen=True, slots=True)
class Details:
    """Of one hypothesis."""

    origin: str | None = None  # The recogniser, in a list that joins several.
    times: Sequence[tuple[float, float]] | None = None  # The start and end of each written word.
    fields: Mapping[str, object] = field(default_factory=dict)
