"""Small Model Ms that train in a few passes, for mixing with Kneser-Ney.

Contexts that were seen only once get no weights, as Kneser-Ney knows them just as well. The
objective is the usual one, lowered by stochastic gradient descent. Weights that gain little are
then dropped, and the rest are rounded.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lm.corpus import Corpus
from lm.exponential import quick_exp
from lm.index import ABSENT, intern
from lm.jobs import parallel, progress
from lm.kernel import inline, prefetch, simd_kernel
from lm.model_m.features import Features
from lm.model_m.model import ModelM
from lm.model_m.problem import Problem, Regulariser, Solution
from lm.model_m.symbols import Symbols
from lm.model_m.templates import Templates
from lm.model_m.train import assemble, context_readers, pose_problems
from lm.vocab import Vocabulary

_RATE = 0.75
_FULL_SHARE = 1 / 8
_WEIGHT_PRICE, _CONTEXT_PRICE = 0.006, 0.04  # In nats over the whole text.
_GAIN_BITS = 4


def train_lean_model_m(
    corpus: Corpus,
    views: Mapping[str, Mapping[str, str]],
    templates: Templates,
    vocab: Vocabulary,
    regulariser: Regulariser,
    passes: int,
) -> ModelM:
    """`views` has the classings by their letters, starting with "c"."""
    symbols = Symbols.of(corpus, vocab, views)
    readers = context_readers(templates, symbols.views)
    problems = pose_problems(corpus, vocab, symbols, readers)
    solutions = list(parallel(lambda problem: _solve(problem, regulariser, passes), problems))
    return assemble(vocab, symbols, readers, solutions, _GAIN_BITS)


def _solve(problem: Problem, regulariser: Regulariser, passes: int) -> Solution:
    outcomes, sizes = problem.outcomes()
    counts = problem.counts[problem.chosen]
    paths, contexts, visits = _repeated_contexts(problem, sizes, counts)
    features = Features.count(contexts, paths, outcomes, counts, _FULL_SHARE)
    rows, observed = features.outcomes, features.observed
    l1, l2 = (x[features.templates] for x in problem.penalties(regulariser))
    # As AdaGrad's would, a weight's steps shrink with the root of its count.
    stiffness = np.repeat(l2, rows.lengths)
    rates = (observed > 0) / np.sqrt((observed + stiffness) * stiffness)
    weights = np.zeros(len(rates), np.float32)
    # Each visit to a context pays an equal share of its penalties.
    shares = np.column_stack([l1 / visits, l2 / visits]).astype(np.float32)
    table = rows.offsets.view(np.uint64), rows.values, shares, rates, weights
    events = np.repeat(np.arange(len(counts), dtype=np.int32), counts.astype(np.int64))
    rng, schedule = np.random.default_rng(0), np.linspace(_RATE, 0, passes + 1)
    for i in progress(range(passes), "training", passes):
        rng.shuffle(events)
        cost = _descend(events, paths, outcomes, sizes, *table, schedule[i], schedule[i + 1])
    weights *= _worth_keeping(features, weights)
    penalty = np.repeat(l1, rows.lengths) * np.abs(weights) + stiffness * weights**2 / 2
    return Solution(features, weights, cost, cost + float(penalty.sum(dtype=float)), len(events))


def _repeated_contexts(
    problem: Problem, sizes: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """Each event's contexts by number; their keys, sizes and templates; and their counts."""
    reader = problem.reader
    paths = np.empty((len(counts), len(reader.columns)), np.int32)
    parts, known = [], 0
    for template in range(len(reader.templates)):  # One at a time, to bound memory.
        keys = problem.keys(replace(reader, only=template))
        ids, firsts = intern(keys)
        visits = np.bincount(ids.ravel() + 1, np.repeat(counts, ids.shape[1]), len(firsts) + 1)[1:]
        kept = np.flatnonzero(visits > 1)
        numbers = np.full(len(firsts) + 1, ABSENT, np.int32)
        numbers[kept] = known + np.arange(len(kept))
        paths[:, reader.columns == template] = numbers.take(ids)
        firsts, known = firsts[kept], known + len(kept)
        own = keys.ravel()[firsts], sizes[firsts // ids.shape[1]], np.full(len(kept), template)
        parts.append((*own, visits[kept]))
    keys, sizes, templates, visits = map(np.concatenate, zip(*parts, strict=True))
    return paths, (keys, sizes, templates), visits


def _worth_keeping(features: Features, weights: np.ndarray) -> np.ndarray:
    """Whether each weight, and then its context, gains more likelihood than its bytes cost."""
    profits = (features.observed * weights**2 / 2 - _WEIGHT_PRICE).clip(0)
    rows = features.outcomes.rows
    return (profits > 0) & (np.bincount(rows, profits) > _CONTEXT_PRICE)[rows]


@inline
def _stepped(weight: float, error: float, rate: float, l1: float, l2: float) -> float:
    moved = weight - rate * (error + l2 * weight)
    return moved - max(-rate * l1, min(rate * l1, moved))


@simd_kernel
def _descend(
    events: np.ndarray,
    paths: np.ndarray,
    wanted: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    outcomes: np.ndarray,
    penalties: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    first_rate: float,
    last_rate: float,
) -> float:
    """One step for each event. Returns their cost, each as it was before its own step."""
    scores, cost = np.empty(sizes.max(), np.float32), 0.0
    for n, event in enumerate(events):
        if n + 3 < len(events):  # Shuffled events are all over memory: fetch the next in time.
            prefetch(paths, events[n + 3] * paths.shape[1])
            prefetch(sizes, events[n + 3])
            prefetch(wanted, events[n + 3])
            for column in range(paths.shape[1]):
                prefetch(offsets, paths[events[n + 2], column])
                prefetch(penalties, 2 * paths[events[n + 2], column])
                coming = offsets[max(paths[events[n + 1], column], 0)]
                prefetch(weights, coming)
                prefetch(rates, coming)
                prefetch(outcomes, coming)
        size = np.uint64(sizes[event])
        for i in range(size):
            scores[i] = 0
        for column in range(paths.shape[1]):
            row = paths[event, column]
            if row != ABSENT:
                start, stop = offsets[row], offsets[row + 1]
                if stop - start == size:
                    for i in range(size):
                        scores[i] += weights[start + i]
                else:
                    for i in range(start, stop):
                        scores[outcomes[i]] += weights[i]
        total = np.float32(0)
        for i in range(size):
            scores[i] = quick_exp(min(scores[i], np.float32(64)))
            total += scores[i]
        share = np.float32(1) / total
        for i in range(size):
            scores[i] *= share
        cost -= np.log(max(scores[wanted[event]], np.float32(1e-30)))
        scores[wanted[event]] -= 1
        rate = np.float32(first_rate + (last_rate - first_rate) * n / len(events))
        for column in range(paths.shape[1]):
            row = paths[event, column]
            if row != ABSENT:
                start, stop = offsets[row], offsets[row + 1]
                l1, l2 = penalties[row, 0], penalties[row, 1]
                if stop - start == size:
                    for y in range(size):
                        i = start + y
                        weights[i] = _stepped(weights[i], scores[y], rate * rates[i], l1, l2)
                else:
                    for i in range(start, stop):
                        error = scores[outcomes[i]]
                        weights[i] = _stepped(weights[i], error, rate * rates[i], l1, l2)
    return cost
