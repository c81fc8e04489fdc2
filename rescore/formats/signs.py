"""Noticing tables that hold scores, where higher is better, instead of costs."""

from collections.abc import Collection
from itertools import product

import numpy as np

from lm.errors import InputError
from rescore.data.lists import RECOGNISER_COSTS, NBest


def check_signs(lists: NBest, negated: Collection[str] = ()) -> None:
    """The recogniser ranked by some positive mix of its costs, so no step down a list should lower
    them all. It is an error if that is common, and would not be with a table negated.

    `negated` has the tables that a system has already had negated.
    """
    names = [name for name in RECOGNISER_COSTS if name in lists.costs]
    if not names or _has_confidences(lists):
        return
    columns = np.array([lists.costs[name] for name in names])
    rises = (columns[:, 1:] > columns[:, :-1]).astype(int) - (columns[:, 1:] < columns[:, :-1])
    steps = rises[:, (lists.ranks[1:] > 0) & rises.any(0)]
    if steps.shape[1] < 2:
        return
    shares = {
        signs: ((np.array(signs)[:, None] * steps) <= 0).all(0).mean()
        for signs in product((1, -1), repeat=len(names))
    }
    best = min(shares, key=lambda signs: shares[signs])
    enough = 0.25 if steps.shape[1] >= 50 else 0.9  # A few steps can go wrong by chance.
    if shares[(1,) * len(names)] > enough and shares[best] < 0.02:
        scores = [name for name, sign in zip(names, best, strict=True) if sign < 0]
        if again := [name for name in scores if name in negated]:
            raise InputError(
                f"{lists.hypotheses.source}: the system was tuned on scores in {again[0]}, but "
                "these look like costs. Give scores, or tune a system on lists like these."
            )
        raise InputError(
            f"{lists.hypotheses.source}: rank 1 is the dearest by {' and '.join(scores)}, so these "
            f"look like scores, not costs. Pass --higher-is-better {','.join(scores)} to negate "
            "them, or --higher-is-better none if they are costs."
        )


def _has_confidences(lists: NBest) -> bool:
    """A service's confidences need not fall with rank."""
    details = lists.details or ()
    return "confidence" in lists.costs or any("confidence" in x.fields for x in details)
