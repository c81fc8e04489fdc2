"""Breakdowns, and the forms that they are written in."""

import csv
import json
import random
from collections import Counter

import pytest

from rescore.costs.dev import Dev

from support import EXAMPLE, needs, random_sentences, run, write

KINDS = "substitutions", "insertions", "deletions"


def table(values):
    return "".join(f"u{i} {value}\n" for i, value in enumerate(values))


def report(*args):
    return json.loads(run("wer", *args, "--json"))


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def data(tmp_path, monkeypatch):
    rng = random.Random(0)
    text, one, two = (table(random_sentences(seed, 300, "abc")) for seed in range(3))
    speakers, domains = rng.choices("ABCDEFGH", k=300), rng.choices(["=cmd()", "../x y"], k=300)
    write(tmp_path, text=text, one=one, two=two, utt2spk=table(speakers), utt2domain=table(domains))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("align", ["kaldi", "sclite"])
def test_every_detail_adds_up_to_the_summary(data, align):
    options = f"--align {align} --by speaker --by domain --top 99 --show all --details d --csv c"
    found = report("text", "one", "two", *options.split())
    for system, suffix in zip(found["systems"], ("", "2"), strict=True):
        assert system["interval"]["units"] == 8
        letters = Counter("".join(row[f"edits{suffix}"] for row in found["utterances"]))
        for kind in KINDS:
            assert sum(row[f"count{suffix}"] for row in found[kind]) == system[kind]
            assert letters[kind[0].upper()] == system[kind]
        for rows in found["by_spk"], found["by_domain"], read_csv(data / "c/by_domain.csv"):
            for key in *KINDS, "words", "sentences":
                assert sum(int(row[key + suffix]) for row in rows) == system[key]

    expected = [found["systems"][0][key] for key in ("correct", *KINDS)]
    per_utt, per_spk, ops = (
        [line.split() for line in (data / "d" / name).read_text().splitlines()]
        for name in ("per_utt", "per_spk", "ops")
    )
    for rows in [row[2:] for row in per_utt[3::4]], [row[4:8] for row in per_spk[1:-2:2]]:
        assert [sum(map(int, column)) for column in zip(*rows, strict=True)] == expected
    assert list(map(int, per_spk[-2][4:8])) == expected
    assert [sum(int(row[3]) for row in ops if row[0][0] == kind) for kind in "csid"] == expected


def test_details_are_laid_out_as_kaldis(tmp_path):
    ref = "spk1-utt-1 the cat sat\nspk1-utt-2 café\nspk2-utt-3 the cat\n"
    hyp = "spk1-utt-1 the cat sat\nspk1-utt-2\nspk2-utt-3 the <unk>\n"
    write(
        tmp_path, text=ref, hyp=hyp, utt2spk="spk1-utt-1 spk1\nspk1-utt-2 spk1\nspk2-utt-3 spk2\n"
    )
    run("wer", tmp_path, tmp_path / "hyp", "--details", tmp_path)
    assert (tmp_path / "per_utt").read_text().splitlines()[4:] == [
        "spk1-utt-2 ref  café",
        "spk1-utt-2 hyp   ***",
        "spk1-utt-2 op     D ",
        "spk1-utt-2 #csid 0 0 0 1",
        "spk2-utt-3 ref  the   cat ",
        "spk2-utt-3 hyp  the  <unk>",
        "spk2-utt-3 op    C     S  ",
        "spk2-utt-3 #csid 1 1 0 0",
    ]
    assert (tmp_path / "ops").read_text().splitlines()[-2:] == [
        "deletion        café      ***    1",
        "substitution     cat    <unk>    1",
    ]
    assert (tmp_path / "per_spk").read_text().splitlines()[2].split() == [
        *("spk1", "sys", "2", "4", "75.00", "0.00", "0.00", "25.00", "25.00", "50.00")
    ]


def test_best_wer_sees_one_line(data):
    """Kaldi's recipes run `grep WER wer_* | best_wer.sh`, which reads the number after WER."""
    text = run("wer", "text", "one", "--by", "spk", "--top", "3", "--cer", "--show", "all")
    (line,) = (line for line in text.splitlines() if "WER" in line)
    assert float(line.split()[1]) == round(report("text", "one")["systems"][0]["wer"], 2)


