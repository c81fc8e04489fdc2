"""What every language model can do. Costs are negated natural logs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lm.automaton import Arcs, expand
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import parallel
from lm.ragged import Ragged
from lm.store import Stored
from lm.vocab import BOS, Vocabulary

MAX_ORDER = 32
_BATCH_WORDS = 1 << 18  # Bounds the arcs in memory at one time.


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"The order must be from 1 to {MAX_ORDER}, not {order}.")


@dataclass(frozen=True)
class Perplexity:
    """Every word counts, unknown ones as `<unk>`, and so does each sentence's end."""

    sentences: int
    words: int
    unknown: int
    cost: float

    @property
    def perplexity(self) -> float:
        return float(np.exp(self.cost / (self.words + self.sentences)))

    def __str__(self) -> str:
        return (
            f"{self.sentences} sentences, {self.words} words, {self.unknown} unknown\n"
            f"cost {self.cost:.4f}\nperplexity {self.perplexity:.4f}"
        )


class LanguageModel(Stored, ABC):
    """A model has a vocabulary and prices arcs; all else follows from that."""

    vocab: Vocabulary

    @property
    @abstractmethod
    def memory(self) -> int | None:
        """How many earlier words a cost can depend on; None for the whole sentence."""

    @property
    def reads_states(self) -> bool:
        """Whether costs depend on the dialog state."""
        return False

    @property
    def sums_paths(self) -> bool:
        """Whether a sentence's probability is a sum over several paths of `automaton`."""
        return False

    def automaton(self) -> tuple["LanguageModel", Ragged] | None:
        """A finite-state model of tokens, and the tokens that each of our words can be.

        Soft classes give a word several. Unless `sums_paths`, a sentence costs what its cheapest
        sequence of tokens does. None means that the model is not finite-state.
        """
        if self.memory is None:
            return None
        return self, Ragged.from_matrix(np.arange(len(self.vocab), dtype=np.int32)[:, None])

    @abstractmethod
    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        """The float64 cost of each arc's word given its history; 0 for `<s>`."""

    @abstractmethod
    def describe(self) -> dict[str, object]:
        """Facts for `rescore info`."""

    def word_costs(self, corpus: Corpus) -> Ragged:
        """For each sentence, the cost of each word and then of its end."""

        def score(batch: Corpus) -> Ragged:
            arcs, paths = self._walk(batch)
            return paths.map(self.arc_costs(arcs)).filter(arcs.words[paths.values] != BOS)

        return Ragged.concatenate(parallel(score, self._batches(corpus)))

    def sentence_costs(self, corpus: Corpus) -> np.ndarray:
        def score(batch: Corpus) -> np.ndarray:
            arcs, paths = self._walk(batch)
            return paths.sums(self.arc_costs(arcs))

        return np.concatenate(list(parallel(score, self._batches(corpus))))

    def perplexity(self, corpus: Corpus) -> Perplexity:
        corpus.require_words()
        self.vocab.check_fit(corpus)
        unknown = int(corpus.word_counts()[self.vocab.missing(corpus.words)].sum())
        cost = float(self.sentence_costs(corpus).sum())
        return Perplexity(len(corpus), len(corpus.sentences.values), unknown, cost)

    def _batches(self, corpus: Corpus) -> list[Corpus]:
        """The corpus in our word ids, in pieces."""
        states = corpus.states if self.reads_states else None
        sentences = corpus.sentences.map(self.vocab.ids(corpus.words))
        whole = Corpus(self.vocab.words, sentences, states=states)
        count = len(whole.sentences.values) // _BATCH_WORDS
        if count < 2:
            return [whole]
        return [whole.take(rows) for rows in np.array_split(np.arange(len(whole)), count)]

    def _walk(self, batch: Corpus) -> tuple[Arcs, Ragged]:
        return expand(batch.sentences, self.memory, batch.states)
