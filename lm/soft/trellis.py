"""The token arcs that a prefix tree of words can use.

After each word, some token histories are alive. The next word takes that set, by a block of token
arcs, to another set. Sets recur all over the tree, so each block is built and priced only once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.automaton import Arcs
from lm.errors import InputError
from lm.index import ABSENT, Index, mix, probe
from lm.kernel import inline, kernel
from lm.ragged import Ragged, offsets_of
from lm.soft.phrases import CONTINUES, UNFINISHED

MAX_HISTORIES = 100_000  # Alive after one word.
MAX_STEPS = 50_000_000  # Token arcs, or histories, in one batch: some 5 GB.


@dataclass(frozen=True)
class Trellis:
    token_arcs: Arcs
    sources: np.ndarray  # For each token arc, a place in the set before it,
    targets: np.ndarray  # and in the set after.
    block_offsets: np.ndarray
    parents: np.ndarray  # This and the next two are for each word arc.
    blocks: np.ndarray
    rows: np.ndarray  # Offsets, for a value beside each history that is alive.

    @classmethod
    def of(cls, arcs: Arcs, tokens: Ragged, memory: int, places: np.ndarray, links: Index) -> Self:
        """`places` and `links` are as in `Phrases`, and say which tokens can be adjacent."""
        states = arcs.states.ids if arcs.states else np.zeros(len(arcs), np.int32)
        tables = tokens.values, tokens.offsets, places, links.keys, links.slots
        steps, starts, blocks, widths = _build(arcs.parents, arcs.words, states, memory, *tables)
        if len(blocks) < len(arcs) or widths.sum() > MAX_STEPS:
            raise InputError(
                "These words have too many sequences of classes to score. "
                "Train the model with a lower order, or with --hard."
            )
        parents, words, owners, sources, targets = np.ascontiguousarray(steps.T)
        token_arcs = Arcs(parents, words, arcs.states and arcs.states.take(owners))
        return cls(token_arcs, sources, targets, starts, arcs.parents, blocks, offsets_of(widths))

    def forward(self, probabilities: np.ndarray, viterbi: bool) -> np.ndarray:
        """Each word arc's probability, given each token arc's."""
        steps = self.block_offsets, self.sources, self.targets, probabilities
        return _forward(self.parents, self.blocks, self.rows, *steps, viterbi)


@inline
def _can_follow(
    last: int, token: int, places: np.ndarray, links: np.ndarray, slots: np.ndarray
) -> bool:
    if last < 0 or not places[last] & UNFINISHED:
        return not places[token] & CONTINUES
    return slots[probe(links, slots, np.int64(last) << 32 | token)] != ABSENT  # type: ignore[arg-type]


@kernel
def _build(
    parents: np.ndarray,
    words: np.ndarray,
    states: np.ndarray,
    memory: int,
    tokens: np.ndarray,
    token_offsets: np.ndarray,
    places: np.ndarray,
    links: np.ndarray,
    slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Rows of (parent, token, word arc, source, target); where each block of them starts; and
    each word arc's block and number of histories. Past the limits, it stops short.
    """
    steps, count = np.empty((1024, 5), np.int32), 0
    blocks, widths = np.empty(len(words), np.int32), np.empty(len(words), np.int32)
    starts, set_after = [0], [0][:0]
    histories, set_offsets = [-1], [0, 1]  # A history is a token arc that ends in it.
    block_of, set_of, place_of = {0: 0}, {0: 0}, {0: 0}  # By fingerprint.
    for arc in range(len(words)):
        before = 0 if parents[arc] < 0 else set_after[blocks[parents[arc]]]
        salt, word = mix(1, states[arc] + 2), words[arc]
        block = block_of.setdefault(mix(salt, before << 32 | word), len(set_after))
        if block == len(set_after):
            first, set_key = len(histories), salt
            for source in range(set_offsets[before + 1] - set_offsets[before]):
                parent = histories[set_offsets[before] + source]
                last = -1 if parent < 0 else steps[parent, 1]
                for i in range(token_offsets[word], token_offsets[word + 1]):
                    if not _can_follow(last, tokens[i], places, links, slots):
                        continue
                    if count == len(steps):
                        steps = np.concatenate((steps, steps))
                    steps[count, 0], steps[count, 1], steps[count, 2] = parent, tokens[i], arc
                    key, step = salt, count
                    for _ in range(memory):
                        if step >= 0:
                            key, step = mix(key, steps[step, 1]), steps[step, 0]
                    target = place_of.setdefault(key, len(histories) - first)
                    if target == len(histories) - first:
                        histories.append(count)
                        set_key = mix(set_key, key)
                    steps[count, 3], steps[count, 4] = source, target
                    count += 1
                if len(histories) - first > MAX_HISTORIES or count > MAX_STEPS:
                    return steps[:0], np.array(starts), blocks[:0], widths[:0]
            place_of.clear()
            starts.append(count)
            set_after.append(set_of.setdefault(set_key, len(set_offsets) - 1))
            if set_after[-1] == len(set_offsets) - 1:
                set_offsets.append(len(histories))
            while len(histories) > set_offsets[-1]:  # The set was known already.
                histories.pop()
        blocks[arc] = block
        widths[arc] = set_offsets[set_after[block] + 1] - set_offsets[set_after[block]]
    return steps[:count], np.array(starts), blocks, widths


@kernel
def _forward(
    parents: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
    viterbi: bool,
) -> np.ndarray:
    """An arc's row of `shares` has each token history's part in the probability so far."""
    totals = np.zeros(len(parents))
    shares = np.zeros(rows[-1] + 1)
    shares[-1] = 1  # The row before the first word.
    for arc in range(len(parents)):
        before, total = rows[-1] if parents[arc] < 0 else rows[parents[arc]], 0.0
        for step in range(starts[blocks[arc]], starts[blocks[arc] + 1]):
            share = shares[before + sources[step]] * probabilities[step]
            to = rows[arc] + targets[step]
            shares[to] = max(shares[to], share) if viterbi else shares[to] + share
            total = max(total, share) if viterbi else total + share
        totals[arc] = total
        if total > 0:
            for to in range(rows[arc], rows[arc + 1]):
                shares[to] /= total
    return totals
