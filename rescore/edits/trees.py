"""Boosted regression trees, trained by LightGBM and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lm.kernel import kernel
from lm.store import Stored, require, within

_DEPTH = 7
_BLOCK = 64  # Rows that walk a tree together, so that none waits for its own last step.


@dataclass(frozen=True)
class Trees(Stored, kind="edits/trees"):
    """Each is complete, and laid out as a heap: node i has children 2i and 2i + 1, from node 1."""

    features: np.ndarray
    thresholds: np.ndarray  # A greater value goes to the second child.
    leaves: np.ndarray
    width: int

    @classmethod
    def train(
        cls, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, **settings: Any
    ) -> Self:
        """`settings` are LightGBM's."""
        import lightgbm

        fixed = {"max_depth": _DEPTH, "use_missing": False, "verbosity": -1, "seed": 0}
        fixed |= {"deterministic": True, "force_col_wise": True, "num_threads": 1}
        booster = lightgbm.train(
            settings | fixed, lightgbm.Dataset(inputs, targets, weight=weights)
        )
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        shape = len(roots), 1 << _DEPTH
        features, thresholds = np.zeros(shape, np.uint8), np.full(shape, np.inf, np.float32)
        leaves = np.zeros(shape, np.float32)

        def place(tree: int, node: dict[str, Any], at: int) -> None:
            if "split_feature" in node:
                features[tree, at], thresholds[tree, at] = node["split_feature"], node["threshold"]
                place(tree, node["left_child"], 2 * at)
                place(tree, node["right_child"], 2 * at + 1)
            else:  # Below a leaf, every step is to the first child.
                leaves[tree, (at << _DEPTH + 1 - at.bit_length()) - shape[1]] = node["leaf_value"]

        for tree, root in enumerate(roots):
            place(tree, root, 1)
        return cls(features, thresholds, leaves, inputs.shape[1])

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        require(inputs.shape[1] == self.width and inputs.dtype == np.float32)
        return _predict(np.ascontiguousarray(inputs), self.features, self.thresholds, self.leaves)

    def validate(self) -> None:
        require(self.features.shape == self.thresholds.shape == self.leaves.shape)
        require(self.leaves.shape[1:] == (1 << _DEPTH,) and within(self.features, 0, self.width))


@kernel
def _predict(
    inputs: np.ndarray, features: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    sums, nodes = np.zeros(len(inputs)), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(inputs), _BLOCK):
        first, size = np.uint64(start), np.uint64(min(_BLOCK, len(inputs) - start))
        for tree in range(np.uint64(len(leaves))):
            nodes[:] = 1
            for _ in range(_DEPTH):
                for k in range(size):
                    node = nodes[k]
                    value = inputs[first + k, features[tree, node]]
                    nodes[k] = node + node + np.uint32(value > thresholds[tree, node])
            for k in range(size):
                sums[first + k] += leaves[tree, np.uint32(nodes[k] - (1 << _DEPTH))]
    return sums
