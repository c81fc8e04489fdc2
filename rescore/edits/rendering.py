"""Putting changed tokens into the recogniser's written text, and leaving the rest as it is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, groupby
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.files import split_words
from lm.store import Stored, require
from lm.vocab import Vocabulary
from rescore.text.normaliser import Piece, TextNormaliser, is_spaceless
from rescore.text.words import with_sentences

_ACRONYM = 5  # Letters. A longer text in capitals is from a recogniser that writes no others.

_ENDS_SENTENCE = re.compile("[.?!\u3002\uff1f\uff01]")
_SAMPLE = 50_000  # Sentences of a text that show how it writes its words.


@dataclass(frozen=True)
class Change:
    """Tokens `start` to `stop` of the chosen hypothesis, and the tokens that replace them."""

    start: int
    stop: int
    new: tuple[str, ...]
    source: str
    gain: float
    reason: str
    phrases: tuple[tuple[tuple[str, ...], str], ...] = ()  # Listed ones among them, as written.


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


@dataclass(frozen=True)
class Forms(Stored, kind="edits/forms"):
    """How tokens are written inside a sentence, where that is not as they are."""

    usual: Mapping[str, str] = field(default_factory=dict)
    known: Vocabulary | None = None  # If the texts had capitals: the tokens that they showed.

    @classmethod
    def of(cls, normaliser: TextNormaliser, texts: Sequence[Corpus], lists: Corpus | None) -> Self:
        """The commonest form in the first of the class `lists` and `texts` that has each token."""
        usual: dict[str, str] = {}
        cased = False
        for text in filter(None, [*texts[:1], lists, *texts[1:]]):
            spoken = " ".join(word for word in text.words if word[0] not in "<[!")
            if spoken in (spoken.lower(), spoken.upper()):
                continue
            cased |= text is not lists
            sample = text.take(np.arange(0, len(text), len(text) // _SAMPLE + 1)).sentences
            ends = np.array([bool(_ENDS_SENTENCE.search(word[-2:])) for word in text.words])
            is_first = np.diff(sample.rows, prepend=-1).astype(bool) | np.roll(
                ends[sample.values], 1
            )
            # A first word shows a capital only if it is never seen elsewhere.
            counts = np.bincount(sample.values, np.where(is_first & (text is not lists), 1e-6, 1))
            tallies: dict[tuple[str, str], float] = {}
            for word, count in zip(text.words, counts.tolist(), strict=False):
                pieces = normaliser.pieces(word) if count else []
                for token, start, stop in pieces:
                    if normaliser.tokens(form := word[start:stop]) == [token]:
                        tallies[token, form] = tallies.get((token, form), 0) + count
            for token, form in sorted(tallies, key=lambda pair: -tallies[pair]):
                usual.setdefault(token, form)
        return cls(
            {token: form for token, form in usual.items() if form != token},
            Vocabulary.of(usual) if cased else None,
        )

    def validate(self) -> None:
        require(all(isinstance(form, str) for form in self.usual.values()))


class Sentence:
    """Written words, with the characters of each token."""

    def __init__(self, words: list[str], normaliser: TextNormaliser) -> None:
        self.words, self.text = words, " ".join(words)
        self.starts = [0, *accumulate(len(word) + 1 for word in words)]
        self.pieces = [
            Piece(token, at + start, at + stop)
            for at, pieces in zip(self.starts, normaliser.sentence_pieces(words), strict=False)
            for token, start, stop in pieces
        ]
        self.tokens = [piece.token for piece in self.pieces]

    def gap(self, token: int) -> tuple[int, int]:
        """The characters between a token and the one before."""
        start = self.pieces[token - 1].stop if token else 0
        return start, self.pieces[token].start if token < len(self.pieces) else len(self.text)

    def between(self, token: int) -> str:
        return self.text[slice(*self.gap(token))]

    def splits_number(self, token: int) -> bool:
        """Whether it was spelled out of the same digits as the token before."""
        start, stop = self.gap(token)
        return stop < start

    def wants_capital(self, token: int) -> bool:
        """Whether it starts a sentence, in text that has capitals there."""
        if token >= len(self.pieces) or (token and not _ENDS_SENTENCE.search(self.between(token))):
            return False
        first = self.text[self.pieces[token].start]
        return first.isupper() or (first.isdigit() and self.text != self.text.lower())


def render(
    written: list[str],
    changes: Sequence[Change],
    normaliser: TextNormaliser,
    forms: Forms,
    voters: Corpus | None = None,
) -> list[tuple[int, int, str, Change]]:
    """Spans of the `written` words, each with its new text and the change behind it.

    `voters` are other hypotheses, which show how to write words that `forms` lacks.
    """
    sentence = Sentence(written, normaliser)
    others = cache(
        lambda: [Sentence(voters[i], normaliser) for i in range(len(voters))] if voters else []
    )
    text, starts = sentence.text, sentence.starts
    groups: list[tuple[int, int, list[tuple[int, int, str]], Change]] = []
    for change in _whole_numbers(sentence, changes):
        start, stop, new = _splice(sentence, change, _write(change, sentence, forms, others), forms)
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, stop)
        first, last = min(first, len(starts) - 1), min(last, len(starts) - 1)
        if groups and first < groups[-1][1]:  # They share a word.
            first, _, splices, earlier = groups.pop()
            groups.append((first, last, [*splices, (start, stop, new)], joined([earlier, change])))
        else:
            groups.append((first, last, [(start, stop, new)], change))
    edits = []
    for first, last, splices, change in groups:
        at, parts = starts[first], []
        for start, stop, new in splices:
            parts += [text[at:start], new]
            at = stop
        words = split_words("".join([*parts, text[at : starts[last]]]))
        while words and first < last and words[0] == sentence.words[first]:
            first, words = first + 1, words[1:]
        while words and first < last and words[-1] == sentence.words[last - 1]:
            last, words = last - 1, words[:-1]
        if words or first < last:
            edits.append((first, last, " ".join(words), change))
    return edits


def joined(changes: Sequence[Change]) -> Change:
    """The account of several changes that are shown as one: the greatest's, with all the gain."""
    phrases = tuple(phrase for change in changes for phrase in change.phrases)
    greatest = max(changes, key=lambda change: (bool(change.phrases and change.gain), change.gain))
    return replace(greatest, gain=sum(change.gain for change in changes), phrases=phrases)


