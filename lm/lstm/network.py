"""One LSTM layer, run down a prefix tree a level at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from lm.automaton import Arcs
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from lm.torch_support import device, torch

_BLOCK = 256  # Nodes at a time, so that their gates and logits stay in the processor's cache.


@dataclass(frozen=True)
class Tree:
    """The arcs that others follow, as nodes in order of depth. Only these need the network."""

    levels: list[int]  # Where each depth starts, and where the last one ends.
    parents: torch.Tensor  # Each node's parent, counted from the start of the level above.
    words: torch.Tensor
    states: torch.Tensor
    children: Ragged  # The arcs that follow each node.

    @classmethod
    def of(cls, arcs: Arcs, states: np.ndarray) -> Self:
        """`states` numbers the dialog state of each arc."""
        following = np.flatnonzero(arcs.parents >= 0)
        fanouts = np.bincount(arcs.parents[following], minlength=len(arcs))
        depth = _depths(arcs.parents)
        nodes = np.flatnonzero(fanouts)
        nodes = nodes[np.argsort(depth[nodes], kind="stable")]
        places = np.zeros(len(arcs), np.int64)
        places[nodes] = np.arange(len(nodes))
        levels = offsets_of(np.bincount(depth[nodes]))
        parents = places[arcs.parents[nodes]] - levels[depth[nodes] - 1]
        children = following[np.argsort(places[arcs.parents[following]], kind="stable")]
        return cls(
            levels.tolist(),
            indices(parents),
            indices(arcs.words[nodes]),
            indices(states[nodes]),
            Ragged.from_lengths(children, fanouts[nodes]),
        )

    def blocks(self) -> Iterator[list[slice]]:
        """Each level's nodes, in blocks."""
        for start, end in pairwise(self.levels):
            yield [slice(i, min(i + _BLOCK, end)) for i in range(start, end, _BLOCK)]


def indices(array: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.int64, device=device())


def run(
    tree: Tree, inputs: Callable[[slice], torch.Tensor], recurrent: torch.Tensor
) -> Iterator[tuple[slice, torch.Tensor]]:
    """Each block of nodes, with its outputs. `inputs` gives a block's share of the gates.

    Gates are in the order of `torch.nn.LSTM`. Outputs are always float32.
    """
    above: list[torch.Tensor] = []
    for level in tree.blocks():
        made = []
        for block in level:
            gates, kept = inputs(block), None
            if above:
                output, kept = (part.index_select(0, tree.parents[block]) for part in above)
                gates = torch.addmm(gates, output, recurrent.T)
            write, keep, new, read = gates.float().chunk(4, 1)
            cell = write.sigmoid() * _tanh(new)
            if kept is not None:
                cell = cell.addcmul(keep.sigmoid(), kept)
            output = read.sigmoid() * _tanh(cell)
            made.append((output.to(recurrent.dtype), cell))
            yield block, output
        above = [torch.cat(parts) for parts in zip(*made, strict=True)]


def _tanh(x: torch.Tensor) -> torch.Tensor:
    """torch's own takes several times as long."""
    return 2 * (2 * x).sigmoid() - 1


@kernel
def _depths(parents: np.ndarray) -> np.ndarray:
    """How many arcs come before each one in its chain."""
    depth = np.zeros(len(parents), np.int32)
    for arc in range(len(parents)):
        if parents[arc] >= 0:
            depth[arc] = depth[parents[arc]] + 1
    return depth
