"""Composition of lattices with language models.

A whole batch advances one layer of states at a time. So models price many arcs in each call, and
pruning sees the new costs of all that came before.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lm.index import intern, mix
from lm.jobs import progress
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from rescore.data.lattice import FINAL, LMWT, NO_START, Lattices, group
from rescore.lattices.automata import Automaton

HISTORIES = 16  # How many a state keeps, once its lattice has grown too large.


@dataclass(frozen=True)
class Term:
    """A weighted model, and the tokens that it may read for each word."""

    weight: float
    automaton: Automaton
    tokens: Ragged


def compose(
    lattices: Lattices,
    words: np.ndarray,
    graph: np.ndarray,
    terms: Sequence[Term],
    max_arcs: float = np.inf,
) -> tuple[Lattices, int]:
    """Lattices whose graph costs are `graph` plus the terms, and how many of them were pruned.

    `words` is each arc's row in the terms' `tokens`. A lattice is exact unless it passes
    `max_arcs`; from there on, its states keep only their best histories.
    """
    originals, bounds = _by_layer(lattices)
    originals, bounds, tokens = _by_token(originals, bounds, words, terms)
    sources, targets = lattices.sources[originals], lattices.targets[originals]
    graph, acoustic = graph[originals], lattices.arcs["acoustic"][originals] / LMWT
    columns = offsets_of([len(term.automaton.start) for term in terms])
    states = _States(lattices, [x for term in terms for x in term.automaton.start], sources)
    made, dropped = [], False
    for layer in progress(range(len(bounds) - 1), "composing"):
        parents, arcs = _fan_out(bounds[layer], bounds[layer + 1], sources, states.spans)
        rows, costs = states.rows.take(parents, axis=0), graph.take(arcs)
        for i, term in enumerate(terms):
            ours = rows[:, columns[i] : columns[i + 1]]
            with np.errstate(invalid="ignore"):
                costs += term.weight * term.automaton.step(ours, tokens[i].take(arcs))
        if not (kept := np.isfinite(costs)).all():  # Ruled out, even under a negative weight.
            parents, arcs, rows, costs = (x[kept] for x in (parents, arcs, rows, costs))
            dropped = True
        if layer == len(bounds) - 2:
            children = np.full(len(arcs), FINAL, np.int32)
        else:
            forward = states.forward.take(parents) + costs + acoustic.take(arcs)
            children = states.add(targets.take(arcs), rows, forward, max_arcs)
            if not (kept := children >= 0).all():
                parents, children, arcs, costs = (x[kept] for x in (parents, children, arcs, costs))
        made.append((parents, children, arcs, costs))
    parents, children, arcs, costs = map(np.concatenate, zip(*made, strict=True))
    copies = lattices.arcs.take(originals).take(arcs)
    copies["graph"] = costs
    result = lattices.rebuilt(np.concatenate(states.owners), parents, children, copies)
    pruned = int(states.pruned.sum())
    return result.connected() if pruned or dropped else result, pruned


class _States:
    """The states made so far. Each is a state of a lattice, and a row of the automata's states."""

    def __init__(self, lattices: Lattices, start: list[int], sources: np.ndarray) -> None:
        started = np.flatnonzero(lattices.starts != NO_START)
        self.owners = [started]
        self.rows = np.tile(np.array(start, np.int32), (len(started), 1))
        self.forward = np.zeros(len(started))  # The cost of the best way here.
        self.pruned = np.zeros(len(lattices), bool)
        # For each state of the lattices, the range of ours that stand for it.
        self.spans = np.zeros((len(lattices.owners), 2), np.int64)
        self.spans[lattices.starts[started]] = np.arange(len(started))[:, None] + [0, 1]
        self._count, self._lattices = len(started), lattices
        self._degrees = np.bincount(sources, minlength=len(self.spans))
        self._sizes = np.zeros(len(lattices))  # In arcs.

    def add(
        self, places: np.ndarray, rows: np.ndarray, costs: np.ndarray, max_arcs: float
    ) -> np.ndarray:
        """The state that each arc leads to, or -1. Arcs to one place must be adjacent."""
        ids, firsts = intern(_fingerprints(places, rows))
        forward = np.full(len(firsts), np.inf)
        np.minimum.at(forward, ids, costs)
        places = places[firsts]
        owners = self._lattices.owners[places]
        self._sizes += np.bincount(owners, self._degrees[places], len(self._sizes))
        if self._sizes.max() > max_arcs:
            keep = (self._sizes <= max_arcs)[owners]
            _keep_best(places, forward, keep)
            self.pruned[owners[~keep]] = True
            ids = np.where(keep, np.cumsum(keep) - 1, -1 - self._count).astype(np.int32)[ids]
            firsts, forward, places, owners = (x[keep] for x in (firsts, forward, places, owners))
        start, self._count = self._count, self._count + len(firsts)
        if self._count > len(self.forward):
            self.rows = np.resize(self.rows, (2 * self._count, rows.shape[1]))
            self.forward = np.resize(self.forward, 2 * self._count)
        self.rows[start : self._count] = rows.take(firsts, 0)
        self.forward[start : self._count] = forward
        self.owners.append(owners)
        runs = np.flatnonzero(places != np.append(-1, places[:-1]))
        self.spans[places[runs], 0] = start + runs
        self.spans[places[runs], 1] = start + np.append(runs, len(places))[1:]
        return ids + start