def _whole_numbers(sentence: Sentence, changes: Sequence[Change]) -> list[Change]:
    """The changes, widened so that none takes a part of a number that is written in digits."""
    tokens, groups = sentence.tokens, list[tuple[int, int, list[Change]]]()
    for change in changes:
        start, stop = change.start, change.stop
        while sentence.splits_number(start):
            start -= 1
        while sentence.splits_number(stop):
            stop += 1
        first, _, earlier = groups.pop() if groups and start <= groups[-1][1] else (start, 0, [])
        groups.append((first, stop, [*earlier, change]))
    wide = []
    for start, stop, parts in groups:
        new = tokens[start:stop]
        for part in reversed(parts):
            new[part.start - start : part.stop - start] = part.new
        wide.append(replace(joined(parts), start=start, stop=stop, new=tuple(new)))
    return wide


def _write(
    change: Change, sentence: Sentence, forms: Forms, others: Callable[[], list[Sentence]]
) -> str:
    """The new tokens: as a list has them, or else TRAIN, or else another hypothesis."""
    words, new = [forms.usual.get(token, token) for token in change.new], list(change.new)
    for tokens, written in change.phrases:
        for at in _places(new, tokens):
            words[at : at + len(tokens)] = [written, *[""] * (len(tokens) - 1)]
    text = ""
    for word in filter(None, words):
        text += " " * _needs_space(text, word) + word
    if sentence.text.isupper() and len(sentence.text) > _ACRONYM:
        return text.upper()
    if change.phrases or words != new or not new:
        return text
    for other in others():
        for at in _places(other.tokens, change.new):
            if not other.splits_number(at) and not other.splits_number(at + len(new)):
                heard = other.text[other.gap(at)[1] : other.gap(at + len(new))[0]]
                if forms.known and all(token in forms.known for token in new):
                    return heard.lower()
                return _uncapitalised(heard) if other.wants_capital(at) else heard
    old = sentence.text[sentence.gap(change.start)[1] : sentence.gap(change.stop)[0]]
    if not forms.known and _uncapitalised(old) != old and not sentence.wants_capital(change.start):
        return " ".join(map(_capitalised, text.split(" ")))  # All that is known of its case.
    return text


