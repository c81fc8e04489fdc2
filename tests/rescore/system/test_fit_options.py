"""`fit` with its optional parts, on a small share of the example."""

import json
import random

import numpy as np
import pytest
from data.make_stored import save_random_llama

import rescore
from rescore.fitting.inputs import Inputs
from rescore.fitting.parts import Parts

from support import EXAMPLE, SHARED, needs, run, write


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    lines = (EXAMPLE / "train" / "text").read_text().splitlines(keepends=True)
    return write(tmp_path_factory.mktemp("train"), text="".join(lines[:: len(lines) // 300]))


def assert_gain(folder):
    system = rescore.System.load(folder)
    test = rescore.costs.dev.Dev.read(EXAMPLE / "test", system.normaliser).take(np.arange(100))
    assert test.wer(system.choose(test.lists)) < 0.9 * test.wer(test.lists.firsts)
    return system


@needs("torch", "transformers")
def test_fit_with_neural_models(small, tmp_path, monkeypatch):
    monkeypatch.setattr("lm.lstm.train.default_epochs", lambda events: 2)
    save_random_llama(tmp_path / "llama")
    options = "--neural", "--causal-lm", tmp_path / "llama"
    table = run("fit", small, EXAMPLE / "dev", tmp_path / "system", *options)
    rows = {row[2:].split("  ")[0]: row for row in table.splitlines()}
    assert "pretrained LM" in rows
    assert ("backward LSTM" in rows) != rows["LSTM"].endswith("left out")
    assert_gain(tmp_path / "system")


@needs("shared")
def test_fit_with_parts_of_speech(small, tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(SHARED / "nltk_data")])
    run("fit", small, EXAMPLE / "dev", tmp_path, "--pos", "--no-edits")
    assert_gain(tmp_path)
    offered = Parts(Inputs.read(small, EXAMPLE / "dev"), pos=True, neural=None).mixture
    assert "parts of speech" in offered.names


def averaged(seed, count):
    """The recogniser is right where its sum is sure. Its mean hides that in long utterances."""
    rng = random.Random(seed)
    for i in range(count):
        start, margin = "well " * rng.choice([1, 30]), rng.choice([0.3, 3.0])
        texts = [f"{start}play chess", f"{start}play jazz"]
        scores = [-cost / (len(start.split()) + 3) for cost in (5, 5 + margin)]
        hyps = [{"text": x, "avg_logprob": score} for x, score in zip(texts, scores, strict=True)]
        yield {"id": f"u{i}", "ref": texts[margin < 1], "hyps": hyps}


def test_a_score_that_is_a_mean_counts_by_the_length(tmp_path):
    sets = {"dev": averaged(0, 200), "test": averaged(1, 50)}
    lines = {name: "".join(f"{json.dumps(x)}\n" for x in rows) for name, rows in sets.items()}
    write(tmp_path, train="well play jazz\n" * 20 + "well well play chess\n", **lines)
    system = rescore.fit(tmp_path / "train", tmp_path / "dev", edits=False).system
    test = rescore.costs.dev.Dev.read(tmp_path / "test")
    assert system.weights["summed_cost"] > 0 and test.wer(system.choose(test.lists)) == 0
