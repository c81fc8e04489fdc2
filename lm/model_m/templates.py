"""Feature templates: which parts of a history a weight may depend on.

A template is a string of atoms, each a view of a word and how far back it stands:

    "w1 w2"   the last two words
    "c1 c3"   the classes of the last word and of the third last
    "c2-12"   a trigger: each distinct class from 2 to 12 words back, one at a time
    "s c1"    the dialog state and the last class

`w` is the word and `c` its class; other letters are further classings given to the trainer.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import read_histories
from lm.errors import InputError
from lm.index import ABSENT, BLOCK, fold, mix
from lm.kernel import inline, kernel
from lm.model import MAX_ORDER, check_order
from lm.ragged import offsets_of
from lm.vocab import BOS

_ATOM = re.compile(r"s|([a-rt-z])(\d\d?)(?:-(\d\d?))?")


@dataclass(frozen=True)
class Templates:
    """The templates of both factors, beside the one that reads nothing, which each always has.

    Training is quickest with the most widely shared contexts first.
    """

    class_factor: Sequence[str]
    word_factor: Sequence[str]  # Each also reads the class that was predicted.

    @classmethod
    def ngrams(cls, order: int) -> Self:
        """The paper's model."""
        check_order(order)
        classes, words = (
            [" ".join(f"{view}{lag}" for lag in range(1, n + 1)) for n in range(1, order)]
            for view in "cw"
        )
        return cls([t for pair in zip(classes, words, strict=True) for t in pair], words)


@dataclass(frozen=True)
class ContextReader:
    """Finds the contexts that one factor's templates see at each arc."""

    templates: Sequence[str]
    views: str  # The letter of each row of the symbol table.
    only: int | None = None  # The number of the one template to read, if not all.

    @cached_property
    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of (view, first lag, last lag), with view -1 for the state; and their offsets."""
        parsed = [self._parse(template) for template in self.templates]
        atoms = np.array([atom for template in parsed for atom in template], np.int64)
        return atoms.reshape(-1, 3), offsets_of([len(template) for template in parsed])

    @cached_property
    def columns(self) -> np.ndarray:
        """The template behind each column of `keys`. A trigger has a column for each lag."""
        atoms, offsets = self.atoms
        widths = 1 + np.diff(offsets_of(atoms[:, 2] - atoms[:, 1])[offsets])
        return np.repeat(np.arange(len(self.templates)), widths)

    @cached_property
    def memory(self) -> int:
        return int(self.atoms[0][:, 2].max(initial=0))

    @cached_property
    def reads_states(self) -> bool:
        return bool((self.atoms[0][:, 0] < 0).any())

    def keys(
        self,
        parents: np.ndarray,
        words: np.ndarray,
        states: np.ndarray,
        symbols: np.ndarray,
        arcs: np.ndarray,
    ) -> np.ndarray:
        """For each of `arcs`, a row of its contexts' fingerprints, or ABSENT."""
        columns = self.columns if self.only is None else self.columns[self.columns == self.only]
        keys = np.empty((len(arcs), len(columns)), np.int64)
        span = columns[0], columns[-1] + 1
        _keys(parents, words, states, symbols, arcs, *self.atoms, *span, self.memory, keys)
        return keys

    def _parse(self, template: str) -> list[tuple[int, int, int]]:
        atoms = []
        for atom in template.split():
            match = _ATOM.fullmatch(atom)
            if not match or (match[1] and match[1] not in self.views):
                known = ", ".join(f"{view}1" for view in self.views)
                raise InputError(f"Template {template!r}: {atom!r} is not like {known} or s.")
            first, last = int(match[2] or 0), int(match[3] or match[2] or 0)
            if not first <= last < MAX_ORDER:
                raise InputError(
                    f"Template {template!r}: lags must rise, to {MAX_ORDER - 1} at most."
                )
            atoms.append((self.views.index(match[1]) if match[1] else -1, first, last))
        atoms.sort(key=lambda atom: atom[2] > atom[1])  # The kernel wants a trigger last.
        if any(last > first for _, first, last in atoms[:-1]):
            raise InputError(f"Template {template!r}: only one atom may have a range of lags.")
        return atoms


@inline
def _extended(key: int, symbol: int, known: bool) -> int:
    return fold(key, symbol) if known & (key != ABSENT) else ABSENT


@inline
def fill_keys(
    history: np.ndarray,
    states: np.ndarray,
    symbols: np.ndarray,
    atoms: np.ndarray,
    offsets: np.ndarray,
    templates: range,
    keys: np.ndarray,
) -> None:
    """Set `keys[column, i]` for each `history[:, i]` and `states[i]`, a column at a time."""
    count, column = keys.shape[1], 0
    for template in templates:
        for i in range(count):
            keys[column, i] = mix(1, template + 2)
        for atom in range(offsets[template], offsets[template + 1]):
            view, first, last = atoms[atom, 0], atoms[atom, 1], atoms[atom, 2]
            if view < 0:
                for i in range(count):
                    keys[column, i] = _extended(keys[column, i], states[i], states[i] >= 0)
                continue
            lowest = BOS if first == last else BOS + 1  # <s> triggers nothing.
            for lag in range(first, last + 1):  # The oldest is last, as it overwrites the stem.
                own = column + last - lag
                for i in range(count):
                    word = history[lag, i]
                    symbol = symbols[view, np.uint32(max(word, 0))]
                    keys[own, i] = _extended(keys[column, i], symbol, word >= lowest)
            for own in range(column + 1, column + last - first + 1):
                for earlier in range(column, own):
                    for i in range(count):
                        keys[own, i] = ABSENT if keys[own, i] == keys[earlier, i] else keys[own, i]
            column += last - first
        column += 1


@kernel
def _keys(
    parents: np.ndarray,
    words: np.ndarray,
    states: np.ndarray,
    symbols: np.ndarray,
    arcs: np.ndarray,
    atoms: np.ndarray,
    offsets: np.ndarray,
    first_template: int,
    end_template: int,
    memory: int,
    keys: np.ndarray,
) -> None:
    history, templates = (
        np.empty((memory + 1, BLOCK), np.int32),
        range(first_template, end_template),
    )
    for start in range(0, len(arcs), BLOCK):
        block = arcs[start : start + BLOCK]
        columns = np.empty((keys.shape[1], len(block)), np.int64)
        read_histories(parents, words, block, history)
        fill_keys(history, states[block], symbols, atoms, offsets, templates, columns)
        for i in range(len(block)):
            for column in range(len(columns)):
                keys[start + i, column] = columns[column, i]
