"""The best paths of lattices, each with other words than the rest."""

import heapq
import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import expand
from lm.corpus import Labels
from lm.index import mix
from lm.kernel import inline, kernel
from lm.ragged import Ragged, offsets_of
from lm.vocab import BOS, SPECIAL
from rescore.data.lattice import FINAL, LMWT, NO_START, Lattices
from rescore.data.lists import AC_COST, LM_COST, NBest
from rescore.data.symbols import Symbols

log = logging.getLogger(__name__)

_NONE, _NOT_YET = -1, -2


@dataclass(frozen=True)
class Paths:
    """Lattice i has paths `offsets[i]` to `offsets[i + 1]`, best first.

    A path is a row of arcs that ends with a final weight. A lattice that has none gets an empty
    row, so that no utterance is lost.
    """

    lattices: Lattices
    offsets: np.ndarray
    arcs: Ragged

    @classmethod
    def best(cls, lattices: Lattices, n: int, lmwt: float = LMWT, penalty: float = 0.0) -> Self:
        """The best path of each of the `n` best word sequences."""
        through, best = lattices.costs_to_end(lattices.costs(lmwt, penalty))
        graph = lattices.offsets, lattices.targets, np.ascontiguousarray(lattices.arcs["label"])
        starts = lattices.starts.astype(np.int64)
        arcs, lengths, counts = _search(starts, *graph, through, best, n)
        return cls(lattices, offsets_of(counts), Ragged.from_lengths(arcs, lengths))

    @cached_property
    def labels(self) -> Ragged:
        """Each path's word ids."""
        labels = self.arcs.map(self.lattices.arcs["label"])
        return labels.filter(labels.values != 0)

    def alignments(self) -> Ragged:
        pieces = self.lattices.alignments.take(self.lattices.arcs["alignment"][self.arcs.values])
        return pieces.joined(self.arcs.offsets)

    def lists(self, symbols: Symbols) -> NBest:
        arcs = self.lattices.arcs
        costs = {AC_COST: self.arcs.sums(arcs["acoustic"]), LM_COST: self.arcs.sums(arcs["graph"])}
        hypotheses = symbols.corpus(self.labels, self.lattices.source)
        return NBest(self.lattices.keys, self.offsets, hypotheses, costs)

    def report_empty(self) -> None:
        for i in np.flatnonzero(self.arcs.lengths[self.offsets[:-1]] == 0):
            log.warning("%s", self.lattices.error(i, "has no path: its hypothesis is empty."))

    def tree(self, extra_costs: np.ndarray) -> Lattices:
        """Lattices of just these paths, each with an extra graph cost on its final weight."""
        owners = np.repeat(np.arange(len(self.lattices), dtype=np.int32), np.diff(self.offsets))
        as_words = Ragged(self.arcs.values + len(SPECIAL), self.arcs.offsets)
        nodes, walks = expand(as_words, None, Labels(self.lattices.keys, owners))
        extra, node_owners = np.zeros(len(nodes)), np.empty(len(nodes), np.int32)
        extra[walks.values[walks.offsets[1:] - 2]] = extra_costs  # The node before </s>.
        node_owners[walks.values] = owners[walks.rows]
        edges = np.flatnonzero(nodes.words >= len(SPECIAL))
        originals = nodes.words[edges] - len(SPECIAL)
        arcs = self.lattices.arcs.take(originals)
        arcs["graph"] += extra[edges]
        is_state = nodes.words == BOS
        is_state[edges] = self.lattices.targets[originals] != FINAL
        numbers = np.where(is_state, np.cumsum(is_state) - 1, FINAL)
        sources = numbers[nodes.parents[edges]]
        return self.lattices.rebuilt(node_owners[is_state], sources, numbers[edges], arcs)


@inline
def _next_best(through: np.ndarray, first: int, stop: int, arc: int) -> int:
    """Of the arcs `first` to `stop`, the one that ranks next after `arc`."""
    found, lowest = _NONE, np.inf
    for other in range(first, stop):
        cost = through[other]
        if cost < lowest and (cost > through[arc] or (cost == through[arc] and other > arc)):
            found, lowest = other, cost
    return found


@kernel
def _search(
    starts: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    labels: np.ndarray,
    through: np.ndarray,
    best: np.ndarray,
    n: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take the cheapest detour from a known path, and follow the best arcs from there to the end.

    Detours are taken in order of cost, so one that reaches a state with words that have reached it
    before can only give dearer copies of word sequences, and is dropped.
    """
    runners_up = np.full(len(targets), _NOT_YET)
    found, lengths = [np.int32(0) for _ in range(0)], [0 for _ in range(0)]
    counts = np.zeros(len(starts), np.int64)
    for lattice, start in enumerate(starts):
        if start == NO_START or best[start] == _NONE:
            counts[lattice] = 1
            lengths.append(0)
            continue
        steps = [(_NONE, _NONE, start, 1)]  # The step before, the arc, its target, and the words.
        detours = [(through[best[start]], 0, best[start])]  # The whole cost, a step, the next arc.
        seen = {0}
        while detours and counts[lattice] < n:
            cost, step, arc = heapq.heappop(detours)
            _, _, state, words = steps[step]
            while state != FINAL:
                if n > 1:
                    if runners_up[arc] == _NOT_YET:
                        runners_up[arc] = _next_best(
                            through, offsets[state], offsets[state + 1], arc
                        )
                    other = runners_up[arc]
                    if other != _NONE:
                        heapq.heappush(
                            detours, (cost + (through[other] - through[arc]), step, other)
                        )
                    if labels[arc]:
                        words = mix(words, labels[arc]) + 1
                    known = len(seen)
                    seen.add(mix(words, targets[arc] << 32))
                    if len(seen) == known:
                        break
                state = np.int64(targets[arc])
                steps.append((step, arc, state, words))
                step, arc = len(steps) - 1, best[state]
            if state == FINAL:
                first = len(found)
                while step:
                    found.append(np.int32(steps[step][1]))
                    step = steps[step][0]
                for i in range((len(found) - first) // 2):
                    found[first + i], found[-1 - i] = found[-1 - i], found[first + i]
                lengths.append(len(found) - first)
                counts[lattice] += 1
    return np.array(found), np.array(lengths), counts
