"""TRAIN's lists, scored by models that have not seen their references.

A model that has seen a list's reference always gets it right, and so teaches nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.mixture import Mixture
from rescore.costs.columns import LetterCount, ModelCost
from rescore.costs.dev import Dev
from rescore.costs.learned import Features, LearnedCosts
from rescore.costs.lexicon import Lexicon
from rescore.costs.relative import Disagreement, Rank
from rescore.costs.tuner import Risk
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import LabelledSet
from rescore.fitting.mixing import Classings
from rescore.fitting.tuning import base_columns, summed_columns

FOLDS = 4


@dataclass(frozen=True)
class Jackknife:
    data: Dev
    folds: np.ndarray
    others: Sequence[np.ndarray]  # For each fold, the rows of TRAIN's text that are not its own,
    models: Sequence[Mixture]  # and the mixture of those.
    costs: dict[str, np.ndarray]

    @classmethod
    def of(cls, given: LabelledSet, classings: Classings, lexicon: Lexicon, depth: int) -> Self:
        """With the first `depth` of each list."""
        data = given.dev.select(given.dev.lists.top(given.dev.lists.ranks, depth))
        lists, text = data.lists, classings.text
        folds = assign_folds(len(lists), FOLDS, given.speakers)
        fold_of = dict(zip(lists.utterances, folds.tolist(), strict=True))
        own = np.array([fold_of.get(key, -1) for key in text.ids or ()])
        others, models, unseen = [], [], np.zeros(len(data.errors))
        for fold in range(folds.max() + 1):
            rest = np.flatnonzero(own != fold)
            others.append(rest if text.sentences.lengths[rest].any() else np.arange(len(text)))
            models.append(Mixture.of(replace(classings, text=text.take(others[-1])).members()))
            rows = np.flatnonzero(folds == fold)
            column = ModelCost(models[-1], lexicon=lexicon)
            unseen[lists.rows_of(rows).values] = column.costs(lists.take(rows))
        columns = base_columns(lists) | summed_columns(lists) | {"letter_count": LetterCount()}
        costs = {name: column.costs(lists) for name, column in columns.items()} | {"lm": unseen}
        return cls(data, folds, others, models, costs)

    def learn_costs(self, features: Features) -> LearnedCosts:
        """What the recogniser and a language model leave wrong."""
        features = replace(features, confusions=True)
        matrix, keys, variances = features.matrix(self.data.lists)
        priors = np.sqrt(variances)
        risk = replace(Risk.of(self.data, self.costs), features=(matrix * priors).tocsr())
        return LearnedCosts.of(features, keys, risk.minimise()[len(self.costs) :] * priors)

    def totals(self) -> np.ndarray:
        """Those of a light system, which stands in for the one that has seen these lists."""
        more = {"rank": Rank(), "disagreement": Disagreement()}
        risk = Risk.of(
            self.data, self.costs | {n: x.costs(self.data.lists) for n, x in more.items()}
        )
        return risk.totals(risk.minimise())
