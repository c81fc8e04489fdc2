"""Our counts against compute-wer's and sclite's."""

import itertools
import random
import re
import subprocess

import numpy as np
import pytest

from rescore.costs.dev import Dev
from rescore.data.directory import text_lines
from rescore.wer.compare import wer_report
from rescore.wer.summary import Rules, Scored, word_error_rate
from rescore.wer.transcripts import read_transcripts

from support import SHARED, needs, refusal, run, write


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


def misheard(rng, words, rate):
    """With scattered errors, a stretch left out and a stretch said twice."""
    heard = []
    for word in words:
        wrong = [rng.choice(words)], [], [word, rng.choice(words)]
        heard += rng.choice(wrong) if rng.random() < rate else [word]
    gap, loop = rng.randrange(len(heard)), rng.randrange(len(heard))
    heard[loop:loop] = heard[loop : loop + 40]
    return heard[:gap] + heard[gap + 100 :]


@needs("sclite", "jiwer")
@pytest.mark.parametrize("rate", [0.05, 0.3, 0.7])
def test_long_lines_lose_nothing_by_being_cut(tmp_path, rate):
    import jiwer

    rng = random.Random(2)
    words = ["".join(rng.choices("abcde", k=rng.randint(1, 7))) for _ in range(300)]
    said = [rng.choices(words, k=length) for length in (2000, 0, 3, 1200)]
    refs, hyps = [" ".join(x) for x in said], [" ".join(x and misheard(rng, x, rate)) for x in said]
    check_against_sclite(tmp_path, refs, hyps)
    report = wer_report(refs, hyps, cer=True)
    theirs = jiwer.process_characters(*([x.replace(" ", "") for x in y] for y in (refs, hyps)))
    assert report.characters[0].wer == pytest.approx(100 * theirs.cer)
    longest = report.scored.alignments[0].pieces()[0].sentences.lengths.max()
    assert (longest < 2000) == (rate < 0.5)


@needs("sclite")
def test_long_lines_with_alternatives(tmp_path):
    rng = random.Random(3)
    words = [f"w{rng.randrange(300)}" for _ in range(2000)]
    forms = *["{0}"] * 30, "({0})", "{0} (uh)", "{{ {0} / x y }}", "{{ x / {0} / @ }}"
    ref = " ".join(rng.choice(forms).format(word) for word in words)
    hyp = " ".join(misheard(rng, words, 0.1))
    check_against_sclite(tmp_path, [ref], [hyp])
    once, thrice = (
        word_error_rate([f"{ref} " * n], [f"{hyp} " * n], rules=Rules(sclite=True)) for n in (1, 3)
    )
    assert thrice.errors == 3 * once.errors  # Uncut, this one would be over the limit.


@needs("sclite")
@pytest.mark.parametrize("seed", range(3))
def test_ctm_against_stm(tmp_path, seed):
    """With gaps, overlaps, ignored segments, silent channels, and middles on the very ends."""
    rng = random.Random(seed)
    stm, ctm = [';; LABEL "o" "Overall" "All"\n'], []
    for recording, channel in itertools.product(range(10, 40), "AB"):
        time = 0
        for _ in range(rng.randint(1, 6)):
            time += rng.choice([1, 10, 30])
            text = rng.choice(
                [plain(rng), marked(rng), marked(rng), "IGNORE_TIME_SEGMENT_IN_SCORING"]
            )
            times = f"{time / 10} {(time + rng.randint(1, 25)) / 10}"
            speaker = f"s{recording}{channel}{time}"
            stm.append(
                f"Call{recording} {channel} {speaker} {times} {rng.choice(['', '<o>'])} {text}\n"
            )
        for start in sorted(rng.sample(range(time + 40), rng.choice([0, 15, 30, 30]))):
            length = rng.choice([0, 0.2, 0.4, 0.9])
            ctm.append(f"call{recording} {channel} {start / 10} {length} {rng.choice('abcA')}\n")
    write(tmp_path, **{"ref.stm": "".join(stm), "hyp.ctm": "".join(ctm)})
    command = "sclite -r ref.stm stm -h hyp.ctm ctm -D -o pra stdout"
    dump = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    scores = re.findall(r"id: \((\w+)-.*?\(#C #S #D #I\) ([\d ]+)", dump, re.DOTALL)
    rows = wer_report(tmp_path / "ref.stm", tmp_path / "hyp.ctm", by=["speaker"]).tables["by_spk"]
    ours = {
        x["label"].lower(): [x["words"], x["substitutions"], x["deletions"], x["insertions"]]
        for x in rows
    }
    counts = {speaker: list(map(int, x.split())) for speaker, x in scores}
    assert ours == {speaker: [sum(x[:3]), *x[1:]] for speaker, x in counts.items()}


def test_ctm_against_whole_recordings(tmp_path):
    ctm = "r1 A 1 1 b\nr1 B 0.5 1 x\nr1 A 0 1 a\nr2 A 0 1 c\nr2 B 0 1 d\n"
    stm = "r1 A ann 0 9 a b\n"
    write(tmp_path, ref="r1 a x b\nr2-A c\nr2-B e\n", **{"hyp.ctm": ctm, "ref.stm": stm})
    assert "[ 1 / 5, 0 ins, 0 del, 1 sub ]" in run("wer", tmp_path / "ref", tmp_path / "hyp.ctm")
    assert "no channel 'B' of 'r1'" in refusal("wer", tmp_path / "ref.stm", tmp_path / "hyp.ctm")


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
