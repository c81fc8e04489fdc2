"""From text as people and recognisers write it to the tokens that models see."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.ragged import Ragged
from lm.store import Stored, require
from rescore.text import numbers

SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"
_APOSTROPHES = "'\u2019\u2018\u02bc\u00b4`"
_ELIDED = {"fr": "[cdjlmnst]|(?:jus|lors|puis)?qu", "it": "[cdl]|un|(?:a|da|de|ne|que|su)ll"}
_INVISIBLE = "\u00ad\u200c\u200d"
_CLOSERS = {"[": "]", "<": ">", "(": ")", "*": "*"}
_TAG = re.compile(r"\[[^\]\d]*\]|<[^>\d]+>|(?<!\w)\([^)\d]+\)|\*[^*\d]+\*")
_TAG_WORDS = 5  # At most, as in "[ sound of a door ]" less its brackets.
_TRAILING = '.,;:!?"\u201d\u2026'
_STRAIGHT = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys(_INVISIBLE) | {"\u2212": "-"}
)


class Piece(NamedTuple):
    """A token, and the characters of its written word that it came from."""

    token: str
    start: int
    stop: int


@dataclass(frozen=True)
class TextNormaliser(Stored, kind="normaliser"):
    """Case, punctuation, Unicode forms, hyphens and sound tags make no difference to its tokens."""

    language: str = "en"
    spell_numbers: bool = False
    apostrophes: bool = True  # If not, "don't" is "dont".
    kept: Sequence[str] = field(default_factory=list)  # Tokens as they are, such as "[noise]".

    def __post_init__(self) -> None:
        if not (code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", self.language.lower())):
            raise InputError(f"{self.language!r} is not a language code, such as en, de or zh.")
        object.__setattr__(self, "language", code[1])

    @classmethod
    def for_texts(
        cls, language: str, train: Corpus, others: Sequence[Corpus] = (), models: bool = False
    ) -> Self:
        """One under which the texts meet: what any of them leaves unwritten, it takes out of all.

        If `train` is the words of existing `models`, it never splits one that is a plain token.
        """
        plain = cls(language)
        texts = [text for text in (train, *others) if len(text.sentences.values)]
        styles = [_number_style(plain(text), plain.language) for text in texts]
        made = cls(
            language,
            spell_numbers=styles[:1] != ["digits"] or "words" in styles,
            apostrophes=all(re.search(rf"\w[{_APOSTROPHES}]\w", " ".join(x.words)) for x in texts),
        )
        marked = ((word, made.tokens(word)) for word in _plain_tokens(train.words))
        marked = ((word, tokens) for word, tokens in marked if tokens != [made._fold(word)])
        kept = (word for word, tokens in marked if models or len(tokens) < 2)
        return replace(made, kept=sorted(w for w in kept if models or not numbers.has_digit(w)))

    def __call__(self, text: Corpus) -> Corpus:
        """The text as tokens. If it is tokens already, it comes back itself."""
        return self.split(text)[0]

    def split(self, text: Corpus) -> tuple[Corpus, np.ndarray | None]:
        """The tokens, and the offset of each written word among them, unless they are the same."""
        joined = "".join(text.words)
        if joined.isascii() and joined.isalpha() and joined.islower():
            return text, None
        changed = list(map(self._tokens, text.words))
        if all(tokens == (word,) for word, tokens in zip(text.words, changed, strict=True)):
            return text, None
        words = Labels.of(chain.from_iterable(changed))
        table = Ragged.from_lengths(words.ids, [*map(len, changed), 0])
        ids = np.where(self._in_long_tags(text), len(changed), text.sentences.values)
        spliced = table.take(ids)
        sentences = Ragged(spliced.values, spliced.offsets[text.sentences.offsets])
        return replace(text, words=words.names, sentences=sentences), spliced.offsets

    def tokens(self, word: str) -> list[str]:
        return list(self._tokens(word))

    def phrase(self, text: str) -> list[str]:
        if (
            text.isascii() and text.replace(" ", "").isalpha()
        ):  # As are most names, by the thousand.
            return text.lower().split()
        return [token for word in text.split() for token in self._tokens(word)]

    def pieces(self, word: str) -> list[Piece]:
        """The tokens of what stands between spaces. The words of a number all span its digits."""
        if word.isascii() and word.isalpha():
            return [Piece(word.lower(), 0, len(word))]
        if whole := self._as_token(word):
            return [whole]
        pieces: list[Piece] = []
        owed = None  # A currency's symbol, which is said after its amount.
        untagged = _TAG.sub(lambda tag: " " * len(tag[0]), word)
        for match in _tokeniser(self.language).finditer(untagged):
            token, span = self._fold(match[0]), match.span()
            if match.lastgroup == "dotted":
                token = token.rstrip(".") + "."
            if not self.spell_numbers:
                pieces.append(Piece(token, *span))
            elif numbers.currency(token, "", self.language):
                owed = Piece(token, *span)
            else:
                said = numbers.spoken(token, self.language)
                if owed and (name := numbers.currency(owed.token, token, self.language)):
                    said, span, owed = [*said, name], (owed.start, span[1]), None
                if said != [token]:  # Its words may be in a script without spaces.
                    said = [m[0] for m in _tokeniser("").finditer(" ".join(said))]
                pieces += [Piece(part, *span) for part in said]
        return [piece for piece in (*pieces, owed) if piece and piece.token]

    def sentence_pieces(self, words: list[str]) -> list[list[Piece]]:
        """Those of each word of a sentence."""
        text = Corpus(words, Ragged.positions(np.array([0, len(words)])))
        tagged = self._in_long_tags(text).tolist()
        return [[] if tag else self.pieces(word) for word, tag in zip(words, tagged, strict=True)]

    def is_elided(self, word: str) -> bool:
        """Whether the next word follows it with no space, as after the French "l'"."""
        elided = _ELIDED.get(self.language)
        return bool(elided and re.fullmatch(f"(?i:{elided})[{_APOSTROPHES}]", word))

    def validate(self) -> None:
        require(all(isinstance(word, str) for word in self.kept))

    @cached_property
    def _tokens(self) -> Callable[[str], tuple[str, ...]]:
        return lru_cache(1 << 17)(lambda word: tuple(x.token for x in self.pieces(word)))

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset([*self.kept, "<unk>"])

    def _as_token(self, word: str) -> Piece | None:
        """If the word is one to keep, but for its case and any punctuation after it."""
        for stop in range(len(word), max(len(word.rstrip(_TRAILING)), len(word) - 4, 1) - 1, -1):
            if (token := word[:stop].casefold()) in self._kept:
                return Piece(token, 0, stop)
        return None

    def _fold(self, token: str) -> str:
        if not token.isascii() or "`" in token:
            token = unicodedata.normalize("NFKC", token.translate(_STRAIGHT))
        token = "".join(token.casefold().split()).replace("i\u0307", "i")  # Turkish dotted I.
        if self.language == "ru":  # Most writers leave its dots out.
            token = token.replace("\u0451", "\u0435")
        if token.lstrip("-")[:1].isdigit():
            token = numbers.ungrouped(token, self.language)
        return token if self.apostrophes and not self.is_elided(token) else token.replace("'", "")

    def _in_long_tags(self, text: Corpus) -> np.ndarray:
        """Which words are part of a sound tag of several words, such as "(upbeat music)"."""
        ids, offsets = text.sentences.values, text.sentences.offsets
        inside = np.zeros(len(ids), bool)
        opens = [word[0] in _CLOSERS and _CLOSERS[word[0]] not in word[1:] for word in text.words]
        for start in np.flatnonzero(np.array(opens)[ids]).tolist() if any(opens) else ():
            end = min(offsets[np.searchsorted(offsets, start, "right")], start + _TAG_WORDS + 2)
            ahead = " ".join(text.words[word] for word in ids[start:end].tolist())
            if not inside[start] and (tag := _TAG.match(ahead)):
                inside[start : start + tag[0].count(" ") + 1] = True
        return inside


def is_spaceless(text: str) -> bool:
    """Whether it starts in a script that has no spaces between words."""
    return not text[:1].isascii() and bool(_spaceless().match(text))


@cache
def _spaceless() -> Any:
    import regex

    return regex.compile(f"[{SPACELESS}]")


@cache
def _tokeniser(language: str) -> Any:
    import regex  # `re` knows no scripts, and takes combining marks for punctuation.

    letters = rf"[[\p{{L}}\p{{M}}\p{{N}}_{_INVISIBLE}]--[{SPACELESS}]]+"
    sign = rf"(?<=^|[(\[\u0022\u201c\p{{Sc}}{SPACELESS}]) [-\u2212]? ((?<![{SPACELESS}])\.)? (?=\d)"
    in_number = r"(?<=\d) (?: [.,:](?=\d) | [\u00a0\u202f](?=\d\d\d\b) )"
    token = rf"""
        [[{SPACELESS}]&&[\p{{L}}\p{{N}}]]\p{{M}}*
      | (?i:{_ELIDED.get(language, "(?!)")}) [{_APOSTROPHES}]
      | (?P<dotted> (?:[\p{{Lu}}\p{{Ll}}]\.)+ [\p{{Lu}}\p{{Ll}}] (?:\.|\b) )
      | (?:{sign})? {letters} (?: (?: [{_APOSTROPHES}] | {in_number} ) {letters} )*
      | [%\uff05&+@\u00b0\p{{Sc}}]
    """
    return regex.compile(token, regex.V1 | regex.X)


def _number_style(tokens: Corpus, language: str) -> str | None:
    """Whether a text has its numbers in "digits" or in "words", if it has any that tell."""
    counts = tokens.word_counts()
    digits = counts[[bool(numbers.has_digit(word)) for word in tokens.words]].sum()
    values = (numbers.number_words(language).get(word, "") for word in tokens.words)
    # Small numbers are words in either style.
    words = counts[[value.isdecimal() and 10 < int(value) <= 100 for value in values]].sum()
    return "digits" if digits > 0.2 * words else "words" if words else None


def _plain_tokens(words: Iterable[str]) -> list[str]:
    """The words, if they are tokens as Kaldi's are: in one letter case, and with no punctuation."""
    spoken = " ".join(word for word in words if word[:1] not in "<[!")
    known = {word.casefold() for word in words}
    punctuated = {
        word
        for word in known
        if word[-1] in ",;?!\u3002\uff0c" or (word[-1] == "." and word[3:] and word[:-1] in known)
    }
    is_cased = spoken != spoken.lower() and spoken != spoken.upper()
    return [] if is_cased or len(punctuated) > 0.01 * len(known) else [*known - punctuated]