def _places(tokens: list[str], part: Sequence[str]) -> Iterator[int]:
    starts = (at for at, token in enumerate(tokens) if token == part[0])
    return (at for at in starts if tokens[at : at + len(part)] == list(part))


def _splice(sentence: Sentence, change: Change, new: str, forms: Forms) -> tuple[int, int, str]:
    """The characters to replace, and their replacement, with its spaces and capital."""
    text, pieces, i, j = sentence.text, sentence.pieces, change.start, change.stop
    (before, start), (stop, after) = sentence.gap(i), sentence.gap(j)
    capital = sentence.wants_capital(i)
    if not new:
        return _deletion(sentence, i, j, capital)
    if i == j and i == len(pieces):  # Before any final punctuation.
        start = stop = before if pieces else len(text)
    elif i == j:
        stop = start
        if capital and pieces[i].token not in forms.usual:  # The capital moves to the new word.
            lowered = _uncapitalised(text[start : pieces[i].stop])
            return start, start + 1, f"{_capitalised(new)} {lowered[0]}"
    new = _capitalised(new) if capital else new
    if new[0] == "%" and text[before:start] == " ":
        start = before
    if new[-1] in "$\u20ac\u00a3" and text[stop:after] == " ":
        stop = after
    touches_left = (i and start == before) or (not pieces and text)
    touches_right = j < len(pieces) and stop == after
    left = " " * bool(touches_left and _needs_space(text[:start][-1:], new))
    return start, stop, left + new + " " * (touches_right and _needs_space(new, text[stop]))


def _deletion(sentence: Sentence, i: int, j: int, capital: bool) -> tuple[int, int, str]:
    """One of the two gaps goes with the words: the plainer, and never a sentence's end or a tag."""
    text, is_last = sentence.text, j == len(sentence.pieces)
    (before, start), (stop, after) = sentence.gap(i), sentence.gap(j)
    left, right = text[before:start], text[stop:after]
    if any(map(str.isalpha, left + right)):
        return start, stop, ""
    starts_sentence = not i or _ENDS_SENTENCE.search(left)
    if not starts_sentence and (is_last or _ENDS_SENTENCE.search(right) or not left.strip()):
        return before, stop, "" if right or is_last else left
    if capital and not is_last:
        return start, after + 1, text[after].upper()
    return start, after, ""


def _needs_space(left: str, right: str) -> bool:
    if not left or left[-1] in "$\u20ac\u00a3" or right[0] == "%":
        return False
    return not (is_spaceless(left[-1]) or is_spaceless(right))


def _capitalised(text: str) -> str:
    """Unless it has a capital of its own, as "iPhone" does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _uncapitalised(text: str) -> str:
    """Unless it is an acronym, or "I"."""
    return text[0].lower() + text[1:] if text[1:2].islower() or text[:2] in ("A", "A ") else text


def edited(written: Corpus, edits: Sequence[Edit]) -> Corpus:
    """Transcripts with the edits made."""
    texts = {}
    for u, own in groupby(edits, lambda edit: edit.utterance):
        words = written[u]
        for edit in reversed(list(own)):
            words[edit.start : edit.stop] = [edit.new]
        texts[u] = " ".join(words)
    return with_sentences(written, texts)
