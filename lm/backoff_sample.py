"""Correcting a back-off approximation for what a model sees beyond its n-grams.

With the distant words unknown, a model's triggers are all off, which in a sentence they never are.
So sentences are drawn from the approximation, and each n-gram is scaled by the mean ratio of the
model's probability to ours where it occurs.
"""

import numpy as np

from lm.backoff import BackoffModel
from lm.backoff_fit import Priced, levels, rescaled
from lm.corpus import Corpus
from lm.index import ABSENT, Index
from lm.jobs import progress
from lm.model import LanguageModel
from lm.ragged import Ragged, offsets_of
from lm.vocab import BOS, EOS

_ROUNDS = 3
_SENTENCES = 2_000, 30_000  # The fewest and the most to draw in a round.
_LONGEST = 50
_PRIOR = 5  # Occurrences at which an n-gram's own ratio counts as much as its suffix's.
_MAX_LOG_RATIO = 5


def correct(model: LanguageModel, tree: list[Priced]) -> list[Priced]:
    rng = np.random.default_rng(0)
    indexes = [Index.of(grams.contexts.astype(np.int64) << 32 | grams.words) for grams in tree]
    count = int(np.clip(sum(map(len, tree)) // 20, *_SENTENCES))
    for _ in progress(range(_ROUNDS), "sampling"):
        sentences, ngrams = _Sampler(tree, indexes).sentences(count, rng)
        text = Corpus(model.vocab.words, sentences)
        ours = BackoffModel.from_levels(model.vocab, levels(tree)).word_costs(text)
        ratios = np.exp((ours.values - model.word_costs(text).values).clip(max=_MAX_LOG_RATIO))
        scales, probs = np.ones(1), []
        for grams, ids in zip(tree, ngrams.T, strict=True):
            listed = ids != ABSENT
            total = np.bincount(ids[listed], ratios[listed], len(grams))
            seen = np.bincount(ids[listed], minlength=len(grams))
            scales = (total + _PRIOR * scales[grams.suffixes]) / (seen + _PRIOR)
            probs.append(grams.probs * scales)
        tree = rescaled(tree, probs)
    return tree


class _Sampler:
    """Backing off may draw a listed word again, which only makes the text a little more varied."""

    def __init__(self, tree: list[Priced], indexes: list[Index]) -> None:
        self._indexes, self._tables = indexes, []
        for grams, contexts in zip(tree, [1, *map(len, tree)], strict=False):
            order = np.argsort(grams.contexts, kind="stable")
            sums = np.append(0, np.cumsum(grams.probs[order]))
            bounds = sums[offsets_of(np.bincount(grams.contexts, minlength=contexts))]
            self._tables.append((grams.words[order], sums, bounds))

    def sentences(self, count: int, rng: np.random.Generator) -> tuple[Ragged, np.ndarray]:
        """Sentences; and for each word and end, the n-gram of each order that ends there."""
        alive = np.arange(count)
        contexts = np.full((count, len(self._tables) + 1), ABSENT, np.int64)
        contexts[:, :2] = 0, BOS  # Column n has the last n words, as an n-gram.
        steps = []
        for _ in range(_LONGEST):
            words = self._draw(contexts, rng)
            for n in reversed(range(len(self._indexes))):
                contexts[:, n + 1] = self._indexes[n].find(contexts[:, n] << 32 | words)
            steps.append((alive, contexts[:, 1:]))
            alive, contexts = alive[words != EOS], contexts[words != EOS]
        steps.append((alive, np.full_like(contexts[:, 1:], ABSENT)))  # Ends that were not drawn.
        owners, ngrams = map(np.concatenate, zip(*steps, strict=True))
        ngrams = ngrams[np.argsort(owners, kind="stable")]
        tokens = Ragged.from_lengths(ngrams[:, 0].astype(np.int32), np.bincount(owners))
        return tokens.filter(tokens.values > EOS), ngrams

    def _draw(self, contexts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        drawn = np.full(len(contexts), BOS)
        for n, (words, sums, bounds) in reversed(list(enumerate(self._tables))):
            rows = np.flatnonzero((drawn == BOS) & (contexts[:, n] != ABSENT))
            points = bounds[contexts[rows, n]] + rng.random(len(rows))
            listed = points < bounds[contexts[rows, n] + 1]
            drawn[rows[listed]] = words[np.searchsorted(sums, points[listed], "right") - 1]
        return drawn.clip(EOS)
