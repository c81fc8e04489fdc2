"""SubRip and WebVTT, in cues of at most two lines."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest

from rescore.formats.timing import OVERLAP, Word, break_after

_LINE = 42  # Characters. This and the next are broadcasters' usual limits.
_SECONDS = 7
_PAUSE = 2  # Seconds of silence through which no cue stays.
# SubRip has no escapes, so an invisible character keeps these from being read as markup.
_SUBRIP_MARKUP = re.compile(r"<(?=[A-Za-z/])|\{(?=\\|\w:)|--(?=>)")


def subrip(utterances: Iterable[Sequence[Word]]) -> Iterator[str]:
    for number, (start, end, text) in enumerate(_cues(utterances), 1):
        plain = _SUBRIP_MARKUP.sub("\\g<0>\N{WORD JOINER}", text)
        yield f"{number}\n{_clock(start, ',')} --> {_clock(end, ',')}\n{plain}\n\n"


def webvtt(utterances: Iterable[Sequence[Word]]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for start, end, text in _cues(utterances):
        yield f"{_clock(start, '.')} --> {_clock(end, '.')}\n{html.escape(text, quote=False)}\n\n"


def _cues(utterances: Iterable[Sequence[Word]]) -> Iterator[tuple[int, int, str]]:
    """The start and end of each in milliseconds, and its lines."""
    parts = (part for words in utterances for part in _parts(words))
    ordered = sorted(parts, key=lambda part: part[0].start)
    for part, following in zip_longest(ordered, ordered[1:]):
        start, end = part[0].start, max(word.end for word in part)
        if following and end - OVERLAP < following[0].start < end:
            end = following[0].start
        first = round(1000 * start)
        yield first, max(round(1000 * end), first + 1), "\n".join(_lines(part))


def _parts(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    start = 0
    while start < len(words):
        stop = start + 1
        while stop < len(words) and _fits(words[start : stop + 1]):
            stop += 1
        if stop < len(words):  # End at the best break in the later part of what fits.
            ends = range(stop, start + (stop - start) // 3, -1)
            stop = max(ends, key=lambda end: _merit(words, end))
        yield words[start:stop]
        start = stop


def _merit(words: Sequence[Word], end: int) -> float:
    leaves_few = len(words) - end < 3
    return (
        break_after(*words[end - 1 : end + 1])
        + 0.5 * (words[end - 1].text[-1] in ",;:")
        - 0.5 * leaves_few
    )


def _fits(words: Sequence[Word]) -> bool:
    return (
        words[-1].end - words[0].start <= _SECONDS
        and words[-1].start - words[-2].end < _PAUSE
        and max(map(len, _lines(words))) <= _LINE
    )


def _lines(words: Sequence[Word]) -> list[str]:
    """One, or two that are as nearly equal as can be."""
    text = " ".join(word.text for word in words)
    if len(text) <= _LINE or len(words) == 1:
        return [text]
    ends = accumulate(len(word.text) + 1 for word in words[:-1])
    at = min(ends, key=lambda end: max(end - 1, len(text) - end))
    return [text[: at - 1], text[at:]]


def _clock(milliseconds: int, mark: str) -> str:
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{rest:03}"
