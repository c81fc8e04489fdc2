"""Changing and comparing texts word by word."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lm.corpus import Corpus, Labels
from lm.ragged import Ragged


def rewrite(corpus: Corpus, change: Callable[[str], Sequence[str]]) -> Corpus:
    """Replace every word by the words that `change` gives for it."""
    changed = [change(word) for word in corpus.words]
    words = Labels.of(new for parts in changed for new in parts)
    spliced = Ragged.from_lengths(words.ids, list(map(len, changed))).take(corpus.sentences.values)
    sentences = Ragged(spliced.values, spliced.offsets[corpus.sentences.offsets])
    return replace(corpus, words=words.names, sentences=sentences)


def case_mismatch(references: Corpus, hypotheses: Corpus, rows: np.ndarray | range) -> float:
    """The share of a sample of reference words that their hypotheses have in another case only."""
    words = mismatched = 0
    for i in range(0, len(rows), len(rows) // 100 + 1):
        said, heard = references[i], set(hypotheses[rows[i]])
        folded = set(map(str.casefold, heard))
        words += len(said)
        mismatched += sum(word not in heard and word.casefold() in folded for word in said)
    return mismatched / max(words, 1)
