import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from classing.files import read_classes
from lm.automaton import Arcs
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.jobs import set_jobs
from lm.model_m import Regulariser, Templates, train_model_m
from lm.vocab import BOS

from support import SHARED, distribution, needs, random_sentences

# h is never seen.
CLASSES = {"a": "1", "b": "2", "c": "1", "d": "3", "e": "2", "f": "3", "g": "3", "h": "2"}
CLASSES["<unk>"] = "3"


class BruteForce:
    """Model M from its definition: every feature by name, every normaliser in full."""

    def __init__(self, sentences, order, trigger=False, l1=0.5, variance=6.0):
        self.order, self.trigger = order, trigger
        self.classes = CLASSES | {"</s>": "end", "<s>": "start"}
        events = Counter(event for sentence in sentences for event in self.events(sentence))
        self.names = sorted({f for event in events for f in self.features(*event[:2])}, key=str)
        self.index = {name: i for i, name in enumerate(self.names)}
        tables = [(self.table(*event), count) for event, count in events.items()]
        size = len(self.names)

        def objective(split):  # Weights are a difference of two non-negative vectors.
            weights = split[:size] - split[size:]
            value, gradient = weights @ weights / (2 * variance), weights / variance
            for (matrix, answer), count in tables:
                scores = matrix @ weights
                value += count * (logsumexp(scores) - scores[answer])
                gradient += count * (np.exp(scores - logsumexp(scores)) @ matrix - matrix[answer])
            return value + l1 * split.sum(), np.r_[l1 + gradient, l1 - gradient]

        bounds, options = [(0, None)] * 2 * size, {"ftol": 1e-14, "gtol": 1e-8}
        found = minimize(objective, np.zeros(2 * size), jac=True, bounds=bounds, options=options)
        self.objective, self.weights = found.fun, found.x[:size] - found.x[size:]

    def events(self, sentence):
        words = ["<s>"] * 8 + sentence.split() + ["</s>"]
        for j in range(8, len(words)):
            past = words[:j][::-1]
            by_class, by_word = [()], [("in",)]
            for n in range(1, self.order):
                by_class += [("c", *map(self.classes.get, past[:n])), ("w", *past[:n])]
                by_word += [("in", *past[:n])]
            if self.trigger:
                by_class += sorted({("t", w) for w in past[1:5] if w != "<s>"})
            name = self.classes[words[j]]
            yield tuple(by_class), name, tuple(sorted(set(self.classes.values()) - {"start"}))
            members = tuple(w for w, c in self.classes.items() if c == name)
            yield tuple(by_word), words[j], members

    def features(self, contexts, outcome):
        return [(context, outcome) for context in contexts]

    def table(self, contexts, outcome, choices):
        matrix = np.zeros((len(choices), len(self.names)))
        for row, choice in enumerate(choices):
            known = [self.index[f] for f in self.features(contexts, choice) if f in self.index]
            matrix[row, known] = 1
        return matrix, choices.index(outcome)

    def cost(self, sentence):
        tables = (self.table(*event) for event in self.events(sentence))
        return sum(logsumexp(m @ self.weights) - (m @ self.weights)[y] for m, y in tables)


@pytest.mark.parametrize(
    ("seed", "order", "trigger"),
    [(0, 1, False), (1, 2, False), (2, 3, False), (3, 4, False), (4, 2, True)],
)
def test_matches_a_brute_force_solver(seed, order, trigger):
    sentences = random_sentences(seed, count=10, longest=6)
    oracle = BruteForce(sentences, order, trigger)
    templates = Templates.ngrams(order)
    if trigger:
        templates = Templates([*templates.class_factor, "w2-5"], templates.word_factor)
    model = train_model_m(Corpus.of(sentences), CLASSES, templates, tolerance=1e-12)
    assert model.objective * model.events == pytest.approx(oracle.objective, rel=1e-7)
    ours = np.log(np.r_[model.class_factor.gains, model.word_factor.gains])
    ours, theirs = (np.sort(w[np.abs(w) > 1e-3]) for w in (ours, oracle.weights))
    assert ours == pytest.approx(theirs, abs=1e-3)
    unseen = random_sentences(seed + 100, words="abcdefgh")
    expected = [oracle.cost(sentence) for sentence in unseen]
    assert model.sentence_costs(Corpus.of(unseen)) == pytest.approx(expected, abs=2e-3)
    train_cost = sum(map(oracle.cost, sentences))
    predicted = (train_cost + 0.938 * np.abs(oracle.weights).sum()) / model.events
    assert model.predicted_perplexity == pytest.approx(math.exp(predicted), rel=1e-4)


