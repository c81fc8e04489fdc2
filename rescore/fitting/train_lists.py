"""Costs learned on TRAIN's own lists, which are usually many more than DEV's."""

from dataclasses import replace

import numpy as np

from lm.jobs import parallel
from rescore.costs.columns import LetterCount
from rescore.costs.learned import Features, LearnedCosts
from rescore.costs.tuner import Risk
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import LabelledSet
from rescore.fitting.mixing import Classings
from rescore.fitting.tuning import base_columns

_FOLDS = 4


def learn_costs(data: LabelledSet, features: Features, depth: int) -> LearnedCosts:
    """Learn, from the first `depth` of each list, what the recogniser and an LM leave wrong.

    A model that has seen a list's reference always gets it right, so each list is scored by one
    that was trained on the other folds (jack-knifing).
    """
    train = data.dev.select(data.dev.lists.top(data.dev.lists.ranks, depth))
    base = base_columns(train.lists) | {"letter_count": LetterCount()}
    features = replace(features, confusions=True)
    folds = assign_folds(len(train.lists), _FOLDS, data.speakers)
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
    priors = np.sqrt(variances)
    solution = replace(Risk.of(train, costs), features=(matrix * priors).tocsr()).minimise()
    return LearnedCosts.of(features, keys, solution[len(costs) :] * priors)
