"""Systems, the tuner, and the choice."""

import itertools
import random
from dataclasses import replace

import jiwer
import numpy as np
import pytest

import rescore
from lm.corpus import Corpus
from lm.errors import InputError
from lm.model_m.symbols import Symbols
from lm.ragged import Ragged
from lm.vocab import Vocabulary
from rescore.costs.columns import LetterCount, ModelCost, TableCost, WordCount
from rescore.costs.dev import Dev
from rescore.costs.learned import Features, LearnedCosts
from rescore.costs.tuner import soft_errors, tune_weights
from rescore.costs.weighted import weigh
from rescore.data.lists import NBest
from rescore.system.choice import minimum_risk
from rescore.system.confidence import Calibration
from rescore.system.shortlist import Shortlist
from rescore.system.system import System

from support import random_sentences


def noisy_dev(seed, size=150, depth=8):
    """Lists whose `ac_cost` tells of the errors through noise, beside a column that does not."""
    rng, references = random.Random(seed), random_sentences(seed, size)
    texts = {
        f"u{i}": [" ".join(rng.choice([w, w, "x", ""]) for w in ref.split()) for _ in range(depth)]
        for i, ref in enumerate(references)
    }
    plain, said = NBest.of(texts), Corpus.of(references)
    said = Corpus(said.words, said.sentences, plain.utterances)
    errors = Dev.of(plain, said).errors
    noise = np.random.default_rng(seed).normal(size=(3, len(errors)))
    costs = {"ac_cost": 30 * (errors + noise[0]), "lm_cost": errors + noise[1], "junk": noise[2]}
    return Dev.of(NBest.of(texts, costs), said)


def tuned_wer(dev, costs):
    return dev.wer(dev.lists.cheapest(weigh(dev.lists, costs, tune_weights(dev, costs))))


def test_tuning_is_as_good_as_a_grid_search():
    dev = noisy_dev(0)
    ac, lm, _ = dev.lists.costs.values()
    grid = min(dev.wer(dev.lists.cheapest(x * ac + lm)) for x in np.geomspace(1e-3, 1, 100))
    assert tuned_wer(dev, dev.lists.costs) <= grid + 0.5


@pytest.mark.parametrize("huge", [5e9, np.inf])
@pytest.mark.parametrize("name", ["ac_cost", "lm_cost"])
def test_huge_costs_do_no_harm(name, huge):
    dev = noisy_dev(1)
    costs = dict(dev.lists.costs)
    costs[name] = costs[name].copy()
    costs[name][dev.lists.cheapest(-dev.errors)[::3]] = huge
    costs[name][:8] = huge  # A whole list.
    lists = replace(dev.lists, costs=costs)
    costs = {name: TableCost.capped(name, lists).costs(lists) for name in costs}
    assert tuned_wer(dev, costs) <= tuned_wer(dev, dev.lists.costs) + 1


def test_the_gradient_of_the_soft_errors():
    rng = np.random.default_rng(0)
    totals, errors = rng.normal(size=9), Ragged.from_lengths(rng.integers(0, 4, 9) * 1.0, [4, 1, 4])
    risks, slopes = soft_errors(totals, errors)
    moved = [soft_errors(totals + 1e-6 * step, errors)[0].sum() for step in np.eye(9)]
    assert slopes == pytest.approx((moved - risks.sum()) / 1e-6, abs=1e-5)


def test_ties_go_to_the_earlier_and_infinity_rules_out():
    system = System({"x": TableCost("x"), "n": WordCount()}, {"x": -1.0, "n": 1.0})
    assert system.best(["a b", "c", "d"], x=[0, 0, 0]) == "c"
    assert system.best(["a", "", "b"], x=[0, np.inf, 2]) == "b"
    assert system.best(["a", "b"], x=[np.inf, np.inf]) == "a"
    for bad in {"x": [0]}, {"x": [0, np.nan]}, {}:
        with pytest.raises(InputError, match="x"):
            system.best(["a", "b"], **bad)


