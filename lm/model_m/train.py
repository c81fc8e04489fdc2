"""Training Model M."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lm.automaton import Arcs, expand
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import parallel
from lm.model_m.factor import Factor
from lm.model_m.model import ModelM
from lm.model_m.problem import Problem, Regulariser, Solution
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader, Templates
from lm.packing import round_bits
from lm.ragged import Ragged
from lm.vocab import Vocabulary

_GAIN_BITS = 23
_BATCH_EVENTS = 20_000  # Classes are separate problems, solved in batches that fit the cache.


def train_model_m(
    corpus: Corpus,
    classes: Mapping[str, str],
    templates: Templates | int = 4,
    vocab: Vocabulary | None = None,
    *,
    views: Mapping[str, Mapping[str, str]] | None = None,
    regulariser: Regulariser | None = None,
    tolerance: float | None = None,
) -> ModelM:
    """Train on `corpus`, with `classes` from words to class names, and templates or an order.

    The vocabulary is `vocab`, or else every word of the corpus and of the classes. `views` are
    further classings, by the letter that templates call them; "w" replaces the words themselves.
    Training ends when an iteration gains less than `tolerance` nats an event.
    """
    corpus.require_words()
    if isinstance(templates, int):
        templates = Templates.ngrams(templates)
    vocab = vocab or Vocabulary.from_corpus(corpus, classes)
    symbols = Symbols.of(corpus, vocab, {"c": classes, **(views or {})})
    readers = context_readers(templates, symbols.views)
    penalty = regulariser or Regulariser()
    enough = default_tolerance(corpus) if tolerance is None else tolerance

    def solve(problem: Problem) -> Solution:
        return problem.solve(problem.likelihood(), penalty, enough)

    solutions = list(parallel(solve, pose_problems(corpus, vocab, symbols, readers)))
    return assemble(vocab, symbols, readers, solutions)


def default_tolerance(corpus: Corpus) -> float:
    """On much text, the last iterations are many, and change perplexity by under 0.1%."""
    return 1e-5 * max(len(corpus.sentences.values) / 3e6, 1) ** 0.5


def pose_problems(
    corpus: Corpus, vocab: Vocabulary, symbols: Symbols, readers: Sequence[ContextReader]
) -> list[Problem]:
    """The class factor's, then the word factor's, in batches of whole classes."""
    states = corpus.states if any(reader.reads_states for reader in readers) else None
    arcs, paths = expand(vocab.encode(corpus), max(reader.memory for reader in readers), states)
    counts = np.bincount(paths.values).astype(np.float64)
    whole = Problem(symbols, arcs, counts, readers[0], arcs.wanted, of_classes=True)
    by_word = replace(whole, reader=readers[1], of_classes=False)
    return [whole, *(replace(by_word, chosen=batch) for batch in _class_batches(arcs, symbols))]


def assemble(
    vocab: Vocabulary,
    symbols: Symbols,
    readers: Sequence[ContextReader],
    parts: Sequence[Solution],
    gain_bits: int = _GAIN_BITS,
) -> ModelM:
    """From the solutions of `pose_problems`."""
    events = parts[0].events
    return ModelM(
        vocab,
        symbols,
        _factor(readers[0], parts[:1], gain_bits),
        _factor(readers[1], parts[1:], gain_bits),
        events,
        train_cost=sum(part.cost for part in parts) / events,
        weight_sum=float(sum(np.abs(part.weights).sum(dtype=float) for part in parts)) / events,
        objective=sum(part.objective for part in parts) / events,
    )


def context_readers(templates: Templates, views: str) -> tuple[ContextReader, ContextReader]:
    for template in (*templates.class_factor, *templates.word_factor):
        if any(atom[1:].partition("-")[0] in ("0", "00") for atom in template.split()):
            raise InputError(
                f"Template {template!r} reads the word to be predicted: lags start at 1."
            )
    word_factor = ["c0", *(f"c0 {template}" for template in templates.word_factor)]
    return ContextReader(["", *templates.class_factor], views), ContextReader(word_factor, views)


def _class_batches(arcs: Arcs, symbols: Symbols) -> list[np.ndarray]:
    """The arcs that leave a choice of word, in batches of whole classes, the largest first."""
    classes = symbols.classes[arcs.words]
    chosen = np.flatnonzero(symbols.class_sizes[classes] > 1)
    batch_of = np.cumsum(np.bincount(classes[chosen])) // _BATCH_EVENTS
    batches = batch_of[classes[chosen]]
    order = np.argsort(batches, kind="stable")
    pieces = np.split(chosen[order], np.flatnonzero(np.diff(batches[order])) + 1)
    return sorted((piece for piece in pieces if len(piece)), key=len, reverse=True)


def _factor(reader: ContextReader, parts: Sequence[Solution], gain_bits: int) -> Factor:
    nothing, features = np.zeros(0, np.int64), [part.features for part in parts]
    weights = np.concatenate([np.zeros(0, np.float32), *(part.weights for part in parts)])
    return Factor.of(
        list(reader.templates),
        np.concatenate([nothing, *(part.keys for part in features)]),
        np.concatenate([nothing, *(part.sizes for part in features)]),
        Ragged.concatenate([Ragged.from_rows([], np.uint32), *(x.outcomes for x in features)]),
        round_bits(np.exp(weights), gain_bits),
    )
