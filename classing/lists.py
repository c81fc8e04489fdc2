"""Lists of phrases: names to listen for, and predefined classes such as cities and airlines."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from numbers import Real
from statistics import median_low
from typing import Self, TypeAlias

import numpy as np

from classing.layouts import NUMBER, Entries, entries_of, number
from classing.matching import CASES, PrefixTree, letter_cases
from classing.sheet import Sheet
from classing.spans import Spans
from lm.corpus import MARKERS, Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, plain_spelling, split_words
from lm.ragged import Ragged, offsets_of
from lm.vocab import Vocabulary

MAX_MEMBER_WORDS = 100
MAX_WEIGHT = 10.0
UNCLASSED = "phrase"  # The class of phrases that were given none.

# "Leeds :2.0" or "Leeds:2", but not "John 3:16".
_WEIGHT = re.compile(rf"(?: |(?<=[^\W\d])): ?({NUMBER.pattern})(?: #[\d.]+)?(?: @\S+)?$")
_MISPLACED_WEIGHT = re.compile(r"(?:^| ):[-+]?\.?\d")


@dataclass(frozen=True)
class Lists:
    """Distinct (class, phrase as written) pairs. A phrase in several is matched as the first's."""

    members: list[tuple[str, str]]
    source: str = "lists"  # For messages.
    # By phrase, where it is not 1: more is a boost, and less than 0 suppresses.
    weights: dict[str, float] = field(default_factory=dict)
    # By phrase, how else it is said, in ordinary spelling: {"SQL": ("sequel", "s q l")}.
    sounds: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, members: Iterable[tuple[str, str]], source: str = "lists") -> Self:
        return cls(list(dict.fromkeys(members)), source)

    @classmethod
    def read(cls, path: StrPath, classes: bool = True) -> "Lists":
        """Read any phrase file. Without `classes`, a line's first word is not taken for one."""
        sheet = Sheet.read(path)
        lists = _collect(entries_of(sheet, classes), sheet.source) if sheet.rows else cls([])
        if not lists.members:
            raise InputError(
                f"{path}: has no phrases. Give one a line, or 'class<TAB>phrase' rows."
            )
        return lists

    @cached_property
    def wanted(self) -> list[tuple[str, str]]:
        """The members that are not suppressed."""
        return [member for member in self.members if self.weights.get(member[1], 1) > 0]

    def spelled_like(self, corpus: Corpus) -> "Lists":
        """The wanted members as a training text would spell them: with its accents, apostrophes
        and spaces, and its letter case if it has one.
        """
        vocab = Vocabulary.of(corpus.words)
        alike = {plain_spelling(word): word for word in vocab.words if not word.isascii()}
        composed = all(unicodedata.is_normalized("NFC", word) for word in alike.values())

        def spell(word: str) -> str:
            plain = plain_spelling(word)
            if found := next((x for x in (word, plain) if x in vocab), alike.get(plain)):
                return found
            if (parts := word.split()) and parts != [word]:
                return " ".join(map(spell, parts))
            return unicodedata.normalize("NFC" if composed else "NFD", word)

        members = ((name, vocab.recase(phrase).split(" ")) for name, phrase in self.wanted)
        return self.of(((name, " ".join(map(spell, x))) for name, x in members), self.source)

    def match(self, corpus: Corpus, groups: np.ndarray | None = None) -> Spans:
        """The wanted members in the text: from left to right, the longest at each word.

        A sentence that is all in one letter case is matched in that case. `groups` are the offsets
        of runs of sentences to judge together, such as N-best lists.
        """
        cases = letter_cases(corpus, np.arange(len(corpus) + 1) if groups is None else groups)
        parts = [
            self._tree(case).find(corpus, np.flatnonzero(cases == case))
            for case in np.unique(cases).tolist()
        ]
        found = np.concatenate([np.zeros((0, 3), np.int64), *parts])
        starts, lengths, members = found[np.argsort(found[:, 0])].T
        return Spans(starts, lengths, self._classes.take(members))

    def substitute(
        self, corpus: Corpus, seed: int = 0, rate: float = 0.5, spans: Spans | None = None
    ) -> Corpus:
        """A copy of the text in which each member is, with probability `rate`, swapped for any
        member of its list. `spans` say where the members are, if matching should not.
        """
        rng = np.random.default_rng(seed)
        spans = self.match(corpus, whole(corpus)) if spans is None else spans
        members = sorted(self.spelled_like(corpus).members)
        names = np.array([name for name, _ in members], str)
        low, high = (
            np.searchsorted(names, np.array(spans.classes.names, str), side)[spans.classes.ids]
            for side in ("left", "right")
        )
        swap = (rng.random(len(spans)) < rate) & (low < high)
        spans, drawn = spans.take(swap), len(corpus) + rng.integers(low[swap], high[swap])
        both = Corpus.concatenate([corpus, Corpus.of([phrase for _, phrase in members])])
        # Each old word becomes itself, a whole new member, or nothing.
        starts = np.arange(len(corpus.sentences.values))
        lengths = np.ones(len(starts), np.int64)
        lengths[spans.positions.values] = 0
        starts[spans.starts] = both.sentences.offsets[drawn]
        lengths[spans.starts] = both.sentences.lengths[drawn]
        words = Ragged.from_spans(both.sentences.values, starts, lengths).values
        sentences = Ragged(words, offsets_of(lengths)[corpus.sentences.offsets])
        return replace(corpus, words=both.words, sentences=sentences)

    @cached_property
    def _classes(self) -> Labels:
        return Labels.of(name for name, _ in self.wanted)

    @cached_property
    def _trees(self) -> dict[int, PrefixTree]:
        return {}

    def _tree(self, case: int) -> PrefixTree:
        if case not in self._trees:
            self._trees[case] = PrefixTree.of([CASES[case](phrase) for _, phrase in self.wanted])
        return self._trees[case]


