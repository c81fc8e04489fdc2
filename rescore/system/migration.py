"""Today's parts of a system from those of format 1. Any other field that is new has a default."""

import numpy as np

from lm.model import LanguageModel
from lm.store import migrates
from rescore.costs.columns import ModelCost
from rescore.costs.relative import Disagreement
from rescore.costs.weighted import WeightedSum
from rescore.system.confidence import INPUTS, Calibration
from rescore.system.shortlist import Shortlist


@migrates("backward-cost")
def _backward(model: LanguageModel) -> ModelCost:
    return ModelCost(model, backward=True)


@migrates("dissent")
def _disagreement() -> Disagreement:
    return Disagreement()


@migrates("shortlist")
def _shortlist(system: WeightedSum, depth: int) -> Shortlist:
    return Shortlist(WeightedSum(system.columns, system.weights), depth, renumbers=True)


@migrates("calibration")
def _calibration(words: np.ndarray, utterances: np.ndarray) -> Calibration:
    """The inputs that it lacked come last."""
    by_word, whole = (np.tile(np.pad(x, (0, INPUTS - len(x))), (2, 1)) for x in (words, utterances))
    return Calibration(by_word, whole)
