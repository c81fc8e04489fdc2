"""The word n-grams that a Model M has weights for, recovered from its fingerprints."""

from collections.abc import Iterator

import numpy as np

from lm.automaton import Arcs
from lm.model_m.factor import Factor
from lm.model_m.model import ModelM
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader
from lm.ragged import Ragged, offsets_of
from lm.vocab import BOS


def weighted_ngrams(model: ModelM, order: int) -> Iterator[np.ndarray]:
    """Arrays of n-grams up to `order`, as rows of word ids.

    A weight for a whole class is listed with the likeliest member.
    """
    symbols = model.symbols
    words = np.arange(len(model.vocab), dtype=np.int32)
    costs = model.arc_costs(Arcs(np.full(len(words), -1, np.int32), words))
    starts = offsets_of(symbols.class_sizes)[:-1]
    members = np.argsort(symbols.classes, kind="stable")
    likeliest = np.lexsort((costs, symbols.classes))[starts].astype(np.int32)
    for ngrams, classes in _weights(model.class_factor, symbols, [], likeliest[:1], order):
        ngrams[:, -1] = likeliest.take(classes, mode="clip")
        yield ngrams
    for ngrams, places in _weights(model.word_factor, symbols, ["c0"], likeliest, order):
        ngrams[:, -1] = members.take(starts[symbols.classes[ngrams[:, -1]]] + places, mode="clip")
        yield ngrams


def _weights(
    factor: Factor, symbols: Symbols, atoms: list[str], last_words: np.ndarray, order: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For the templates "w1", "w1 w2"... after `atoms`: each weight's context, and its outcome.

    A fingerprint ends by adding its oldest symbol. So the contexts that go one word further back
    than a known one have neighbouring keys, and the differences spell that word.
    """
    reader = ContextReader(factor.templates, symbols.views)
    view = symbols.table[symbols.views.index("w")]
    word_of = np.unique(view, return_index=True)[1].astype(np.int32)
    rows = np.argsort(factor.contexts.keys)
    keys, known = factor.contexts.keys[rows], last_words[:, None]
    for lag in range(1, order):
        atoms = [*atoms, f"w{lag}"]
        if " ".join(atoms) not in factor.templates:
            return
        column = np.searchsorted(reader.columns, factor.templates.index(" ".join(atoms)))
        words = np.insert(known, 0, BOS, axis=1).ravel()
        parents = np.arange(-1, len(words) - 1, dtype=np.int32)
        parents[:: lag + 1] = -1
        lasts = np.arange(lag, len(words), lag + 1)
        lowest = symbols.context_keys(reader, Arcs(parents, words), lasts)[:, column] - view[BOS]
        starts, stops = np.searchsorted(keys, [lowest, lowest + len(word_of)])
        found = Ragged.from_spans(rows, starts, np.maximum(stops - starts, 0))
        oldest = word_of[factor.contexts.keys[found.values] - lowest[found.rows]]
        known = np.column_stack([oldest, known[found.rows]])
        weights = Ragged.positions(factor.outcomes.offsets).take(found.values)
        weights = weights.filter(factor.gains[weights.values] != 1)
        yield known[weights.rows], factor.outcomes.values[weights.values]
