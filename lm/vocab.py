"""The words that a model knows."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.table import Table

SPECIAL = ("<s>", "</s>", "<unk>")
BOS, EOS, UNK = range(3)

_SUBWORD = re.compile(r"^[▁Ġ]|^##.|.@@$")


def is_subword(word: str) -> bool:
    return bool(_SUBWORD.search(word))


def is_unknown(word: str) -> bool:
    return word.lower() == SPECIAL[UNK]


def spelling_of_unknown(words: Iterable[str]) -> str:
    """Such as `<UNK>`, if the words have that and no `<unk>`."""
    return max(filter(is_unknown, words), default=SPECIAL[UNK])


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary"):
    """Words by id, starting with `<s>`, `</s>` and `<unk>`."""

    spellings: np.ndarray  # UTF-8, one word a line.
    unknown: str = SPECIAL[UNK]  # How the files that we write for other tools spell it.

    @classmethod
    def exactly(cls, words: Sequence[str]) -> Self:
        """These distinct words, in this order, after the special ones."""
        return cls(np.frombuffer(bytearray("\n".join((*SPECIAL, *words)).encode()), np.uint8))

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        """The distinct words, sorted. `<unk>` in any letter case is the unknown word."""
        return cls.exactly(sorted(w for w in set(words) if w not in SPECIAL and not is_unknown(w)))

    @classmethod
    def from_corpus(cls, corpus: Corpus, more: Iterable[str] = ()) -> Self:
        """Its words, and any of `more` that it does not have in another letter case."""
        used = [corpus.words[word] for word in np.flatnonzero(corpus.word_counts()).tolist()]
        seen, more = cls.of(used), list(more)
        return cls.of([*used, *compress(more, seen.missing(more))]) if more else seen

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read one word a line, or Kaldi's words.txt less `<eps>` and disambiguation symbols."""
        table = Table.read(path)
        if not len(table):
            raise InputError(f"{path}: has no words. Give one word a line.")
        table.require_plain_keys()
        if table.widths.max() > 2:
            raise table.error(table.widths.argmax(), "expected 'word' or 'word id' on each line.")
        table.numbers(table.keys[table.widths == 2] + 1)
        words = [w for w in table.strings(table.keys) if not re.fullmatch(r"<eps>|#\d+", w)]
        return replace(cls.of(words), unknown=spelling_of_unknown(words))

    @cached_property
    def words(self) -> list[str]:
        return self.spellings.tobytes().decode().split("\n")

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self.places

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and np.array_equal(self.spellings, other.spellings)

    def ids(self, words: Sequence[str]) -> np.ndarray:
        """Each word's id, or UNK. A vocabulary that is all in one letter case ignores case."""
        places = self.places
        ids = [places[w] if w in places else places.get(self.recase(w), UNK) for w in words]
        return np.array(ids, np.int32)

    def encode(self, corpus: Corpus) -> Ragged:
        """The sentences as our ids. Text that this vocabulary plainly does not fit is an error."""
        self.check_fit(corpus)
        return corpus.sentences.map(self.ids(corpus.words))

    def restrict(self, corpus: Corpus) -> Corpus:
        """The same text over our words, with `<unk>` for all others."""
        return replace(corpus, words=self.words, sentences=self.encode(corpus))

    def missing(self, words: Sequence[str]) -> np.ndarray:
        """Whether each word is outside the vocabulary. `<unk>` itself is in it."""
        missing = self.ids(words) == UNK
        missing[missing] = [not is_unknown(words[i]) for i in np.flatnonzero(missing).tolist()]
        return missing

    def validate(self) -> None:
        require(tuple(self.words[:3]) == SPECIAL and is_unknown(self.unknown))

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    @cached_property
    def recase(self) -> Callable[[str], str]:
        """Puts text in our letter case, if we have just one."""
        plain = " ".join(word for word in self.words if word[:1] not in "<[!")  # Not [NOISE].
        return str.lower if plain.islower() else str.upper if plain.isupper() else str

    @cached_property
    def _has_subwords(self) -> bool:
        return sum(map(is_subword, self.words)) > 0.1 * len(self)

    def check_fit(self, corpus: Corpus) -> None:
        """Refuse a file of another kind of token, or in another language."""
        counts = corpus.word_counts()
        missing = np.flatnonzero(self.missing(corpus.words) & (counts > 0))
        if counts[missing].sum() <= 0.05 * counts.sum():
            return
        unknown = [corpus.words[i] for i in missing]
        shares = counts[missing] / counts.sum()

        def share(test: Callable[[str], object]) -> float:
            return float(sum(x for word, x in zip(unknown, shares, strict=True) if test(word)))

        if unknown and self._has_subwords and not any(map(is_subword, corpus.words)):
            cause = "The model is over subwords: use a model of whole words."
        elif share(is_subword) > 0.2:
            cause = "The text is in subwords: join them into words first."
        elif share(lambda word: word.lower() in self or word.upper() in self) > 0.5:
            cause = "Their letter case differs: put the text and the model in the same case."
        elif len(unknown) >= 5 and share(str.isdecimal) > 0.9:
            cause = "They look like word ids: turn them into words with words.txt."
        elif len(unknown) >= 50 and shares.sum() > 0.9:  # One odd utterance proves nothing.
            cause = "Is the model for another language, or another kind of token?"
        else:
            return
        example = unknown[shares.argmax()]
        raise InputError(
            f"{corpus.source}: {shares.sum():.0%} of the words, such as {example!r}, "
            f"are unknown to the model. {cause}"
        )
