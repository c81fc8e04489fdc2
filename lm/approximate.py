"""A back-off approximation of any count-based model, of a chosen size.

The n-grams that the model has weights for are listed, and beside them the likeliest others, which
carry what it has learned about classes. Each gets the model's own probability. They are then
corrected for longer histories (`backoff_sample`) and pruned (`backoff_fit`).
"""

from collections.abc import Iterator

import numpy as np

from lm.automaton import with_markers
from lm.backoff import NEVER, BackoffModel
from lm.backoff_fit import Priced, levels, prune
from lm.backoff_sample import correct
from lm.corpus import Corpus
from lm.errors import InputError
from lm.mixture import Mixture, Widened
from lm.model import LanguageModel, check_order
from lm.model_m import ModelM
from lm.model_m.ngrams import weighted_ngrams
from lm.ngram_tree import Grams, extend, price, unigrams
from lm.ragged import Ragged, offsets_of
from lm.soft.phrases import Phrases
from lm.vocab import BOS, EOS

DEFAULT_ORDER = 4
MAX_GUESSES = 20_000_000  # For each order, which bounds memory.
_DEFAULT_SIZES = 500_000, 10_000_000


def approximate(
    model: LanguageModel,
    order: int | None = None,
    size: int | None = None,
    text: Corpus | None = None,
) -> BackoffModel:
    """A normalised back-off model of at most `size` n-grams. Those of `text` are considered too."""
    if order is None:
        order = DEFAULT_ORDER if model.memory is None else model.memory + 1
        order = order if is_backoff(model) else min(order, DEFAULT_ORDER)
    check_order(order)
    if model.memory is not None:
        order = min(order, model.memory + 1)
    if size is not None and size < len(model.vocab):
        raise InputError(f"The size must be at least the model's {len(model.vocab):,} words.")
    if isinstance(model, BackoffModel) and order == model.order and size is None:
        return model
    phrases = own_phrases(model, order)
    if text:
        phrases = Ragged.concatenate([phrases, with_markers(model.vocab.encode(text))])
    size = size or int(np.clip(5 * len(phrases), *_DEFAULT_SIZES))
    guesses = min(max(size, _DEFAULT_SIZES[0]), MAX_GUESSES)
    if isinstance(model, BackoffModel):
        guesses = 0  # It knows nothing that it does not list.
    tree = _grow(model, order, phrases, guesses)
    if model.memory is None or model.memory >= order:
        tree = correct(model, tree)
    return BackoffModel.from_levels(model.vocab, levels(prune(tree, size)))


def is_backoff(model: LanguageModel) -> bool:
    """Whether the model sees no more of a history than its own n-grams do."""
    if isinstance(model, Mixture):
        return all(map(is_backoff, model.members))
    return isinstance(model, BackoffModel)


def own_phrases(model: LanguageModel, order: int) -> Ragged:
    """The n-grams that the model treats specially, where it can tell."""
    parts = map(Ragged.from_matrix, _own_ngrams(model, order))
    return Ragged.concatenate([Ragged.from_rows([]), *parts])


def _own_ngrams(model: LanguageModel, order: int) -> Iterator[np.ndarray]:
    if isinstance(model, BackoffModel):
        yield from (
            model.words_of(model.listed(n), n) for n in range(2, min(order, model.order) + 1)
        )
    elif isinstance(model, ModelM):
        yield from weighted_ngrams(model, order)
    elif isinstance(model, Mixture):
        for member in model.members:
            yield from _own_ngrams(member, order)
    elif isinstance(model, Widened | Phrases):
        ours = model.vocab.ids(model.model.vocab.words)
        yield from (ours[ngrams] for ngrams in _own_ngrams(model.model, order))
    elif not (automaton := model.automaton()):
        raise InputError(f"A model of kind {model.kind} is not count-based. Export one that is.")
    elif automaton[0] is not model:
        inner, tokens = automaton
        words = np.zeros(len(inner.vocab), np.int32)
        words[tokens.values] = tokens.rows
        yield from (words[ngrams] for ngrams in _own_ngrams(inner, order))


def _grow(model: LanguageModel, order: int, phrases: Ragged, guesses: int) -> list[Priced]:
    grams, ends = unigrams(len(model.vocab)), phrases.values
    tree: list[Priced] = []
    for n in range(1, order + 1):
        if tree:
            grams, ends = extend(phrases, ends, _guess(tree, guesses) if guesses else None)
            if not len(grams):
                break
        probs = np.exp(-price(model, tree, grams.contexts, grams.words)).clip(NEVER)
        if n == 1:
            probs[BOS] = NEVER
            probs /= probs.sum()
            frequencies = np.where(grams.words == BOS, probs[EOS], probs)
        else:  # Roughly, by the chain rule.
            frequencies = frequencies[grams.contexts] * probs
        tree.append(
            Priced(grams.contexts, grams.words, grams.suffixes, probs, frequencies, frequencies)
        )
    return tree


def _guess(tree: list[Priced], count: int) -> Grams:
    """About `count` n-grams of the next order: the likeliest, by what the top order knows."""
    top = tree[-1]
    dearest = 256  # Above any cost, so that one sorted array holds each context's words in turn.
    keys = dearest * top.contexts.astype(np.float64) - np.log(top.probs.clip(max=1))
    ranked = np.argsort(keys).astype(np.int32)
    keys = keys[ranked]
    histories = np.flatnonzero(top.words != EOS).astype(np.int32)
    suffixes = top.suffixes[histories]
    starts = offsets_of(np.bincount(top.contexts))[:-1].take(suffixes, mode="clip")
    costs = -np.log(top.frequencies[histories].clip(NEVER))

    def lengths(limit: float, rows: slice | np.ndarray) -> np.ndarray:
        wanted = dearest * suffixes[rows].astype(np.float64) + (limit - costs[rows]).clip(0)
        return (np.searchsorted(keys, wanted) - starts[rows]).clip(0)

    step, low, high = 1 + len(histories) // 100_000, 0.0, 40.0
    for _ in range(12):
        limit = (low + high) / 2
        too_many = step * lengths(limit, slice(None, None, step)).sum() > count
        low, high = (low, limit) if too_many else (limit, high)
    rows = np.flatnonzero(costs < low)
    chosen = Ragged.from_spans(ranked, starts[rows], lengths(low, rows))
    return Grams(histories[rows][chosen.rows], top.words[chosen.values], chosen.values)
