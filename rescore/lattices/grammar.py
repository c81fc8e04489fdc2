"""Back-off n-gram models in the shape of Kaldi's G.fst, whose states forget what cannot matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import NO_WORD
from lm.backoff import BackoffModel, ngram_keys
from lm.errors import InputError
from lm.index import ABSENT, Index, intern, probe
from lm.kernel import kernel
from lm.model import MAX_ORDER
from lm.vocab import BOS, EOS
from rescore.data.lattice import FINAL, NO_START, Lattices
from rescore.lattices.automata import Automaton

END = 0  # In an FST, the token of a final weight.

_NOWHERE = -1
_UNIT = 1e-5  # Of the costs that are part of a state.
_STEP = np.dtype([("target", "i4"), ("cost", "f4")])


@dataclass(frozen=True)
class Grammar(Automaton):
    """With exact back-off, a state backs off only for a token that it has no arc for.

    With `epsilon` it always may, and a sentence costs what its cheapest route does, as in a
    decoding graph. A state is then also the cost of being in each state that it backs off to.
    """

    first: int
    index: Index  # Of arcs, by state and token.
    arcs: np.ndarray  # _STEP
    backoffs: np.ndarray  # _STEP, for each state.
    epsilon: bool

    @classmethod
    def from_model(cls, model: BackoffModel, epsilon: bool = False) -> Self | None:
        """As arpa2fst makes it, over the model's word ids; an n-gram's number is its state.

        N-grams whose prefix is not listed have no place, so exact back-off then gives None.
        """
        keys, starts = model.ngrams.keys, model.starts
        root = int(starts[-2])  # The state with no history comes after all others.
        suffixes = np.where(keys < 0, root, keys >> 32)
        prefixes, words = np.full(len(keys), root), keys & 0xFFFFFFFF
        for order in range(2, model.order + 1):
            level = slice(starts[order - 1], starts[order])
            below = suffixes[level]
            wanted = ngram_keys(words[level], prefixes[below])
            prefixes[level] = words[level] if order == 2 else model.ngrams.find(wanted)
            words[level] = words[below]
        listed = ~np.isnan(model.costs)
        placed = listed & (prefixes != ABSENT)
        placed[starts[1] :] &= listed[prefixes[starts[1] :]]
        if not epsilon and (placed != listed).any():
            return None
        ngrams = np.flatnonzero(placed)
        targets = np.where(ngrams < root, ngrams, suffixes[ngrams])
        targets[words[ngrams] == EOS] = root  # So that all routes to the end compete.
        return cls(
            BOS if model.order > 1 else root,
            Index.of(prefixes[ngrams] << 32 | words[ngrams]),
            _steps(targets, model.costs[ngrams]),
            _steps(np.append(suffixes[:root], _NOWHERE), np.append(model.backoffs, 0)),
            epsilon,
        )

    @classmethod
    def from_fst(cls, fst: Lattices, epsilon: bool) -> Self:
        """Over the FST's output labels. Arcs that have none are the back-off arcs."""
        labels, costs, sources = fst.arcs["label"], fst.arcs["graph"], fst.sources
        backs = (labels == 0) & (fst.targets != FINAL)
        backoffs = _steps(np.full(len(fst.owners), _NOWHERE), 0)
        backoffs[sources[backs]] = _steps(fst.targets[backs], costs[backs])
        keys = sources[~backs].astype(np.int64) << 32 | labels[~backs]
        arcs = _steps(fst.targets[~backs].clip(0), costs[~backs])
        grammar = cls(int(fst.starts[0]), Index.of(keys), arcs, backoffs, epsilon)
        distinct = len(intern(keys)[1]) + np.count_nonzero(backoffs["target"] != _NOWHERE)
        if grammar.first == NO_START or distinct < len(labels) or grammar.depth > MAX_ORDER:
            raise InputError(
                f"{fst.source}: is not a back-off n-gram model as arpa2fst makes. "
                "Give the ARPA file instead."
            )
        return grammar

    @cached_property
    def depth(self) -> int:
        """The most times that a state can back off."""
        states, depth = self.backoffs["target"], 0
        while len(states := states[states != _NOWHERE]) and depth <= MAX_ORDER:
            states, depth = self.backoffs["target"][states], depth + 1
        return depth

    @property
    def start(self) -> list[int]:
        row, state, cost = [self.first], self.first, 0.0
        for _ in range(self.depth if self.epsilon else 0):
            if self.backoffs["target"][state] != _NOWHERE:
                state, cost = self.backoffs["target"][state], cost + self.backoffs["cost"][state]
            row.append(round(np.clip(cost / _UNIT, -2e9, 2e9)))
        return row

    def step(self, states: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        tables = self.index.keys, self.index.slots, self.arcs, self.backoffs
        if self.epsilon:
            return _epsilon_step(states, tokens, *tables)
        return _exact_step(states, tokens, self._filters, *tables)

    @cached_property
    def _filters(self) -> np.ndarray:
        """For each state, a bit for each of its tokens modulo 64, which spares most look-ups."""
        filters = np.zeros(len(self.backoffs), np.int64)
        np.bitwise_or.at(filters, self.index.keys >> 32, 1 << (self.index.keys & 63))
        return filters


def _steps(targets: np.ndarray, costs: np.ndarray | float) -> np.ndarray:
    steps = np.empty(len(targets), _STEP)
    steps["target"], steps["cost"] = targets, costs
    return steps


@kernel
def _exact_step(
    states: np.ndarray,
    tokens: np.ndarray,
    filters: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    arcs: np.ndarray,
    backoffs: np.ndarray,
) -> np.ndarray:
    costs = np.zeros(len(tokens))
    for i in range(len(tokens)):
        if tokens[i] == NO_WORD:
            continue
        state, cost, token = np.int64(states[i, 0]), 0.0, tokens[i]
        costs[i] = np.inf
        while state != _NOWHERE:
            if filters[np.uint64(state)] >> (token & 63) & 1:
                arc = slots[probe(keys, slots, state << 32 | token)]
                if arc != ABSENT:
                    found = arcs[np.uint32(arc)]
                    states[i, 0], costs[i] = found["target"], cost + found["cost"]
                    break
            backoff = backoffs[np.uint64(state)]
            state, cost = np.int64(backoff["target"]), cost + backoff["cost"]
    return costs


@kernel
def _epsilon_step(
    states: np.ndarray,
    tokens: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    arcs: np.ndarray,
    backoffs: np.ndarray,
) -> np.ndarray:
    """Determinisation on the fly. All routes end in one state or in those that it backs off to."""
    costs, width = np.zeros(len(tokens)), states.shape[1]
    targets, totals = np.empty(width, np.int64), np.empty(width)
    for i in range(len(tokens)):
        if tokens[i] == NO_WORD:
            continue
        state, routes = np.int64(states[i, 0]), 0
        for level in range(width):
            arc = slots[probe(keys, slots, state << 32 | tokens[i])]
            if arc != ABSENT:
                targets[routes] = arcs[arc]["target"]
                totals[routes] = arcs[arc]["cost"] + (_UNIT * states[i, level] if level else 0.0)
                routes += 1
            state = np.int64(backoffs[state]["target"])
            if state == _NOWHERE:
                break
        if not routes:
            costs[i] = np.inf
            continue
        state, cost = targets[0], np.inf
        for level in range(width):
            for route in range(routes):
                if targets[route] == state:
                    cost = min(cost, totals[route])
            if level == 0:
                states[i, 0], costs[i] = state, cost
            else:
                states[i, level] = np.rint(max(-2e9, min(2e9, (cost - costs[i]) / _UNIT)))
            if backoffs[state]["target"] != _NOWHERE:
                state, cost = np.int64(backoffs[state]["target"]), cost + backoffs[state]["cost"]
    return costs
