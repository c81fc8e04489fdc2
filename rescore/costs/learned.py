"""Costs learned from lists: what this recogniser tends to get wrong.

A feature is a word, an n-gram of words or classes, a word in a dialog state, a letter n-gram, or
a confusion against the first pass's best. Each has a weight, trained on expected errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lm.automaton import expand
from lm.index import ABSENT, Index, intern
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import Vocabulary
from rescore.costs.columns import Column
from rescore.data.lists import NBest
from rescore.text.align import CORRECT, GAP, Alignment

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The prior variance of each kind of weight: the rarer and more telling a feature, the larger.
_TEMPLATES = {"w0": 2.0, "w0 w1": 1.0, "w0 w1 w2": 0.5, "c0": 0.6, "c0 c1": 0.4, "s w0": 0.6}
_LETTERS, _CONFUSIONS = 0.2, 1.0


@dataclass(frozen=True)
class _Group:
    """Hypotheses are made of units (arcs, words or edits), and units have features."""

    units: Ragged  # Of each hypothesis.
    keys: Ragged  # Of each unit.
    variances: np.ndarray | float


@dataclass(frozen=True)
class Features(Stored, kind="learned/features"):
    vocab: Vocabulary
    symbols: Symbols
    confusions: bool = False

    def matrix(self, lists: NBest) -> tuple["csr_array", np.ndarray, np.ndarray]:
        """Each hypothesis's feature counts, less its list's first's; the keys; the priors."""
        from scipy.sparse import csr_array, hstack

        def counts(rows: Ragged, width: int) -> csr_array:
            cells = np.ones(len(rows.values)), rows.values, rows.offsets
            return csr_array(cells, shape=(len(rows), width))

        blocks, keys, variances = [], [], []
        for group in self.groups(lists):
            ids, firsts = intern(group.keys.values)
            features = Ragged(ids, group.keys.offsets).filter(ids != ABSENT)
            units = counts(group.units, len(features))
            units = units - units[np.repeat(lists.firsts, lists.sizes)]
            blocks.append(units @ counts(features, len(firsts)))
            keys.append(group.keys.values[firsts])
            variances.append(np.broadcast_to(group.variances, ids.shape)[firsts])
        matrix = hstack(blocks, format="csr")
        used = np.flatnonzero(np.bincount(matrix.indices))
        return matrix[:, used], np.concatenate(keys)[used], np.concatenate(variances)[used]

    def groups(self, lists: NBest) -> Iterator[_Group]:
        text = lists.hypotheses
        ids = self.vocab.ids(text.words)
        arcs, paths = expand(text.sentences.map(ids), self._reader.memory, text.states)
        keys = self.symbols.context_keys(self._reader, arcs, np.arange(len(arcs)))
        rows = Ragged.from_matrix(keys)
        yield _Group(paths, rows, np.tile(list(_TEMPLATES.values()), len(arcs)))
        yield _Group(text.sentences, _letter_ngrams(text.words), _LETTERS)
        if self.confusions:
            aligned = Alignment.of(text.take(np.repeat(lists.firsts, lists.sizes)), text)
            wrong = aligned.edits.values != CORRECT
            pairs = aligned.pairs[:, wrong]
            first, other = np.where(pairs == GAP, 0, ids[pairs] + 1).astype(np.int64)
            units = Ragged(
                np.arange(len(first), dtype=np.int32), aligned.edits.filter(wrong).offsets
            )
            keys = ~(first << 31 | other)  # Negative, unlike the letters' keys.
            yield _Group(units, Ragged.from_matrix(keys[:, None]), _CONFUSIONS)

    def validate(self) -> None:
        require(self.symbols.table.shape[1] == len(self.vocab) and self._reader.memory)

    @cached_property
    def _reader(self) -> ContextReader:
        return ContextReader(list(_TEMPLATES), self.symbols.views)


@dataclass(frozen=True)
class LearnedCosts(Column, kind="learned"):
    features: Features
    keys: Index
    weights: np.ndarray  # One for each key, then 0 for any other.

    @classmethod
    def of(cls, features: Features, keys: np.ndarray, weights: np.ndarray) -> "LearnedCosts":
        kept = np.abs(weights) > 1e-4
        return cls(features, Index.of(keys[kept]), np.append(weights[kept], 0.0))

    def costs(self, lists: NBest) -> np.ndarray:
        total = np.zeros(len(lists.hypotheses))
        for group in self.features.groups(lists):
            found = Ragged(self.keys.find(group.keys.values), group.keys.offsets)
            total += group.units.sums(found.sums(self.weights))
        return total

    def describe(self) -> str:
        return f"{len(self.keys.keys)} weights learned from lists"

    def validate(self) -> None:
        require(
            self.weights.shape == (len(self.keys.keys) + 1,) and np.isfinite(self.weights).all()
        )


def _letter_ngrams(words: list[str]) -> Ragged:
    """The 1- to 3-grams of each word between spaces, as three code points of 21 bits."""
    letters = np.frombuffer(" ".join(["", *words, " "]).encode("utf-32-le"), "<u4").astype(np.int64)
    first, second, third = letters[:-2], letters[1:-1], letters[2:]
    bigrams = first << 21 | second
    trigrams = np.where(second == ord(" "), ABSENT, bigrams << 21 | third)
    keys = np.column_stack([first, bigrams, trigrams])
    return Ragged.from_lengths(keys.ravel(), [3 * len(word) + 3 for word in words])