Phrases: TypeAlias = (
    Lists | StrPath | Iterable[str] | Mapping[str, Iterable[str]] | Mapping[str, float]
)


def as_lists(given: Phrases, classes: bool = False, source: str = "phrases") -> Lists:
    """From a file, strings, a dict of them by class, or a dict of weights by phrase.

    A string is one phrase, with any sounds and weight after it: "SQL = sequel = s q l :2".
    `classes` is as in `Lists.read`.
    """
    if isinstance(given, Lists):
        return given
    if isinstance(given, str | os.PathLike):
        return Lists.read(given, classes)
    rows: list[tuple[object, object, float | None]] = []
    for key, value in given.items() if isinstance(given, Mapping) else [("", given)]:
        if key and isinstance(value, Real) and np.isfinite(float(value)):
            rows.append(("", key, float(value)))
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            rows += [(key, phrase, None) for phrase in value]
        else:
            raise InputError(f"{source}: expected a list of strings, not {value!r:.60}.")
    names, phrases = ([_text(row[i], source) for row in rows] for i in (0, 1))
    return _collect(Entries(range(1, len(rows) + 1), phrases, names, [x[2] for x in rows]), source)


def whole(corpus: Corpus) -> np.ndarray:
    """The `groups` with which `Lists.match` takes one letter case for all of a training text."""
    return np.array([0, len(corpus)])


def _text(given: object, source: str) -> str:
    if not isinstance(given, str):
        raise InputError(f"{source}: a phrase or class must be a string, not {given!r:.60}.")
    return " ".join(split_words(given))


def _collect(entries: Entries, source: str) -> Lists:
    names: dict[str, str] = {}  # City and city are one list.
    classes = {
        name: names.setdefault(plain_spelling(name).lower(), name or UNCLASSED)
        for name in dict.fromkeys([*entries.classes, ""])
    }
    members = []
    weights: dict[str, float] = {}
    sounds: dict[str, tuple[str, ...]] = {}
    for line, phrase, name, weight, said in zip(
        entries.lines,
        entries.phrases,
        entries.classes or repeat(""),
        entries.weights or repeat(None),
        entries.sounds or repeat(()),
        strict=False,
    ):
        if ":" in phrase:
            if marked := _WEIGHT.search(phrase):
                phrase, weight = phrase[: marked.start()], number(marked[1])
            if _MISPLACED_WEIGHT.search(phrase):
                raise InputError(f"{source}:{line}: put one weight after the phrase: 'Leeds :2'.")
        if " = " in phrase:
            phrase, *more = phrase.split(" = ")
            said = [*more, *said]
        if "<" in phrase or len(phrase) > 2 * MAX_MEMBER_WORDS:
            words = phrase.split(" ")
            if len(words) > MAX_MEMBER_WORDS or any(word in MARKERS for word in words):
                raise InputError(
                    f"{source}:{line}: a member may have {MAX_MEMBER_WORDS} words at most, and "
                    "no <s> or </s>. Put one member on each line."
                )
        if phrase:
            members.append((classes[name], phrase))
            if weight is not None:
                weights.setdefault(phrase, weight)
            if said and (new := [x for x in map(str.strip, said) if x and x != phrase]):
                sounds[phrase] = tuple(dict.fromkeys([*sounds.get(phrase, ()), *new]))
    members = list(dict.fromkeys(members))
    return Lists(members, source, _on_our_scale(weights, members), sounds)


def _on_our_scale(weights: dict[str, float], members: list[tuple[str, str]]) -> dict[str, float]:
    """Relative to the median. Where some phrases have no weight, they are the usual ones, and
    the others stay as given, unless those are plainly on a larger scale.
    """
    values = weights.values()
    usual = median_low([x for x in values if x > 0] or [-x for x in values if x] or [1])
    phrases = len({phrase for _, phrase in members}) if weights else 0
    if len(weights) < phrases and (usual < MAX_WEIGHT or 2 * len(weights) < phrases):
        usual = 1
    scaled = {x: max(min(x / usual, MAX_WEIGHT), -MAX_WEIGHT) for x in set(values)}
    return {phrase: scaled[weight] for phrase, weight in weights.items() if weight != usual}
