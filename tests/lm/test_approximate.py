from itertools import product

import numpy as np
import pytest

from lm.approximate import approximate, own_phrases
from lm.corpus import Corpus
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model_m import Regulariser, Templates, train_model_m
from lm.model_m.ngrams import weighted_ngrams
from lm.model_m.prune import prune_model_m

from support import random_sentences

TEXT = Corpus.of(random_sentences(0, 200))
HELD_OUT = Corpus.of(random_sentences(1, 50, "abcdefgz"))
CLASSES = dict(zip("abcdefg", "1223333", strict=True))
MODELS = {
    "model-m": lambda: train_model_m(TEXT, CLASSES, 3),
    "kn": lambda: train_kneser_ney(TEXT, 3),
    "mixture": lambda: Mixture.of([train_model_m(TEXT, CLASSES, 3), train_kneser_ney(TEXT, 2)]),
    "triggers": lambda: train_model_m(TEXT, CLASSES, Templates(["c1", "w1", "c2-6"], ["w1"])),
}


def size_of(model):
    return sum(len(model.listed(n)) for n in range(1, model.order + 1))


def assert_normalised(model):
    words = model.vocab.words[2:]
    for history in (h for n in range(4) for h in product("abg", repeat=n)):
        costs = model.word_costs(Corpus.of([" ".join((*history, w)) for w in ("", *words)]))
        each = [costs[row][len(history)] for row in range(len(costs))]
        assert np.exp(-np.array(each)).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["model-m", "kn", "mixture"])
def test_with_room_for_every_ngram_it_is_exact(name):
    model = MODELS[name]()
    approximation = approximate(model, size=10_000)
    assert approximation.sentence_costs(HELD_OUT) == pytest.approx(
        model.sentence_costs(HELD_OUT), abs=1e-3
    )


@pytest.mark.parametrize("name", MODELS)
def test_every_size_is_kept_to_and_normalised(name):
    model, costs = MODELS[name](), []
    for size in 10, 40, 150:
        approximation = approximate(model, size=size)
        assert 0.8 * size <= size_of(approximation) <= size
        assert_normalised(approximation)
        costs.append(approximation.perplexity(TEXT).cost)
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize("order", [1, 2])
def test_a_lower_order(order):
    approximation = approximate(MODELS["model-m"](), order)
    assert approximation.order == order
    assert_normalised(approximation)


def test_pruned_to_unigrams_it_has_the_frequencies_of_words():
    """Kneser-Ney's own unigrams count contexts, and would make "b" the rarest."""
    text = Corpus.of(["a b a b a b a b", "c d", "d c", "c c", "d d"] * 20)
    model = approximate(train_kneser_ney(text, 3), size=7)
    b, c = model.vocab.ids(["b", "c"])
    assert np.exp(-model.costs[[b, c]]) == pytest.approx([4 / 21, 4 / 21], abs=0.03)


def test_what_triggers_add_on_average_is_kept():
    """Only a trigger says that "a" comes late in a sentence, so with none on it seems rare."""
    text = Corpus.of(["b c a a a", "c b a a a", "b b a a a", "c c a a a"] * 20)
    model = train_model_m(text, {w: w for w in "abc"}, Templates(["w2-6"], []))
    unigrams = approximate(model, order=1)
    assert np.exp(-unigrams.costs[model.vocab.ids(["a"])]) > 0.35


def test_members_with_other_vocabularies_bring_their_ngrams():
    other = train_kneser_ney(Corpus.of(["z a y", "y z"]), 3)
    mixture = Mixture.of([MODELS["kn"](), other])
    phrases = own_phrases(mixture, 3)
    assert mixture.vocab.ids(["z", "a", "y"]).tolist() in [
        phrases[i].tolist() for i in range(len(phrases))
    ]


def test_sentences_shorter_than_the_order():
    text = Corpus.of(["a", "b", "g"])
    for model in train_kneser_ney(text, 6), train_model_m(text, CLASSES, 6):
        assert_normalised(approximate(model, 6, size=11))


def test_a_size_below_the_vocabulary_is_refused():
    with pytest.raises(InputError, match="at least the model's 10 words"):
        approximate(MODELS["kn"](), size=9)


def test_model_m_gives_back_the_ngrams_of_its_text():
    sentences = random_sentences(2, 12)
    one_class = dict.fromkeys("abcdefg", "1")
    model = train_model_m(Corpus.of(sentences), one_class, 4, regulariser=Regulariser(l1=0))
    rows = [row for ngrams in weighted_ngrams(model, 4) for row in ngrams.tolist()]
    padded = [["<s>"] * 3 + sentence.split() + ["</s>"] for sentence in sentences]
    seen = {(*s[i - n : i + 1],) for s in padded for i in range(3, len(s)) for n in (1, 2, 3)}
    found = {tuple(model.vocab.words[word] for word in row) for row in rows}
    assert seen <= found
    assert {ngram[:-1] for ngram in found} == {ngram[:-1] for ngram in seen}


@pytest.mark.parametrize("name", ["model-m", "triggers"])
def test_pruning_model_m(name):
    model = MODELS[name]()
    costs = [model.perplexity(TEXT).cost]
    for size in 30, 8, 1:
        pruned = prune_model_m(model, TEXT, size)
        assert size / 2 <= pruned.describe()["weights"] <= size
        assert_normalised(pruned)
        costs.append(pruned.perplexity(TEXT).cost)
        assert pruned.train_cost * pruned.events == pytest.approx(costs[-1], rel=1e-4)
    assert costs == sorted(costs)
    assert prune_model_m(model, TEXT, 10**6) is model


def test_pruning_with_other_text_says_so(caplog):
    model = train_model_m(TEXT, {word: word for word in "abcdefg"}, 2)
    prune_model_m(model, HELD_OUT, 5)
    assert "is not the model's training text" in caplog.text
