"""One utterance, one result: however it is written, whatever it comes with, and wherever from."""

import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import rescore
from lm.corpus import Corpus
from lm.errors import InputError
from rescore.costs.columns import TableCost, WordCount
from rescore.data.lists import NBest
from rescore.system.system import System

from support import EXAMPLE, ROOT, SHARED, needs, refusal, run, write

ODD = [
    ["1234", "1235", "1243", "2234", "1239"],
    ["PLAY SOME JARS", "PLAY SOME JAZZ"],
    ["\u6211\u60f3\u53bb\u5317\u4eac\u3002", "wie sp\u00e4t ist es?"],
    ["", "[BLANK_AUDIO]", "..."],
    ["Play some jaz.", "play some jaz", "Play some jazz!"],
    ["set an alarm for 7:45"],
]
FERRIES = [
    f"{start} {town}{end}"
    for start in ("book a seat to", "i want the ferry to", "how much is a ticket to")
    for town in ("tarnwick", "port elsby", "molvern", "north quarrow")
    for end in ("", " please", " today")
]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    rescore.fit(EXAMPLE / "train", EXAMPLE / "dev", predefined=EXAMPLE / "classes.txt").save(folder)
    return folder


def example_lists(rng, count):
    lists = rescore.read_nbest(EXAMPLE / "test")
    for u in rng.sample(range(len(lists)), count):
        rows = range(lists.offsets[u], lists.offsets[u + 1])[: rng.choice([1, 3, 10, 100])]
        yield [" ".join(lists.hypotheses[row]) for row in rows]


def batch(utterances):
    ranks = [rank for texts in utterances.values() for rank in range(len(texts))]
    return NBest.of(utterances, {"ac_cost": ranks, "lm_cost": ranks})


def dressed(text):
    return text.capitalize().replace(" ", ", ", 1) + "."


def untuned(sentences, **options):
    return rescore.make_system([rescore.train_model(Corpus.of(sentences), "kn", 3)], **options)


@pytest.mark.parametrize("seed", range(3))
def test_an_utterance_gets_one_result_anywhere(fitted, seed):
    rng, system = random.Random(seed), System.load(fitted)
    texts = [[rng.choice([x, dressed(x)]) for x in xs] for xs in example_lists(rng, 25)] + ODD
    rng.shuffle(texts)
    utterances = {f"u{i}": xs for i, xs in enumerate(texts)}
    together, lines = system.run(batch(utterances), confidences=True), []
    for u, (key, xs) in enumerate(utterances.items()):
        alone = system.run(batch({key: xs}), confidences=True)
        assert alone[0] == together[u]
        assert [replace(x, utterance=u) for x in alone.edits] == [
            x for x in together.edits if x.utterance == u
        ]
        assert alone.confidences.words[0] == pytest.approx(together.confidences.words[u])
        assert system.best(xs, ac_cost=range(len(xs)), lm_cost=range(len(xs))) == alone[0]
        hyps = [{"text": x, "ac_cost": i, "lm_cost": i} for i, x in enumerate(xs)]
        lines.append(json.dumps({"id": key, "hyps": hyps}))
    printed = run("nbest", fitted, "-", "--format", "jsonl", stdin="\n".join(lines))
    assert [line.partition(" ")[2] for line in printed.splitlines()] == list(together)


def test_capitals_and_marks_change_no_choice_and_are_kept(fitted):
    system, plain = System.load(fitted), dict(enumerate(example_lists(random.Random(0), 100)))
    marked = {u: [dressed(x) for x in texts] for u, texts in plain.items()}
    chosen = system.choose(batch(plain))
    result = system.run(batch(marked), edits=False)
    assert (chosen != result.lists.firsts).any()
    assert result.chosen.tolist() == chosen.tolist()
    assert list(result) == [dressed(x) for x in system.run(batch(plain), edits=False)]


def test_written_forms_pool_their_probability():
    system = rescore.make_system([], {"ac_cost": 1.0})
    assert system.best(["go on", "Go home.", "Go, home!"], ac_cost=[1, 1.2, 1.3]) == "Go home."
    assert system.best(["go on", "go home", "go home"], ac_cost=[1, 1.2, 1.3]) == "go on"


def test_the_written_form_follows_the_references():
    texts = {f"u{i}": [x, dressed(x)][:: (-1) ** i] for i, x in enumerate(FERRIES)}
    for style in str, dressed:
        references = replace(Corpus.of([style(x) for x in FERRIES]), ids=list(texts))
        system = rescore.tune(rescore.costs.dev.Dev.of(NBest.of(texts), references), []).system
        assert system.best([dressed("to york"), "to york", "To york"]) == style("to york")


@pytest.mark.parametrize("style", [str, str.upper, dressed])
def test_a_model_may_be_of_written_text(style):
    system = untuned([style(x) for x in FERRIES])
    for form in str, dressed:
        texts = [form(f"book a seat to {town} today") for town in ("malvurn", "molvern")]
        assert system.best(texts) == texts[1]


@pytest.mark.parametrize("heard", ["250", "two hundred fifty"])
def test_an_unseen_number_is_as_likely_as_its_like(heard):
    doses = [f"take {n} milligrams" for n in (50, 100, 500, 20)] + ["take only 50", "only today"]
    texts = [f"take {heard} milligrams", "take only 50"]
    assert untuned(doses * 5).best(texts, ac_cost=[0, 20], lm_cost=[0, 0]) == texts[0]


