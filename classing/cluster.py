"""Automatic classes: those that maximise the mutual information of adjacent classes."""

import logging
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from classing.bigrams import Bigrams
from classing.brown import MIN_WINDOW, brown
from classing.exchange import exchange
from lm.corpus import Corpus
from lm.errors import InputError

log = logging.getLogger(__name__)

Method: TypeAlias = Literal["auto", "brown", "exchange"]

MAX_CLASSES = 10_000
# Merging lowers perplexity by 1-2% on small corpora and not on large ones, where it is also slow.
_MERGING_BUDGET = 3e8  # In words times window squared: a second or so.


def default_num(num_words: int) -> int:
    """Chen's 150 classes, or fewer for a small vocabulary."""
    return min(150, round(3 * num_words**0.5), num_words)


def cluster(
    corpus: Corpus,
    num: int | None = None,
    method: Method = "auto",
    *,
    seed: int | None = None,
    fixed: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Put each word in one of `num` classes, which are named by numbers.

    "brown" is greedy merging and then exchange; "auto" is that for small vocabularies, and exchange
    alone for large ones. A `seed` starts exchange from random classes, for variety. Words in
    `fixed` are left out of the result, and their classes serve as context.
    """
    bigrams = Bigrams.of(corpus, fixed)
    size = len(bigrams.words)
    if not size:
        return {}
    num = default_num(size) if num is None else num
    if num > size:
        log.warning("There are only %d words to cluster, so %d classes, not %d.", size, size, num)
        num = size
    if not 1 <= num <= MAX_CLASSES:
        raise InputError(f"The number of classes must be from 1 to {MAX_CLASSES:,}, not {num}.")
    if method == "auto":
        cheap = size * max(num, MIN_WINDOW) ** 2 <= _MERGING_BUDGET
        method = "brown" if cheap and seed is None else "exchange"
    if method == "brown":
        start = brown(bigrams, num)
    elif method != "exchange":
        raise InputError(f"{method!r} is not a method: use auto, brown or exchange.")
    elif seed is None:
        start = np.minimum(np.arange(size), num - 1)  # The commonest words each found a class.
    else:
        start = np.random.default_rng(seed).permutation(size) % num
    return dict(zip(bigrams.words, map(str, exchange(bigrams, start, num).tolist()), strict=True))
