"""Words, classes and dialog states as the numbers that templates read."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import Arcs
from lm.corpus import Corpus
from lm.errors import InputError
from lm.model_m.templates import ContextReader
from lm.ragged import offsets_of
from lm.store import Stored, require, within
from lm.vocab import BOS, EOS, UNK, Vocabulary, is_unknown

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Symbols(Stored, kind="model-m/symbols"):
    """How templates see words and dialog states."""

    views: str  # One letter for each row of `table`. The first, c, is the class that is predicted.
    table: np.ndarray  # int32 [view, word]. <s> alone is in the last class, never predicted.
    states: list[str]

    @classmethod
    def of(cls, corpus: Corpus, vocab: Vocabulary, views: Mapping[str, Mapping[str, str]]) -> Self:
        """`views` maps each letter to its classing, "c" first. Unless given, "w" is the word."""
        counts = np.bincount(vocab.encode(corpus).values, minlength=len(vocab))
        rows = {view: class_ids(vocab, counts, classes) for view, classes in views.items()}
        rows.setdefault("w", np.arange(len(vocab), dtype=np.int32))
        states = corpus.states.names if corpus.states else []
        return cls("".join(rows), np.stack(list(rows.values())), states)

    @property
    def classes(self) -> np.ndarray:
        return self.table[0]

    @property
    def num_classes(self) -> int:
        """How many can be predicted, the sentence end among them."""
        return int(self.classes[BOS])

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.classes).astype(np.int32)

    @cached_property
    def choices(self) -> np.ndarray:
        """int32 [factor, word, 3]: the set that is chosen from, the word's outcome, the set's size.

        The class factor has one set, of all classes. The word factor has one for each class.
        """
        members, classes = np.argsort(self.classes, kind="stable"), self.classes
        choices = np.zeros((2, len(classes), 3), np.int32)
        choices[0, :, 1], choices[0, :, 2] = classes, self.num_classes
        choices[1, :, 0], choices[1, :, 2] = classes, self.class_sizes[classes]
        starts = offsets_of(self.class_sizes)[classes[members]]
        choices[1, members, 1] = np.arange(len(members)) - starts
        return choices

    def states_of(self, reader: ContextReader, arcs: Arcs) -> np.ndarray:
        """A state that training never saw has no contexts, so the model backs off without it."""
        if reader.reads_states and arcs.states:
            return arcs.states.among(self.states)
        return np.full(len(arcs), -1, np.int32)

    def context_keys(self, reader: ContextReader, arcs: Arcs, chosen: np.ndarray) -> np.ndarray:
        states = self.states_of(reader, arcs)
        return reader.keys(arcs.parents, arcs.words, states, self.table, chosen)

    def validate(self) -> None:
        require(self.table.ndim == 2 and len(self.table) == len(self.views))
        require(self.table.dtype == np.int32 and within(self.classes[1:], 0, self.num_classes))
        require(self.num_classes <= len(self.classes))


def class_ids(vocab: Vocabulary, counts: np.ndarray, classes: Mapping[str, str]) -> np.ndarray:
    """Number the classes, and find one for every word. `</s>` and `<s>` get the last two."""
    ids = np.full(len(vocab), -1, np.int32)
    numbers: dict[str, int] = {}
    for word, (member, name) in zip(
        vocab.ids(list(classes)).tolist(), classes.items(), strict=True
    ):
        if (word > UNK or is_unknown(member)) and (ids[word] < 0 or member in vocab):
            ids[word] = numbers.setdefault(name, len(numbers))
    unlisted = (ids < 0) & (counts > 0)
    if unlisted.any():
        share = counts[unlisted].sum() / counts.sum()
        example = vocab.words[np.argmax(counts * unlisted)]
        if share > 0.9:
            raise InputError(
                f"{share:.0%} of the training words, such as {example!r}, have no class. "
                "Are the classes 'word<TAB>class' rows, made for this text?"
            )
        if example != vocab.words[UNK]:
            log.warning(
                "%d words, such as %r, have no class and share one.", unlisted.sum(), example
            )
        ids[unlisted] = len(numbers)
    # A word never seen, <unk> too, is most like the words that were seen once.
    listed = ids >= 0
    rarest = counts == counts[counts > 0].min()
    ids[~listed] = np.bincount(ids[rarest]).argmax()
    ids[EOS + 1 :] = np.unique(ids[EOS + 1 :], return_inverse=True)[1]
    ids[EOS] = ids[EOS + 1 :].max() + 1
    ids[BOS] = ids[EOS] + 1
    return ids
