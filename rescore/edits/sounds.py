"""How words look and sound, as ASCII, and how far apart two such strings are."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from jellyfish import metaphone

from lm import printing
from lm.kernel import inline, kernel
from lm.ragged import Ragged

LONGEST = 96  # Symbols that `distance` compares. The rest of a longer string is passed over.
_NOT_LETTER = re.compile("[^a-z0-9]")
_ONE_VOWEL = str.maketrans("EIOU", "AAAA")  # Metaphone keeps a word's first, which is least sure.
# The initials and finals that speakers of Mandarin merge.
_FUZZY_PINYIN = re.compile("(?<=^[zcs])h|(?<=n)g$")


def spell(words: Sequence[str], language: str) -> tuple[Ragged, Ragged]:
    """The letters and the sounds of each word."""
    pairs = [_spell(word, language) for word in words]
    return printing.strings([x for x, _ in pairs]), printing.strings([x for _, x in pairs])


def has_pinyin(word: str, language: str) -> bool:
    return language != "ja" and "\u3400" <= word < "\ua000"


@lru_cache(1 << 17)
def _spell(word: str, language: str) -> tuple[str, str]:
    if has_pinyin(word, language):
        from pypinyin import lazy_pinyin

        if (syllable := "".join(lazy_pinyin(word))).isascii():
            return syllable, _FUZZY_PINYIN.sub("", syllable).upper()
    letters = word if word.isascii() else anyascii(word).lower()
    letters = (letters if letters.isalnum() else _NOT_LETTER.sub("", letters)) or "_"
    sound = metaphone(letters).translate(_ONE_VOWEL) if letters.isalpha() else ""
    return letters, sound or letters


@inline
def distance(a: np.ndarray, i: int, m: int, b: np.ndarray, j: int, n: int, row: np.ndarray) -> int:
    """Levenshtein's, between `a[i:m]` and `b[j:n]`. `row` is room for LONGEST + 1 numbers."""
    while i < m and j < n and a[i] == b[j]:
        i, j = i + 1, j + 1
    while i < m and j < n and a[m - 1] == b[n - 1]:
        m, n = m - 1, n - 1
    width, height = np.uint64(min(n - j, LONGEST)), np.uint64(min(m - i, LONGEST))
    for k in range(width + np.uint64(1)):
        row[k] = k
    left = np.int32(width)
    for step in range(height):
        symbol, diagonal, left = a[np.uint64(i) + step], row[0], np.int32(step + 1)
        row[0] = left
        for k in range(width):
            above = row[k + np.uint64(1)]
            cheapest = min(diagonal + np.int32(symbol != b[np.uint64(j) + k]), above + 1)
            left, diagonal = np.int32(min(cheapest, left + 1)), above
            row[k + np.uint64(1)] = left
    return int(left)


@inline
def similarity(
    a: np.ndarray, i: int, m: int, b: np.ndarray, j: int, n: int, row: np.ndarray
) -> float:
    """From 0 to 1, for the same."""
    return 1 - distance(a, i, m, b, j, n, row) / min(max(m - i, n - j, 1), LONGEST)


def similarities(a: Ragged, b: Ragged) -> np.ndarray:
    """Of each row of one to the same row of the other."""
    return _similarities(a.values, a.offsets, b.values, b.offsets)


@kernel
def _similarities(a: np.ndarray, ends: np.ndarray, b: np.ndarray, others: np.ndarray) -> np.ndarray:
    found, row = np.empty(len(ends) - 1, np.float32), np.empty(LONGEST + 1, np.int32)
    for p in range(len(found)):
        found[p] = similarity(a, ends[p], ends[p + 1], b, others[p], others[p + 1], row)
    return found