def test_verdicts(data):
    assert "text is better than one" in run("wer", "text", "one", "text")
    assert "one is worse than text" in run("wer", "text", "text", "one")
    assert "but that could be chance" in run("wer", "text", "one", "two")
    assert "HYP2 makes as many errors as HYP" in run("wer", "text", "one", "one")


def test_spreadsheets_get_no_formula(data):
    run("wer", "text", "one", "--by", "domain", "--csv", "out.csv")
    assert {row["utt2domain"] for row in read_csv(data / "out.csv")} == {"'=cmd()", "../x y"}


def test_a_stale_table_is_an_error_only_if_asked_for(data):
    write(data, utt2spk="u0 A\n")
    assert "over 300 utterances" in run("wer", "text", "one")


def test_trn_ids_name_their_speakers(tmp_path):
    write(tmp_path, **{"a.trn": "a (ann-1)\nb (ann-2)\nc (bob_1)\n"})
    rows = report(tmp_path / "a.trn", tmp_path / "a.trn", "--by", "spk")["by_spk"]
    assert [(row["label"], row["words"]) for row in rows] == [("ann", 2), ("bob", 1)]


def test_entities_and_unknown_words(data):
    ref = table(["to New York now", "to New York", "York on monday", "New York"])
    hyp = table(["to new york uh now", "to new uh york", "york on sunday", "york"])
    classes = "city\tYork\ncity\tNew York\nday\tMonday\n"
    write(data, r=ref, h=hyp, classes=classes, vocab="TO\nYORK\nON\nNOW\n")
    found = report("r", "h", "--ignore-case", "--classes", "classes", "--vocab", "vocab")
    assert [tuple(row.values())[:3] for row in found["entities"] + found["vocabulary"]] == [
        *(("(all)", 5, 3), ("city", 4, 2), ("day", 1, 1)),
        *(("known", 8, 0), ("unknown", 4, 2)),
    ]


@needs("jiwer")
def test_cer_matches_jiwer_without_spaces(data):
    import jiwer

    sides = [random_sentences(seed, 40, ["né", "one", "on", "日本"], 40) for seed in (0, 1)]
    write(data, r=table(sides[0]), h=table(sides[1]))
    expected = jiwer.cer(*([text.replace(" ", "") for text in side] for side in sides))
    assert report("r", "h", "--cer")["systems"][0]["cer"] == pytest.approx(100 * expected)


def test_aligned_utterances(data):
    write(data, r=table(["a 日本 c", "same"]), h=table(["x c dd", "same"]))
    assert run("wer", "r", "h", "--show", "wrong").split("\n\n")[1].rstrip().splitlines() == [
        "u0  h  3 / 3 wrong",
        "  ref a 日本 c ***",
        "  hyp x  *** c  dd",
        "  op  S   D     I",
    ]
    assert "\x1b[31mx\x1b[0m" in run("wer", "r", "h", "--show", "wrong", "--color")
    assert "u1" not in run("wer", "r", "h", "r", "--show", "changed")


def test_oracle_by_depth():
    dev = Dev.read(EXAMPLE / "dev")
    found = report(EXAMPLE / "dev", "--nbest", EXAMPLE / "dev")
    lists = list(zip(dev.lists.offsets, dev.lists.offsets[1:], strict=False))
    assert [row["depth"] for row in found["oracle"]] == [1, 2, 5, 10, 20, 50, 100, 200, 300]
    for row in found["oracle"]:
        assert row["errors"] == sum(dev.errors[a:b][: row["depth"]].min() for a, b in lists)
    assert found["oracle"][0]["wer"] == found["systems"][0]["wer"]


@pytest.mark.parametrize("align", ["kaldi", "sclite"])
@pytest.mark.parametrize(("mode", "wers"), [("present", [50, 0]), ("all", [75, 50])])
def test_oracle_follows_the_rules_and_the_mode(data, align, mode, wers):
    write(data / "d", text="u0 a b\nu1 c d\n", words_text="u1-1 c x\nu1-2 c uh d\nu2-1 e\n")
    found = report("d", "--nbest", "d", "--ignore", "uh", "--mode", mode, "--align", align)
    assert [row["wer"] for row in found["oracle"]] == wers
