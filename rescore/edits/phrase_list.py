"""A user's names and hotwords, and the index that finds them by look and sound."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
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

Tokens: TypeAlias = tuple[str, ...]

_LONG = 300  # Phrases, from which a plain list is remembered in case it is passed again.
_ACRONYM = 5  # Letters.
_TRIED = 200  # Members of a class, in search of one that a model knows.


@dataclass(frozen=True)
class PhraseList(Stored, kind="edits/phrase-list"):
    """Made once, by `PhraseList.of(phrases)`, it can serve any number of calls on any thread."""

    phrases: Sequence[str]  # As written.
    classes: Sequence[str]
    weights: Mapping[str, float] = field(default_factory=dict)
    sounds: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, given: "AnyPhrases") -> "PhraseList":
        """From a file, a list of strings, or a dict of such lists by class."""
        if isinstance(given, cls):
            return given
        if isinstance(given, list | tuple) and len(given) >= _LONG:
            with suppress(TypeError):  # Of items that are not strings, which `_read` refuses.
                return _read_again(tuple(given))
        return _read(given)  # type: ignore[arg-type]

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


def _read(given: Phrases) -> PhraseList:
    lists = as_lists(given)
    phrases, classes = ([member[i] for member in lists.members] for i in (1, 0))
    return PhraseList(phrases, classes, lists.weights, lists.sounds)


_read_again = lru_cache(4)(_read)


@dataclass(frozen=True)
class PhraseIndex:
    given: PhraseList
    tokens: Corpus  # Of each phrase, and then of each further way to say one.
    owners: np.ndarray  # The phrase of each of those.
    alikes: Alikes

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
        tokens = Corpus(words.names, sentences)
        return cls(given, tokens, np.array(owners, np.int64), Alikes.of(letters, sounds_))

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.tokens.sentences.lengths

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @cached_property
    def words_of_long(self) -> frozenset[str]:
        """Those of the phrases that are more than a name."""
        long = self.tokens.take(np.flatnonzero(self.lengths > 2))
        return frozenset(long.compact().words)

    @cached_property
    def has_case(self) -> bool:
        """Whether its capitals say anything, as those of a list of acronyms do."""
        text = " ".join(self.given.phrases)
        return text != text.lower() and (
            text != text.upper() or max(map(len, text.split())) <= _ACRONYM
        )

    @cached_property
    def suppressed(self) -> list[Tokens]:
        weights = self.given.weights
        rows = (
            i for i, x in enumerate(self.given.phrases if weights else ()) if weights.get(x, 1) <= 0
        )
        return [tokens for row in rows if (tokens := tuple(self.tokens[row]))]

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
        barred = {"", *map(" ".join, self.suppressed)}
        return Lists.of(pair for pair in pairs if pair[1] not in barred)
