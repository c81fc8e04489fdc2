"""Likelihood ratios, per word, between a model of each domain and a model of all the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from lm.automaton import with_markers
from lm.backoff import BackoffModel
from lm.corpus import Corpus
from lm.index import Index, intern
from lm.jobs import parallel, progress
from lm.kneser_ney import train_kneser_ney
from lm.model import MAX_ORDER, LanguageModel
from lm.ragged import Ragged
from lm.store import require
from lm.vocab import BOS, Vocabulary
from rescore.route.classifier import Classifier, Examples, restricted
from rescore.route.ngrams import Weights, ngram_keys

M = TypeVar("M")


@dataclass(frozen=True)
class NgramRatios(Classifier, kind="route/ngram-ratios"):
    """All the Kneser-Ney models in one table, so that each n-gram is looked up once."""

    vocab: Vocabulary
    order: int
    weights: Weights

    @property
    def num_domains(self) -> int:
        return self.weights.width

    def scores(self, corpus: Corpus) -> np.ndarray:
        tokens = with_markers(restricted(self.vocab, corpus).sentences)
        return _per_word(self.weights.sums(ngram_keys(tokens, 1, self.order)), corpus)

    def rounded(self) -> Self:
        return replace(self, weights=self.weights.rounded())

    def validate(self) -> None:
        require(self.order in range(1, MAX_ORDER + 1))


@dataclass(frozen=True)
class ModelRatios(Classifier, kind="route/model-ratios"):
    """The same with models of any kind: for each domain, its own and that of the rest."""

    pairs: Sequence[Sequence[LanguageModel]]

    @property
    def num_domains(self) -> int:
        return len(self.pairs)

    def scores(self, corpus: Corpus) -> np.ndarray:
        text = restricted(self.pairs[0][0].vocab, corpus)
        ratios = [rest.sentence_costs(text) - own.sentence_costs(text) for own, rest in self.pairs]
        return _per_word(np.stack(ratios, 1, dtype=np.float32), corpus)

    def validate(self) -> None:
        require(all(isinstance(m, LanguageModel) for own, rest in self.pairs for m in (own, rest)))


def train_ngram_ratios(examples: Examples, order: int = 4) -> NgramRatios:
    vocab = examples.vocab
    tokens = with_markers(restricted(vocab, examples.corpus).sentences)
    every_word = Ragged.from_rows([range(len(vocab))])
    keys = np.r_[ngram_keys(every_word, 1, 1).values, ngram_keys(tokens, 1, order).values]
    index = Index.of(keys[intern(keys)[1]])

    def train(text: Corpus) -> np.ndarray:
        return _as_sum(train_kneser_ney(text, order, vocab, quiet=True), index)

    columns = [rest - own for own, rest in _pairs(examples, train)]
    return NgramRatios(vocab, order, Weights(index, np.stack(columns, 1)))


def train_model_m_ratios(examples: Examples, order: int = 4) -> ModelRatios:
    from classing.cluster import cluster
    from lm.model_m import train_model_m

    classes = cluster(restricted(examples.vocab, examples.corpus))
    pairs = _pairs(
        examples, lambda text: train_model_m(text, classes, order, examples.vocab, tolerance=1e-3)
    )
    return ModelRatios(list(pairs))


def _pairs(examples: Examples, train: Callable[[Corpus], M]) -> Iterator[list[M]]:
    def pair(inside: np.ndarray) -> list[M]:
        return [train(examples.text(inside)), train(examples.text(~inside))]

    sides = examples.targets.T
    return progress(parallel(pair, sides), "likelihood ratios", len(sides))


def _as_sum(model: BackoffModel, index: Index) -> np.ndarray:
    """A cost for each n-gram of `index`, such that a sentence costs the sum over its n-grams.

    An n-gram pays in advance for backing off from it. Where the model has the longer n-gram, that
    one takes back the payment, and the cost of its suffix.
    """
    costs, backoffs, sums = np.zeros((3, len(index.keys)), np.float32)
    for n in range(1, model.order + 1):
        numbers = model.listed(n)
        words = model.words_of(numbers, n)
        own = _find(index, words)
        sums[own] = costs[own] = np.where(words[:, -1] == BOS, 0, model.costs[numbers])
        if n > 1:
            sums[own] -= costs[_find(index, words[:, 1:])] + backoffs[_find(index, words[:, :-1])]
        if n < model.order:
            backoffs[own] = model.backoffs[numbers]
    return sums + backoffs


def _find(index: Index, ngrams: np.ndarray) -> np.ndarray:
    count, order = ngrams.shape
    rows = Ragged(ngrams.flatten(), order * np.arange(count + 1))
    return index.find(ngram_keys(rows, order, order).values)


def _per_word(ratios: np.ndarray, corpus: Corpus) -> np.ndarray:
    return ratios / corpus.sentences.lengths.clip(1).astype(np.float32)[:, None]
