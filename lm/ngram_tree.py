"""A set of n-grams that holds the prefix and the suffix of each, priced by any model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lm.automaton import Arcs
from lm.index import ABSENT, intern
from lm.jobs import parallel, progress
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.vocab import BOS

_ARCS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Grams:
    """The n-grams of one order. Contexts and suffixes are positions in the order below."""

    contexts: np.ndarray
    words: np.ndarray
    suffixes: np.ndarray

    def __len__(self) -> int:
        return len(self.words)


Tree: TypeAlias = Sequence[Grams]  # By order. A unigram's position is its word id.


def unigrams(size: int) -> Grams:
    nothing = np.zeros(size, np.int32)
    return Grams(nothing, np.arange(size, dtype=np.int32), nothing)


def extend(
    phrases: Ragged, ends: np.ndarray, more: Grams | None = None
) -> tuple[Grams, np.ndarray]:
    """The next order: the distinct n-grams inside `phrases`, and `more`.

    `ends` is the n-gram that ends at each word of the phrases, or ABSENT. It starts as the words
    themselves, and comes back for the next order.
    """
    contexts = np.roll(ends, 1)
    contexts[phrases.offsets[:-1]] = ABSENT
    at = np.flatnonzero((contexts != ABSENT) & (phrases.values != BOS))
    columns = [contexts[at], phrases.values[at], ends[at]]
    if more:
        pairs = zip(columns, (more.contexts, more.words, more.suffixes), strict=True)
        columns = [np.concatenate(pair) for pair in pairs]
    ids, firsts = intern(columns[0].astype(np.int64) << 32 | columns[1])
    longer = np.full(len(ends), ABSENT, np.int32)
    longer[at] = ids[: len(at)]
    return Grams(*(column[firsts] for column in columns)), longer


def price(model: LanguageModel, tree: Tree, contexts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The cost of each word after an n-gram of the tree's top order, and nothing known before."""

    def batch(start: int) -> np.ndarray:
        chosen = slice(start, start + _ARCS_AT_ONCE)
        layers, parents, ngrams = [words[chosen]], [], contexts[chosen]
        for grams in reversed(tree):
            ids, firsts = intern(ngrams.astype(np.int64))
            layers.append(grams.words[ngrams[firsts]])
            parents.append(ids)
            ngrams = grams.contexts[ngrams[firsts]]
        links, first = [np.full(len(layers[-1]), -1, np.int32)], 0
        for ids in reversed(parents):
            links.append(ids + first)
            first += len(links[-2])
        arcs = Arcs(np.concatenate(links), np.concatenate(layers[::-1]), first=first)
        return model.arc_costs(arcs)[first:]

    starts = range(0, len(words), _ARCS_AT_ONCE)
    batches = progress(parallel(batch, starts), "pricing", len(starts))
    return np.concatenate([np.zeros(0), *batches])
