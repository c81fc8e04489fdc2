"""Training Model M."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from lm.automaton import Arcs, expand
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import parallel
from lm.kernel import simd_kernel
from lm.model_m import owlqn
from lm.model_m.factor import Factor
from lm.model_m.model import ModelM
from lm.model_m.objective import Likelihood
from lm.model_m.symbols import Symbols
from lm.model_m.templates import ContextReader, Templates
from lm.ragged import Ragged
from lm.vocab import BOS, UNK, Vocabulary

TOLERANCE = 1e-5
_BATCH_EVENTS = 20_000  # Classes are separate problems, solved in batches that fit the cache.


@dataclass(frozen=True)
class Regulariser:
    """The penalty `l1 * |weight| + weight^2 / (2 * variance)`; the defaults are Chen's."""

    l1: float = 0.5
    variance: float = 6.0
    # Other penalties for some templates. Those of the word factor are named with "c0 " in front.
    by_template: Mapping[str, "Regulariser"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (0 <= self.l1 < 1e9 and 1e-9 < self.variance < 1e9):
            raise InputError("The l1 penalty must be 0 or more, the variance above 0, both finite.")


@dataclass(frozen=True)
class Solution:
    keys: np.ndarray
    sizes: np.ndarray
    features: Ragged
    weights: np.ndarray
    cost: float
    objective: float


def train_model_m(
    corpus: Corpus,
    classes: Mapping[str, str],
    templates: Templates | int = 4,
    vocab: Vocabulary | None = None,
    *,
    views: Mapping[str, Mapping[str, str]] | None = None,
    regulariser: Regulariser | None = None,
    tolerance: float = TOLERANCE,
) -> ModelM:
    """Train on `corpus`, with `classes` from words to class names, and templates or an order.

    The vocabulary is `vocab`, or else every word of the corpus and of the classes. `views` are
    further classings, by the letter that templates call them; "w" replaces the words themselves.
    Training ends when an iteration gains less than `tolerance` nats an event.
    """
    corpus.require_words()
    if isinstance(templates, int):
        templates = Templates.ngrams(templates)
    vocab = vocab or vocabulary_with(corpus, classes)
    sentences = vocab.encode(corpus)
    symbols = Symbols.of(corpus, vocab, {"c": classes, **(views or {})})
    class_reader, word_reader = readers = _readers(templates, symbols.views)
    states = corpus.states if any(reader.reads_states for reader in readers) else None
    arcs, paths = expand(sentences, max(reader.memory for reader in readers), states)
    counts = np.bincount(paths.values).astype(np.float64)

    def solve(task: tuple[ContextReader, np.ndarray]) -> Solution:
        reader, chosen = task
        words = arcs.words[chosen]
        if reader is class_reader:
            outcomes = symbols.classes[words]
            sizes = np.full(len(chosen), symbols.num_classes, np.int32)
        else:
            outcomes, sizes = symbols.places[words], symbols.class_sizes[symbols.classes[words]]
        events = counts[chosen]
        likelihood = Likelihood.of(
            symbols.context_keys(reader, arcs, chosen), outcomes, sizes, events
        )
        return solve_factor(
            likelihood, reader, regulariser or Regulariser(), tolerance * events.sum()
        )

    tasks = [(class_reader, np.flatnonzero(arcs.words != BOS))]
    tasks += [(word_reader, batch) for batch in class_batches(arcs, symbols)]
    parts = list(parallel(solve, tasks))
    events = len(sentences.values) + len(sentences)
    return ModelM(
        vocab,
        symbols,
        join_solutions(class_reader, parts[:1]),
        join_solutions(word_reader, parts[1:]),
        events,
        train_cost=sum(part.cost for part in parts) / events,
        weight_sum=float(sum(np.abs(part.weights).sum(dtype=float) for part in parts)) / events,
        objective=sum(part.objective for part in parts) / events,
    )


def vocabulary_with(corpus: Corpus, classes: Mapping[str, str]) -> Vocabulary:
    """Members that the text has in another letter case are not new words."""
    seen = Vocabulary.from_corpus(corpus)
    members = list(classes)
    return Vocabulary.from_corpus(
        corpus, (members[i] for i in np.flatnonzero(seen.ids(members) == UNK))
    )


def _readers(templates: Templates, views: str) -> tuple[ContextReader, ContextReader]:
    for template in (*templates.class_factor, *templates.word_factor):
        if any(atom[1:].partition("-")[0] in ("0", "00") for atom in template.split()):
            raise InputError(
                f"Template {template!r} reads the word to be predicted: lags start at 1."
            )
    word_factor = ["c0", *(f"c0 {template}" for template in templates.word_factor)]
    return ContextReader(["", *templates.class_factor], views), ContextReader(word_factor, views)


def class_batches(arcs: Arcs, symbols: Symbols) -> list[np.ndarray]:
    """The arcs that leave a choice of word, in batches of whole classes, the largest first."""
    classes = symbols.classes[arcs.words]
    chosen = np.flatnonzero(symbols.class_sizes[classes] > 1)
    batch_of = np.cumsum(np.bincount(classes[chosen])) // _BATCH_EVENTS
    batches = batch_of[classes[chosen]]
    order = np.argsort(batches, kind="stable")
    pieces = np.split(chosen[order], np.flatnonzero(np.diff(batches[order])) + 1)
    return sorted((piece for piece in pieces if len(piece)), key=len, reverse=True)


def solve_factor(
    likelihood: Likelihood, reader: ContextReader, regulariser: Regulariser, tolerance: float
) -> Solution:
    penalties = [regulariser.by_template.get(t, regulariser) for t in reader.templates]
    template = np.repeat(reader.columns[likelihood.columns], likelihood.features.lengths)
    l1 = np.array([penalty.l1 for penalty in penalties], np.float32)[template]
    l2 = np.array([1 / penalty.variance for penalty in penalties], np.float32)[template]

    def smooth(weights: np.ndarray, gradient: np.ndarray, scales: np.ndarray) -> float:
        cost, expected = likelihood.normalise(weights)
        return cost + _penalise(weights, expected, likelihood.observed, l2, gradient, scales)

    weights, objective = owlqn.minimise(smooth, l1, tolerance)
    contexts = likelihood.keys, likelihood.sizes, likelihood.features
    return Solution(*contexts, weights, likelihood.cost(weights), objective)


def join_solutions(reader: ContextReader, parts: Sequence[Solution]) -> Factor:
    nothing = np.zeros(0, np.int64)
    return Factor.from_weights(
        list(reader.templates),
        np.concatenate([nothing, *(part.keys for part in parts)]),
        np.concatenate([nothing, *(part.sizes for part in parts)]),
        Ragged.concatenate([Ragged.from_rows([], np.uint32), *(part.features for part in parts)]),
        np.concatenate([np.zeros(0, np.float32), *(part.weights for part in parts)]),
    )


@simd_kernel
def _penalise(
    weights: np.ndarray,
    expected: np.ndarray,
    observed: np.ndarray,
    l2: np.ndarray,
    gradient: np.ndarray,
    scales: np.ndarray,
) -> float:
    """The smooth objective, less the normalisers. A scale of 0 holds a weight at 0."""
    total = 0.0
    for i in range(len(weights)):
        weight = np.float64(weights[i])
        total += weight * (0.5 * l2[i] * weight - observed[i])
        gradient[i] = expected[i] - observed[i] + l2[i] * weight
        scales[i] = 1 / (0.5 * (observed[i] + expected[i]) + l2[i]) if observed[i] else 0
    return total
