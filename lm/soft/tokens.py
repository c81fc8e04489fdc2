"""From labelled text to tokens, and from a model of those back to a model of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.index import Index
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.soft.model import SoftModel
from lm.soft.phrases import CONTINUES, PLACES, UNFINISHED, Phrases, link_keys
from lm.vocab import BOS, EOS, SPECIAL, UNK, Vocabulary


@dataclass(frozen=True)
class Labelled:
    """Text with a class on every word. `classes.ids` and `continues` run beside its words."""

    text: Corpus
    classes: Labels
    continues: np.ndarray  # Whether the word is part of the same member as the one before it.
    unknown: str  # The class of `<unk>`, and of any word that has no other.
    members: Sequence[tuple[str, str]] = ()  # (class, phrase) pairs that the text may lack.


@dataclass(frozen=True)
class Tokens:
    """Each token's word, class and place in its member. The first three are the special words."""

    text: Corpus
    word_vocab: Vocabulary
    words: np.ndarray
    classes: np.ndarray
    places: np.ndarray
    running: np.ndarray  # The tokens of the text, followed by those of the listed members.

    @classmethod
    def of(cls, labelled: Labelled, vocab: Vocabulary | None) -> Self:
        """The vocabulary is `vocab`, or else every word of the text and of the members."""
        text, given = labelled.text, labelled.classes
        text.require_words()
        listed = Corpus.of([phrase for _, phrase in labelled.members])
        vocab = vocab or Vocabulary.from_corpus(text, listed.words)
        known = np.flatnonzero(listed.sentences.sums(vocab.missing(listed.words)) == 0)
        members = listed.sentences.take(known).map(vocab.ids(listed.words))
        names = Labels.of([labelled.unknown, *given.names, *(name for name, _ in labelled.members)])
        of_text, of_members = np.split(names.ids[1:], [len(given.names)])
        continues = np.r_[labelled.continues, np.diff(members.rows, prepend=-1) == 0]
        words = np.r_[vocab.encode(text).values, members.values]
        classes = np.r_[of_text[given.ids], of_members[known][members.rows]]
        places = CONTINUES * continues + UNFINISHED * np.r_[continues[1:], False]
        # Every word must be able to stand alone, or some sentences would be impossible.
        spare = np.r_[BOS, EOS, UNK, np.setdiff1d(np.arange(len(vocab)), words[places == 0])]
        homes = np.zeros(len(vocab), np.int64)  # The unknown word's class, or that of a member.
        seen, firsts = np.unique(words, return_index=True)
        homes[seen[seen > UNK]] = classes[firsts[seen > UNK]]
        shape = len(vocab), len(names.names), PLACES
        keys = np.ravel_multi_index((words, classes, places), shape)
        alone = np.ravel_multi_index((spare, homes[spare], 0), shape)
        tokens, ids = np.unique(np.r_[keys, alone], return_inverse=True)
        words, classes, places = np.unravel_index(tokens, shape)
        return cls(text, vocab, words, classes, places, ids[: len(keys)].astype(np.int32))

    @cached_property
    def vocab(self) -> Vocabulary:
        """Tokens are spelled as their numbers."""
        return Vocabulary.exactly([str(token) for token in range(len(SPECIAL), len(self.words))])

    @property
    def corpus(self) -> Corpus:
        offsets = self.text.sentences.offsets
        sentences = Ragged(self.running[: offsets[-1]], offsets)
        return replace(self.text, words=self.vocab.words, sentences=sentences)

    def view(self, symbols: np.ndarray) -> dict[str, str]:
        """A number for each token, as the trainers take classes."""
        return dict(zip(self.vocab.words[UNK:], map(str, symbols[UNK:].tolist()), strict=True))

    def classes_by(self, bits: int) -> dict[str, str]:
        """The classes, split by those bits of the place."""
        return self.view(self.classes * PLACES + (self.places & bits))

    def wrap(self, model: LanguageModel, viterbi: bool) -> SoftModel:
        """A member goes on as members do in the text, each listed one counting once more."""
        inside = np.flatnonzero(self.places[self.running] & UNFINISHED)
        if len(inside):
            before, after = self.running[inside], self.running[inside + 1]
            links, counts = np.unique(link_keys(before, after), return_counts=True)
            costs = np.log(np.bincount(before)[links >> 32] / counts)
            model = Phrases(self.vocab, model, self.places.astype(np.uint8), Index.of(links), costs)
        tokens = np.arange(len(self.words), dtype=np.int32)
        by_word = Ragged.from_lengths(tokens, np.bincount(self.words))
        return SoftModel(self.word_vocab, model, by_word, viterbi)
