import random
from dataclasses import replace

import numpy as np
import pytest

from lm import store
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from rescore.costs.dev import Dev
from rescore.data.lists import NBest
from rescore.route import voting
from rescore.route.column import DomainModel, train_domain_model
from rescore.route.router import Router, Routes
from rescore.route.training import read_labelled, train_routed_cost
from rescore.system.system import System
from rescore.wer.routing import RouteReport

from support import EXAMPLE

TRAINS, MUSIC = "i need a single ticket to manchester", "skip to the next track"


def test_empty_and_unknown_input_falls_back(router):
    routes = router.route([TRAINS.upper(), "", "zzz qqq", "<unk>"])
    assert routes[0][0] == "trains" and routes[0][1] > 0.9
    assert [routes[i] for i in (1, 2, 3)] == [("fallback", 0)] * 3
    assert replace(router, fallback="music").route([""])[0] == ("music", 0.25)
    assert router.route_lists(NBest.of({"u": ["", "zzz"]}))[0] == ("fallback", 0)
    assert len(router.route([])) == 0


def test_rejection_keeps_to_its_rate(router):
    text, _ = read_labelled(EXAMPLE / "dev")
    rejected = [replace(router, reject=x).route(text).rejected.sum() for x in (0, 10)]
    assert rejected[0] == 0 and 0.08 * len(text) < rejected[1] <= 0.1 * len(text)
    assert replace(router, reject=5).route(["to the for"]).rejected.all()


def test_later_hypotheses_can_outvote_the_first(router):
    lists = NBest.of({"u": [MUSIC] + [TRAINS] * 30})
    assert router.route_lists(lists)[0][0] == "trains"
    assert replace(router, reject=0).route_lists(lists, depth=1)[0][0] == "music"


@pytest.mark.parametrize("huge", [5e9, np.inf])
def test_huge_costs_silence_a_hypothesis(router, huge):
    router = replace(router, list_weights={"ac_cost": 0.1, "lm_cost": 0.0})
    costs = {"ac_cost": [1, huge, huge, huge], "lm_cost": [1, huge, huge, huge]}
    routes = router.route_lists(NBest.of({"a": [MUSIC, TRAINS], "b": [TRAINS, TRAINS]}, costs))
    assert [routes[0][0], routes[1][0]] == ["music", "trains"]


def test_list_weights_find_the_cost_that_matters():
    rng = np.random.default_rng(0)
    lists, domains = NBest.of({str(u): ["a"] * 5 for u in range(300)}), rng.integers(3, size=300)
    costs = {"telling": rng.random(1500), "noise": rng.random(1500)}
    heard = rng.integers(3, size=1500)
    heard[lists.cheapest(costs["telling"])] = domains
    weights = voting.fit_weights(lists, costs, np.eye(3, dtype=np.float32)[heard], domains)
    assert weights["telling"] > 10 * weights["noise"] >= 0


def test_report_matches_scikit_learn():
    from sklearn import metrics

    rng = np.random.default_rng(0)
    posteriors, truth = rng.dirichlet([1, 1, 1], 150), rng.integers(3, size=150)
    chosen, names = posteriors.argmax(axis=1), ["a", "b", "c"]
    routes = Routes([""] * 150, Labels([*names, "x"], chosen), posteriors, np.zeros(150, bool))
    report = RouteReport.of(routes, Labels(names, truth), "x")
    assert report.accuracy == pytest.approx(100 * metrics.accuracy_score(truth, chosen))
    assert report.macro_f1 == pytest.approx(100 * metrics.f1_score(truth, chosen, average="macro"))
    assert (report.confusions[:3, :3] == metrics.confusion_matrix(truth, chosen)).all()
    oracle = 100 * np.array(metrics.precision_recall_fscore_support(truth, chosen)[:3]).T
    assert np.array(list(report.per_domain.values()))[:, 1:] == pytest.approx(oracle)
    bins = np.array(sorted(zip(posteriors.max(1), truth == chosen, strict=True))).reshape(15, 10, 2)
    assert report.calibration_error == pytest.approx(np.abs(np.diff(bins.mean(axis=1))).mean())


