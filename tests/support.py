"""Helpers that tests share."""

import importlib.util
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from lm.automaton import Arcs
from lm.vocab import BOS
from rescore.cli import cli

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "rescore" / "example"
SHARED = Path(os.environ.get("RESCORE_DATA", ROOT.parent / "shared" / "data"))


def needs(*things):
    """Skip a test unless the corpora ("shared"), programs or Python packages are there.

    CI installs them all, and sets RESCORE_NO_SKIP so that a missing one fails instead.
    """

    def present(thing):
        if thing == "shared":
            return SHARED.is_dir()
        return shutil.which(thing) or importlib.util.find_spec(thing)

    missing = [thing for thing in things if not present(thing)]
    skip = bool(missing) and not os.environ.get("RESCORE_NO_SKIP")
    return pytest.mark.skipif(skip, reason=f"needs {', '.join(missing)}")


def run(*args, stdin=None):
    """Run a command that must succeed, and return its standard output."""
    result = CliRunner().invoke(cli, list(map(str, args)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def refusal(*args, stdin=None):
    """Run a command that must fail cleanly, and return its message."""
    result = CliRunner().invoke(cli, list(map(str, args)), stdin, catch_exceptions=False)
    assert result.exit_code != 0, result.stdout
    assert result.stdout == ""
    return result.stderr


def write(folder, **files):
    """Write text files, and return their folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def random_sentences(seed, count=30, words="abcdefg", longest=7):
    """Skewed draws from a few words, so that n-grams repeat."""
    rng = random.Random(seed)
    weights = [1 / (1 + i) for i in range(len(words))]
    return [" ".join(rng.choices(words, weights, k=rng.randint(1, longest))) for _ in range(count)]


def distribution(model, history):
    """The probability of each word of the vocabulary after <s> and `history`; 0 for <s>."""
    past = np.r_[BOS, model.vocab.ids(history)].astype(np.int32)
    words = np.arange(len(model.vocab), dtype=np.int32)[1:]
    parents = np.r_[np.arange(len(past)) - 1, np.full(len(words), len(past) - 1)].astype(np.int32)
    return np.r_[0, np.exp(-model.arc_costs(Arcs(parents, np.r_[past, words]))[len(past) :])]
