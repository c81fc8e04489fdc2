"""One trained exponential model over a small set of outcomes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.automaton import Arcs, read_histories
from lm.index import ABSENT, BLOCK, Index, find_all
from lm.kernel import LANES, fill_lanes, inline, multiply_lanes, prefetch, simd_kernel, sum_lanes
from lm.model_m.rows import fill_rows
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader, fill_keys
from lm.ragged import Ragged
from lm.store import Stored, require, within

_FULL_SHARE = 1 / 6  # A row with weights for this share of the outcomes is quicker to apply whole.
_MOST_SCORES = 1 << 16  # A block ends early once its runs have so many outcomes.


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

    def multiply(
        self,
        probabilities: np.ndarray,
        arcs: Arcs,
        reader: ContextReader,
        symbols: Symbols,
        choices: np.ndarray,
    ) -> None:
        """Multiply in each wanted arc's probability. `choices` is ours of `symbols.choices`."""
        _multiply(
            probabilities,
            (arcs.by_parent, arcs.parents, arcs.words, symbols.states_of(reader, arcs)),
            (symbols.table, choices, *reader.atoms, reader.memory, len(reader.columns)),
            (self.contexts.keys, self.contexts.slots),
            (self.outcomes.offsets, self.outcomes.values, self.gains),
        )

    def validate(self) -> None:
        require(len(self.outcomes) == len(self.contexts.keys))
        require(self.gains.shape == self.outcomes.values.shape and self.gains.dtype == np.float32)
        require(
            within(self.outcomes.values, 0, 1 << 31) and self.outcomes.values.dtype == np.uint32
        )
        require(not self.gains.size or 0 < self.gains.min() <= self.gains.max() < np.inf)


@inline
def _aligned(size: int) -> np.ndarray:
    """Floats that start a cache line."""
    array = np.empty(size + 16, np.float32)
    return array[(-np.int64(array.ctypes.data) & 63) // 4 :]


@inline
def _runs(arcs: tuple, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The arcs that leave a choice, and the offsets of their runs that share one distribution."""
    order, parents, words, states = arcs
    chosen, starts = np.empty(len(order), np.uint32), np.empty(len(order) + 1, np.uint32)
    count = 0
    for arc in order:
        chosen[count] = arc
        count += choices[np.uint32(words[np.uint32(arc)]), 2] > 1
    runs, parent, state, group = 0, -2, 0, 0
    for i in range(count):
        arc = chosen[i]
        own = choices[np.uint32(words[arc]), 0]
        starts[runs] = i
        runs += (parents[arc] != parent) | (states[arc] != state) | (own != group)
        parent, state, group = parents[arc], states[arc], own
    starts[runs] = count
    return chosen, starts[: runs + 1]


@inline
def _apply(
    rows: np.ndarray, sizes: np.ndarray, bases: np.ndarray, table: tuple, scores: np.ndarray
) -> None:
    """Multiply the `rows[:, i]` of the table into the scores that start at `bases[i]`."""
    offsets, outcomes, gains = table
    found, count = np.empty((rows.size, 3), np.uint32), np.uint32(0)
    for column in range(len(rows)):
        for i in range(len(sizes)):
            found[count, 0], found[count, 1] = i, rows[column, i]
            count = np.uint32(count + (rows[column, i] != ABSENT))
    for j in range(count):
        row = found[j, 1]
        found[j, 1], found[j, 2] = offsets[row], offsets[np.uint32(row + 1)]
    full, sparse = np.empty(count, np.uint32), np.empty(count, np.uint32)
    num_full = num_sparse = 0
    for j in range(count):
        start, stop = found[j, 1], found[j, 2]
        prefetch(gains, start)
        prefetch(outcomes, start)
        full[np.uint32(num_full)] = sparse[np.uint32(num_sparse)] = j
        # Full rows are read in whole vectors, for which the very last leave no room.
        is_full = (stop - start == sizes[found[j, 0]]) & (stop + LANES <= len(gains))
        num_full, num_sparse = num_full + is_full, num_sparse + (not is_full)
    for j in full[:num_full]:
        base, start = bases[found[j, 0]], found[j, 1]
        for y in range(0, sizes[found[j, 0]], LANES):
            multiply_lanes(scores, base + y, gains, start + y)
    for j in sparse[:num_sparse]:
        base, last = bases[found[j, 0]], np.uint32(sizes[found[j, 0]] - 1)
        for k in range(found[j, 1], found[j, 2]):
            scores[base + min(outcomes[k], last)] *= gains[k]  # A damaged file may point past.


@simd_kernel
def _multiply(
    probabilities: np.ndarray, arcs: tuple, reading: tuple, index: tuple, table: tuple
) -> None:
    """Runs go through each step a block at a time, in loops that are short of branches."""
    _, parents, words, states = arcs
    symbols, choices, atoms, atom_offsets, memory, width = reading
    chosen, starts = _runs(arcs, choices)
    history, templates = np.empty((memory + 1, BLOCK), np.int32), range(len(atom_offsets) - 1)
    leaders, sizes = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    own_states, bases = np.empty(BLOCK, np.int32), np.zeros(BLOCK + 1, np.uint32)
    scores = np.empty(0, np.float32)
    while len(starts) > 1:
        count = 0
        for i in range(min(BLOCK, len(starts) - 1)):
            leaders[i] = arc = chosen[starts[i]]
            sizes[i], own_states[i] = choices[np.uint32(words[arc]), 2], states[arc]
            bases[i + 1], count = bases[i] + ((sizes[i] + LANES - 1) & -LANES), i + 1
            if bases[i + 1] > _MOST_SCORES:
                break
        keys, rows = np.empty((width, count), np.int64), np.empty((width, count), np.int32)
        read_histories(parents, words, leaders[:count], history)
        fill_keys(history, own_states, symbols, atoms, atom_offsets, templates, keys)
        find_all(index[0], index[1], keys.reshape(-1), rows.reshape(-1))
        if len(scores) < bases[count]:
            scores = _aligned(2 * bases[count])
        for i in range(count):
            for y in range(0, sizes[i], LANES):
                fill_lanes(scores, bases[i] + y, sizes[i] - y)
        _apply(rows, sizes[:count], bases, table, scores)
        for i in range(count):
            share = 1 / np.float64(sum_lanes(scores, bases[i], bases[i + 1]))
            for j in range(starts[i], starts[i + 1]):
                arc = chosen[j]
                outcome = np.uint32(choices[np.uint32(words[arc]), 1])
                probability = share * scores[bases[i] + outcome]
                probabilities[arc] *= probability if probability > 1e-40 else 1e-40  # Past float32.
        starts = starts[count:]
