"""Classes, models and weights in one go."""

import logging

from classing.cluster import cluster, default_num
from lm.jobs import parallel
from lm.model_m import ModelM, train_model_m
from rescore.data import Text, read_corpus
from rescore.dev import Dev
from rescore.source import Data
from rescore.tuning import Tuned, tune

log = logging.getLogger(__name__)


def fit(train: Text, dev: Data, ids: bool | None = None) -> Tuned:
    """Train on `train`; choose the number of classes, the order and the weights on `dev`."""
    corpus, tuning_set = read_corpus(train, ids), Dev.read(dev)

    def candidate(settings: tuple[int, int]) -> tuple[float, ModelM]:
        num, order = settings
        model = train_model_m(corpus, cluster(corpus, num), order)
        return model.perplexity(tuning_set.references).perplexity, model

    middle = default_num(len(corpus.words))
    grid = [
        (min(max(int(middle * scale), 1), len(corpus.words)), order)
        for scale in (0.5, 1, 2)
        for order in (3, 4, 5)
    ]
    perplexity, model = min(parallel(candidate, grid), key=lambda pair: pair[0])
    log.info(
        "Chose order %d with %d classes: DEV perplexity %.2f.",
        model.memory + 1,
        model.symbols.num_classes - 1,
        perplexity,
    )
    return tune(tuning_set, [model])
