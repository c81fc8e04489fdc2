import numpy as np
import pytest

from lm.automaton import expand
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture, em_weights
from lm.vocab import BOS, EOS

from support import distribution, random_sentences


def model_of(seed, words, order=2):
    return train_kneser_ney(Corpus.of(random_sentences(seed, 200, words)), order, quiet=True)


def test_words_get_the_weighted_mean_of_the_members_probabilities():
    members, text = [model_of(0, "abc"), model_of(1, "cba", 3)], Corpus.of(["a b c", "c c"])
    first, second = (np.exp(-member.word_costs(text).values) for member in members)
    mixed = Mixture.of(members, np.array([1, 3])).word_costs(text).values
    assert np.exp(-mixed) == pytest.approx(0.25 * first + 0.75 * second)


def test_members_with_other_vocabularies_are_put_on_one():
    mixture = Mixture.of([model_of(0, "abc"), model_of(1, "CDEFG")])
    assert mixture.vocab.words[3:] == list("abcdefg")
    for history in [], ["a"], ["g"], ["z"]:
        assert distribution(mixture, history).sum() == pytest.approx(1, abs=1e-5)


def test_em_finds_the_best_weights_on_a_grid():
    costs = np.random.default_rng(0).exponential([[2], [3]], (2, 500))
    grid = np.linspace(0, 1, 1001)
    likelihoods = [np.log([w, 1 - w] @ np.exp(-costs)).sum() for w in grid]
    assert em_weights(costs)[0] == pytest.approx(grid[np.argmax(likelihoods)], abs=2e-3)


def test_a_useless_member_is_dropped():
    members = {"right": model_of(0, "abc"), "wrong": model_of(1, "xyz")}
    assert Mixture.fit(members, Corpus.of(random_sentences(2, words="abc"))).names == ["right"]


@pytest.mark.parametrize("memory", [0, 1, 3, None])
def test_the_automaton_has_one_arc_for_each_distinct_ngram(memory):
    sentences = Corpus.of(random_sentences(0, 100)).sentences.map(np.arange(3, 10, dtype=np.int32))
    arcs, paths = expand(sentences, memory)
    reach, ngrams = 99 if memory is None else memory, {}
    for row in range(len(sentences)):
        tokens = [BOS, *sentences[row], EOS]
        for i, arc in enumerate(paths[row]):
            ngram = tuple(tokens[max(i - reach, 0) : i + 1])
            assert ngrams.setdefault(ngram, arc) == arc
            for word in ngram[::-1]:
                assert arcs.words[arc] == word
                arc = arcs.parents[arc]
    assert len(ngrams) == len(arcs)
