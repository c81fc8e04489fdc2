import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from classing.spans import Spans
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.load import load_model, save_model
from lm.mixture import Mixture
from lm.model_m import Templates, train_model_m
from lm.soft import train_soft, train_soft_class_lm
from lm.vocab import UNK

from support import random_sentences

MEMBERS = [("X", "a b"), ("X", "a e c"), ("Y", "a b"), ("Y", "f"), ("X", "g g")]


def labelled(seed, phrases=False):
    """Random classes on random text, with some runs of two words as members."""
    rng = random.Random(seed)
    text = Corpus.of(random_sentences(seed, 60, "abcde"))
    text = replace(text, states=Labels.of(rng.choices("pq", k=len(text))))
    spans = []
    for at, stop in itertools.pairwise(text.sentences.offsets.tolist()):
        while at < stop:
            length = 2 if phrases and at + 1 < stop and rng.random() < 0.1 else 1
            spans.append((at, length, "X" if length > 1 else rng.choice("XYZ")))
            at += length
    return Spans.of(spans).label(text, "Z", MEMBERS if phrases else [])


def enumerated(model, words, state):
    """The cost of every sequence of tokens, each scored alone as a plain sentence."""
    inner, tokens = model.automaton()
    paths = itertools.product(*(tokens[word] for word in model.vocab.ids(words)))
    text = Corpus.of([" ".join(inner.vocab.words[token] for token in path) for path in paths])
    return inner.sentence_costs(replace(text, states=Labels.of([state] * len(text))))


TRAINERS = {
    "order 1": lambda x: train_soft(x, 1),
    "order 2": lambda x: train_soft(x, 2),
    "order 4": lambda x: train_soft(x, 4),
    "state, skip": lambda x: train_soft(x, Templates(["c1", "s c1", "c2", "c2-3"], ["s", "w1"])),
    "class LM": lambda x: train_soft_class_lm(x, 3),
}


@pytest.mark.parametrize("phrases", [False, True])
@pytest.mark.parametrize("name", TRAINERS)
def test_sum_and_viterbi_equal_enumeration(name, phrases):
    model = TRAINERS[name](labelled(len(name), phrases))
    sentences = ["", "a e c", "g g g", *random_sentences(9, 20, "abcdefz", longest=5)]
    states = random.Random(0).choices(["p", "q", "new"], k=len(sentences))
    text = replace(Corpus.of(sentences), states=Labels.of(states))
    paths = [enumerated(model, text[row], state) for row, state in enumerate(states)]
    assert max(map(len, paths)) > 50
    sums = [-np.logaddexp.reduce(-costs) for costs in paths]
    assert np.isfinite(sums).all()
    np.testing.assert_allclose(model.sentence_costs(text), sums, rtol=1e-6)
    best = replace(model, viterbi=True).sentence_costs(text)
    np.testing.assert_allclose(best, [costs.min() for costs in paths], rtol=1e-6)


@pytest.mark.parametrize("viterbi", [False, True])
def test_one_class_a_word_is_hard_model_m(viterbi):
    text, test = Corpus.of(random_sentences(1, 80)), Corpus.of(random_sentences(2, 30, "abcdefgz"))
    classes = dict(zip([*"abcdefg", "<unk>"], "XYZXYZXY", strict=True))
    labels = Labels.of(classes[word] for word in text.words).take(text.sentences.values)
    soft = train_soft(Spans.of_words(labels).label(text, "Y", []), 3, viterbi=viterbi)
    hard = train_model_m(text, classes, 3)
    np.testing.assert_allclose(soft.word_costs(test).values, hard.word_costs(test).values, 1e-4)


@pytest.mark.parametrize(("phrases", "least"), [(False, 0.99999), (True, 0.97)])
@pytest.mark.parametrize("history", [[], ["a"], ["b", "a", "e"]])
def test_next_words_sum_to_one(history, phrases, least):
    """With phrases, a model of so little text loses some on steps that no member allows."""
    model = train_soft(labelled(3, phrases), 3)
    text = Corpus.of([" ".join([*history, word]) for word in ["", *model.vocab.words[UNK:]]])
    costs = model.word_costs(text)
    assert least < np.exp(-costs.values[costs.offsets[:-1] + len(history)]).sum() < 1.00001


def test_saved_and_mixed(tmp_path):
    model, text = train_soft(labelled(4, True), 3), Corpus.of(random_sentences(5))
    save_model(Mixture.of([model, model]), tmp_path / "model")
    mixed = load_model(tmp_path / "model").sentence_costs(text)
    np.testing.assert_allclose(mixed, model.sentence_costs(text), rtol=1e-5)


def test_a_file_with_tokens_out_of_range_is_refused(tmp_path):
    model = train_soft(labelled(4), 2)
    tokens = replace(model.tokens, values=model.tokens.values + 1)
    save_model(replace(model, tokens=tokens), tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")


def test_too_many_class_sequences_are_refused():
    model = train_soft(labelled(4), Templates(["c30"], []))
    with pytest.raises(InputError, match="lower order"):
        model.sentence_costs(Corpus.of(["a " * 40]))
