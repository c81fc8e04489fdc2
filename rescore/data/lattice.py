"""Lattices: the one type that every lattice reader makes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lm.errors import InputError
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of

FINAL = -1  # The target of an arc that stands for a final weight.
NO_START = -1
MAX_DEPTH = 200_000  # Arcs on one path.
LMWT = 10  # What acoustic costs are divided by, unless the user says otherwise.

# `label` is a word id, or 0 for none. `alignment` is a row of `Lattices.alignments`.
ARC = np.dtype([("label", "i4"), ("graph", "f4"), ("acoustic", "f4"), ("alignment", "i4")])


@dataclass(frozen=True)
class Lattices:
    """A batch of lattices, with states and arcs numbered through the whole batch.

    Lattice i has states `states[i]` to `states[i + 1]`, and state s has arcs `offsets[s]` to
    `offsets[s + 1]`, of which at most one leads to FINAL.
    """

    source: str  # For error messages.
    keys: list[str]
    states: np.ndarray
    starts: np.ndarray  # Each lattice's start state, or NO_START.
    offsets: np.ndarray
    targets: np.ndarray  # int32
    arcs: np.ndarray  # ARC
    alignments: Ragged  # Transition ids.
    compact: bool = True  # If not, as in Kaldi's Lattice, no arc has more than one transition id.

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each state's lattice."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.states))

    @cached_property
    def sources(self) -> np.ndarray:
        """The state that each arc leaves."""
        return Ragged(self.targets, self.offsets).rows

    @cached_property
    def layers(self) -> Ragged:
        """The states, in rows such that every arc leads to a later row."""
        depths = _depths(self.offsets, self.targets)
        if (depths < 0).any():
            problem = "has a cycle. Only acyclic lattices, as decoders write, can be used."
            raise self.error(self.owners[depths.argmin()], problem)
        if depths.max(initial=0) > MAX_DEPTH:
            problem = f"has a path of over {MAX_DEPTH:,} arcs. Decode shorter segments."
            raise self.error(self.owners[depths.argmax()], problem)
        return group(depths, depths.max(initial=0) + 1)

    def error(self, lattice: int | np.integer, message: str) -> InputError:
        return InputError(f"{self.source}: the lattice of {self.keys[lattice]!r} {message}")

    def arc_error(self, arc: int | np.integer, message: str) -> InputError:
        return self.error(self.owners[self.sources[arc]], message)

    def check_costs(self) -> None:
        valid = np.minimum(self.arcs["graph"], self.arcs["acoustic"]) > -np.inf
        if not valid.all():
            raise self.arc_error(valid.argmin(), "has a cost of nan or -inf. Decode it again.")

    def costs(self, lmwt: float = LMWT, penalty: float = 0.0) -> np.ndarray:
        """Each arc's cost as Kaldi's scoring has it, in float64."""
        costs = self.arcs["acoustic"] / np.float64(lmwt) + self.arcs["graph"]
        return costs + penalty * (self.arcs["label"] != 0) if penalty else costs

    def costs_to_end(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each arc, the cost of the best way to the end through it; and each state's best."""
        return _costs_to_end(self.layers.values, self.offsets, self.targets, costs)

    def connected(self) -> "Lattices":
        """Without the arcs and states from which the end cannot be reached."""
        through, best = self.costs_to_end(self.costs())
        kept = np.flatnonzero(through < np.inf)
        alive = offsets_of(best >= 0)
        numbers = np.append(np.where(best >= 0, alive[:-1], NO_START), FINAL).astype(np.int32)
        return replace(
            self,
            states=alive[self.states],
            starts=numbers[self.starts],
            offsets=offsets_of(np.bincount(numbers[self.sources[kept]], minlength=alive[-1])),
            targets=numbers[self.targets[kept]],
            arcs=self.arcs.take(kept),
        )

    def rebuilt(
        self, owners: np.ndarray, sources: np.ndarray, targets: np.ndarray, arcs: np.ndarray
    ) -> "Lattices":
        """Other lattices for the same keys, from states and arcs in any order.

        `owners` is each state's lattice, and each lattice starts in the first of its states.
        """
        states = group(owners, len(self))
        numbers = np.full(len(owners) + 1, FINAL, np.int32)
        numbers[states.values] = np.arange(len(owners))
        leaving = group(numbers.take(sources), len(owners))
        return replace(
            self,
            states=states.offsets,
            starts=np.where(states.lengths, states.offsets[:-1], NO_START),
            offsets=leaving.offsets,
            targets=numbers.take(targets.take(leaving.values)),
            arcs=arcs.take(leaving.values),
        )


def make_arcs(
    labels: np.ndarray, graph: np.ndarray, acoustic: np.ndarray, alignments: np.ndarray | int
) -> np.ndarray:
    arcs = np.empty(len(labels), ARC)
    with np.errstate(over="ignore"):
        arcs["label"], arcs["graph"], arcs["acoustic"] = labels, graph, acoustic
    arcs["alignment"] = alignments
    return arcs


def group(keys: np.ndarray, count: int) -> Ragged:
    """Row k has the positions where `keys` is k, in order. Keys are from 0 to `count`."""
    return Ragged(*_group(np.asarray(keys, np.int32), int(count)))


@kernel
def _group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    ends = np.zeros(count + 2, np.int64)
    for key in keys:
        ends[key + 2] += 1
    for key in range(count):
        ends[key + 2] += ends[key + 1]
    positions = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        positions[ends[keys[i] + 1]] = i
        ends[keys[i] + 1] += 1
    return positions, ends[:-1]


@kernel
def _depths(offsets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The most arcs that lead up to each state, or -1 on and after a cycle (Kahn's algorithm)."""
    count = len(offsets) - 1
    waiting, depths = np.zeros(count, np.int64), np.empty(count, np.int32)
    for target in targets:
        if target != FINAL:
            waiting[target] += 1
    queue, done, queued = np.empty(count, np.int64), 0, 0
    for state in range(count):
        depths[state] = -1 if waiting[state] else 0
        if not waiting[state]:
            queue[queued] = state
            queued += 1
    while done < queued:
        state = queue[done]
        done += 1
        for target in targets[offsets[state] : offsets[state + 1]]:
            if target != FINAL:
                waiting[target] -= 1
                if not waiting[target]:
                    depths[target], queue[queued] = depths[state] + 1, target
                    queued += 1
    return depths


@kernel
def _costs_to_end(
    order: np.ndarray, offsets: np.ndarray, targets: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    through, best = np.empty(len(costs)), np.empty(len(order), np.int64)
    to_end = np.zeros(len(order) + 1)  # FINAL reads the last one.
    for state in order[::-1]:
        lowest, best[state] = np.inf, -1
        for arc in range(offsets[state], offsets[state + 1]):
            through[arc] = costs[arc] + to_end[targets[arc]]
            if through[arc] < lowest:
                lowest, best[state] = through[arc], arc
        to_end[state] = lowest
    return through, best
