"""Pruning a back-off model, and refitting what is left to the n-gram frequencies of the whole.

The lower orders of a smoothed model are made for rare histories. So they neither say how frequent
an n-gram is, nor serve the histories that pruning sends down to them. Both are put right with the
model's stationary distribution, as in Roark, Allauzen and Riley (2013).
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lm.backoff import NEVER, Level
from lm.jobs import progress
from lm.ngram_tree import Grams
from lm.vocab import BOS, EOS

_CRUMB = 1e-6  # Less probability than this is rounding error.
_STEPS, _REFITS = 4, 3


@dataclass(frozen=True)
class Priced(Grams):
    probs: np.ndarray  # Of the word, given the context.
    # How often the n-gram is the end of a history, and how often of that history and one more word.
    # The two meet in the limit. Kept apart, they agree with `probs` after any number of steps.
    visits: np.ndarray
    frequencies: np.ndarray


def prune(tree: list[Priced], size: int) -> list[Priced]:
    """Keep the `size` n-grams whose loss would add most relative entropy (Stolcke, 1998)."""
    if sum(map(len, tree)) > size:
        tree = _settle(tree)
    while (total := sum(map(len, tree))) > size:  # In steps: each loss assumes that the rest stay.
        tree = _refit(_drop(tree, max(size, total // 3)))
    return tree


def levels(tree: list[Priced]) -> list[Level]:
    made: list[Level] = []
    for grams, weights in zip(tree, [*_backoff_weights(tree), np.ones(0)], strict=True):
        first_words = made[-1].first_words[grams.contexts] if made else grams.words
        made.append(Level(first_words, grams.suffixes, -np.log(grams.probs), -np.log(weights)))
    return made


def rescaled(tree: list[Priced], probs: list[np.ndarray]) -> list[Priced]:
    """With new probabilities, scaled so that unlisted words keep at least half of their share."""
    unigrams = np.where(tree[0].words == BOS, NEVER, probs[0])
    made = [replace(tree[0], probs=unigrams / unigrams.sum())]
    for (lower, grams), new in zip(pairwise(tree), probs[1:], strict=True):
        here, below = _left_over(lower, grams)
        total = np.bincount(grams.contexts, new, len(lower))
        total = np.where(below > _CRUMB, (total + here / 2).clip(1), total)  # Or all are listed.
        made.append(replace(grams, probs=(new / total[grams.contexts]).clip(NEVER)))
    return made


def _left_over(lower: Priced, grams: Priced) -> tuple[np.ndarray, np.ndarray]:
    """For each context, the probability of its unlisted words: here, and one order down."""
    here = 1 - np.bincount(grams.contexts, grams.probs, len(lower))
    below = 1 - np.bincount(grams.contexts, lower.probs[grams.suffixes], len(lower))
    return here.clip(_CRUMB), below.clip(_CRUMB)


def _backoff_weights(tree: list[Priced]) -> list[np.ndarray]:
    return [np.divide(*_left_over(*pair)) for pair in pairwise(tree)]


def _offers(tree: list[Priced], weights: list[np.ndarray]) -> list[np.ndarray]:
    """How often each n-gram's own probability applies, back-off weights included."""
    histories = [grams.visits * (grams.words != EOS) for grams in tree[:-1]]
    histories.insert(0, tree[0].visits[tree[0].words != EOS].sum(keepdims=True))
    reached = histories[-1]
    offers = [reached[tree[-1].contexts]]
    for n in reversed(range(len(tree) - 1)):
        grams, longer, passed = tree[n], tree[n + 1], reached * weights[n]
        change = np.bincount(grams.suffixes, passed - histories[n + 1], len(histories[n]))
        reached = (histories[n] + change).clip(0)
        taken = np.bincount(longer.suffixes, passed[longer.contexts], len(grams))
        offers.append((reached[grams.contexts] - taken).clip(0))
    return offers[::-1]


def _settle(tree: list[Priced]) -> list[Priced]:
    """Find the frequencies, by letting the model run word by word."""
    weights = _backoff_weights(tree)
    counts = [tree[0].probs.copy(), *(np.zeros(len(grams)) for grams in tree[1:])]
    for _ in progress(range(len(tree) + _STEPS), "settling"):
        counts[0][BOS] = counts[0][EOS]
        tree = [replace(g, visits=c) for g, c in zip(tree, counts, strict=True)]
        counts = [g.probs * offers for g, offers in zip(tree, _offers(tree, weights), strict=True)]
        for n in reversed(range(1, len(tree))):
            counts[n - 1] += np.bincount(tree[n].suffixes, counts[n], len(tree[n - 1]))
    return [replace(g, frequencies=c) for g, c in zip(tree, counts, strict=True)]


def _refit(tree: list[Priced]) -> list[Priced]:
    """Move the probabilities towards giving each n-gram its frequency."""
    owns = [g.frequencies.copy() for g in tree]  # What no longer n-gram accounts for.
    for own, longer in zip(owns, tree[1:], strict=False):
        own -= np.bincount(longer.suffixes, longer.frequencies, len(own))
    for _ in range(_REFITS):
        probs = []
        for n, offers in enumerate(_offers(tree, _backoff_weights(tree))):
            grams = tree[n]
            # A little of the old probability decides those that hardly ever apply.
            prior = 0.01 * (tree[n - 1].visits[grams.contexts] if n else 1) + NEVER
            probs.append((owns[n].clip(0) + prior * grams.probs) / (offers + prior))
        tree = rescaled(tree, probs)
    return tree


def _drop(tree: list[Priced], size: int) -> list[Priced]:
    losses = [np.full(len(tree[0]), np.inf)]
    for lower, grams in pairwise(tree):
        here, below = (mass[grams.contexts] for mass in _left_over(lower, grams))
        shorter = lower.probs[grams.suffixes]
        weight = (here + grams.probs) / (below + shorter)  # The back-off weight without it.
        loss = grams.probs * np.log(grams.probs / (weight * shorter))
        loss += here * np.log(here / (below * weight))
        losses.append(lower.visits[grams.contexts] * loss)
    for n in range(len(tree) - 1, 1, -1):  # An n-gram needs its context and its suffix.
        np.maximum.at(losses[n - 1], tree[n].contexts, losses[n])
        np.maximum.at(losses[n - 1], tree[n].suffixes, losses[n])
    threshold = np.partition(np.concatenate(losses), -size - 1)[-size - 1]
    kept, numbers = tree[:1], tree[0].words
    for grams, loss in zip(tree[1:], losses[1:], strict=True):
        keep = np.flatnonzero(loss > threshold)
        if len(keep):
            contexts, suffixes = numbers[grams.contexts[keep]], numbers[grams.suffixes[keep]]
            values = grams.probs[keep], grams.visits[keep], grams.frequencies[keep]
            kept.append(Priced(contexts, grams.words[keep], suffixes, *values))
        numbers = np.cumsum(loss > threshold, dtype=np.int32) - 1
    return kept
