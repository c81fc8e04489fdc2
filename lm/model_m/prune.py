"""Pruning Model M: drop the weights that matter least, and train the rest again."""

import logging
from dataclasses import replace

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.index import Index
from lm.jobs import parallel
from lm.model_m.factor import Factor
from lm.model_m.model import ModelM
from lm.model_m.objective import Likelihood
from lm.model_m.problem import Regulariser, Solution
from lm.model_m.templates import ContextReader
from lm.model_m.train import assemble, default_tolerance, pose_problems

log = logging.getLogger(__name__)


def prune_model_m(
    model: ModelM, corpus: Corpus, size: int, regulariser: Regulariser | None = None
) -> ModelM:
    """A model of at most `size` weights. `corpus` is the text that `model` was trained on."""
    corpus.require_words()
    if size < 1:
        raise InputError(f"The size must be 1 or more, not {size}.")
    if (events := len(corpus.sentences.values) + len(corpus)) != model.events:
        log.warning(
            "%s is not the model's training text: it has %d events, not %d. "
            "The weights that stay are trained on it alone.",
            *(corpus.source, events, model.events),
        )
    factors = model.class_factor, model.word_factor
    if sum(np.count_nonzero(factor.gains != 1) for factor in factors) <= size:
        return model
    readers = [ContextReader(factor.templates, model.symbols.views) for factor in factors]
    problems = pose_problems(corpus, model.vocab, model.symbols, readers)
    likelihoods = [problem.likelihood() for problem in problems]
    losses = _losses(model.class_factor, likelihoods[:1]) + _losses(
        model.word_factor, likelihoods[1:]
    )
    threshold = np.partition(np.concatenate([*losses, np.zeros(size + 1)]), -size - 1)[-size - 1]

    def refit(i: int) -> Solution:
        features = likelihoods[i].features
        features = replace(features, observed=features.observed * (losses[i] > threshold))
        kept = replace(likelihoods[i], features=features)
        return problems[i].solve(kept, regulariser or Regulariser(), default_tolerance(corpus))

    solutions = list(parallel(refit, list(range(len(problems)))))
    return assemble(model.vocab, model.symbols, readers, solutions)


def _losses(factor: Factor, likelihoods: list[Likelihood]) -> list[np.ndarray]:
    """The log likelihood lost if a rare feature's weight alone went to 0."""
    features = Index.of(factor.outcomes.rows.astype(np.int64) << 32 | factor.outcomes.values)
    weights = np.append(np.log(factor.gains, dtype=np.float64), 0)  # The last is ABSENT's.
    losses = []
    for seen in (likelihood.features for likelihood in likelihoods):
        rows = factor.contexts.find(seen.keys).astype(np.int64)[seen.outcomes.rows]
        own = weights[features.find(rows << 32 | seen.outcomes.values)]
        losses.append(seen.observed * (own + np.expm1(-own)))
    return losses
