"""A user's names and hotwords, and the index that finds them by look and sound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Self, TypeAlias

import numpy as np

from classing.lists import UNCLASSED, Lists, Phrases, as_lists
from lm.corpus import Corpus, Labels
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import Vocabulary
from rescore.edits.alikes import Alikes
from rescore.edits.sounds import spell
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import with_sentences

_TRIED = 200  # Members of a class, in search of one that a model knows.


@dataclass(frozen=True)
class PhraseList(Stored, kind="edits/phrase-list"):
    """Made once, by `PhraseList.of(phrases)`, it can serve any number of calls on any thread."""

    phrases: Sequence[str]  # As written.
    classes: Sequence[str]
    weights: Mapping[str, float] = field(default_factory=dict)
    sounds: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, given: "AnyPhrases") -> Self:
        """From a file, a list of strings, or a dict of such lists by class."""
        if isinstance(given, cls):
            return given
        lists = as_lists(given)  # type: ignore[arg-type]
        wanted = lists.wanted
        return cls([x for _, x in wanted], [x for x, _ in wanted], lists.weights, lists.sounds)

    def __len__(self) -> int:
        return len(self.phrases)

    def index(self, normaliser: TextNormaliser) -> "PhraseIndex":
        key = (
            normaliser.language,
            normaliser.spell_numbers,
            normaliser.apostrophes,
            *normaliser.kept,
        )
        if key not in self._indexes:
            self._indexes[key] = PhraseIndex.of(self, normaliser)
        return self._indexes[key]

    def validate(self) -> None:
        require(len(self.phrases) == len(self.classes))
        require(all(isinstance(x, str) for x in chain(self.phrases, *self.sounds.values())))

    @cached_property
    def _indexes(self) -> dict[tuple, "PhraseIndex"]:
        return {}


AnyPhrases: TypeAlias = Phrases | PhraseList


@dataclass(frozen=True)
class PhraseIndex:
    given: PhraseList
    tokens: Corpus  # Of each phrase, and then of each further way to say one.
    owners: np.ndarray  # The phrase of each of those.
    alikes: Alikes
    longest: int  # In tokens.

    @classmethod
    def of(cls, given: PhraseList, normaliser: TextNormaliser) -> Self:
        owners, texts = list(range(len(given))), list(given.phrases)
        for number, phrase in enumerate(given.phrases if given.sounds else ()):
            sounds = given.sounds.get(phrase, ())
            owners += [number] * len(sounds)
            texts += sounds
        rows = list(map(normaliser.phrase, texts))
        words = Labels.of(chain.from_iterable(rows))
        sentences = Ragged.from_lengths(words.ids, list(map(len, rows)))
        spelled = spell(words.names, normaliser.language)
        letters, sounds_ = (x.take(sentences.values).joined(sentences.offsets) for x in spelled)
        longest = int(sentences.lengths.max(initial=0))
        tokens = Corpus(words.names, sentences)
        return cls(given, tokens, np.array(owners, np.int64), Alikes.of(letters, sounds_), longest)

    @cached_property
    def has_case(self) -> bool:
        """Whether its capitals say anything."""
        text = " ".join(self.given.phrases)
        return text not in (text.lower(), text.upper())

    def standing_in(self, text: Corpus, vocab: Vocabulary, usual: Mapping[str, str]) -> Corpus:
        """The text with each member of a class that `vocab` lacks in the words of one that it has.

        That is the `usual` one of a class of that name, or else another member on this list.
        """
        if not self._members.members:
            return text
        spans = self._members.match(text)
        rows, ids, changes = text.sentences.rows, text.sentences.offsets, dict[int, list[str]]()
        for start, length, (name, phrase) in zip(
            spans.starts.tolist(), spans.lengths.tolist(), spans.phrases(text), strict=True
        ):
            if vocab.missing(phrase.split(" ")).any():
                listed = islice((x for other, x in self._members.members if other == name), _TRIED)
                known = (x for x in listed if not vocab.missing(x.split(" ")).any())
                if stand_in := usual.get(name.casefold()) or next(known, None):
                    row = int(rows[start])
                    words = changes.setdefault(row, text[row])
                    words[start - ids[row] : start - ids[row] + length] = [
                        stand_in,
                        *[""] * (length - 1),
                    ]
        return with_sentences(text, {row: " ".join(words) for row, words in changes.items()})

    @cached_property
    def _members(self) -> Lists:
        """The phrases that have a class, as tokens."""
        named = (row for row, name in enumerate(self.given.classes) if name != UNCLASSED)
        pairs = ((self.given.classes[row], " ".join(self.tokens[row])) for row in named)
        return Lists.of(pair for pair in pairs if pair[1])