def _by_layer(lattices: Lattices) -> tuple[np.ndarray, np.ndarray]:
    """The arcs by target, and where each layer of targets begins. Final weights are the last."""
    layers, count = lattices.layers, len(lattices.owners)
    ranks = np.full(count + 1, count, np.int32)
    ranks[layers.values] = np.arange(count)
    entering = group(ranks.take(lattices.targets), count + 1)
    return entering.values, entering.offsets[np.append(layers.offsets, count + 1)]


def _by_token(
    arcs: np.ndarray, bounds: np.ndarray, words: np.ndarray, terms: Sequence[Term]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each term's token for each arc. An arc is repeated for every token that its word can be."""
    tokens: list[np.ndarray] = []
    for term in terms:
        if len(term.tokens.values) == len(term.tokens):
            tokens.append(term.tokens.values.take(words.take(arcs)))
        else:
            choices = term.tokens.take(words[arcs])
            arcs, bounds = arcs[choices.rows], choices.offsets[bounds]
            tokens = [*(earlier[choices.rows] for earlier in tokens), choices.values]
    return arcs, bounds, tokens


@kernel
def _fan_out(
    start: int, stop: int, sources: np.ndarray, spans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each arc from `start` to `stop` with each state that stands for its source."""
    size = 0
    for arc in range(start, stop):
        size += spans[sources[arc], 1] - spans[sources[arc], 0]
    states, arcs = np.empty(size, np.int64), np.empty(size, np.int64)
    at = 0
    for arc in range(start, stop):
        for state in range(spans[sources[arc], 0], spans[sources[arc], 1]):
            states[at], arcs[at] = state, arc
            at += 1
    return states, arcs


@kernel
def _keep_best(places: np.ndarray, costs: np.ndarray, keep: np.ndarray) -> None:
    """Also keep the HISTORIES cheapest at each place, whose states are adjacent."""
    best, count = np.empty(HISTORIES + 1, np.int64), 0
    for i in range(len(places)):
        if keep[i]:
            continue
        if count and places[best[0]] != places[i]:
            count = 0
        rank = count
        while rank and costs[best[rank - 1]] > costs[i]:
            best[rank], rank = best[rank - 1], rank - 1
        best[rank], keep[i] = i, True
        if count == HISTORIES:
            keep[best[count]] = False
        count = min(count + 1, HISTORIES)


@kernel
def _fingerprints(places: np.ndarray, rows: np.ndarray) -> np.ndarray:
    keys = np.empty(len(places), np.int64)
    for i in range(len(places)):
        key = places[i] << 32
        for j in range(rows.shape[1]):
            key = mix(key, rows[i, j] & 0xFFFFFFFF)
        keys[i] = key
    return keys
