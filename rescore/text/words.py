"""Changing and comparing texts word by word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lm import printing
from lm.corpus import Corpus, Labels
from lm.index import mix
from lm.kernel import kernel
from lm.ragged import Ragged

EMPTY = 0x243F6A8885A308D3  # The fingerprint of nothing.


def rewrite(corpus: Corpus, change: Callable[[str], Sequence[str]]) -> Corpus:
    """Replace every word by the words that `change` gives for it."""
    changed = [change(word) for word in corpus.words]
    words = Labels.of(new for parts in changed for new in parts)
    spliced = Ragged.from_lengths(words.ids, list(map(len, changed))).take(corpus.sentences.values)
    sentences = Ragged(spliced.values, spliced.offsets[corpus.sentences.offsets])
    return replace(corpus, words=words.names, sentences=sentences)


def with_sentences(text: Corpus, sentences: Mapping[int, str]) -> Corpus:
    """The text, with others in place of some of its sentences."""
    if not sentences:
        return text
    rows = np.arange(len(text))
    rows[list(sentences)] = len(text) + np.arange(len(sentences))
    both = Corpus.concatenate(
        [replace(text, ids=None, states=None), Corpus.of([*sentences.values()])]
    )
    return replace(text, words=both.words, sentences=both.sentences.take(rows))


def word_keys(words: Sequence[str]) -> np.ndarray:
    """A 64-bit fingerprint of each word, the same in every text and on every machine."""
    return sequence_keys(printing.strings(words))


def fingerprints(text: Corpus) -> np.ndarray:
    """The same, of each sentence."""
    return sequence_keys(text.sentences.map(word_keys(text.words)))


def sequence_keys(rows: Ragged) -> np.ndarray:
    return _fingerprints(rows.values.astype(np.int64, copy=False), rows.offsets)


@kernel
def _fingerprints(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    keys = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(keys)):
        key = EMPTY
        for i in range(offsets[row], offsets[row + 1]):
            key = mix(key, values[i])
        keys[row] = key
    return keys
