"""Written text as tokens with marks between them, and how new words go in among those marks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rescore.edits.marks import capitalised, ends_sentence, is_pause, merged, uncapitalised
from rescore.text.normaliser import Piece, TextNormaliser, is_spaceless

_CURRENCIES = "$€£¥₹"
_NEAREST = 8  # Places of a token that are tried, either side of where it is expected.


class Splice(NamedTuple):
    """Characters of a text, and what replaces them."""

    start: int
    stop: int
    new: str


class Sentence:
    """Written words, with the characters of each token. Gap i is what comes before token i."""

    def __init__(self, words: list[str], normaliser: TextNormaliser) -> None:
        self.words, self.text, self._normaliser = words, " ".join(words), normaliser
        self.starts = [0, *accumulate(len(word) + 1 for word in words)]
        by_word = normaliser.sentence_pieces(words)
        self.offsets = [0, *accumulate(map(len, by_word))]  # Of each word, among the tokens.
        self.pieces = [
            Piece(token, at + start, at + stop)
            for at, pieces in zip(self.starts, by_word, strict=False)
            for token, start, stop in pieces
        ]
        self.tokens = [piece.token for piece in self.pieces]

    def written(self, i: int, j: int) -> str:
        return self.text[self._gap(i)[1] : self._gap(j)[0]]

    def gap(self, i: int) -> str:
        return self.text[slice(*self._gap(i))]

    def words_of(self, splice: Splice) -> tuple[int, int]:
        first, last = (bisect_right(self.starts, at) for at in splice[:2])
        return first - 1, min(last, len(self.words))

    def places(self, tokens: Sequence[str], near: int) -> Iterator[int]:
        """Where those tokens start, with no mark among them and no number cut; nearest first."""
        starts = self._places.get(tokens[0], [])
        middle = bisect_left(starts, near)
        starts = starts[max(middle - _NEAREST, 0) : middle + _NEAREST]
        for i in sorted(starts, key=lambda i: abs(i - near)):
            j = i + len(tokens)
            if self.tokens[i:j] == list(tokens):
                is_whole = not (self.splits_number(i) or self.splits_number(j))
                if is_whole and not any(map(self.has_mark, range(i + 1, j))):
                    yield i

    def splits_number(self, i: int) -> bool:
        """Whether a token was spelled out of the same digits as the one before."""
        start, stop = self._gap(i)
        return stop < start

    def has_mark(self, i: int) -> bool:
        return bool(self.gap(i).strip(" -"))

    def has_end(self, i: int, j: int) -> bool:
        """Whether a sentence ends among those tokens. "Dr." and "J." end none."""
        gaps = ((self.tokens[k - 1], self.gap(k)) for k in range(i + 1, j))
        return any(
            ends_sentence(gap) and gap != "." and (gap != ". " or len(token) > 4)
            for token, gap in gaps
        )

    def wants_capital(self, i: int) -> bool:
        """Whether a token starts a sentence, in text that has capitals there."""
        if i >= len(self.tokens) or not self._starts_sentence(i):
            return False
        return self._has_capitals and not self.written(i, i + 1).islower()

    def has_name(self, i: int, j: int) -> bool:
        """Whether one of those tokens has a capital that it would not have as a plain word."""
        forms = (self.written(k, k + 1) for k in range(i, j) if not self._starts_sentence(k))
        return any(form[0].isupper() and form[1:2].islower() for form in forms)

    def spacing(self, left: str, right: str) -> str:
        """What goes between two words."""
        if self._clings(left, right):
            return ""
        has_spaces = len(self.words) == len(self.tokens) > 1  # Even between Chinese characters.
        return " " * (has_spaces or not (is_spaceless(left[-1]) or is_spaceless(right)))

    def replacement(self, i: int, j: int, new: str) -> Splice:
        new = capitalised(new) if self.wants_capital(i) else new
        return self._spaced(self._gap(i)[1], self._gap(j)[0], new, i, j)

    def insertion(self, i: int, new: str, keep_capital: bool) -> Splice:
        """Unless told to `keep_capital`, a sentence's old first word gives it up."""
        before, start = self._gap(i)
        if i == len(self.tokens):  # Before any final punctuation.
            end = before if i else start
            return self._spaced(end, end, new, i, i)
        if not self.text[start].isalpha() and (not i or " " in self.gap(i)):
            start -= len(self.gap(i).rpartition(" ")[2])  # An amount keeps its sign.
        if not self.wants_capital(i):
            return self._spaced(start, start, new, i, i)
        start, stop, new = self._spaced(start, start, capitalised(new), i, i)
        end = self.pieces[i].stop
        old = self.text[stop:end]
        return Splice(start, end, new + (old if keep_capital else uncapitalised(old)))

    def deletion(self, i: int, j: int) -> Splice:
        start, stop, is_last = self._gap(i)[0], self._gap(j)[1], j == len(self.tokens)
        is_first, right, capital = self._starts_sentence(i), self.gap(j), self.wants_capital(i)
        if not (is_first or is_last) and is_pause(right):  # A sentence's end among them stays.
            for k in filter(self._starts_sentence, range(i + 1, j)):
                right, capital = self.gap(k), self.wants_capital(k)
        gap = merged(self.gap(i), right, is_first, is_last)
        if is_last:
            return Splice(start, stop, gap)
        if capital:
            return Splice(start, self.pieces[j].stop, gap + capitalised(self.written(j, j + 1)))
        if i and not gap:
            gap = self.spacing(self.written(i - 1, i), self.written(j, j + 1))
        return Splice(start, stop, gap)

    def _gap(self, i: int) -> tuple[int, int]:
        start = self.pieces[i - 1].stop if i else 0
        return start, self.pieces[i].start if i < len(self.pieces) else len(self.text)

    def _starts_sentence(self, i: int) -> bool:
        return not i or bool(ends_sentence(self.gap(i)))

    def _clings(self, left: str, right: str) -> bool:
        is_amount = (left[-1] in _CURRENCIES and right[0].isdigit()) or right[0] == "%"
        return is_amount or self._normaliser.is_elided(left.rpartition(" ")[2])

    def _spaced(self, start: int, stop: int, new: str, i: int, j: int) -> Splice:
        """With spaces, or none, between the new words and tokens i - 1 and j."""
        text, before, after = self.text, self._gap(i)[0], self._gap(j)[1]
        left, right = self.written(i - 1, i) if i else text[:start], text[after : after + 1]
        if i and text[before:start] == " " and self._clings(left, new):
            start = before
        if right and text[stop:after] == " " and self._clings(new, right):
            stop = after
        if start and (start == before or not self.tokens):
            new = self.spacing(left, new) + new
        if j < len(self.tokens) and (stop == after or i == j):
            new += self.spacing(new, text[stop])
        return Splice(start, stop, new)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for i, token in enumerate(self.tokens):
            places.setdefault(token, []).append(i)
        return places

    @cached_property
    def _spoken(self) -> str:
        return "".join(self.text[i:j] for token, i, j in self.pieces if token[0] not in "<[!")

    @cached_property
    def _has_capitals(self) -> bool:
        return self._spoken != self._spoken.lower()

    @cached_property
    def capitals(self) -> int:
        """How many letters it has, if they are capitals but for a few of a script with no case."""
        count = sum(map(str.isupper, self._spoken)) if self._spoken.isupper() else 0
        return count * (2 * count > sum(map(str.isalpha, self._spoken)))