def test_an_unknown_word_pays_for_its_spelling():
    towns = {"town": ["tarnwick", "molvern", "vindle", *(f"place{i}x" for i in range(10_000))]}
    model = rescore.train_model(Corpus.of(FERRIES), order=3, predefined=towns)
    texts = ["book a seat to windle", "book a seat to vindle"]
    assert rescore.make_system([model]).best(texts, ac_cost=[0.3, 0.31]) == texts[1]


def test_mandarin_is_fitted_by_character(tmp_path):
    cities, wrong = ["\u5317\u4eac", "\u4e0a\u6d77", "\u5357\u4eac"], "\u80cc\u666f"
    starts = ["\u6211\u60f3\u53bb", "\u8bf7\u8ba2\u7968\u5230", "\u660e\u5929\u98de"]
    said = [f"{start}{city}\u3002" for start in starts for city in cities]
    rows = [{"id": i, "ref": x, "hyps": [x[:-3] + wrong, x]} for i, x in enumerate(said * 4)]
    write(tmp_path, train="\n".join(said * 5), dev="\n".join(map(json.dumps, rows)))
    system = rescore.fit(tmp_path / "train", tmp_path / "dev", language="zh").system
    assert system.best([starts[0] + wrong, said[1]]) == said[1]


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_default_weights_ignore_the_scale_of_a_lone_score(scale):
    system = untuned(FERRIES)
    names = ["book a seat to malvurn", "book a seat to molvern"]
    strange = ["the quick brown fox jumps high", "the fox"]
    assert system.best(names, ac_cost=[scale, 2 * scale]) == names[1]
    assert system.best(strange, ac_cost=[scale, 1.01 * scale]) == strange[0]


@needs("shared")
@pytest.mark.parametrize(("corpus", "limit"), [("atis-whisper", 0.9), ("names-en", 1)])
def test_default_weights_help_real_recognisers(corpus, limit):
    folder = SHARED / "real" / corpus
    system = rescore.make_system([rescore.train_model(folder / "train")])
    dev = rescore.costs.dev.Dev.read(folder / "dev", system.normaliser)
    assert dev.wer(system.choose(dev.lists)) < limit * dev.wer(dev.lists.firsts)


def test_a_system_remembers_which_tables_hold_scores(tmp_path):
    data = shutil.copytree(EXAMPLE / "dev", tmp_path / "dev")
    rescore.score(rescore.train_model(EXAMPLE / "train"), data / "nbest/words_text.gz", data / "x")
    rows = map(str.split, (data / "x").read_text().splitlines())
    write(data / "nbest", nn="".join(f"{key} {-float(cost)}\n" for key, cost in rows))
    flag, system = ("--higher-is-better", "nn"), tmp_path / "system"
    run("tune", data, system, "--cost", "nn", *flag)
    printed = run("nbest", system, data)
    assert printed == run("nbest", system, data, *flag)
    run("nbest", system, data, "--lists", tmp_path / "out")
    assert run("nbest", system, tmp_path / "out", "--format", "kaldi") == printed
    loaded, costs = System.load(system), {"ac_cost": [1, 1], "lm_cost": [1, 1]}
    assert loaded.best(["a", "b"], nn=[-30, -10], **costs) == "b"
    raw, negated = (rescore.ListSource(data, x, ["nn"]).read() for x in (None, ["nn"]))
    assert loaded.choose(raw).tolist() == loaded.choose(negated).tolist()
    assert "remembers" in refusal("nbest", system, data, "--higher-is-better", "none")


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["a"], {"ac_costs": [1]}),
        (["a"], {"ac_cost": ["1"]}),
        (["a"], {"ac_cost": [None]}),
        (["a"], {"ac_cost": None}),
        (["a"], {"state": 3}),
        ([b"a"], {}),
        ([None], {}),
        (None, {}),
        ("a", {}),
    ],
)
def test_a_live_call_refuses_what_it_cannot_use(texts, options):
    with pytest.raises(InputError):
        rescore.make_system([]).best(texts, **options)


def test_a_hopeless_cost_never_wins():
    columns = {"x": TableCost("x"), "n": WordCount()}
    assert System(columns, {"x": -1.0, "n": 1.0}).best(["a", "b", "c"], x=[1, 5e9, 2]) == "c"
    assert System(columns, {"x": 0.0, "n": 1.0}).best(["a", "b c"], x=[np.inf, 1]) == "b c"


def test_a_lone_hypothesis_is_judged_by_its_words(fitted):
    lone = {"sense": ["play some jazz"], "gibberish": ["zorp the blah of mat"]}
    sense, gibberish = System.load(fitted).confidences(batch(lone)).utterances
    assert gibberish < 0.2 and gibberish < sense < 0.99


def test_format_1_keeps_its_confidence_in_a_lone_hypothesis():
    system = System.load(ROOT / "tests" / "data" / "format-1" / "system")
    one, two = (system.confidences(batch({"u": ["play some jazz"] * n})) for n in (1, 2))
    assert one.utterances == pytest.approx(two.utterances)
    assert one.words.values == pytest.approx(two.words.values)
