"""Finding phrases in sentences, each of which may have a list of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.ragged import offsets_of

Words = tuple[str, ...]


@dataclass(frozen=True)
class Matches:
    """Match i covers words `starts[i]` to `ends[i]`, counted through the whole text."""

    starts: np.ndarray
    ends: np.ndarray
    phrases: list[Words]

    @classmethod
    def find(
        cls, text: Corpus, shared: Iterable[Words], own: Sequence[Iterable[Words]] = ()
    ) -> Self:
        """From left to right, the longest phrase at each word. `own[i]` is for sentence i alone."""
        shared, lists = set(shared), [set(phrases) for phrases in own]
        lengths: dict[str, list[int]] = {}
        kinds = {(len(phrase), phrase[0]) for phrase in shared.union(*lists) if phrase}
        for length, first in sorted(kinds, reverse=True):
            lengths.setdefault(first, []).append(length)
        ids, offsets = text.sentences.values, text.sentences.offsets
        words = np.array(text.words, object)[ids].tolist()
        places = np.flatnonzero(np.array([word in lengths for word in text.words], bool)[ids])
        rows = np.searchsorted(offsets, places, "right") - 1
        starts, phrases, end = [], [], 0
        for start, row, stop in np.column_stack([places, rows, offsets[rows + 1]]).tolist():
            for length in lengths[words[start]] if start >= end else ():
                phrase = tuple(words[start : min(start + length, stop)])
                if phrase in shared or (lists and phrase in lists[row]):
                    starts.append(start)
                    phrases.append(phrase)
                    end = start + len(phrase)
                    break
        firsts = np.array(starts, np.int64)
        return cls(firsts, firsts + np.array(list(map(len, phrases)), np.int64), phrases)


def covered(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """Whether each of `size` places is within any of those spans."""
    changes = np.bincount(starts, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    return offsets_of(changes)[1:-1] > 0


def origins(text: Corpus, change: Callable[[str], Sequence[str]]) -> np.ndarray:
    """For each word of `rewrite(text, change)`, the place in the text that it came from."""
    counts = np.array([len(change(word)) for word in text.words], np.int64)
    return np.repeat(np.arange(len(text.sentences.values)), counts[text.sentences.values])
