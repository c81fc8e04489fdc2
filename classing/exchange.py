"""The exchange algorithm: move each word in turn to the class that gains most mutual information.

With F(n) = n log n, that is the sum of F over class bigram counts less twice its sum over class
counts. Every class is ranked by a vectorised estimate, and the winner is checked exactly.
"""

import numpy as np

from classing.bigrams import Bigrams
from lm.jobs import progress
from lm.kernel import inline, simd_kernel

_MAX_PASSES = 50
_TOLERANCE = 1e-4  # Stop when a pass gains fewer nats than this for each bigram.


def exchange(bigrams: Bigrams, classes: np.ndarray, num: int) -> np.ndarray:
    """Improve an assignment of the words to `num` classes. No class is left empty."""
    nodes = np.r_[classes, num + np.arange(bigrams.num_fixed)].astype(np.int32)
    pairs = bigrams.class_counts(nodes)
    # [0, c, k] counts k followed by c and [1, c, k] the reverse: both run along the candidates k.
    cells = np.stack([pairs.T, pairs]).astype(np.int32, order="C")
    totals = pairs.sum(0).astype(np.int32)
    graph = bigrams.neighbours.offsets, bigrams.neighbours.values, bigrams.weights, bigrams.counts
    for _ in progress(range(_MAX_PASSES), "exchanging"):
        gain = _sweep(*graph, len(bigrams.words), num, nodes, cells, totals)
        if gain <= _TOLERANCE * totals.sum():
            break
    return nodes[: len(bigrams.words)]


@inline
def x_log_x(x: float) -> float:
    return x * np.log(x) if x > 0 else 0.0


@inline
def _rise(base: float, n: float) -> float:
    return x_log_x(float(base + n)) - x_log_x(float(base))


@inline
def _rough_rise(base: np.float32, n: np.float32) -> np.float32:
    """F(base + n) - F(base) - n, to about n / 1000, as n times the log of a point between them."""
    f = np.float32
    point = base + n * (base + f(0.202) * n) / (f(2) * base + f(0.202 * np.e) * n)
    bits = f(point).view(np.int32)
    m = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32) - f(1)  # The mantissa, less 1.
    log_mantissa = m * (f(0.99744) + m * (f(-0.47128) + m * (f(0.22568) - m * f(0.05875))))
    return n * (f(np.int32((bits >> 23) - 127)) * f(np.log(2)) + log_mantissa)


@inline
def _shift(
    cells: np.ndarray, near: np.ndarray, found: np.ndarray, counts: np.ndarray, k: int, sign: int
) -> None:
    """Add a word's bigrams to class k, or take them away."""
    for side in range(2):
        for c in near[side, : found[side]]:
            cells[side, c, k] += sign * counts[side, c]
            cells[1 - side, k, c] += sign * counts[side, c]


@inline
def _diagonal(cell: int, after: int, before: int, loops: int) -> float:
    """What the two sides' separate sums miss, as they both add to the cell of k with itself."""
    return _rise(cell, after + before + loops) - _rise(cell, after) - _rise(cell, before)


@simd_kernel
def _sweep(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    word_counts: np.ndarray,
    num_words: int,
    num: int,
    classes: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
) -> float:
    """One pass over the words. Returns the gain."""
    counts = np.zeros((2, len(totals)), np.int32)  # The word's bigrams with each class,
    near, found = np.empty((2, len(totals) + 1), np.uint32), np.zeros(2, np.int64)  # where not 0.
    gains, exact = np.empty(num, np.float32), np.empty(2)
    total_gain = 0.0
    for word in range(num_words):
        old, count, loops = classes[word], word_counts[word], 0
        if totals[old] == count:
            continue
        for side in range(2):
            size = 0
            row = side * len(classes) + word
            for i in range(offsets[row], offsets[row + 1]):
                if neighbours[i] == word:
                    loops = weights[i]
                    continue
                c = np.uint32(classes[neighbours[i]])
                near[side, size] = c
                size += counts[side, c] == 0
                counts[side, c] += weights[i]
            found[side] = size
        _shift(cells, near, found, counts, old, -1)
        cells[0, old, old] -= loops
        cells[1, old, old] -= loops
        totals[old] -= count

        for k in range(num):
            gains[k] = np.float32(-2) * _rough_rise(np.float32(totals[k]), np.float32(count))
        for side in range(2):
            for c in near[side, : found[side]]:
                n = np.float32(counts[side, c])
                for k in range(num):
                    gains[k] += _rough_rise(np.float32(cells[side, c, k]), n)
        new = 0
        for k in range(num):
            if loops or (counts[0, k] and counts[1, k]):
                gains[k] += _diagonal(cells[0, k, k], counts[0, k], counts[1, k], loops)
        best = gains[0]
        for k in range(num):
            if gains[k] > best:
                new, best = k, gains[k]

        if new != old:
            for i in range(2):
                k = new if i else old
                exact[i] = _diagonal(cells[0, k, k], counts[0, k], counts[1, k], loops)
                exact[i] -= 2 * _rise(totals[k], count)
                for side in range(2):
                    for c in near[side, : found[side]]:
                        exact[i] += _rise(cells[side, c, k], counts[side, c])
            if exact[1] > exact[0] + 1e-6:
                total_gain += exact[1] - exact[0]
            else:
                new = old
        _shift(cells, near, found, counts, new, 1)
        cells[0, new, new] += loops
        cells[1, new, new] += loops
        totals[new] += count
        classes[word] = new
        counts[:] = 0
    return total_gain
