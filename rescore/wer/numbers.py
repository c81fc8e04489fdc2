"""Letting English numbers meet, however they are said: "twenty twenty", "two thousand twenty".

Tokens spell digits in one of several right ways. So where a hypothesis has the reference's number
in other words, it takes the reference's, and the number of reference words never changes.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from lm.corpus import Corpus, Labels
from lm.ragged import Ragged
from rescore.text.align import DELETION, INSERTION, Alignment

_CURRENCIES = "dollar", "euro", "pound"

# Patterns over one letter for each word: n is a number's word, and m a multiplier such as million.
_LETTERS = {"and": "&", "point": ".", "double": ".", "triple": ".", "a": "a", "half": "h", "s": "s"}
_LETTERS |= {"percent": "%", "per": "p", "cent": "c", "cents": "c"}
_LETTERS |= {name + s: "$" for name in _CURRENCIES for s in ("", "s")}
_NUMBER = re.compile(r"((?:am|\.?n|m)(?:\.?n|m|(?<=m)&n|&ah)*s?)(?:\$(?:&?n+c)?|p?c|%)?")
_EARLY_CURRENCY = re.compile(r"(?<=[nm])\$m+")
_SLACK = 2  # Edits by which an alignment may miss the two forms of a number.
_LONGEST = 500  # Letters in the words of one number.


class _Number(NamedTuple):
    start: int  # Among the words of the whole text.
    ends: tuple[int, int]  # With its unit, and without.
    first: int  # Among all edits.
    last: int


def currencies_last(text: Corpus) -> Corpus:
    """Word by word, "$3 million" gives "three dollars million". Put the dollars where they go."""
    letters, offsets = _letters(text), text.sentences.offsets
    words = Labels.of([*text.words, *(f"{name}s" for name in _CURRENCIES)]).names
    plurals = {name: words.index(f"{name}s") for name in _CURRENCIES}
    ids = text.sentences.values.copy()
    for found in _EARLY_CURRENCY.finditer(letters):
        start, end = found.span()
        if offsets[np.searchsorted(offsets, start)] >= end:  # All in one sentence.
            currency = plurals[text.words[ids[start]].removesuffix("s")]
            ids[start:end] = [*ids[start + 1 : end], currency]
    return replace(text, words=words, sentences=Ragged(ids, offsets))


def respelled(alignment: Alignment) -> Corpus | None:
    """The hypotheses, with the references' words for the numbers they share; None if no other."""
    refs, hyps = alignment.references, alignment.hypotheses
    wrong = np.flatnonzero(alignment.errors)
    said, heard = (
        _numbers(text, np.flatnonzero(alignment.edits.values != gap), wrong)
        for text, gap in ((refs, INSERTION), (hyps, DELETION))
    )
    changed: dict[int, str] = {}
    for row, theirs, ours in zip(wrong.tolist(), said, heard, strict=True):
        at, parts = hyps.sentences.offsets[row], []
        for number, other in _neighbours(ours, theirs):
            for end, other_end in zip(number.ends, other.ends, strict=True):
                old, new = _words(hyps, number.start, end), _words(refs, other.start, other_end)
                if old != new and _value(old) == _value(new):
                    parts += [_words(hyps, at, number.start), new]
                    at = end
                    break
        if parts:
            changed[row] = " ".join([*parts, _words(hyps, at, hyps.sentences.offsets[row + 1])])
    if not changed:
        return None
    order = np.arange(len(hyps))
    order[list(changed)] = len(hyps) + np.arange(len(changed))
    return Corpus.concatenate([hyps, Corpus.of(list(changed.values()))]).take(order)


def _numbers(text: Corpus, edits: np.ndarray, rows: np.ndarray) -> Iterator[list[_Number]]:
    """The numbers of each of those sentences, given the edit of each word."""
    letters, offsets = _letters(text), text.sentences.offsets.tolist()
    for row in rows.tolist():
        yield [
            _Number(x.start(), (x.end(), x.end(1)), edits[x.start()], edits[x.end() - 1])
            for x in _NUMBER.finditer(letters, offsets[row], offsets[row + 1])
        ]


def _neighbours(ours: list[_Number], theirs: list[_Number]) -> Iterator[tuple[_Number, _Number]]:
    """Each of our numbers with the one of theirs that it overlaps most, if any is near."""
    firsts, lasts = [x.first for x in theirs], [x.last for x in theirs]
    for x in ours:
        near = theirs[bisect_left(lasts, x.first - _SLACK) : bisect_right(firsts, x.last + _SLACK)]
        if near:
            yield x, max(near, key=lambda y: min(x.last, y.last) - max(x.first, y.first))


def _words(text: Corpus, start: int, end: int) -> str:
    return " ".join(text.words[word] for word in text.sentences.values[start:end].tolist())


def _letters(text: Corpus) -> str:
    reader = _reader()
    kinds = dict.fromkeys([*reader.decimals, *reader.ones_suffixed, *reader.tens_suffixed], "n")
    kinds |= dict.fromkeys([*reader.multipliers, *reader.multipliers_suffixed], "m") | _LETTERS
    table = np.array([ord(kinds.get(word, " ")) for word in text.words], np.uint8)
    return table[text.sentences.values].tobytes().decode()


@lru_cache(1 << 12)
def _value(words: str) -> str:
    """In digits and symbols."""
    if len(words) > _LONGEST:
        return words
    words = re.sub("^a ", "one ", re.sub("^point ", "zero point ", words))
    return _reader()(words).replace(" s", "s")


@cache
def _reader() -> Any:
    from whisper_normalizer.english import EnglishNumberNormalizer

    return EnglishNumberNormalizer()
