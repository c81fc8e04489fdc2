"""What the readers of whole recordings share. A recording is a run of numbered segments."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from lm.corpus import MARKERS
from lm.files import split_words
from rescore.data.context import Context, Details
from rescore.formats.records import Hypothesis, Record, in_time, is_text
from rescore.formats.timing import LONGEST, Span, Word, break_after, carry_times, cuts

WORD_CONFIDENCES = "word_confidences"
MAX_SECONDS = 1e10  # Leaves room for a clock's time.


def seconds(value: Any, unit: float = 1) -> float:
    """A number of `unit`s, or its text."""
    if isinstance(value, bool) or not 0 <= (time := float(value) * unit) <= MAX_SECONDS:
        raise ValueError(f"{value!r:.40} is not a time")
    return round(time, 7)


def word(
    text: Any, start: Any, end: Any, confidence: Any = None, speaker: Any = None, unit: float = 1
) -> Word:
    """From JSON's values."""
    start, confidence = seconds(start, unit), None if confidence is None else float(confidence)
    if confidence is not None and not math.isfinite(confidence):
        raise ValueError(f"{confidence} is not a confidence")
    return Word(_text(text), start, max(seconds(end, unit), start), confidence, label(speaker))


def label(value: object) -> str | None:
    """A speaker, channel or recording, as one word."""
    return None if value is None else "_".join(split_words(_text(str(value)))) or None


def written_words(text: str) -> list[str]:
    """The words that a list will hold."""
    return [word for word in split_words(text) if word not in MARKERS]


def hypothesis(text: Any, words: Sequence[Word] = (), **fields: object) -> Hypothesis:
    """`words` give the text its times, and need not spell it exactly. No text stands for theirs."""
    heard = [word.text.strip() for word in words]
    text = " ".join(heard) if text is None else _text(text)
    own, times = written_words(text), None
    fields = {name: value for name, value in fields.items() if value is not None}
    if words and own:
        times = carry_times(heard, [(word.start, word.end) for word in words], own)
        if len(own) == len(words) and all(word.confidence is not None for word in words):
            fields[WORD_CONFIDENCES] = [word.confidence for word in words]
    return Hypothesis(text, {}, Details(None, times, fields))


def segment(
    hypotheses: Sequence[Hypothesis],
    span: Span | None = None,
    channel: object = None,
    speaker: object = None,
    fields: Mapping[str, object] | None = None,
) -> Record:
    """A list that `numbered` has yet to name. The times of its words stand in for its own."""
    hypotheses = hypotheses or [hypothesis("")]
    if not span and (times := hypotheses[0].details.times):
        span = times[0][0], times[-1][1]
    start, end = (span[0], max(span)) if span else (None, None)
    context = Context(label(speaker), (), None, label(channel), start, end, fields or {})
    return Record("", "", hypotheses, context=context)


def commonest(labels: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, labels))
    return max(counts, key=counts.__getitem__, default=None)


def is_long(text: str, words: Sequence[Word]) -> bool:
    """Whether a text is better cut up, and its words can stand for it."""
    return len(words) > LONGEST and split_words(text) == [word.text for word in words]


def segments_of(words: Iterable[Word], channel: object = None) -> Iterator[Record]:
    """A run of words, cut where the speaker changes and at its best breaks."""
    for speaker, turn in groupby(words, lambda word: word.speaker):
        run = list(turn)
        bounds = [0, *cuts([break_after(*pair) for pair in pairwise(run)]), len(run)]
        for first, stop in pairwise(bounds):
            yield segment([hypothesis(None, run[first:stop])], channel=channel, speaker=speaker)


def numbered(segments: Sequence[Record], recording: str) -> Iterator[Record]:
    """The segments in order of time, with the ids RECORDING_0001..., or RECORDING if it is one."""
    if len(segments) == 1 and segments[0].context.start is None:  # Its id says all.
        yield replace(segments[0], id=recording)
        return
    for number, record in enumerate(in_time(segments), 1):
        key = f"{recording}_{number:04}" if len(segments) > 1 else recording
        yield replace(record, id=key, context=replace(record.context, recording=recording))


def _text(value: object) -> str:
    if not is_text(value):
        raise ValueError(f"{value!r:.40} is not text")
    return value
