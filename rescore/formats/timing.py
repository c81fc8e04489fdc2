"""Words in time: matching two versions of a text, giving one the other's times, and cutting it."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from lm.corpus import Corpus, Labels
from lm.ragged import Ragged
from rescore.text.align import CORRECT, DELETION, INSERTION, align

Span: TypeAlias = tuple[float, float]  # A start and an end, in seconds.

LONGEST = 100  # Words. A longer run of speech is cut into utterances...
_FEWEST, _MOST = 8, 40  # ...of so many words.
OVERLAP = 0.5  # Seconds. Less is two recognisers' timing, not two people talking.
_WINDOW, _WIDEST = 2000, 32_000  # Words that are aligned at once.
_SURE = 5  # Words in a row that do not match by chance.

ends_sentence = re.compile(r"""[.?!。？！]["'”’)]*$""").search  # noqa: RUF001
_MARKS = re.compile(r"\W")


class Word(NamedTuple):
    text: str
    start: float
    end: float
    confidence: float | None = None
    speaker: str | None = None


def bare(word: str) -> str:
    """What is left of a word without case and punctuation."""
    return _MARKS.sub("", word).casefold() or word


def matches(old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """Rows of a place in `old` and the place of the same word in `new`, in order.

    A long text is aligned a window at a time, so that the cost is in proportion to its length.
    """
    labels = Labels.of(map(bare, (*old, *new)))
    sides = labels.ids[: len(old)], labels.ids[len(old) :]
    found: list[np.ndarray] = []
    at, width = np.zeros(2, np.int64), _WINDOW
    while True:
        pairs = _same(*(ids[i : i + width] for ids, i in zip(sides, at, strict=True)))
        if (at + width >= (len(old), len(new))).all():
            return np.concatenate([*found, at + pairs])
        # The far end of a window is aligned by force, so only its first half is believed.
        pairs = pairs[pairs.max(1, initial=0) < width // 2]
        sure = np.flatnonzero((pairs[_SURE:] - pairs[:-_SURE] == _SURE).all(1))
        if len(sure):
            found.append(at + pairs[: sure[-1] + _SURE + 1])
            at, width = found[-1][-1] + 1, _WINDOW
        elif width < _WIDEST:
            width *= 2
        else:
            at += width // 2


def _same(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    _, ids = np.unique(np.concatenate([old, new]), return_inverse=True)
    words, rows = [""] * len(ids), np.split(ids.astype(np.int32), [len(old)])
    sides = (Corpus(words, Ragged.from_lengths(row, [len(row)])) for row in rows)
    edits = align(next(sides), next(sides), np.zeros(1, np.int64)).values
    places = np.stack([np.cumsum(edits != INSERTION), np.cumsum(edits != DELETION)], 1)
    return places[edits == CORRECT] - 1


def share(words: Sequence[str], start: float, end: float) -> list[Span]:
    """A stretch of time, shared out by the lengths of the words."""
    letters = [0, *accumulate(len(bare(word)) for word in words)]
    step = max(end - start, 0) / max(letters[-1], 1)
    return list(pairwise(round(start + step * count, 3) for count in letters))


def carry_times(old: Sequence[str], times: Sequence[Span], new: Sequence[str]) -> list[Span]:
    """Times for `new`. Words of `old`, which has some, keep theirs or pass them on."""
    if len(old) == len(new) and all(
        a == b or bare(a) == bare(b) for a, b in zip(old, new, strict=True)
    ):
        return list(times)
    carried: list[Span] = []
    first = 0
    for i, j in [*matches(old, new).tolist(), (len(old), len(new))]:
        if len(carried) < j:
            carried += replacing_times(times, first, i, new[len(carried) : j])
        carried += times[i : i + 1]
        first = i + 1
    return carried


def replacing_times(times: Sequence[Span], first: int, stop: int, new: Sequence[str]) -> list[Span]:
    """Times for words that replace those from `first` to `stop`. An insertion takes the pause."""
    if stop - first == len(new):
        return list(times[first:stop])
    if first < stop:
        return share(new, times[first][0], times[stop - 1][1])
    start = times[first - 1][1] if first else times[0][0]
    end = times[stop][0] if stop < len(times) else start
    return share(new, min(start, end), end)


def break_after(word: Word, following: Word) -> float:
    """How well an utterance would end between two words, from 0 to 3."""
    return bool(ends_sentence(word.text)) + min(max(following.start - word.end, 0), 2)


def cuts(merits: Sequence[float]) -> Iterator[int]:
    """Where to cut a run of words, given the merit of a cut between each word and the next."""
    if len(merits) < LONGEST:
        return
    at = 0
    while len(merits) - at >= _MOST:
        places = range(min(at + _MOST, len(merits) + 1 - _FEWEST), at + _FEWEST - 1, -1)
        yield (at := max(places, key=lambda place: merits[place - 1]))
