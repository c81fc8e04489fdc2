import numpy as np
import pytest

from lm import store
from lm.corpus import Corpus
from lm.jobs import set_jobs
from lm.model_m import Regulariser, Templates, train_model_m
from lm.model_m.lean import train_lean_model_m
from lm.vocab import Vocabulary

from support import distribution

WORDS = [f"w{i}" for i in range(40)]
CLASSES = {word: str(i % 7) for i, word in enumerate(WORDS)}
TEMPLATES = Templates(["c1", "w1", "c1 c2", "w2-6"], ["w1", "w2-6"])
PENALTY = Regulariser(0.1, 1.0)


def markov_text(seed, count):
    chain, rng = np.random.default_rng(0).dirichlet([0.1] * 40, 40), np.random.default_rng(seed)
    sentences = [[0] for _ in range(count)]
    for sentence in sentences:
        for _ in range(rng.integers(9)):
            sentence.append(rng.choice(40, p=chain[sentence[-1]]))
    return Corpus.of([" ".join(WORDS[i] for i in sentence) for sentence in sentences])


def lean(text):
    return train_lean_model_m(text, {"c": CLASSES}, TEMPLATES, Vocabulary.of(WORDS), PENALTY, 8)


def test_is_nearly_as_good_as_the_converged_model_in_less_space():
    text, unseen = markov_text(1, 2000), markov_text(2, 500)
    ours, full = lean(text), train_model_m(text, CLASSES, TEMPLATES, regulariser=PENALTY)
    assert ours.perplexity(unseen).perplexity < 1.03 * full.perplexity(unseen).perplexity
    assert ours.objective == pytest.approx(full.objective, rel=0.05)
    assert store.size(ours) < 0.6 * store.size(full)


@pytest.mark.parametrize("sentences", [["w1"], ["w1 w2", ""], ["w1 w2 w3"] * 5000])
def test_sums_to_one_on_odd_texts(sentences):
    model = lean(Corpus.of(sentences))
    for history in [], ["w1"], ["w9", "w1", "w2"]:
        assert distribution(model, history).sum() == pytest.approx(1, abs=1e-5)


def test_results_do_not_depend_on_the_thread_count():
    text, costs = markov_text(1, 200), []
    for jobs in 1, 3:
        set_jobs(jobs)
        costs.append(lean(text).sentence_costs(text).tolist())
    assert costs[0] == costs[1]
