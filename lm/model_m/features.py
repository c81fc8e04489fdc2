"""The features of one factor: each context, with the outcomes that were seen in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.index import ABSENT
from lm.kernel import kernel
from lm.model_m.rows import fill_rows
from lm.ragged import Ragged


@dataclass(frozen=True)
class Features:
    keys: np.ndarray  # Of each context,
    sizes: np.ndarray  # how many outcomes are on offer there,
    templates: np.ndarray  # the number of its template,
    outcomes: Ragged  # and the outcomes seen there, each of which has a weight.
    observed: np.ndarray  # The count of each feature; 0 for those that only fill a row.

    @classmethod
    def count(
        cls,
        contexts: tuple[np.ndarray, np.ndarray, np.ndarray],
        paths: np.ndarray,
        outcomes: np.ndarray,
        counts: np.ndarray,
        full_share: float,
    ) -> Self:
        """`contexts` is the first three fields. An event has a row of their numbers, or ABSENT."""
        keys, sizes, _ = contexts
        *seen, totals = _count(paths, outcomes, counts, len(keys), int(outcomes.max()) + 1)
        rows, places = fill_rows(Ragged(*seen), sizes, full_share)
        observed = np.zeros(len(rows.values), np.float32)
        observed[places] = totals
        return cls(*contexts, rows, observed)


@kernel
def _count(
    paths: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, num_contexts: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each context's outcomes, sorted, as values and offsets; and their counts."""
    ends = np.zeros(num_contexts + 1, np.int64)
    for context in paths.reshape(-1):
        ends[context + 1] += context != ABSENT
    for context in range(num_contexts):
        ends[context + 1] += ends[context]
    # Events are dealt to their contexts in the order of their outcomes, so no row needs sorting.
    starts = np.zeros(width + 1, np.int64)
    for outcome in outcomes:
        starts[outcome + 1] += 1
    for outcome in range(width):
        starts[outcome + 1] += starts[outcome]
    order = np.empty(len(outcomes), np.int32)
    for i, outcome in enumerate(outcomes):
        order[starts[outcome]] = i
        starts[outcome] += 1
    seen, totals = np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.float32)
    tops = ends[:-1].copy()
    for event in order:
        for context in paths[event]:
            if context != ABSENT:
                top = tops[context]
                if top > ends[context] and seen[top - 1] == outcomes[event]:
                    totals[top - 1] += counts[event]
                else:
                    seen[top], totals[top], tops[context] = outcomes[event], counts[event], top + 1
    size = 0
    for context in range(num_contexts):
        start, ends[context] = ends[context], size
        for i in range(start, tops[context]):
            seen[size], totals[size] = seen[i], totals[i]
            size += 1
    ends[-1] = size
    return seen[:size].copy(), ends, totals[:size].copy()
