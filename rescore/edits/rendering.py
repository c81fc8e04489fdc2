"""Putting changed tokens into the recogniser's written text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Written words `start` to `stop` of the chosen hypothesis, and what replaces them."""

    utterance: int  # Its place among the lists.
    id: str
    start: int
    stop: int
    old: str
    new: str
    source: str  # What proposed it.
    gain: float  # The word errors that it is predicted to save.
    reason: str
