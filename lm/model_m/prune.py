"""Pruning Model M: drop the weights that matter least, and train the rest again."""

import logging
from dataclasses import replace

import numpy as np

from lm.automaton import expand
from lm.corpus import Corpus
from lm.errors import InputError
from lm.index import Index
from lm.jobs import parallel
from lm.model_m.model import ModelM
from lm.model_m.objective import Likelihood
from lm.model_m.templates import ContextReader
from lm.model_m.train import (
    TOLERANCE,
    Regulariser,
    Solution,
    class_batches,
    join_solutions,
    solve_factor,
)
from lm.vocab import BOS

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
    symbols = model.symbols
    states = corpus.states if model.reads_states else None
    arcs, paths = expand(model.vocab.encode(corpus), model.memory, states)
    counts, classes = np.bincount(paths.values).astype(np.float64), symbols.classes[arcs.words]
    choices = np.full(len(arcs), symbols.num_classes, np.int32)
    problems, losses = [], []
    for factor, batches, outcomes, sizes in (
        (model.class_factor, [np.flatnonzero(arcs.words != BOS)], classes, choices),
        (
            model.word_factor,
            class_batches(arcs, symbols),
            symbols.places[arcs.words],
            symbols.class_sizes[classes],
        ),
    ):
        reader = ContextReader(factor.templates, symbols.views)
        features = Index.of(factor.outcomes.rows.astype(np.int64) << 32 | factor.outcomes.values)
        weights = np.append(np.log(factor.gains, dtype=np.float64), 0)  # The last is ABSENT's.
        for batch in batches:
            keys = symbols.context_keys(reader, arcs, batch)
            likelihood = Likelihood.of(keys, outcomes[batch], sizes[batch], counts[batch])
            rows = factor.contexts.find(likelihood.keys).astype(np.int64)[likelihood.features.rows]
            own = weights[features.find(rows << 32 | likelihood.features.values)]
            # The log likelihood lost if a rare feature's weight alone went to 0.
            losses.append(likelihood.observed * (own + np.expm1(-own)))
            problems.append((reader, likelihood, TOLERANCE * counts[batch].sum()))
    threshold = np.partition(np.concatenate([*losses, np.zeros(size + 1)]), -size - 1)[-size - 1]

    def refit(i: int) -> Solution:
        reader, likelihood, least_gain = problems[i]
        observed = likelihood.observed * (losses[i] > threshold)  # Unseen features stay at 0.
        kept = replace(likelihood, observed=observed)
        return solve_factor(kept, reader, regulariser or Regulariser(), least_gain)

    parts = list(parallel(refit, list(range(len(problems)))))
    return replace(
        model,
        class_factor=join_solutions(problems[0][0], parts[:1]),
        word_factor=join_solutions(reader, parts[1:]),
        events=events,
        train_cost=sum(part.cost for part in parts) / events,
        weight_sum=float(sum(np.abs(part.weights).sum() for part in parts)) / events,
        objective=sum(part.objective for part in parts) / events,
    )
