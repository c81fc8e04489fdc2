"""The main job from the shell, on the shipped example."""

import re
import shutil
import subprocess
import sys

import click
import numpy as np
import pytest

import rescore
from rescore.cli import cli
from rescore.costs.dev import Dev
from rescore.formats.kaldi_nbest import write_tables

from support import EXAMPLE, SHARED, needs, refusal, run, write

TRAIN, DEV, TEST = (EXAMPLE / name for name in ("train", "dev", "test"))


def wer_of(system, data, tmp_path):
    (tmp_path / "hyp").write_text(run("nbest", system, data))
    return float(run("wer", data / "text", tmp_path / "hyp").split()[1])


def first_pass_wer(data):
    dev = Dev.read(data)
    return dev.wer(dev.lists.firsts)


def part_of(data, utterances, folder, **costs):
    """A data directory of some of the utterances, with more cost tables."""
    dev = Dev.read(data).take(np.array(utterances))
    dev.lists.costs.update({name: make(dev) for name, make in costs.items()})
    write_tables([dev.lists], folder / "nbest")
    rows = (" ".join([key, *dev.references[u]]) for u, key in enumerate(dev.lists.utterances))
    return write(folder, text="\n".join(rows))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("exp") / "model"
    assert "predicted test perplexity" in run("train", TRAIN, path)
    return path


def test_the_demo_lowers_the_wer_and_explains_itself(tmp_path):
    out = run("demo", tmp_path)
    before, after = map(float, re.search(r"from ([\d.]+) to (\d+\.\d+)", out).groups())
    assert after < 0.8 * before
    assert re.search(r"\+ Model M mixture +[\d.]+ +-\d", out) and "oracle WER" in out
    shown = re.findall(r'^  (test-.*)\n +".*" -> "(.*)": \w', out, re.M)  # If edits were kept.
    assert 'get to Tarnwick\n    "tarn wick" -> "Tarnwick": a listed phrase' in out
    assert all(new in line in (tmp_path / "hyp.txt").read_text() for line, new in shown)
    assert "<html" in (tmp_path / "dev.html").read_text()
    assert "mixture" in run("info", tmp_path)

    files = "--domains", tmp_path / "domains", "--confidences", tmp_path / "sure"
    best = run("nbest", tmp_path, TEST, *files, "--jobs", 1)
    assert best == (tmp_path / "hyp.txt").read_text()
    rows = [line.split() for line in (tmp_path / "sure").read_text().splitlines()]
    assert [len(row) for row in rows] == [len(line.split()) + 1 for line in best.splitlines()]
    assert all(0 <= float(x) <= 1 for row in rows for x in row[1:])
    routed = [line.rsplit(" ", 1)[0] for line in (tmp_path / "domains").read_text().splitlines()]
    assert len(set(routed) & set((TEST / "utt2domain").read_text().splitlines())) > 180
    assert len(run("nbest", tmp_path, TEST, "--hard-routing").splitlines()) == 200

    system, lists = rescore.System.load(tmp_path), rescore.read_nbest(TEST)
    for u, line in enumerate(best.splitlines()[:20]):  # One at a time, as a live service does.
        one = lists.take(np.array([u]))
        texts = [" ".join(one.hypotheses[i]) for i in range(len(one.hypotheses))]
        assert system.best(texts, **one.costs).split() == line.split()[1:]


def test_tune_reports_what_nbest_then_does(tmp_path, model):
    figures = [float(x) for x in run("tune", DEV, tmp_path, "--lm", model).split()[2::3]]
    assert figures[2] < figures[1] < figures[0] == round(first_pass_wer(DEV), 2)
    assert wer_of(tmp_path, DEV, tmp_path) == figures[1]
    assert run("ppl", tmp_path, TEST) == run("ppl", model, TEST)


