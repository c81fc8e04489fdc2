"""From total costs to one hypothesis of each list."""

import numpy as np

from lm.index import intern
from lm.ragged import Ragged
from rescore.costs.weighted import WeightedSum, posteriors
from rescore.data.lists import NBest
from rescore.text.align import count_errors

_CANDIDATES = 8  # This and the next are of each list's cheapest.
VOTERS = 24


def choose(
    lists: NBest, totals: np.ndarray, risk_scale: float | None, style: WeightedSum | None = None
) -> np.ndarray:
    """First the tokens, and then the form in which to write them."""
    if risk_scale:
        chosen = minimum_risk(lists, totals, risk_scale)
    else:
        chosen = lists.cheapest(_pooled(lists, totals))
    if not style:
        return chosen
    groups = lists.groups()
    allowed = (groups == np.repeat(groups[chosen], lists.sizes)) & (totals < np.inf)
    allowed[chosen] = True
    forms = Ragged.positions(lists.offsets).filter(allowed)
    if len(forms.values) == len(chosen):
        return chosen
    written = lists.select(forms).normalised(None)
    return forms.values[written.cheapest(style.totals(written))]


def minimum_risk(lists: NBest, totals: np.ndarray, scale: float) -> np.ndarray:
    """The hypothesis with the fewest expected word errors, if the truth is in its list."""
    voters, candidates = lists.top(totals, VOTERS), lists.top(totals, _CANDIDATES)
    pairs = Ragged.positions(voters.offsets).take(candidates.rows)
    tried = lists.hypotheses.take(np.repeat(candidates.values, pairs.lengths))
    errors = count_errors(lists.hypotheses, tried, voters.values[pairs.values])
    chances = posteriors(scale * totals[voters.values], voters.offsets)[pairs.values]
    risks = np.add.reduceat(errors * chances, pairs.offsets[:-1])
    risks[np.isinf(totals[candidates.values])] = np.inf
    by_row = np.full(len(totals), np.inf)
    by_row[candidates.values] = risks
    return lists.cheapest(by_row)


def _pooled(lists: NBest, totals: np.ndarray) -> np.ndarray:
    """The cheapest written form of some tokens gets the probability of all their forms.

    A repeat of the same form is not another way to write them, and adds nothing.
    """
    if not lists.written:
        return totals
    groups = lists.groups()
    forms = lists.normalised(None).groups()
    if forms.max() == groups.max():
        return totals
    order = np.flatnonzero(totals < np.inf)
    order = order[totals[order].argsort(kind="stable")]
    rows = order[intern(forms[order].astype(np.int64))[1]]
    members, leaders = intern(groups[rows].astype(np.int64))
    pooled = totals.copy()
    masses = np.exp(totals[rows[leaders]][members] - totals[rows])
    pooled[rows[leaders]] -= np.log(np.bincount(members, masses))
    return pooled
