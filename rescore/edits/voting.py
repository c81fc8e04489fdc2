"""Several recognisers voting on each span, as in ROVER, with no training."""

from dataclasses import dataclass

import numpy as np

from lm.corpus import Labels
from lm.index import intern
from lm.ragged import Ragged
from rescore.costs.relative import Rank
from rescore.data.lists import NBest
from rescore.edits.draft import Draft
from rescore.edits.proposals import Proposals
from rescore.edits.votes import VOTES, votes
from rescore.text.align import count_errors

LEAST_GAIN = 0.02  # In word errors. It lets letters settle what words leave tied.
_LETTER = 0.1  # Of a word.
_RUNNER_UP = 8.0  # The cost of a hypothesis that is not its recogniser's first.
_SLIGHT = 1e-3  # Enough to choose by, and too little to weigh a vote.


@dataclass(frozen=True)
class Standing(Rank, kind="edits/standing"):
    """Each recogniser has one vote, and the one that is nearest to the others starts."""

    def costs(self, lists: NBest) -> np.ndarray:
        by_rank, joined = super().costs(lists), np.repeat(have_several_origins(lists), lists.sizes)
        if not joined.any():
            return by_rank
        leads = np.zeros(len(joined), bool)
        leads[intern(lists.owners << 32 | _origins(lists))[1]] = True
        rows = np.flatnonzero(leads & joined)
        others = Ragged.positions(lists.offsets).filter(leads).take(lists.owners[rows])
        errors = count_errors(
            lists.hypotheses, lists.hypotheses.take(rows[others.rows]), others.values
        )
        costs = by_rank + _RUNNER_UP * joined
        costs[rows] = _SLIGHT * np.log1p(np.bincount(others.rows, errors))
        return costs

    def describe(self) -> str:
        return "log of the rank, or among recognisers, the distance to the others"


def vote(draft: Draft) -> tuple[Proposals, dict[str, np.ndarray], np.ndarray]:
    """What the voters propose, their votes, and the errors that each is expected to save."""
    proposals = Proposals.heard(draft).merged(draft.text)
    cast = dict(zip(VOTES, votes(draft, proposals).T, strict=True))
    return proposals, cast, -cast["words by posterior"] - _LETTER * cast["letters by posterior"]


def have_several_origins(lists: NBest) -> np.ndarray:
    if not lists.details:
        return np.zeros(len(lists), bool)
    origins = _origins(lists)
    return np.maximum.reduceat(origins, lists.firsts) > np.minimum.reduceat(origins, lists.firsts)


def _origins(lists: NBest) -> np.ndarray:
    return Labels.of(details.origin or "" for details in lists.details or ()).ids