def test_reranked_lists_hold_the_costs_and_the_choice(tmp_path, model):
    run("system", tmp_path, "--lm", model, "--weight", "lm1=0.7", "--weight", "word_count=-1")
    run("nbest", tmp_path, TEST, "--lists", tmp_path / "out")
    ranked = rescore.ListSource(tmp_path / "out", tables=["lm1", "total_cost"]).read()
    ac, old, new, total = ranked.costs.values()
    words = ranked.hypotheses.sentences.lengths
    assert total == pytest.approx(0.1 * ac + 0.5 * old + 0.7 * new - words, abs=1e-4)
    assert (np.diff(total)[ranked.ranks[1:] > 0] >= 0).all()
    scored = run("score", model, tmp_path / "out" / "words_text").split()[1::2]
    assert [float(x) for x in scored] == pytest.approx(new, abs=1e-4)
    firsts = [ranked.hypotheses[row] for row in ranked.firsts]
    assert firsts == [line.split()[1:] for line in run("nbest", tmp_path, TEST).splitlines()]


def test_a_score_of_minus_infinity_rules_out(tmp_path):
    write(tmp_path, words_text="u-1 a\nu-2 b\n", ac_cost="u-1 -inf\nu-2 -3\n")
    run("system", tmp_path)
    assert run("nbest", tmp_path, tmp_path, "--higher-is-better", "ac_cost") == "u b\n"


def test_per_word_costs_add_up(tmp_path, model):
    write(tmp_path, text="play zzz\n", keyed="k play zzz\nempty\n")
    *words, _, summary, cost, last = run("ppl", model, tmp_path / "text", "--per-word").splitlines()
    cells = [line.split("\t") for line in words]
    assert [row[::2] for row in cells] == [["play"], ["zzz", "unknown"], ["</s>"]]
    costs = [float(row[1]) for row in cells]
    assert summary == "1 sentences, 2 words, 1 unknown"
    assert float(cost.split()[1]) == pytest.approx(sum(costs), abs=1e-3)
    assert float(last.removeprefix("perplexity ")) == pytest.approx(np.exp(np.mean(costs)), 1e-4)
    scored = run("score", model, tmp_path / "keyed", "--per-word").splitlines()
    assert [float(x) for x in scored[0].split()[1:]] == pytest.approx(costs)
    assert len(scored[1].split()) == 2


@pytest.mark.parametrize("kind", ["model-m", "kn", "mixture"])
def test_four_sentences_and_a_fixed_vocabulary(tmp_path, kind):
    write(tmp_path, text="a b\nb c\na <UNK>\nd\n", vocab="a\nb\nz\n")
    run("train", tmp_path / "text", tmp_path / "lm", "--type", kind, "--vocab", tmp_path / "vocab")
    model = rescore.load_model(tmp_path / "lm")
    assert model.vocab.words[3:] == ["a", "b", "z"]
    trained_unknown, unseen = model.sentence_costs(rescore.Corpus.of(["q", "z"]))
    assert trained_unknown < unseen < 20


def test_a_user_s_own_scores_join_in(tmp_path, model):
    dev = part_of(DEV, range(40), tmp_path / "dev", mine=lambda dev: dev.errors)
    _, rescored, oracle = run("tune", dev, tmp_path, "--lm", model, "--cost", "mine").split()[2::3]
    assert rescored == oracle
    assert "no table named mine" in refusal("nbest", tmp_path, TEST)


def test_fit_uses_train_lists_other_models_and_text(tmp_path, model):
    train = part_of(DEV, range(150), tmp_path / "train")
    dev = part_of(DEV, range(150, 200), tmp_path / "dev")
    out = run("fit", train, dev, tmp_path / "exp", "--lm", model, "--text", TRAIN)
    assert "TRAIN's lists" in out and "your model 1" in out
    assert "your model 1" in rescore.System.load(tmp_path / "exp").columns["mixture"].model.names
    assert wer_of(tmp_path / "exp", TEST, tmp_path) < 0.9 * first_pass_wer(TEST)


