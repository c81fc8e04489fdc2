"""Learning which written form of the same tokens the references would have."""

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from rescore.costs.columns import WordCount
from rescore.costs.dev import Dev
from rescore.costs.relative import Rank
from rescore.costs.style import EdgeMark, MarkCount, StyleCost
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum

_ENOUGH = 10  # Utterances whose forms differ in errors.
_SENTENCES = 20_000  # Of TRAIN. Style takes few to learn.


def learn_style(dev: Dev, chosen: np.ndarray, train: Corpus | None) -> WeightedSum | None:
    """From the forms of the `chosen` tokens, and from TRAIN as written, if it has a style."""
    if not dev.lists.written:
        return None
    groups = dev.lists.groups()
    same = groups == np.repeat(groups[chosen], dev.lists.sizes)
    forms = dev.select(Ragged.positions(dev.lists.offsets).filter(same)).normalised(None)
    if (
        len(np.unique(forms.lists.owners[forms.errors > forms.lists.lowest(forms.errors)]))
        < _ENOUGH
    ):
        return None
    columns = {"rank": Rank(), "word_count": WordCount(), **MarkCount.all(), **EdgeMark.all()}
    if train:
        sample = train.take(np.arange(0, len(train), len(train) // _SENTENCES + 1))
        columns["trigram"] = StyleCost.of(sample)
    costs = {name: column.costs(forms.lists) for name, column in columns.items()}
    return WeightedSum(columns, tune_weights(forms, costs))
