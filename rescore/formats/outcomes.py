"""One utterance as it leaves, and its forms as a JSON line and as CTM."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lm.errors import InputError
from lm.files import split_words
from rescore.formats.json_lines import entry_of, json_line
from rescore.formats.records import Hypothesis, Record, recording_of
from rescore.formats.timing import OVERLAP, Span, Word, carry_times, replacing_times, share


class Change(NamedTuple):
    """Words `start` to `stop` of the chosen hypothesis, and what replaces them."""

    start: int
    stop: int
    old: str
    new: str
    source: str
    gain: float
    reason: str


@dataclass(frozen=True)
class Outcome:
    record: Record  # With the chosen hypothesis alone.
    rank: int  # Of that hypothesis, from 1.
    words: Sequence[str]  # With the edits.
    edits: Sequence[Change] = ()  # In the order of the text.
    timed: Hypothesis | None = None  # The chosen one if it has times, or else the first that has.
    confidence: float | None = None
    confidences: Sequence[float] | None = None  # Of each word.

    @cached_property
    def times(self) -> list[Span] | None:
        """Of each word. If none was timed, they share the utterance's time."""
        chosen, context = split_words(self.record.hypotheses[0].text), self.record.context
        if self.timed and (known := self.timed.details.times):
            heard = split_words(self.timed.text)
            if not chosen:
                return carry_times(heard, known, self.words)
            times = carry_times(heard, known, chosen)
        elif context.start is not None and context.end is not None:
            return share(self.words, context.start, context.end)
        else:
            return None
        edited: list[Span] = []
        at = 0
        for edit in self.edits:
            edited += times[at : edit.start]
            edited += replacing_times(times, edit.start, edit.stop, split_words(edit.new))
            at = edit.stop
        return edited + times[at:]

    def timed_words(self) -> list[Word]:
        if self.words and self.times is None:
            raise InputError(
                f"{self.record.place}: {self.record.id!r} has no times. Give the recogniser's own "
                'output, JSON lines with "start" and "end", or a data directory with segments.'
            )
        sure: Sequence[float | None] = self.confidences or [None] * len(self.words)
        rows = zip(self.words, self.times or (), sure, strict=True)
        return [Word(word, *span, confidence) for word, span, confidence in rows]


def outcome_line(outcome: Outcome) -> bytes:
    given = entry_of(outcome.record)
    (hypothesis,) = given.pop("hyps")
    hypothesis.pop("times", None)
    words: list[dict[str, object]] = [{"word": word} for word in outcome.words]
    for word, (start, end) in zip(words, outcome.times or (), strict=False):
        word |= {"start": start, "end": end}
    for word, confidence in zip(words, outcome.confidences or (), strict=False):
        word["confidence"] = round(confidence, 4)
    own: dict[str, object] = {"id": outcome.record.id, "text": " ".join(outcome.words)}
    if outcome.confidence is not None:
        own["confidence"] = round(outcome.confidence, 4)
    own |= {
        "words": words,
        "edits": [edit._replace(gain=round(edit.gain, 2))._asdict() for edit in outcome.edits],
        "hypothesis": hypothesis | {"rank": outcome.rank},
    }
    return json_line(own | {name: x for name, x in given.items() if name not in own})


def ctm_lines(outcomes: Iterable[Outcome]) -> Iterator[str]:
    """Sorted by recording, channel and start, as sclite needs them."""
    channels: dict[tuple[str, str], list[Word]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.record.context.start or 0):
        key = recording_of(outcome.record), outcome.record.context.channel or "A"
        words = channels.setdefault(key, [])
        for word in outcome.timed_words():
            if words and 0 < (last := words[-1].start) - word.start < OVERLAP:  # Keep their order.
                word = word._replace(start=last, end=max(word.end, last))
            words.append(word)
    rows = ((*key, word) for key, words in channels.items() for word in words)
    for recording, channel, word in sorted(rows, key=lambda row: (*row[:2], row[2].start)):
        start, end = round(word.start, 3), round(word.end, 3)
        sure = "" if word.confidence is None else f" {word.confidence:.4f}"
        yield f"{recording} {channel} {start:.3f} {end - start:.3f} {word.text}{sure}\n"