def test_a_damaged_router_is_refused_or_harmless(router_file, tmp_path):
    whole, rng, refused = router_file.read_bytes(), random.Random(0), 0
    header = 8 + int.from_bytes(whole[:8], "little")
    digits = [i for i in range(8, header) if whole[i : i + 1].isdigit()]
    for trial in range(40):
        data = bytearray(whole)
        data[rng.choice(digits)] = rng.choice(b"0123456789")
        (tmp_path / str(trial)).write_bytes(data)
        try:
            assert len(Router.load(tmp_path / str(trial)).route([TRAINS, MUSIC])) == 2
        except InputError:
            refused += 1
    assert refused > 20


@pytest.fixture(scope="module")
def column():
    dev = Dev.read(EXAMPLE / "dev").take(np.arange(40))
    return train_routed_cost(*read_labelled(EXAMPLE / "train"), dev.lists, dev.references)


@pytest.mark.parametrize("hard", [False, True])
def test_the_column_is_the_weighted_mixture(column, examples, hard):
    lists = NBest.of({"a": [TRAINS, MUSIC, "", "zzz"], "b": ["play the weather", "the kettle"]})
    column = replace(column, hard=hard, router=replace(column.router, reject=0))

    def probabilities(rows, order):
        text = examples.corpus.take(np.flatnonzero(rows))
        model = train_kneser_ney(text, order, examples.vocab, quiet=True)
        return np.exp(-model.word_costs(lists.hypotheses).values)

    posteriors = column.router.route_lists(lists).posteriors[lists.owners]
    weights = np.eye(4)[posteriors.argmax(axis=1)] if hard else posteriors
    starts = np.r_[0, np.cumsum(lists.hypotheses.sentences.lengths + 1)[:-1]]
    expected = 0
    for weight, inside in zip(weights.T, examples.targets.T, strict=True):
        ratios = 1
        for order, share in (1, 0.8), (4, 0.5):
            own, whole = probabilities(inside, order), probabilities(inside | True, order)
            ratios *= np.sqrt((share * own + (1 - share) * whole) / whole)
        expected += weight * np.where(weight < 1e-3, 1, np.multiply.reduceat(ratios, starts))
    assert column.costs(lists) == pytest.approx(-np.log(expected), abs=1e-3)


def test_a_saved_system_prefers_words_of_the_lists_domain(column, tmp_path):
    System({"routing": column}, {"routing": 1}).save(tmp_path)
    system = System.load(tmp_path)
    assert system.best([f"{TRAINS} track", f"{TRAINS} train"]) == f"{TRAINS} train"
    assert system.best(["skip to the next train", MUSIC]) == MUSIC
    assert column.costs(NBest.of({"u": ["zzz", ""]})).tolist() == [0, 0]


def test_a_rounded_column_is_smaller_and_close(column):
    lists, rounded = Dev.read(EXAMPLE / "test").lists, column.rounded()
    assert store.size(rounded) < 0.6 * store.size(column)
    assert np.abs(rounded.costs(lists) - column.costs(lists)).mean() < 0.1


def test_domains_can_be_trained_apart(column, examples, tmp_path):
    store.save(train_domain_model(examples, "music"), tmp_path / "music")
    music = store.load(tmp_path / "music", DomainModel, "domain model")
    assert np.array_equal(music.models[1].costs, column.models[1].models[1].costs)
    with pytest.raises(InputError, match="No domain is named 'films'"):
        train_domain_model(examples, "films")


def test_a_domain_of_silences_and_a_domain_of_one():
    text, lists = Corpus.of(["a b", "", "a c", "d"]), NBest.of({"u": ["a b", "d"]})
    column = train_routed_cost(text, Labels.of("xyxz"), lists, Corpus.of(["a b"]))
    assert np.isfinite(column.costs(lists)).all()
    assert column.router.route(["a b"])[0][0] == "x"
