"""Our counts against compute-wer's and sclite's."""

import random
import re
import subprocess

import numpy as np
import pytest

from rescore.costs.dev import Dev
from rescore.data.directory import text_lines
from rescore.wer.summary import Rules, Scored
from rescore.wer.transcripts import read_transcripts

from support import SHARED, needs, run, write


def plain(rng, longest=10):
    return " ".join(rng.choices(["a", "b", "c", "A"], k=rng.randint(0, longest)))


def marked(rng, depth=0):
    def item():
        kind = rng.random()
        if kind < 0.2 and depth < 2:
            options = [marked(rng, depth + 1) or "@" for _ in range(rng.randint(2, 3))]
            return "{ " + " / ".join(options) + " }"
        return f"({rng.choice('abc')})" if kind < 0.35 else rng.choice("abcA")

    return " ".join(item() for _ in range(rng.randint(0, 2 if depth else 7)))


def check_against_compute_wer(folder, refs, hyps):
    texts = ("".join(f"u{i} {x}\n" for i, x in enumerate(side)) for side in (refs, hyps))
    write(folder, **dict(zip(("ref", "hyp"), texts, strict=True)))
    theirs = subprocess.check_output(["compute-wer", "ark:ref", "ark:hyp"], cwd=folder, text=True)
    assert run("wer", folder / "ref", folder / "hyp").startswith(theirs)


def check_against_sclite(folder, refs, hyps):
    for name, side in ("ref.trn", refs), ("hyp.trn", hyps):
        write(folder, **{name: "".join(f"{x} (s-{i:05})\n" for i, x in enumerate(side))})
    command = ["sclite", "-r", "ref.trn", "-h", "hyp.trn", "-i", "rm", "-D", "-o", "pra", "stdout"]
    dump = subprocess.check_output(command, cwd=folder, text=True)
    theirs = [list(map(int, x.split())) for x in re.findall(r"\(#C #S #D #I\) (.*)", dump)]
    ref, hyp = read_transcripts(folder / "ref.trn"), read_transcripts(folder / "hyp.trn")
    (ours,) = Scored.of(ref, [hyp], "strict", Rules(sclite=True)).alignments
    rows = zip(refs, hyps, ours.counts[[0, 1, 3, 2]].T.tolist(), theirs, strict=True)
    assert [row for row in rows if row[2] != row[3]] == []
    assert ours.counts.sum(1).tolist() == np.bincount(ours.edits.values, minlength=4).tolist()


@needs("compute-wer", "sclite")
@pytest.mark.parametrize("check", [check_against_compute_wer, check_against_sclite])
@pytest.mark.parametrize(("pairs", "longest"), [(3000, 10), (12, 700)])
def test_pairs_full_of_ties(tmp_path, check, pairs, longest):
    rng = random.Random(0)
    check(tmp_path, *([plain(rng, longest) for _ in range(pairs)] for _ in "rh"))


@needs("sclite")
@pytest.mark.parametrize("hypothesis", [plain, marked])
def test_alternatives_and_optional_words(tmp_path, hypothesis):
    rng = random.Random(1)
    check_against_sclite(tmp_path, *([f(rng) for _ in range(1500)] for f in (marked, hypothesis)))


@needs("shared", "compute-wer", "sclite")
@pytest.mark.parametrize("corpus", ["atis", "slurp", "dstc2"])
def test_first_pass_of_each_corpus(tmp_path, corpus):
    dev = Dev.read(SHARED / corpus / "test")
    sides = [
        [line.partition(" ")[2] for line in text_lines(text).decode().splitlines()]
        for text in (dev.references, dev.lists.transcripts(dev.lists.firsts))
    ]
    check_against_compute_wer(tmp_path, *sides)
    check_against_sclite(tmp_path, *sides)
