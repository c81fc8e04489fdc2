"""Opt-in changes to both sides before they are compared. Each distinct word is rewritten once."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lm.corpus import MARKERS, Corpus
from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import rewrite
from rescore.wer.matching import Matches, Words, covered

_SENTENCE_MARKS = ".,;:!?…\"'“”„«»¿¡\u2018\u2019、。\uff0c\uff01\uff1f"


@dataclass(frozen=True)
class Normaliser:
    """Folds case, strips punctuation, maps words and drops words, in that order.

    The map and the words to ignore are folded and stripped too, so they may be in any spelling.
    Symbols and tags, such as `&`, `c#` and `(laughs)`, are looked up before they lose their marks.
    """

    ignore_case: bool = False
    ignore_punctuation: bool = False
    word_map: Mapping[str, str] = field(default_factory=dict)  # A word to any number of words.
    ignore: Sequence[str] = ()  # Words or phrases.
    tokens: TextNormaliser | None = None  # It folds and strips instead, as for a system's models.

    def apply(self, text: Corpus) -> Corpus:
        text = self.without_tags(text)
        if self.tokens and (starts := self.tokens.split(text)[1]) is not None:
            # Only the whole text shows which words belong to a sound tag of several.
            mapped = np.array([self._bare(word) in self._symbols for word in text.words])
            keep = (np.diff(starts) > 0) | mapped[text.sentences.values]
            text = replace(text, sentences=text.sentences.filter(keep))
        return _without(rewrite(text, self), self._ignored, str)

    def without_tags(self, text: Corpus) -> Corpus:
        tags = {tuple(map(self._bare, split_words(x))) for x in self.ignore if _is_symbol(x)}
        return _without(text, tags, self._bare)

    def __call__(self, word: str) -> list[str]:
        """The words that one word becomes. `apply` drops those to ignore."""
        if word in MARKERS:
            return []
        if (symbol := self._bare(word)) in self._symbols:
            return self._symbols[symbol]
        whole = " ".join(self._plain(word))  # The map may name a word that has been split.
        parts = [whole] if whole in self._map else split_words(whole)
        return [new for part in parts for new in self._map.get(part, [part])]

    def _folded(self, text: str) -> str:
        folds = self.ignore_case or self.tokens
        if folds:  # Unicode folds İ to an i with a second dot.
            text = unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i")
        return unicodedata.normalize("NFC", text) if folds or self.ignore_punctuation else text

    def _bare(self, word: str) -> str:
        """With its own marks, but not the sentence's."""
        return self._folded(_trimmed(word) if self.ignore_punctuation or self.tokens else word)

    def _plain(self, text: str) -> list[str]:
        if self.tokens:
            return [token for word in split_words(text) for token in self.tokens.tokens(word)]
        words = split_words(self._folded(text))
        if self.ignore_punctuation:
            return [part for word in words for part in _strip_punctuation(word)]
        return words

    @cached_property
    def _symbols(self) -> dict[str, list[str]]:
        rules = self.word_map.items()
        return {self._bare(old): self._plain(new) for old, new in rules if _is_symbol(old)}

    @cached_property
    def _map(self) -> dict[str, list[str]]:
        rules = ((old, new) for old, new in self.word_map.items() if not _is_symbol(old))
        return {key: self._plain(new) for old, new in rules if (key := " ".join(self._plain(old)))}

    @cached_property
    def _ignored(self) -> set[Words]:
        """A tag that keeps its marks is here too, as the map may give it."""
        plain = {text: self._plain(text) for text in self.ignore}
        return {tuple(x) for text, x in plain.items() if _is_symbol(text) == _is_symbol("".join(x))}


LOOSE = Normaliser(ignore_case=True, ignore_punctuation=True)


def read_word_map(path: StrPath) -> dict[str, str]:
    """Read lines of a word and then what replaces it: one word, several or none."""
    mapping: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (words := split_words(line)):
            continue
        before, tab, _ = line.strip().partition("\t")
        if tab and len(split_words(before)) > 1:
            raise InputError(
                f"{path}:{number}: only single words can be mapped. Turn the rule round, as in "
                "'goodbye good bye'."
            )
        if mapping.setdefault(words[0], " ".join(words[1:])) != " ".join(words[1:]):
            raise InputError(f"{path}:{number}: {words[0]!r} is mapped twice. Keep one line.")
    return mapping


def _without(text: Corpus, phrases: Collection[Words], spell: Callable[[str], str]) -> Corpus:
    """The text, less wherever its words, spelled so, make one of the phrases."""
    if not phrases:
        return text
    found = Matches.find(replace(text, words=list(map(spell, text.words))), phrases)
    dropped = covered(found.starts, found.ends, len(text.sentences.values))
    return replace(text, sentences=text.sentences.filter(~dropped))


def _trimmed(word: str) -> str:
    return word.strip(_SENTENCE_MARKS) or word


def _is_symbol(text: str) -> bool:
    """Whether marks at either end are part of it, as in `%` and `(laughs)` but not `Mr.`."""
    text = _trimmed(text.strip())
    return any(unicodedata.category(char)[0] in "PS" for char in text[:1] + text[-1:])


def _strip_punctuation(word: str) -> list[str]:
    """Dashes, slashes and Unicode spaces split a word. Inner apostrophes, 3.5 and [tags] stay."""
    if (tag := _trimmed(word))[0] + tag[-1] in ("<>", "[]"):
        return [tag]
    word = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    kept = []
    for before, char, after in zip(f" {word}", word, f"{word[1:]} ", strict=False):
        category = unicodedata.category(char)
        joins_letters = char == "'" and unicodedata.category(before)[0] in "LMN" and after.isalnum()
        if category in ("Pd", "Zs") or char == "/":
            kept.append(" ")
        elif category[0] != "P" or joins_letters or (char in ".:" and (before + after).isdigit()):
            kept.append(char)
    return split_words("".join(kept))
