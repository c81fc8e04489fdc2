"""One trained exponential model over a small set of outcomes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.index import ABSENT, Index
from lm.kernel import prefetch, simd_kernel
from lm.model_m.rows import fill_rows
from lm.ragged import Ragged
from lm.store import Stored, require, within

_FULL_SHARE = 1 / 6  # A row with weights for this share of the outcomes is quicker to apply whole.


@dataclass(frozen=True)
class Factor(Stored, kind="model-m/factor"):
    """p(outcome) is proportional to the product of its gains, exp(weight), in the active contexts.

    Outcomes are numbered from 0 within the set on offer: all classes, or the members of one.
    A row that is as long as that set lists it in order.
    """

    templates: list[str]
    contexts: Index
    outcomes: Ragged  # A row for each context.
    gains: np.ndarray  # Beside `outcomes.values`.

    @classmethod
    def of(
        cls,
        templates: list[str],
        keys: np.ndarray,
        sizes: np.ndarray,
        outcomes: Ragged,
        gains: np.ndarray,
    ) -> Self:
        """Drop the gains of 1. Each context has a key, a number of outcomes and a sorted row."""
        kept = Ragged.positions(outcomes.offsets).filter(gains != 1)
        used = np.flatnonzero(kept.lengths)
        used = used[np.argsort(keys[used])]  # Siblings' keys are neighbours, and so pack well.
        kept = kept.take(used)
        rows, places = fill_rows(kept.map(outcomes.values), sizes[used], _FULL_SHARE)
        filled = np.ones(len(rows.values), np.float32)
        filled[places] = gains[kept.values]
        return cls(templates, Index.of(keys[used]), rows, filled)

    def costs(self, keys: np.ndarray, outcomes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """For each row of context keys, -log p of an outcome among `sizes` on offer."""
        rows = self.contexts.find(keys)
        table = self.outcomes.offsets, self.outcomes.values, self.gains
        return -np.log(_probabilities(rows, outcomes, sizes, *table))

    def validate(self) -> None:
        require(len(self.outcomes) == len(self.contexts.keys))
        require(self.gains.shape == self.outcomes.values.shape and self.gains.dtype == np.float32)
        require(
            within(self.outcomes.values, 0, 1 << 31) and self.outcomes.values.dtype == np.uint32
        )
        require(not self.gains.size or 0 < self.gains.min() <= self.gains.max() < np.inf)


@simd_kernel
def _probabilities(
    rows: np.ndarray,
    wanted: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    outcomes: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    probabilities = np.empty(len(rows))
    largest = 1
    for size in sizes:
        largest = max(largest, size)
    scores = np.empty(largest, np.float32)
    for event in range(len(rows)):
        if event + 4 < len(rows):  # Rows are all over memory: fetch the coming events' in time.
            for column in range(rows.shape[1]):
                prefetch(offsets, rows[event + 4, column])
                coming = offsets[max(rows[event + 2, column], 0)]
                prefetch(gains, coming)
                prefetch(outcomes, coming)
        size = np.uint64(sizes[event])
        for i in range(size):
            scores[i] = 1
        for column in range(rows.shape[1]):
            row = rows[event, column]
            if row == ABSENT:
                continue
            start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
            if stop - start == size:
                for i in range(size):
                    scores[i] *= gains[start + i]
            else:
                for i in range(start, stop):
                    if outcomes[i] < size:  # Always, unless the file is damaged.
                        scores[outcomes[i]] *= gains[i]
        total = np.float32(0)
        for i in range(size):
            total += scores[i]
        probability = scores[wanted[event]] / np.float64(total)
        probabilities[event] = probability if probability > 1e-40 else 1e-40  # Past float32.
    return probabilities
