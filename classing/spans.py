"""Runs of words that have a class: what lists, annotations and taggers all mark in a text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.ragged import Ragged, offsets_of
from lm.soft import Labelled


@dataclass(frozen=True)
class Spans:
    """In text order, and none overlapping. `starts` index the corpus's `sentences.values`."""

    starts: np.ndarray
    lengths: np.ndarray
    classes: Labels

    @classmethod
    def of(cls, spans: Iterable[tuple[int, int, str]]) -> Self:
        """From each span's start, length and class."""
        rows = list(spans)
        starts, lengths = np.array([row[:2] for row in rows], np.int64).reshape(-1, 2).T
        return cls(starts, lengths, Labels.of(row[2] for row in rows))

    @classmethod
    def of_words(cls, classes: Labels) -> Self:
        """From a class for every word of the text."""
        return cls(np.arange(len(classes.ids)), np.ones(len(classes.ids), np.int64), classes)

    @classmethod
    def of_labelled(cls, labelled: Labelled) -> Self:
        starts = np.flatnonzero(~labelled.continues)
        lengths = np.diff(starts, append=len(labelled.continues))
        return cls(starts, lengths, labelled.classes.take(starts))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def positions(self) -> Ragged:
        """Where each span's words are."""
        offsets = offsets_of(self.lengths)
        shifts = np.repeat(self.starts - offsets[:-1], self.lengths)
        return Ragged(np.arange(offsets[-1]) + shifts, offsets)

    def take(self, rows: np.ndarray) -> "Spans":
        return Spans(self.starts[rows], self.lengths[rows], self.classes.take(rows))

    def word_classes(self, corpus: Corpus) -> np.ndarray:
        """For each word of the text, the id of its span's class, or -1."""
        ids = np.full(len(corpus.sentences.values), -1, np.int32)
        ids[self.positions.values] = np.repeat(self.classes.ids, self.lengths)
        return ids

    def over(self, others: "Spans", corpus: Corpus) -> "Spans":
        """These spans, and those of `others` that touch none of them."""
        others = others.take(others.positions.sums(self.word_classes(corpus) >= 0) == 0)
        names = Labels.of([*self.classes.names, *others.classes.names])
        ids = names.ids[np.r_[self.classes.ids, len(self.classes.names) + others.classes.ids]]
        starts, lengths = np.r_[self.starts, others.starts], np.r_[self.lengths, others.lengths]
        return Spans(starts, lengths, Labels(names.names, ids)).take(np.argsort(starts))

    def label(self, corpus: Corpus, unknown: str, members: list[tuple[str, str]]) -> Labelled:
        """Training text for soft classes, from spans that cover every word."""
        continues = np.ones(len(corpus.sentences.values), bool)
        continues[self.starts] = False
        classes = Labels(self.classes.names, self.word_classes(corpus))
        return Labelled(corpus, classes, continues, unknown, members)

    def phrases(self, corpus: Corpus) -> list[tuple[str, str]]:
        """Each span's class and words."""
        words = Corpus(corpus.words, self.positions.map(corpus.sentences.values))
        names = self.classes.names
        return [(names[c], " ".join(words[i])) for i, c in enumerate(self.classes.ids.tolist())]

    def hard_classes(self, corpus: Corpus) -> dict[str, str]:
        """The class that each word has most often, unless more often it has none."""
        none = len(self.classes.names)  # Sorts last, so it loses ties.
        cells = corpus.sentences.values * np.int64(none + 1) + self.word_classes(corpus) % (
            none + 1
        )
        cells, counts = np.unique(cells, return_counts=True)
        words, classes = np.divmod(cells[np.argsort(-counts, kind="stable")], none + 1)
        words, best = np.unique(words, return_index=True)
        pairs = zip(words.tolist(), classes[best].tolist(), strict=True)
        return {corpus.words[word]: self.classes.names[c] for word, c in pairs if c != none}
