"""Several recognisers voting on each span, as in ROVER, with no training."""

import numpy as np

from lm.corpus import Labels
from rescore.data.lists import NBest
from rescore.edits.draft import Draft
from rescore.edits.proposals import Proposals
from rescore.edits.votes import VOTES, votes

_LETTER = 0.1  # Of a word. It settles ties.


def vote(draft: Draft) -> tuple[Proposals, dict[str, np.ndarray], np.ndarray]:
    """What the voters propose, their votes, and the errors that each is expected to save."""
    proposals = Proposals.heard(draft).merged(draft.text)
    cast = dict(zip(VOTES, votes(draft, proposals).T, strict=True))
    return proposals, cast, -cast["words mean"] - _LETTER * cast["letters mean"]


def have_several_origins(lists: NBest) -> np.ndarray:
    if not lists.details:
        return np.zeros(len(lists), bool)
    origins = Labels.of(details.origin or "" for details in lists.details).ids
    return np.maximum.reduceat(origins, lists.firsts) > np.minimum.reduceat(origins, lists.firsts)
