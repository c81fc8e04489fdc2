"""One numbering of the words that edits deal in, with what is known of each."""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from lm.store import Stored, require, within
from lm.vocab import UNK
from rescore.costs.lexicon import Lexicon
from rescore.edits.sounds import spell
from rescore.text.frequencies import Frequencies
from rescore.text.numbers import has_digit


@dataclass(frozen=True)
class Words(Stored, kind="edits/words"):
    """A system stores the words that it was fitted on, and each batch adds its own after them."""

    language: str
    general: Frequencies
    lexicon: Lexicon | None = None
    names: list[str] = field(default_factory=list)
    letters: Ragged = field(default_factory=lambda: Ragged.from_rows([], np.uint8))
    sounds: Ragged = field(default_factory=lambda: Ragged.from_rows([], np.uint8))
    # Each word's general frequency, and whether it has a digit.
    traits: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    model_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))

    def including(self, words: Sequence[str]) -> tuple[Self, np.ndarray]:
        """These words and more, and the id of each of `words`."""
        known, new = self._ids, dict[str, int]()
        size = len(self.names)
        ids = [known[w] if w in known else new.setdefault(w, size + len(new)) for w in words]
        wider = self._with(list(new)) if new else self
        if new:  # A live call should not pay for numbering all the stored words again.
            vars(wider)["_ids"] = ChainMap(new, known)
        return wider, np.array(ids, np.int32)

    def encode(self, text: Corpus) -> Ragged:
        """Text whose words are all among these."""
        return text.sentences.map(self.including(text.words)[1])

    def spell(self, rows: Ragged) -> tuple[Ragged, Ragged]:
        """The letters and the sounds of each row of ids, with no spaces."""
        letters, sounds = self.letters.take(rows.values), self.sounds.take(rows.values)
        return letters.joined(rows.offsets), sounds.joined(rows.offsets)

    def validate(self) -> None:
        size = len(self.names)
        require(len(self.letters) == len(self.sounds) == size and self.traits.shape == (size, 2))
        require(self.letters.values.dtype == self.sounds.values.dtype == np.uint8)
        require(self.model_ids.shape == (size,) and self.model_ids.dtype == np.int32)
        require(within(self.model_ids, UNK, len(self.lexicon.vocab) if self.lexicon else UNK + 1))

    @cached_property
    def _ids(self) -> MutableMapping[str, int]:
        return {word: i for i, word in enumerate(self.names)}

    def _with(self, words: list[str]) -> Self:
        letters, sounds = spell(words, self.language)
        digits = [bool(has_digit(word)) for word in words]
        model_ids = np.full(len(words), UNK, np.int32)
        if self.lexicon:
            model_ids = self.lexicon.vocab.ids(self.lexicon.words(words)).clip(UNK)
        traits = np.column_stack([self.general.zipfs(words), digits])
        return replace(
            self,
            names=self.names + words,
            letters=Ragged.concatenate([self.letters, letters]),
            sounds=Ragged.concatenate([self.sounds, sounds]),
            traits=np.concatenate([self.traits, traits], dtype=np.float32),
            model_ids=np.concatenate([self.model_ids, model_ids]),
        )