@pytest.mark.parametrize("count", [1, 3, 20])
def test_top_is_a_stable_sort(count):
    lists = noisy_dev(2).lists
    costs = lists.costs["lm_cost"].round()
    top = lists.top(costs, count)
    for u, start in enumerate(lists.firsts):
        assert top[u].tolist() == sorted(range(start, start + 8), key=costs.__getitem__)[:count]


def test_minimum_risk_matches_brute_force():
    lists = noisy_dev(3, 40).lists
    totals = lists.costs["junk"]
    chosen = minimum_risk(lists, totals, 0.7)
    assert (chosen != lists.cheapest(totals)).any()
    for u, start in enumerate(lists.firsts):
        rows = range(start, start + 8)
        text = {row: " ".join(["start", *lists.hypotheses[row]]) for row in rows}
        risks = dict.fromkeys(rows, 0.0)
        for row, other in itertools.product(rows, rows):
            found = jiwer.process_words(text[other], text[row])
            distance = found.substitutions + found.insertions + found.deletions
            risks[row] += np.exp(-0.7 * totals[other]) * distance
        assert risks[chosen[u]] == pytest.approx(min(risks.values()))
    system = System({"junk": TableCost("junk")}, {"junk": 1.0}, risk_scale=0.7)
    assert system.choose(lists).tolist() == chosen.tolist()
    ranked = system.rerank(lists)
    assert [ranked.hypotheses[i] for i in ranked.firsts] == [lists.hypotheses[i] for i in chosen]


def test_a_shortlist_keeps_the_quick_system_s_best_and_the_first():
    quick = System({"x": TableCost("x")}, {"x": 1.0})
    system = System(
        {"n": LetterCount(), "x": TableCost("x")}, {"n": -1.0, "x": 0}, Shortlist(quick, 2)
    )
    assert system.best(["a", "bb", "cccc", "ddd"], x=[9, 1, 5, 2]) == "ddd"
    assert system.best(["aaaaa", "bb", "cccc", "ddd"], x=[9, 1, 5, 2]) == "aaaaa"
    assert system.source("lists").tables == ("x",)


def test_confidences_are_calibrated_on_new_lists():
    system = System({"lm_cost": TableCost("lm_cost")}, {"lm_cost": 3.0})
    old, new = noisy_dev(4, 600), noisy_dev(5, 600)
    sure = Calibration.fit(system.run(old.lists), old.references).confidences(system.run(new.lists))
    right = new.errors[system.choose(new.lists)] == 0
    for half in np.split(np.argsort(sure.utterances), 2):
        assert sure.utterances[half].mean() == pytest.approx(right[half].mean(), abs=0.07)
    wrong = np.array(sure.transcripts.words)[sure.transcripts.sentences.values] == "x"
    assert sure.words.values[wrong].mean() < sure.words.values[~wrong].mean() - 0.05


@pytest.mark.parametrize("confusions", [False, True])
def test_learned_costs_apply_the_features_that_they_were_trained_on(confusions):
    dev = noisy_dev(6, 30)
    vocab = Vocabulary.from_corpus(dev.references)
    symbols = Symbols.of(dev.references, vocab, {"c": {w: str(w < "c") for w in "abcdefg"}})
    features = Features(vocab, symbols, confusions)
    matrix, keys, _ = features.matrix(dev.lists)
    weights = 1 + np.random.default_rng(0).random(len(keys))
    costs = LearnedCosts.of(features, keys, weights).costs(dev.lists)
    assert len(set(keys)) == len(keys) > 50
    assert costs - costs[dev.lists.firsts][dev.lists.owners] == pytest.approx(matrix @ weights)


def test_a_backward_model_reads_from_the_end():
    text = Corpus.of(["a b c"] * 9)
    column = ModelCost(rescore.train_model(text.reversed(), "kn", 2), backward=True)
    right, wrong = column.costs(NBest.of({"u": ["a b c", "c b a"]}))
    assert right < 1 < wrong


@pytest.mark.parametrize("name", ["../x", "total_cost", ""])
def test_a_column_name_never_becomes_another_path(name):
    with pytest.raises(InputError, match="cannot name a column"):
        System({name: WordCount()}, {name: 1.0})
