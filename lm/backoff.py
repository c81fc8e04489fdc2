"""Back-off n-gram models: what ARPA files hold, and what Kneser-Ney training makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from lm.automaton import NO_WORD, Arcs, read_histories
from lm.index import ABSENT, BLOCK, Index, find_all
from lm.kernel import inline, kernel
from lm.model import MAX_ORDER, LanguageModel
from lm.packing import round_to
from lm.ragged import offsets_of
from lm.store import require, within
from lm.vocab import BOS, Vocabulary

NEVER = 1e-99  # ARPA's customary probability for <s>.
_COST_STEP = 1 / 16


def ngram_keys(first_words: np.ndarray, suffixes: np.ndarray) -> np.ndarray:
    """An n-gram's key is its first word and the id of its suffix, the (n-1)-gram after that."""
    return suffixes.astype(np.int64) << 32 | first_words


@dataclass(frozen=True)
class Level:
    """The n-grams of one order. `suffixes` are positions in the level below."""

    first_words: np.ndarray
    suffixes: np.ndarray
    costs: np.ndarray  # NaN for an n-gram that is only there as the suffix of a longer one.
    backoffs: np.ndarray


@dataclass(frozen=True)
class BackoffModel(LanguageModel, kind="back-off"):
    """N-grams are numbered order by order, and a unigram's number is its word id."""

    vocab: Vocabulary
    starts: np.ndarray  # The number of each order's first n-gram, then their total.
    ngrams: Index
    costs: np.ndarray
    backoffs: np.ndarray  # Of all but the top order.

    @classmethod
    def from_levels(cls, vocab: Vocabulary, levels: Sequence[Level]) -> Self:
        starts = offsets_of([len(level.costs) for level in levels])
        keys = [ngram_keys(levels[0].first_words, np.full(len(vocab), -2))]
        for level, start in zip(levels[1:], starts, strict=False):
            keys.append(ngram_keys(level.first_words, level.suffixes + start))
        costs = np.concatenate([level.costs for level in levels], dtype=np.float32)
        backoffs = np.concatenate(
            [[], *(level.backoffs for level in levels[:-1])], dtype=np.float32
        )
        return cls(vocab, starts, Index.of(np.concatenate(keys)), costs, backoffs)

    @property
    def order(self) -> int:
        return len(self.starts) - 1

    @property
    def memory(self) -> int:
        return self.order - 1

    def listed(self, order: int) -> np.ndarray:
        """The numbers of the n-grams of one order that have a probability of their own."""
        start, stop = self.starts[order - 1 : order + 1]
        return start + np.flatnonzero(~np.isnan(self.costs[start:stop]))

    def words_of(self, numbers: np.ndarray, order: int) -> np.ndarray:
        """N-grams of one order as rows of word ids."""
        words = np.empty((len(numbers), order), np.int32)
        for i in range(order):
            keys = self.ngrams.keys[numbers]
            words[:, i], numbers = keys & 0xFFFFFFFF, keys >> 32
        return words

    def rounded(self) -> Self:
        """A copy that is stored in half the bytes, with each number within 0.03 of ours."""
        keys, order = self.ngrams.keys.copy(), np.arange(len(self.costs))
        numbers = order.copy()
        for start, stop in pairwise(self.starts[1:]):  # Sorted keys pack well.
            level = ngram_keys(keys[start:stop] & 0xFFFFFFFF, numbers[keys[start:stop] >> 32])
            ranked = np.argsort(level)
            keys[start:stop], order[start:stop] = level[ranked], start + ranked
            numbers[start + ranked] = np.arange(start, stop)
        costs = round_to(self.costs[order], _COST_STEP)
        backoffs = round_to(self.backoffs[order[: len(self.backoffs)]], _COST_STEP)
        return replace(self, ngrams=Index.of(keys), costs=costs, backoffs=backoffs)

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        tables = self.ngrams.keys, self.ngrams.slots, self.costs, self.backoffs
        return _arc_costs(arcs.parents, arcs.words, arcs.first, self.order, *tables)

    def describe(self) -> dict[str, object]:
        counts = {f"{n}-grams": len(self.listed(n)) for n in range(1, self.order + 1)}
        return {"type": "back-off n-gram", "order": self.order, "words": len(self.vocab), **counts}

    def validate(self) -> None:
        keys, starts = self.ngrams.keys, self.starts
        require(1 <= self.order <= MAX_ORDER and starts[0] == 0 and starts[1] == len(self.vocab))
        require(self.costs.shape == keys.shape == (starts[-1],))
        require(self.backoffs.shape == (starts[-2],))
        require(self.costs.dtype == self.backoffs.dtype == np.float32)
        for below, start, stop in zip(starts, starts[1:], starts[2:], strict=False):
            require(start <= stop and within(keys[start:stop], below << 32, start << 32))
        require(within(keys.view(np.int32)[::2], 0, len(self.vocab)))
        require((keys[: starts[1]] < 0).all() and not np.isnan(self.costs[: starts[1]]).any())


@inline
def _extend(
    keys: np.ndarray, slots: np.ndarray, ngrams: np.ndarray, words: np.ndarray, longer: np.ndarray
) -> None:
    """Replace each n-gram by that with one more word before it, or by ABSENT."""
    for i in range(len(ngrams)):
        longer[i] = np.int64(ngrams[i]) << 32 | words[i] if ngrams[i] != ABSENT else ABSENT
    find_all(keys, slots, longer, ngrams)  # NO_WORD, like ABSENT, has all bits set.


@kernel
def _arc_costs(
    parents: np.ndarray,
    words: np.ndarray,
    first: int,
    order: int,
    keys: np.ndarray,
    slots: np.ndarray,
    costs: np.ndarray,
    backoffs: np.ndarray,
) -> np.ndarray:
    """A block of arcs goes up the orders together, so that their look-ups overlap."""
    result = np.zeros(len(words))
    history = np.empty((order, BLOCK), np.int32)
    for start in range(first, len(words), BLOCK):
        size = min(BLOCK, len(words) - start)
        read_histories(parents, words, np.arange(start, start + size), history)
        ngrams, contexts = history[0, :size].copy(), history[min(1, order - 1), :size].copy()
        scratch, totals = np.empty(size, np.int64), result[start : start + size]
        for i in range(size):
            totals[i] = costs[ngrams[i]]
        for lag in range(1, order):
            older = history[lag, :size].copy()
            if lag > 1:
                for i in range(size):  # A sentence has just one <s>.
                    older[i] = NO_WORD if history[lag - 1, i] == BOS else older[i]
                _extend(keys, slots, contexts, older, scratch)
            _extend(keys, slots, ngrams, older, scratch)
            for i in range(size):
                own = costs[np.uint32(max(ngrams[i], 0))]
                backoff = backoffs[np.uint32(max(contexts[i], 0))]
                backed_off = totals[i] + (backoff if contexts[i] >= 0 else 0)
                totals[i] = own if (ngrams[i] != ABSENT) & (not np.isnan(own)) else backed_off
        for i in range(size):
            totals[i] = totals[i] if history[0, i] != BOS else 0
    return result
