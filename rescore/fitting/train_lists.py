"""Costs learned on TRAIN's own lists, which are usually many more than DEV's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lm.corpus import Labels
from lm.jobs import parallel
from rescore.columns import Column
from rescore.dev import Dev
from rescore.fitting.folds import assign_folds
from rescore.learned import Features, LearnedCosts
from rescore.mixing import Classings
from rescore.risk import Risk

_FOLDS = 4
_STRENGTH = 1.0


def learn_costs(
    train: Dev, speakers: Labels | None, base: Mapping[str, Column], features: Features
) -> LearnedCosts:
    """Learn what `base` and a language model leave wrong.

    A model that has seen a list's reference always gets it right, so each list is scored by one
    that was trained on the other folds (jack-knifing).
    """
    folds = assign_folds(len(train.lists), _FOLDS, speakers)
    unseen = np.zeros(len(train.errors))

    def score_fold(fold: int) -> None:
        text = train.references.take(np.flatnonzero(folds != fold))
        if len(text.sentences.values):
            rows = np.flatnonzero(folds[train.lists.owners] == fold)
            classings = Classings.of(text, vocab=features.vocab)
            model = classings.member(len(classings.classes) // 3)
            unseen[rows] = model.sentence_costs(train.lists.hypotheses.take(rows))

    list(parallel(score_fold, list(range(folds.max() + 1))))
    costs = {name: column.costs(train.lists) for name, column in base.items()} | {"lm": unseen}
    matrix, keys, variances = features.matrix(train.lists)
    priors = np.sqrt(_STRENGTH * variances)
    solution = replace(Risk.of(train, costs), features=(matrix * priors).tocsr()).minimise()
    return LearnedCosts.of(features, keys, solution[len(costs) :] * priors)
