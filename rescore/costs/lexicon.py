"""What a model makes of tokens that it does not know as they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import SPECIAL, UNK, Vocabulary, is_subword
from rescore.text import numbers
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import rewrite, with_sentences

_SAMPLE = 2000  # Sentences.


@dataclass(frozen=True)
class Lexicon(Stored, kind="lexicon"):
    """A number that the model lacks is priced as the likeliest one of its shape, and a model of
    written text gets each token in its likeliest written form.
    """

    vocab: Vocabulary
    language: str
    respellings: Mapping[str, str]
    stand_ins: Mapping[str, str]  # By shape. That of a number in words starts with a space.
    number_words: Mapping[str, str]

    @classmethod
    def of(cls, model: LanguageModel, normaliser: TextNormaliser, in_words: bool = True) -> Self:
        """Numbers are those in digits, and with `in_words` those that are spelled out too."""
        vocab, spoken = model.vocab, numbers.number_words(normaliser.language) if in_words else {}
        forms: dict[str, list[str]] = {}
        for word in vocab.words[len(SPECIAL) :]:
            if len(tokens := normaliser.tokens(word)) == 1:
                forms.setdefault(tokens[0], []).append(word)
        special = {
            word: token
            for token, words in forms.items()
            if words != [vocab.recase(token)] or _shape(token, spoken)
            for word in words
        }
        respellings: dict[str, str] = {}
        stand_ins: dict[str, str] = {}
        for word in _likeliest_first(model, list(special)):
            respellings.setdefault(special[word], word)
            if shape := _shape(special[word], spoken):
                stand_ins.setdefault(shape, word)
        respellings = {t: word for t, word in respellings.items() if word != vocab.recase(t)}
        return cls(vocab, normaliser.language, respellings, stand_ins, spoken)

    def __call__(self, text: Corpus) -> Corpus:
        """The text in the model's words."""
        if not all(map(self._knows, self.number_words.keys() & text.words)):
            text = self._with_digits(text)
        words = self.words(text.words)
        return text if words == text.words else replace(text, words=words)

    def words(self, tokens: list[str]) -> list[str]:
        if self.respellings:
            tokens = [self.respellings.get(token, token) for token in tokens]
        known = self.vocab.places
        return [token if token in known else self._stand_in(token) for token in tokens]

    def missing(self, tokens: list[str]) -> list[int]:
        """Which tokens are unknown words. No number is."""
        unknown = np.flatnonzero(self.vocab.missing(self.words(tokens))).tolist()
        return [i for i in unknown if not _shape(tokens[i], self.number_words)]

    def validate(self) -> None:
        tables = self.respellings, self.stand_ins, self.number_words
        require(all(isinstance(word, str) for table in tables for word in table.values()))

    def _knows(self, token: str) -> bool:
        return token in self.respellings or self.vocab.recase(token) in self.vocab

    def _stand_in(self, token: str) -> str:
        if not (shape := _shape(token, self.number_words)) or self._knows(token):
            return token
        if shape in self.stand_ins or not shape.strip(" ").startswith("9"):
            return self.stand_ins.get(shape, token)

        def distance(other: str) -> tuple[int, int]:
            return len(set(shape) ^ set(other)), abs(len(shape) - len(other))

        return self.stand_ins.get(min(self.stand_ins, key=distance, default=""), token)

    def _with_digits(self, text: Corpus) -> Corpus:
        """For a model that has digits, sentences with a number in words that it lacks get them."""
        if not any(shape.strip("9") == "" for shape in self.stand_ins):
            return text
        lacking = [word in self.number_words and not self._knows(word) for word in text.words]
        rows = np.flatnonzero(text.sentences.sums(np.array(lacking)))
        changed = {u: " ".join(numbers.in_digits(text[u], self.language)) for u in rows.tolist()}
        return with_sentences(text, changed)


def check_words(
    vocab: Vocabulary,
    written: Corpus,
    normaliser: TextNormaliser | None,
    spell: Callable[[list[str]], list[str]] = list,
    may_be_ids: bool = False,
) -> None:
    """Refuse a file in subwords or another language, or of word ids if it may hold them."""

    def read(word: str) -> list[str]:
        if word.isdecimal():
            return [word] * may_be_ids
        return spell(normaliser.tokens(word)) if normaliser and not is_subword(word) else [word]

    sample = written.take(np.arange(0, len(written), len(written) // _SAMPLE + 1))
    vocab.check_fit(rewrite(sample.compact(), read))


def _shape(token: str, number_words: Mapping[str, str]) -> str | None:
    if value := number_words.get(token):
        return f" {numbers.shape(value)}"
    return numbers.shape(token) if numbers.has_digit(token) else None


def _likeliest_first(model: LanguageModel, words: list[str]) -> list[str]:
    """By their costs after an unknown word, which is as near to no context as every model has."""
    pairs = np.column_stack([np.full(len(words), UNK), model.vocab.ids(words)]).astype(np.int32)
    costs = (
        model.word_costs(Corpus(model.vocab.words, Ragged.from_matrix(pairs))) if words else None
    )
    return [words[i] for i in costs.values[1::3].argsort(kind="stable")] if costs else []
