"""Opt-in changes to both sides before they are compared. Each distinct word is rewritten once."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lm.corpus import MARKERS
from lm.errors import InputError
from lm.files import StrPath, read_text, split_words


@dataclass(frozen=True)
class Normaliser:
    """Folds case, strips punctuation, maps words and drops words, in that order.

    The map and the words to ignore are folded and stripped too, so they may be in any spelling.
    """

    ignore_case: bool = False
    ignore_punctuation: bool = False
    word_map: Mapping[str, str] = field(default_factory=dict)  # A word to any number of words.
    ignore: Sequence[str] = ()

    def __call__(self, word: str) -> list[str]:
        """The words that one word becomes."""
        if word in MARKERS:
            return []
        whole = " ".join(self._plain(word))  # The map may name a word that has been split.
        parts = [whole] if whole in self._map or whole in self._ignored else split_words(whole)
        mapped = [new for part in parts for new in self._map.get(part, [part])]
        return [new for new in mapped if new not in self._ignored]

    def _plain(self, text: str) -> list[str]:
        if self.ignore_case or self.ignore_punctuation:
            text = unicodedata.normalize("NFC", text.casefold() if self.ignore_case else text)
        if self.ignore_punctuation:
            return [part for word in split_words(text) for part in _strip_punctuation(word)]
        return split_words(text)

    @cached_property
    def _map(self) -> dict[str, list[str]]:
        return {" ".join(self._plain(old)): self._plain(new) for old, new in self.word_map.items()}

    @cached_property
    def _ignored(self) -> set[str]:
        return {" ".join(self._plain(word)) for word in self.ignore}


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


def _strip_punctuation(word: str) -> list[str]:
    """Dashes, slashes and Unicode spaces split a word. Inner apostrophes, 3.5 and [tags] stay."""
    if word[0] + word[-1] in ("<>", "[]"):
        return [word]
    word = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    kept = []
    for before, char, after in zip(f" {word}", word, f"{word[1:]} ", strict=False):
        category = unicodedata.category(char)
        joins_letters = char == "'" and before.isalnum() and after.isalnum()
        if category in ("Pd", "Zs") or char == "/":
            kept.append(" ")
        elif category[0] != "P" or joins_letters or (char in ".:" and (before + after).isdigit()):
            kept.append(char)
    return split_words("".join(kept))
