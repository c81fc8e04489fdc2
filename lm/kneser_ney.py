"""Interpolated modified Kneser-Ney (Chen and Goodman), with the conventions of KenLM's lmplz."""

import logging
from dataclasses import dataclass

import numpy as np

from lm.automaton import with_markers
from lm.backoff import NEVER, BackoffModel, Level, ngram_keys
from lm.corpus import Corpus
from lm.index import ABSENT, intern
from lm.jobs import progress
from lm.model import check_order
from lm.vocab import BOS, Vocabulary

log = logging.getLogger(__name__)

_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


@dataclass(frozen=True)
class _Counts:
    """The n-grams of one order; suffixes and contexts are positions in the order below."""

    first_words: np.ndarray
    suffixes: np.ndarray
    contexts: np.ndarray
    counts: np.ndarray


def train_kneser_ney(
    corpus: Corpus, order: int = 4, vocab: Vocabulary | None = None, *, quiet: bool = False
) -> BackoffModel:
    """Words of `vocab` that the corpus lacks share the uniform floor, as `<unk>` does."""
    check_order(order)
    corpus.require_words()
    vocab = vocab or Vocabulary.from_corpus(corpus)
    orders = _count(with_markers(vocab.encode(corpus)).values, len(vocab), order)
    levels: list[Level] = []
    too_few = []
    lower = np.array([1 / (len(vocab) - 1)])
    for n, ngrams in enumerate(orders, 1):
        counts = ngrams.counts
        if n < order:  # Count left extensions instead, which n-grams that start with <s> lack.
            extensions = np.bincount(orders[n].suffixes, minlength=len(counts))
            counts = np.where(ngrams.first_words == BOS, counts, extensions)
        discounts = _discounts(counts)
        if discounts is None:
            discounts = _FALLBACK_DISCOUNTS
            too_few.append(n)
        discount = discounts[np.minimum(counts, 3)]
        totals = np.bincount(ngrams.contexts, counts, len(lower))
        freed = np.bincount(ngrams.contexts, discount, len(lower))
        backoffs = np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0)
        shares = counts - discount + freed[ngrams.contexts] * lower[ngrams.suffixes]
        probs = shares / totals[ngrams.contexts]
        if levels:
            levels[-1].backoffs[:] = -np.log(backoffs)
        levels.append(
            Level(ngrams.first_words, ngrams.suffixes, -np.log(probs), np.zeros(len(probs)))
        )
        lower = probs
    levels[0].costs[BOS] = -np.log(NEVER)
    if too_few and not quiet:
        log.warning(
            "Too little text to estimate discounts at orders %s: using 0.5, 1, 1.5.", too_few
        )
    return BackoffModel.from_levels(vocab, levels)


def _count(tokens: np.ndarray, size: int, order: int) -> list[_Counts]:
    counts = np.bincount(tokens, minlength=size)
    counts[BOS] = 0
    nothing = np.zeros(size, np.int32)
    orders = [_Counts(np.arange(size, dtype=np.int32), nothing, nothing, counts)]
    ids, starts = tokens, tokens  # The n-gram that ends at each token, and its first word.
    for _ in progress(range(1, order), "counting"):
        reaches_start = (starts == BOS) | (ids == ABSENT)
        starts = np.roll(starts, 1)
        keys = ngram_keys(starts, ids)
        keys[reaches_start] = ABSENT
        longer, firsts = intern(keys)
        counts = np.bincount(longer + 1, minlength=len(firsts) + 1)[1:]
        orders.append(_Counts(starts[firsts], ids[firsts], ids[firsts - 1], counts))
        ids = longer
    return orders


def _discounts(counts: np.ndarray) -> np.ndarray | None:
    """The discounts of counts 0, 1, 2 and 3+, if the counts of counts allow an estimate."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:4].all():
        return None
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    return np.r_[0, discounts] if (discounts > 0).all() else None
