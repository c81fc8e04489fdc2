"""Predefined classes: lists of cities, airlines and the like, whose members may be phrases."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classing.files import read_rows
from classing.spans import Spans
from lm.corpus import MARKERS, Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, plain_spelling
from lm.index import ABSENT, Index
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from lm.vocab import Vocabulary

MAX_MEMBER_WORDS = 100


@dataclass(frozen=True)
class Lists:
    """Distinct (class, phrase) pairs. A phrase in several lists is matched as the first's."""

    members: list[tuple[str, str]]
    source: str = "lists"  # For messages.

    @classmethod
    def of(cls, members: Iterable[tuple[str, str]], source: str = "lists") -> Self:
        return cls(list(dict.fromkeys(members)), source)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read "class<TAB>phrase" rows. Further cells are further members."""
        members = []
        names: dict[str, str] = {}  # City and city are one list.
        for line, (name, *phrases) in read_rows(path, class_first=True):
            name = names.setdefault(plain_spelling(name).lower(), name)
            if not phrases:
                raise InputError(f"{path}:{line}: expected a class, a tab and a word or phrase.")
            for words in (phrase.split(" ") for phrase in phrases):
                if len(words) > MAX_MEMBER_WORDS or any(word in MARKERS for word in words):
                    raise InputError(
                        f"{path}:{line}: a member may have {MAX_MEMBER_WORDS} words at most, and "
                        "no <s> or </s>. Put one member on each line."
                    )
            members += [(name, phrase) for phrase in phrases]
        if not members:
            raise InputError(f"{path}: has no lists. Give 'class<TAB>phrase' rows.")
        return cls.of(members, str(path))

    def spelled_like(self, corpus: Corpus) -> "Lists":
        """With the text's accents, apostrophes and spaces, and its letter case if it has one."""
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

        members = ((name, vocab.recase(phrase).split(" ")) for name, phrase in self.members)
        return self.of(((name, " ".join(map(spell, x))) for name, x in members), self.source)

    def match(self, corpus: Corpus) -> Spans:
        """The members in the text: from left to right, the longest at each word."""
        members = self.spelled_like(corpus).members
        classes = Labels.of(name for name, _ in members)
        both = Corpus.concatenate([corpus, Corpus.of([phrase for _, phrase in members])])
        words, offsets = both.sentences.values, both.sentences.offsets
        size, lengths = offsets[len(corpus)], np.diff(offsets[len(corpus) :])
        room = np.repeat(offsets[1:], both.sentences.lengths) - np.arange(len(words))
        found = np.full(size, -1)
        # Walk the members' prefix tree a level at a time, from every word of the text at once.
        starts = np.r_[np.arange(size), offsets[len(corpus) : -1]]
        nodes = np.zeros(len(starts), np.int64)
        for depth in range(lengths.max(initial=0)):
            alive = (room[starts] > depth) & (nodes != ABSENT)
            starts = starts[alive]
            keys, listed = nodes[alive] << 32 | words[starts + depth], starts >= size
            nodes = Index.of(np.unique(keys[listed])).find(keys).astype(np.int64)
            ending = np.full(listed.sum() + 1, -1)  # The member that each node completes.
            whole, firsts = np.unique(nodes[listed & (room[starts] == depth + 1)], True)
            ending[whole] = np.flatnonzero(lengths == depth + 1)[firsts]
            hits = ~listed & (ending[nodes] >= 0)
            found[starts[hits]] = ending[nodes[hits]]
        starts = np.flatnonzero(found >= 0)
        spans = Spans(starts, lengths[found[starts]], classes.take(found[starts]))
        return spans.take(_leftmost(spans.starts, spans.lengths))

    def substitute(
        self, corpus: Corpus, seed: int = 0, rate: float = 0.5, spans: Spans | None = None
    ) -> Corpus:
        """A copy of the text in which each member is, with probability `rate`, swapped for any
        member of its list. `spans` say where the members are, if matching should not.
        """
        rng = np.random.default_rng(seed)
        spans = self.match(corpus) if spans is None else spans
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


@kernel
def _leftmost(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether each span starts after the last one kept has ended."""
    keep = np.empty(len(starts), np.bool_)
    end = 0
    for i in range(len(starts)):
        keep[i] = starts[i] >= end
        if keep[i]:
            end = starts[i] + lengths[i]
    return keep