RICH = Templates(["c1", "w1 w2", "d1 d3", "c1 w2-6"], ["w1", "c1 w2", "c2-4"])


@pytest.mark.parametrize("templates", [1, 2, 3, 6, RICH])
def test_distributions_sum_to_one_for_seen_and_unseen_histories(templates):
    views = {"d": {word: str(word < "d") for word in CLASSES}}
    model = train_model_m(Corpus.of(random_sentences(0, 60)), CLASSES, templates, views=views)
    for history in itertools.product(["a", "c", "h", "zzz"], repeat=3):
        for words in history, history[:1], ():
            assert distribution(model, words).sum() == pytest.approx(1, abs=1e-5)


def test_a_cost_does_not_depend_on_its_batch_even_in_large_classes():
    words = [f"w{i}" for i in range(1500)]
    classes = {word: str(min(i, 5)) for i, word in enumerate(words)}
    text, unseen = (Corpus.of(random_sentences(seed, 400, words)) for seed in (0, 1))
    model = train_model_m(text, classes, RICH, views={"d": classes}, tolerance=1e-2)
    singly = [model.sentence_costs(unseen.take(np.array([i])))[0] for i in range(len(unseen))]
    assert model.sentence_costs(unseen).tolist() == singly


def test_a_history_that_is_not_known_backs_off():
    model = train_model_m(Corpus.of(random_sentences(0)), CLASSES, 3)
    words = np.arange(1, len(model.vocab), dtype=np.int32)
    bare = np.exp(-model.arc_costs(Arcs(np.full(len(words), -1, np.int32), words)))
    assert bare.sum() == pytest.approx(1, abs=1e-5)
    assert not np.allclose(bare, distribution(model, [])[BOS + 1 :], atol=1e-2)


def test_dialog_states_steer_and_unseen_ones_back_off():
    def said(sentences, states):
        text = Corpus.of(sentences)
        return Corpus(text.words, text.sentences, states=Labels.of(states))

    model = train_model_m(said(["a", "b"] * 20, "xy" * 20), CLASSES, Templates(["c1", "s c1"], []))
    expected, unexpected, unseen = model.sentence_costs(said(["a"] * 3, "xyz"))
    assert expected + 0.3 < unseen < unexpected - 1
    assert unseen == model.sentence_costs(Corpus.of(["a"]))[0]


def test_an_unknown_word_costs_a_little_more_than_a_singleton():
    text = Corpus.of(["go home"] * 30 + [f"go {word}" for word in "pqrstuvw"])
    classes = {"go": "verb", "home": "home"} | dict.fromkeys("pqrstuvw", "rare")
    singleton, unknown = train_model_m(text, classes, 2).sentence_costs(Corpus.of(["go p", "go z"]))
    assert singleton <= unknown < singleton + 3


def test_a_template_can_have_its_own_penalty():
    text, templates = Corpus.of(random_sentences(0)), Templates(["c1", "w2"], [])
    muted = Regulariser(by_template={"w2": Regulariser(l1=1e3)})
    with_muted = train_model_m(text, CLASSES, templates, regulariser=muted, tolerance=1e-10)
    without = train_model_m(text, CLASSES, Templates(["c1"], []), tolerance=1e-10)
    assert with_muted.sentence_costs(text) == pytest.approx(without.sentence_costs(text), abs=1e-3)


def test_results_do_not_depend_on_the_thread_count():
    text = Corpus.of(random_sentences(0, 300))
    costs = []
    for jobs in 1, 3:
        set_jobs(jobs)
        costs.append(train_model_m(text, CLASSES, 4).sentence_costs(text).tolist())
    assert costs[0] == costs[1]


@pytest.mark.parametrize("template", ["w0", "x1", "w3-2", "w1-3 c1-3", "w99", "w"])
def test_bad_templates_are_refused(template):
    with pytest.raises(InputError, match="Template"):
        train_model_m(Corpus.of(["a b"]), CLASSES, Templates([template], []))


@needs("shared")
@pytest.mark.parametrize(("order", "most"), [(3, 130.5), (4, 126.9)])
def test_penn_treebank_perplexity(order, most):
    train, test = (Corpus.read(SHARED / "ptb" / f"{name}.txt.gz") for name in ("train", "test"))
    model = train_model_m(train, read_classes(SHARED / "ptb" / "classes150.txt"), order)
    assert model.perplexity(test).perplexity <= most
