"""How common words are in a language at large, from wordfreq."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from zlib import crc32

import numpy as np

from lm.store import Stored, require

_STEP = 4  # Centibels, which are wordfreq's unit.


@dataclass(frozen=True)
class Frequencies(Stored, kind="frequencies"):
    """Kept in the system, so that a new release of wordfreq changes no result."""

    keys: np.ndarray  # The CRC-32 of each word, sorted, and then one that no word passes.
    levels: np.ndarray

    def __bool__(self) -> bool:
        return len(self.keys) > 1

    def zipfs(self, words: Sequence[str]) -> np.ndarray:
        """The log10 of each word's count in a billion words, or 0 for one that is not listed."""
        keys = np.array([crc32(word.encode()) for word in words], np.uint32)
        places = self.keys.searchsorted(keys)
        return (self.keys[places] == keys) * (self.levels[places] * (_STEP / 100))

    def validate(self) -> None:
        require(self.keys.shape == self.levels.shape and self.keys[-1] == 2**32 - 1)


@cache
def frequencies(language: str) -> Frequencies:
    """Empty for a language that wordfreq lacks."""
    import wordfreq

    path = wordfreq.available_languages().get(language)
    bands = wordfreq.read_cBpack(path) if path else []  # Band i has the words of -i centibels.
    keys = np.array([*(crc32(word.encode()) for band in bands for word in band), 2**32 - 1], "u4")
    levels = np.repeat((900 - np.arange(len(bands))) // _STEP, [len(band) for band in bands])
    order = keys.argsort(kind="stable")
    return Frequencies(keys[order], np.append(levels, 0).astype(np.uint8)[order])
