"""Brown's greedy merging: join the two classes whose merger loses least mutual information.

Merging among all V words at once costs V^3. So, as Brown et al. do for large vocabularies, words
enter a window of classes commonest first, and each entry is followed by a merger. A vocabulary
that fits in the window is clustered exactly.
"""

import numpy as np

from classing.bigrams import Bigrams
from classing.exchange import x_log_x
from lm.jobs import progress
from lm.kernel import inline, kernel

MIN_WINDOW = 200
_TABULATED = 1 << 16


def brown(bigrams: Bigrams, num: int) -> np.ndarray:
    """Assign the words to `num` classes."""
    num_words, graph = len(bigrams.words), bigrams.neighbours
    window = min(max(num + 1, MIN_WINDOW), num_words)
    size = window + bigrams.num_fixed
    slots = np.full(len(bigrams.counts), -1)  # Each node's class, once it has entered.
    pairs, totals = np.zeros((size, size), np.int64), np.zeros(size, np.int64)
    gains = np.zeros((window, window))  # What each merger adds to the sum of F over `pairs`.
    logs = np.zeros((window, window))  # The log of each merged class's count.
    table = np.arange(_TABULATED) * np.log(np.arange(_TABULATED).clip(1))
    state = pairs, totals, gains, logs, table

    def enter(node: int, slot: int) -> None:
        slots[node], totals[slot] = slot, bigrams.counts[node]
        for row, cells in (node, pairs[slot]), (len(slots) + node, pairs[:, slot]):
            span = slice(graph.offsets[row], graph.offsets[row + 1])
            cells[:] = np.bincount(slots[graph.values[span]] + 1, bigrams.weights[span], size + 1)[
                1:
            ]
        _admit(slot, *state)

    def merge() -> int:
        kept, freed = _merge_best(*state)
        slots[slots == freed] = kept
        return freed

    for i in range(bigrams.num_fixed):
        enter(num_words + i, window + i)
    for word in progress(range(num_words), "merging"):
        enter(word, word if word < window else merge())
    for _ in range(window - num):
        merge()
    return np.unique(slots[:num_words], return_inverse=True)[1]


@inline
def _f(n: int, table: np.ndarray) -> float:
    return table[n] if n < _TABULATED else x_log_x(float(n))


@inline
def _joined(x: int, y: int, table: np.ndarray) -> float:
    """What F(n) = n log n gains when two counts become one."""
    return _f(x + y, table) - _f(x, table) - _f(y, table)


@kernel
def _share(c: int, sign: int, pairs: np.ndarray, gains: np.ndarray, table: np.ndarray) -> None:
    """Add the bigrams with class c to the gain of every other merger, or take them away."""
    for cells in pairs[c, : len(gains)].copy(), pairs[: len(gains), c].copy():
        near = np.flatnonzero(cells)
        for i, a in enumerate(near):
            for b in near[:i]:
                gains[a, b] += sign * _joined(cells[a], cells[b], table)


@kernel
def _admit(
    a: int,
    pairs: np.ndarray,
    totals: np.ndarray,
    gains: np.ndarray,
    logs: np.ndarray,
    table: np.ndarray,
) -> None:
    """Take account of a class that is new in its slot. Gains are kept below the diagonal."""
    _share(a, 1, pairs, gains, table)
    if a >= len(gains):
        return
    after, before = np.flatnonzero(pairs[a]), np.flatnonzero(pairs[:, a].copy())
    for b in range(len(gains)):
        gain = _joined(pairs[a, a], pairs[a, b], table) + _joined(pairs[b, a], pairs[b, b], table)
        gain += _joined(pairs[a, a] + pairs[a, b], pairs[b, a] + pairs[b, b], table)
        for c in after:
            if c != a and c != b:
                gain += _joined(pairs[a, c], pairs[b, c], table)
        for c in before:
            if c != a and c != b:
                gain += _joined(pairs[c, a], pairs[c, b], table)
        gains[max(a, b), min(a, b)] = gain
        logs[max(a, b), min(a, b)] = np.log(totals[a] + totals[b])


@kernel
def _merge_best(
    pairs: np.ndarray, totals: np.ndarray, gains: np.ndarray, logs: np.ndarray, table: np.ndarray
) -> tuple[int, int]:
    """Make the best merger. Returns the slot that holds it, and the one that is now free."""
    ends = np.zeros(len(pairs))  # How many bigrams within the window each class is an end of.
    for a in range(len(pairs)):
        for b in range(len(pairs)):
            ends[b] += pairs[a, b]
        ends[a] += pairs[a].sum()
    alone = np.empty(len(gains))
    for a in range(len(gains)):
        alone[a] = ends[a] * np.log(totals[a]) if totals[a] else -np.inf  # An empty slot.
    best, kept, freed = -np.inf, 0, 0
    for a in range(len(gains)):
        for b in range(a):
            gain = gains[a, b] + alone[a] + alone[b] - (ends[a] + ends[b]) * logs[a, b]
            if gain > best:
                best, kept, freed = gain, b, a
    _share(kept, -1, pairs, gains, table)
    _share(freed, -1, pairs, gains, table)
    for c in range(len(pairs)):
        pairs[kept, c] += pairs[freed, c]
        pairs[freed, c] = 0
    for c in range(len(pairs)):
        pairs[c, kept] += pairs[c, freed]
        pairs[c, freed] = 0
    totals[kept], totals[freed] = totals[kept] + totals[freed], 0
    _admit(kept, pairs, totals, gains, logs, table)
    return kept, freed
