"""What a word's embedding is the sum of: the word itself, its classes and its spelling.

A rare word then starts out like the words that it resembles, and so does one that is only listed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lm.vocab import SPECIAL, UNK, Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LETTERS = (3, 4)  # The lengths of the pieces of spelling.
_MIN_SHARERS = 3  # A piece that few words share teaches little about any other.
_CLASS_AMOUNT = 0.5


def word_features(
    vocab: Vocabulary, counts: np.ndarray, classings: Sequence[Mapping[str, str]]
) -> "csr_array":
    """How much of each feature, in columns, each word has."""
    from scipy.sparse import csr_array

    rows: list[dict[object, float]] = [
        {word: 1} if seen else {} for word, seen in enumerate(counts > 0)
    ]
    for number, classes in enumerate(classings):
        for word, name in zip(vocab.ids(list(classes)).tolist(), classes.values(), strict=True):
            if word != UNK:
                rows[word][number, name] = _CLASS_AMOUNT
    spellings = [[] if word in SPECIAL else _pieces(word) for word in vocab.words]
    sharers = Counter(piece for pieces in spellings for piece in pieces)
    for row, pieces in zip(rows, spellings, strict=True):
        shared = [piece for piece in pieces if sharers[piece] >= _MIN_SHARERS]
        row.update({piece: len(shared) ** -0.5 for piece in shared})

    numbers: dict[object, int] = {}
    columns = [numbers.setdefault(feature, len(numbers)) for row in rows for feature in row]
    amounts = np.array([amount for row in rows for amount in row.values()], np.float32)
    return csr_array((amounts, columns, np.cumsum([0, *map(len, rows)])))


def _pieces(word: str) -> list[str]:
    marked = f" {word} "
    return sorted({marked[i : i + n] for n in _LETTERS for i in range(len(marked) - n + 1)})
