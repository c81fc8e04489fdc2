"""The likelihood of one factor, and its gradient.

An event's contexts, in template order, are a path in a tree. Going down to a node multiplies the
scores of only those outcomes that have a weight in its context, so one walk of the tree gives
every normaliser and every expectation without touching any other outcome.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.index import ABSENT, intern
from lm.kernel import inline, kernel, simd_kernel
from lm.model_m.features import Features

_FULL_SHARE = 1 / 4


@dataclass(frozen=True)
class Likelihood:
    features: Features
    nodes: np.ndarray  # The tree, depth first, as rows of (depth, context, count of events).
    shape: tuple[int, int]  # The most contexts, and the most outcomes, of any event.

    @classmethod
    def of(
        cls,
        keys: np.ndarray,
        templates: np.ndarray,
        outcomes: np.ndarray,
        sizes: np.ndarray,
        counts: np.ndarray,
    ) -> Self:
        """Each event has a row of context keys, an outcome among `sizes`, and a count.

        `templates` has the number of each column's template.
        """
        paths, firsts = intern(keys)
        distinct, width = keys.ravel()[firsts], keys.shape[1]
        order = _sort_paths(paths, len(firsts))
        paths = paths[order]
        # Number the contexts as the walk meets them, so that it reads memory in order.
        old, firsts = _renumber(paths, len(firsts))
        counts = counts[order]
        contexts = distinct[old], sizes[order[firsts // width]], templates[firsts % width]
        features = Features.count(contexts, paths, outcomes[order], counts, _FULL_SHARE)
        return cls(features, _tree(paths, counts), (width, int(sizes.max())))

    def normalise(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of the events' log normalisers, and each feature's expected count.

        The counts last until the next call.
        """
        gains, expected = self._scratch
        np.exp(weights, out=gains, dtype=np.float64)
        expected[:] = 0
        sizes, rows = self.features.sizes, self.features.outcomes
        table = sizes, rows.offsets.view(np.uint64), rows.values
        return _expect(self.nodes, *table, gains, expected, *self.shape), expected

    @cached_property
    def _scratch(self) -> np.ndarray:
        return np.empty((2, len(self.features.observed)))

    def cost(self, weights: np.ndarray) -> float:
        """-log likelihood."""
        return self.normalise(weights)[0] - float(
            (self.features.observed * weights).sum(dtype=float)
        )


@kernel
def _sort_paths(paths: np.ndarray, num_contexts: int) -> np.ndarray:
    """The rows' lexical order, by a radix sort of the columns."""
    order, spare = np.arange(len(paths)), np.empty(len(paths), np.int64)
    digits = np.empty(len(paths), np.int32)
    for column in range(paths.shape[1] - 1, -1, -1):
        starts = np.zeros(num_contexts + 2, np.int32)
        for i in range(len(order)):
            digits[i] = paths[order[i], column] + 1
        for digit in digits:
            starts[digit + 1] += 1
        for i in range(num_contexts):
            starts[i + 1] += starts[i]
        for i in range(len(order)):
            spare[starts[digits[i]]] = order[i]
            starts[digits[i]] += 1
        order, spare = spare, order
    return order


@kernel
def _renumber(paths: np.ndarray, num_contexts: int) -> tuple[np.ndarray, np.ndarray]:
    """Renumber in place, by first appearance. Returns the old numbers, and those flat positions."""
    new = np.full(num_contexts, ABSENT, np.int32)
    old, firsts = np.empty(num_contexts, np.int32), np.empty(num_contexts, np.int64)
    cells, count = paths.reshape(-1), 0
    for i in range(len(cells)):
        if cells[i] != ABSENT:
            if new[cells[i]] == ABSENT:
                new[cells[i]], old[count], firsts[count] = count, cells[i], i
                count += 1
            cells[i] = new[cells[i]]
    return old, firsts


@kernel
def _tree(paths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    nodes = np.empty((paths.size, 3), np.int32)
    stack = np.empty(paths.shape[1], np.int64)  # The nodes of the last path.
    size = height = 0
    for row in range(len(paths)):
        depth = 0
        for context in paths[row]:
            if context == ABSENT:
                continue
            if depth >= height or nodes[stack[depth], 1] != context:
                nodes[size, 0], nodes[size, 1], nodes[size, 2] = depth, context, 0
                stack[depth], height = size, depth + 1
                size += 1
            depth += 1
        nodes[stack[depth - 1], 2] += counts[row]
    return nodes[:size]


@inline
def _enter(y: int, depth: int, gain: float, scores: np.ndarray, above: np.ndarray) -> float:
    """Apply a weight. Returns what it adds to the normaliser."""
    above[depth, y] = score = scores[y]
    scores[y] = score * gain
    return score * gain - score


@inline
def _leave(
    y: int, depth: int, mass: float, scores: np.ndarray, changes: np.ndarray, above: np.ndarray
) -> float:
    """Undo a weight. Returns its expected count, plus `changes[y]` as it was on entering."""
    score, change, restored = scores[y], changes[y], above[depth, y]
    scores[y], changes[y] = restored, change + (score - restored) * mass
    return score * mass + change


@simd_kernel
def _expect(
    nodes: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    outcomes: np.ndarray,
    gains: np.ndarray,
    expected: np.ndarray,
    height: int,
    width: int,
) -> float:
    """Add up log normalisers and expected counts.

    A node's mass is the sum of count / normaliser over the events under it. An outcome's expected
    count there is its score times that mass, plus what deeper nodes added by changing the score:
    the growth of `changes` between entering the node and leaving it.
    """
    scores, changes = np.ones(width), np.zeros(width)
    above = np.empty((height, width))  # Scores as they were before each open node.
    contexts, normalisers, masses = np.empty(height, np.int32), np.empty(height), np.empty(height)
    cost, top = 0.0, 0
    for node in range(len(nodes) + 1):
        depth = nodes[node, 0] if node < len(nodes) else 0
        while top > depth:
            top -= 1
            mass, context = masses[top], contexts[top]
            start, stop = offsets[context], offsets[context + 1]
            if stop - start == sizes[context]:
                for y in range(stop - start):
                    expected[start + y] += _leave(y, top, mass, scores, changes, above)
            else:
                for i in range(start, stop):
                    expected[i] += _leave(outcomes[i], top, mass, scores, changes, above)
            if top:
                masses[top - 1] += mass
        if node == len(nodes):
            break
        context, count = nodes[node, 1], nodes[node, 2]
        normaliser = normalisers[top - 1] if top else float(sizes[context])
        start, stop = offsets[context], offsets[context + 1]
        if stop - start == sizes[context]:
            for y in range(stop - start):
                expected[start + y] -= changes[y]
                normaliser += _enter(y, top, gains[start + y], scores, above)
        else:
            for i in range(start, stop):
                expected[i] -= changes[outcomes[i]]
                normaliser += _enter(outcomes[i], top, gains[i], scores, above)
        contexts[top], normalisers[top], masses[top] = context, normaliser, count / normaliser
        if count:
            cost += count * np.log(normaliser)
        top += 1
    return cost
