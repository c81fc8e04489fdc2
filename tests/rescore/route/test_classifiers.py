import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from lm.corpus import Corpus, Labels
from lm.kneser_ney import train_kneser_ney
from rescore.route.boosting import train_boosting
from rescore.route.classifier import Examples, normalised, restricted
from rescore.route.combiner import fit_combiner, softmax
from rescore.route.linear import train_linear
from rescore.route.ratios import train_ngram_ratios
from rescore.route.training import TRAINERS, Settings, read_labelled

from support import EXAMPLE, random_sentences


def made_up(seed, domains="xyz"):
    sentences = random_sentences(seed, 60)
    labels = random.Random(seed).choices(domains, k=60)
    return sentences, labels, Examples.of(Corpus.of(sentences), Labels.of(labels))


@pytest.mark.parametrize("order", [1, 2, 4, 6])
def test_one_table_gives_the_ratios_of_separate_models(order):
    _, _, examples = made_up(order)
    text = Corpus.of([*random_sentences(99, 50, "abcdefghi", 12), ""])
    known = restricted(examples.vocab, text)

    def cost(side):
        part = examples.corpus.take(np.flatnonzero(side))
        return train_kneser_ney(part, order, examples.vocab, quiet=True).sentence_costs(known)

    ratios = np.array([cost(~inside) - cost(inside) for inside in examples.targets.T]).T
    expected = ratios / text.sentences.lengths.clip(1)[:, None]
    assert train_ngram_ratios(examples, order).scores(text) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_boosting_matches_plain_adaboost(seed):
    sentences, labels, examples = made_up(seed)
    marked = [["<s>", *sentence.split(), "</s>"] for sentence in sentences]
    sets = [{tuple(w[i : i + n]) for n in (1, 2, 3) for i in range(len(w) - n + 1)} for w in marked]
    stumps = [np.array([ngram in own for own in sets]) for ngram in sorted(set().union(*sets))]
    stumps = [present for present in stumps if present.sum() > 1]
    rounds = [train_boosting(examples, n).scores(examples.corpus) for n in range(6)]
    for column, domain in enumerate("xyz"):
        inside = np.array(labels) == domain
        for total, after in pairwise(scores[:, column].astype(float) for scores in rounds):
            mass = softmax(np.where(inside, -total, total))
            splits = [
                [(mass[side & inside].sum(), mass[side & ~inside].sum()) for side in (x, ~x)]
                for x in stumps
            ]
            losses = np.sqrt(np.prod(splits, axis=2)).sum(axis=1)
            smoothed = np.array(splits) + 1 / 120
            votes = 0.5 * np.log(smoothed[..., 0] / smoothed[..., 1])
            tied = np.flatnonzero(losses < losses.min() + 1e-5)
            steps = [np.where(stumps[i], *votes[i]) for i in tied]
            assert any(np.allclose(after - total, step, atol=1e-4) for step in steps)


@pytest.mark.parametrize("name", ["linear", "ratio", "model-m-ratio", "boosting"])
def test_each_classifier_learns_the_example(examples, name):
    text, domains = read_labelled(EXAMPLE / "test")
    scores = TRAINERS[name](examples, Settings(rounds=60)).scores(normalised(text))
    assert (scores.argmax(axis=1) == domains.among(examples.domains.names)).mean() > 0.9


def test_letters_carry_over_to_unseen_words():
    text = Corpus.of(["buy carrot", "buy onion", "buy ticket", "buy railcard"])
    linear = train_linear(Examples.of(text, Labels.of(["food", "food", "trains", "trains"])))
    assert linear.scores(Corpus.of(["buy carrots", "buy tickets"])).argmax(1).tolist() == [0, 1]


def test_the_context_decides_only_what_the_words_leave_open():
    asked = {"alarm": "shall i set the alarm", "music": "shall i play that song"}
    rows = [("yes please", state, domain) for domain, state in asked.items()]
    for said, domain in ("wake me up at six", "alarm"), ("put on some jazz", "music"):
        rows += [(said, state, domain) for state in asked.values()]
    text, states, domains = zip(*rows * 5, strict=True)
    corpus = replace(Corpus.of(text), states=Labels.of(states))
    linear = train_linear(Examples.of(corpus, Labels.of(domains)))
    new = Corpus.of(["yes please", "yes please", "put on some jazz"])
    unseen_states = Labels.of(["another alarm", "another song", asked["alarm"]])
    assert linear.scores(replace(new, states=unseen_states)).argmax(1).tolist() == [0, 1, 1]
    assert np.abs(linear.scores(new)[0]).max() < 0.2


def drawn_from(logits, rng):
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_regression_recovers_the_weights_behind_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 8000, 3)) * np.array([1, 50])[:, None, None]
    logits = 2 * scores[0] + 0.01 * scores[1] + [1, 0, -1]
    combiner = fit_combiner(scores, drawn_from(logits, rng))
    assert np.abs(combiner.posteriors(scores) - softmax(logits)).mean() < 0.01


def test_binary_regressions_match_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(1)
    scores = rng.normal(size=(2, 4000, 3))
    domains = drawn_from(scores[0] * [1, 2, 3] + scores[1], rng)
    logits = fit_combiner(scores, domains, "binary").logits(scores)
    for d in range(3):
        oracle = LogisticRegression(C=1e6).fit(scores[..., d].T, domains == d)
        assert logits[:, d] == pytest.approx(oracle.decision_function(scores[..., d].T), abs=0.1)


def test_averaging_is_the_mean_of_the_separate_posteriors():
    rng = np.random.default_rng(2)
    scores = rng.normal(size=(2, 300, 4))
    domains = drawn_from(scores.sum(axis=0), rng)
    each = [fit_combiner(own[None], domains).posteriors(own[None]) for own in scores]
    averaged = fit_combiner(scores, domains, "average").posteriors(scores)
    assert averaged == pytest.approx((each[0] + each[1]) / 2)
