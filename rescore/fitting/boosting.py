"""From proposals whose worth is known to the trees that predict it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lm.jobs import parallel
from rescore.edits.features import direction
from rescore.edits.trees import Trees

_HARMFUL = 4  # Examples kept for each other one. They are many, and much alike.
_BREAKING = 2.0  # The weight of an example whose utterance is right as it is.
_TREES = {
    "objective": "cross_entropy",
    "learning_rate": 0.07,
    "feature_fraction": 0.35,
    "max_bin": 63,
}
# Large trees learn a recogniser's habits better, but where it has few they learn noise.
_SMALL = {"num_iterations": 200, "num_leaves": 12, "lambda_l2": 10, "min_data_in_leaf": 30}
_LARGE = {"num_iterations": 300, "num_leaves": 48, "lambda_l2": 2, "min_data_in_leaf": 10}


class Examples(NamedTuple):
    names: list[str]  # Of the features.
    inputs: np.ndarray
    saved: np.ndarray  # The errors that each proposal saves.
    right: np.ndarray  # Whether its utterance had none.
    folds: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names, *columns = zip(*parts, strict=True)
        return cls(names[0], *map(np.concatenate, columns))


def boost(examples: Examples, splits: list[list[int]], large: bool) -> list[Trees | None]:
    """Trees that have not seen each split's folds; or None, if nothing is left to learn from.

    They predict the share of a proposal's words that it gets right.
    """
    names, inputs, saved, right, folds = examples
    harmful = saved < 0
    share = np.where(harmful, min(_HARMFUL * (~harmful).sum() / max(harmful.sum(), 1), 1), 1)
    used = np.random.default_rng(0).random(len(saved)) < share
    sizes = inputs[:, names.index("size")].clip(1)
    # One wrong word in place of two saves an error, but a look-alike that does so is an invention.
    is_guess = ~inputs[:, [names.index("heard"), names.index("rewrite count")]].any(1)
    credit = np.where(is_guess & (saved < sizes), saved.clip(max=0), saved)
    targets = ((credit / sizes).clip(-1, 1) + 1) / 2
    weights = np.where(right, _BREAKING, 1) * sizes**0.5 / share.clip(1e-9)
    wary = {"extra_trees": True, "monotone_constraints": list(map(direction, names))}
    settings = _TREES | (_LARGE if large else _SMALL | wary)

    def train(without: list[int]) -> Trees | None:
        rows = np.flatnonzero(used & ~np.isin(folds, without))
        if not (saved[rows] > 0).any() or (without and len(rows) == used.sum()):
            return None
        return Trees.train(inputs[rows], targets[rows], weights[rows], **settings)

    return list(parallel(train, splits))