@pytest.mark.parametrize("size", [1, 30])
def test_with_nothing_to_gain_fit_keeps_the_first_pass(tmp_path, size):
    dev = Dev.read(DEV)
    data = part_of(DEV, np.flatnonzero(dev.errors[dev.lists.firsts] == 0)[:size], tmp_path / "dev")
    write(tmp_path, text="play some jazz\nis it cold\nthe train to york\nset a timer\n")
    run("fit", tmp_path / "text", data, tmp_path / "exp")
    assert wer_of(tmp_path / "exp", TEST, tmp_path) == round(first_pass_wer(TEST), 2)


def test_mistakes_get_a_message_and_change_nothing(tmp_path, model):
    write(tmp_path, empty="\n", old="old")
    shutil.copytree(DEV, tmp_path / "dev")
    write(tmp_path / "dev", text="other a b\n")
    no_lists = write(tmp_path / "bare", text="a b\n")
    for args, message in [
        (("train", tmp_path / "empty", tmp_path / "old"), "has no words"),
        (("train", TRAIN, tmp_path / "old", "--order", 0), "order must be"),
        (("train", TRAIN / "text", tmp_path / "old"), "Pass --ids"),
        (("train", TRAIN, tmp_path), "is a directory"),
        (("fit", TRAIN, no_lists, tmp_path / "exp"), "has no N-best lists"),
        (
            ("tune", tmp_path / "dev", tmp_path / "exp", "--lm", model),
            "no reference for 'dev-0001'",
        ),
        (("system", tmp_path / "exp", "--weight", "lm9=1"), "No column is named 'lm9'"),
        (("system", tmp_path / "exp", "--weight", "ac_cost=nan"), "must be finite"),
        (("nbest", model, TEST), "not a system"),
        (("nbest", tmp_path, TEST), "no system here"),
        (("ppl", tmp_path / "old", TEST), "neither a model"),
    ]:
        assert message in refusal(*args)
    assert (tmp_path / "old").read_text() == "old" and not (tmp_path / "exp").exists()


def commands(group=cli):
    for command in group.commands.values():
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_every_help_has_an_example(command):
    assert re.search(rf"Examples?:\n.*rescore .*{command.name}", command.help, re.S)


def test_help_imports_nothing_heavy():
    code = "import sys, rescore.cli; print({'numpy', 'numba', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_public_name_loads():
    assert all(callable(getattr(rescore, name)) for name in rescore.__all__)


@needs("shared")
@pytest.mark.parametrize(("corpus", "most"), [("atis", 17.4), ("slurp", 22.3)])
def test_one_model_m_on_real_lists(tmp_path, corpus, most):
    run("train", SHARED / corpus / "train", tmp_path / "model")
    run("tune", SHARED / corpus / "dev", tmp_path, "--lm", tmp_path / "model")
    assert wer_of(tmp_path, SHARED / corpus / "test", tmp_path) <= most


@needs("shared", "lmplz")
def test_model_m_gains_as_much_as_kenlm_where_callers_repeat_themselves(tmp_path):
    train, dev, test = (SHARED / "dstc2" / name for name in ("train", "dev", "test"))
    run("train", train, tmp_path / "ours")
    corpus = rescore.read_corpus(train)
    text = "".join(" ".join(corpus[i]) + "\n" for i in range(len(corpus)))
    lmplz = "lmplz", "-o", "4", "-S", "200M", "--discount_fallback", "--arpa", tmp_path / "kenlm"
    subprocess.run(lmplz, input=text, text=True, capture_output=True, check=True)
    gains = {}
    for name in "ours", "kenlm":
        run("tune", dev, tmp_path / "system", "--lm", tmp_path / name)
        gains[name] = first_pass_wer(test) - wer_of(tmp_path / "system", test, tmp_path)
    assert gains["ours"] > 0.9 * gains["kenlm"] > 1
