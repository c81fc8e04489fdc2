"""BoosTexter (Schapire and Singer, 2000): real AdaBoost over stumps that each test one n-gram."""

from dataclasses import dataclass

import numpy as np

from lm.automaton import with_markers
from lm.corpus import Corpus
from lm.index import Index, intern
from lm.jobs import progress
from lm.ragged import Ragged
from lm.store import require
from lm.vocab import Vocabulary
from rescore.route.classifier import Classifier, Examples, restricted
from rescore.route.ngrams import Weights, count_matrix, ngram_keys, row_sums

_ORDER = 3


@dataclass(frozen=True)
class Boosting(Classifier, kind="route/boosting"):
    """The stumps added up: `biases` if no n-gram is present, and what each one's presence adds."""

    vocab: Vocabulary
    weights: Weights
    biases: np.ndarray

    @property
    def num_domains(self) -> int:
        return self.weights.width

    def scores(self, corpus: Corpus) -> np.ndarray:
        ids = _distinct(self.weights.find(_ngrams(self.vocab, corpus)))
        return self.biases + row_sums(ids, self.weights.table)

    def validate(self) -> None:
        require(self.biases.shape == (self.num_domains,) and self.biases.dtype == np.float32)


def train_boosting(examples: Examples, rounds: int = 500) -> Boosting:
    """One binary classifier for each domain, all trained side by side."""
    keys = _ngrams(examples.vocab, examples.corpus)
    ids, firsts = intern(keys.values)
    present = count_matrix(_distinct(Ragged(ids, keys.offsets)), len(firsts)).T.tocsr()
    repeated = np.flatnonzero(present.sum(axis=1) > 1)  # <s> always is.
    present, firsts = present[repeated].astype(np.float32), firsts[repeated]

    inside = examples.targets
    sides = np.stack([inside, ~inside]).astype(np.float32)
    signs, domains = sides[0] - sides[1], np.arange(inside.shape[1])
    smoothing = 0.5 / len(examples)
    mass = np.ones_like(signs)
    table, biases = np.zeros((len(firsts), len(domains)), np.float32), np.zeros_like(signs[0])
    for _ in progress(range(rounds), "boosting"):
        mass /= mass.sum(axis=0)
        weighted = sides * mass
        # The mass inside and outside each domain, of sentences with and without each n-gram.
        having = np.stack([present @ side for side in weighted])
        lacking = (weighted.sum(axis=1, keepdims=True) - having).clip(0)
        best = (np.sqrt(having[0] * having[1]) + np.sqrt(lacking[0] * lacking[1])).argmin(axis=0)
        yes, no = (
            0.5 * np.log((x[0, best, domains] + smoothing) / (x[1, best, domains] + smoothing))
            for x in (having, lacking)
        )
        table[best, domains] += yes - no
        biases += no
        mass *= np.exp(-signs * np.where(present[best].toarray().T, yes, no))
    used = table.any(axis=1)
    weights = Weights(Index.of(keys.values[firsts[used]]), table[used])
    return Boosting(examples.vocab, weights, biases)


def _ngrams(vocab: Vocabulary, corpus: Corpus) -> Ragged:
    return ngram_keys(with_markers(restricted(vocab, corpus).sentences), 1, _ORDER)


def _distinct(ids: Ragged) -> Ragged:
    """Each row without its repeats."""
    keep = np.zeros(len(ids.values), bool)
    keep[intern(ids.rows.astype(np.int64) << 32 | ids.values)[1]] = True
    return ids.filter(keep)
