"""What every domain classifier learns from, and what it can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.index import intern
from lm.ragged import Ragged
from lm.store import Stored
from lm.vocab import UNK, Vocabulary

MAX_DOMAINS = 500


@dataclass(frozen=True)
class Examples:
    """Sentences with their domains, which are numbered in alphabetical order."""

    corpus: Corpus
    domains: Labels
    vocab: Vocabulary

    @classmethod
    def of(cls, corpus: Corpus, domains: Labels) -> Self:
        corpus.require_words()
        if len(domains.ids) != len(corpus):
            raise InputError(f"Expected {len(corpus)} domain labels, not {len(domains.ids)}.")
        names = sorted(domains.names[i] for i in np.unique(domains.ids).tolist())
        if not 2 <= len(names) <= MAX_DOMAINS:
            raise InputError(
                f"{corpus.source}: a router needs 2 to {MAX_DOMAINS} domains, not {len(names)}. "
                "Is utt2domain a table of 'id domain' rows?"
            )
        corpus = normalised(corpus)
        return cls(corpus, Labels(names, domains.among(names)), Vocabulary.from_corpus(corpus))

    def __len__(self) -> int:
        return len(self.corpus)

    @property
    def targets(self) -> np.ndarray:
        """Whether each sentence is in each domain."""
        return self.domains.ids[:, None] == np.arange(len(self.domains.names))

    def text(self, wanted: np.ndarray) -> Corpus:
        """The sentences where `wanted` is true, over `vocab`, for a language model to train on."""
        text = restricted(self.vocab, self.corpus.take(np.flatnonzero(wanted)))
        if len(text.sentences.values):
            return text
        return Corpus(text.words, Ragged.from_rows([[UNK]]))  # A domain of silences.

    def take(self, rows: np.ndarray) -> "Examples":
        corpus = self.corpus.take(rows)
        return Examples(corpus, self.domains.take(rows), Vocabulary.from_corpus(corpus))

    def split(self, seed: int = 0) -> tuple["Examples", "Examples"]:
        """Nine tenths of each domain, and the other tenth; or all twice, if there are too few."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self)), self.domains.ids))
        ids = self.domains.ids[order]
        held = (np.arange(len(ids)) - np.searchsorted(ids, ids)) % 10 == 4
        kept = self.take(np.sort(order[~held]))
        return kept, self.take(np.sort(order[held])) if held.any() else kept


class Classifier(Stored, ABC):
    neural: ClassVar[bool] = False

    @property
    @abstractmethod
    def num_domains(self) -> int: ...

    @abstractmethod
    def scores(self, corpus: Corpus) -> np.ndarray:
        """For `normalised` text, float32 [sentence, domain], higher for the likelier domain."""

    def rounded(self) -> Self:
        """A copy with nearly the same scores that takes less space, if there is one."""
        return self


def normalised(corpus: Corpus) -> Corpus:
    """In lower case, as case says nothing of the domain, and over only the words that it uses."""
    ids, firsts = intern(corpus.sentences.values.astype(np.int64))
    words = [corpus.words[word].lower() for word in corpus.sentences.values[firsts].tolist()]
    return replace(corpus, words=words, sentences=Ragged(ids, corpus.sentences.offsets))


def restricted(vocab: Vocabulary, corpus: Corpus) -> Corpus:
    """As `Vocabulary.restrict`, but any text will do: a router must expect the unknown."""
    ids = vocab.ids(corpus.words).clip(UNK)
    return replace(corpus, words=vocab.words, sentences=corpus.sentences.map(ids))
