"""`fit` with its optional parts, on a small share of the example."""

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
    assert all(f"+ {part} " in table for part in ("LSTM", "backward LSTM", "pretrained LM"))
    assert_gain(tmp_path / "system")


@needs("shared")
def test_fit_with_parts_of_speech(small, tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(SHARED / "nltk_data")])
    run("fit", small, EXAMPLE / "dev", tmp_path, "--pos", "--no-edits")
    assert_gain(tmp_path)
    offered = Parts(Inputs.read(small, EXAMPLE / "dev"), pos=True, neural=None).mixture
    assert "parts of speech" in offered.names
