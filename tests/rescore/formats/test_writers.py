import json
import random
import re
import select
import subprocess
import sys

import pytest
from click.testing import CliRunner

import rescore
from rescore.cli import cli
from rescore.data.context import Context, Details
from rescore.formats.outcomes import Change, Outcome, outcome_line
from rescore.formats.records import Hypothesis, Record
from rescore.formats.subtitles import subrip, webvtt
from rescore.formats.timing import Word

from recogniser_samples import RECORDINGS, lines
from support import EXAMPLE, needs, refusal, run, write

TIMES = [[1, 2], [2, 3], [3, 5]]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """It chooses the lowest `nn`."""
    folder = tmp_path_factory.mktemp("system")
    hyps = [{"text": "a b", "nn": 2}, {"text": "a c", "nn": 1}]
    dev = [{"id": f"u{i}", "ref": "a c", "hyps": hyps[:: 1 if i % 2 else -1]} for i in range(20)]
    run("tune", write(folder, dev=lines(dev)) / "dev", folder / "system", "--cost", "nn")
    return folder / "system"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """It keeps the first pass."""
    folder = tmp_path_factory.mktemp("plain")
    rescore.save_model(
        rescore.train_model(rescore.Corpus.of(["go home now"] * 2), "kn"), folder / "lm"
    )
    run("system", folder / "system", "--lm", folder / "lm")
    return folder / "system"


def entry(key, **more):
    first = {"text": "Fly two Boston.", "nn": 9, "times": TIMES}
    return {"id": key, "hyps": [first, {"text": "Fly to a Boston.", "nn": 1, "tag": "x"}]} | more


def test_a_lower_hypothesis_gets_the_times_of_the_first(tmp_path, system):
    write(tmp_path, l=lines([entry("u", speaker="ann", ticket=[7])]))
    found = json.loads(run("nbest", system, tmp_path / "l", "--to", "jsonl"))
    assert (found["text"], found["speaker"], found["ticket"]) == ("Fly to a Boston.", "ann", [7])
    assert found["hypothesis"] == {"text": found["text"], "nn": 1, "tag": "x", "rank": 2}
    assert [(x["start"], x["end"]) for x in found["words"]] == [
        (1, 2),
        (2, 2.667),
        (2.667, 3),
        (3, 5),
    ]
    assert all(0 <= x["confidence"] <= 1 for x in [found, *found["words"]])


def test_an_edit_shares_out_the_time_of_the_words_that_it_replaces():
    chosen = Hypothesis("a b c d e", {}, Details(times=[(0, 1), (1, 2), (2, 5), (6, 7), (7, 8)]))
    edits = [
        Change(1, 3, "b c", "x yy z", "phrases", 1.234, ""),
        Change(3, 3, "", "new", "list", 1, ""),
        Change(4, 5, "e", "", "list", 1, ""),
    ]
    record = Record("", "u", [chosen], context=Context(fields={"text": "theirs"}))
    outcome = Outcome(record, 1, ["a", "x", "yy", "z", "new", "d"], edits, chosen)
    assert outcome.times == [(0, 1), (1, 2), (2, 4), (4, 5), (5, 6), (6, 7)]
    found = json.loads(outcome_line(outcome))
    assert (found["text"], found["edits"][0]["gain"]) == ("a x yy z new d", 1.23)


def test_segments_come_out_in_order_with_a_file_for_each_recording(tmp_path, plain):
    said = [("../r", 4000, "now"), ("q", 0, "no"), ("../r", 1, "go home")]
    given = [
        {"id": i, "recording": name, "start": start, "end": start + 3, "hyps": [text]}
        for i, (name, start, text) in enumerate(said)
    ]
    path = write(tmp_path, l=lines(given)) / "l"
    assert run("nbest", plain, path, "--to", "ctm") == (
        "../r A 1.000 1.000 go\n../r A 2.000 2.000 home\n../r A 4000.000 3.000 now\n"
        "q A 0.000 3.000 no\n"
    )
    assert "2 recordings" in refusal("nbest", plain, path, "--to", "srt")
    run("nbest", plain, path, "--to", "srt", "--folder", tmp_path / "out")
    assert {file.name: file.read_text() for file in (tmp_path / "out").glob("*.srt")} == {
        "%2E.%2Fr.srt": "1\n00:00:01,000 --> 00:00:04,000\ngo home\n\n"
        "2\n01:06:40,000 --> 01:06:43,000\nnow\n\n",
        "q.srt": "1\n00:00:00,000 --> 00:00:03,000\nno\n\n",
    }


def test_a_small_overlap_does_not_change_the_order_of_words(tmp_path, plain):
    hyps = {"text": "go home", "times": [[1, 2], [2, 3]]}, {"text": "now", "times": [[1.9, 4]]}
    write(tmp_path, l=lines({"id": i, "recording": "r", "hyps": [x]} for i, x in enumerate(hyps)))
    ctm = run("nbest", plain, tmp_path / "l", "--to", "ctm")
    assert ctm.endswith("r A 2.000 1.000 home\nr A 2.000 2.000 now\n")


def test_times_come_from_kaldis_segments_or_are_asked_for(tmp_path, plain):
    write(tmp_path / "nbest", words_text="u-1 go go\n")
    assert "'u' has no times" in refusal("nbest", plain, tmp_path, "--to", "ctm")
    write(tmp_path, segments="u call 2 4\n")
    assert (
        run("nbest", plain, tmp_path, "--to", "ctm")
        == "call A 2.000 1.000 go\ncall A 3.000 1.000 go\n"
    )


@needs("sclite")
def test_sclite_accepts_the_ctm(tmp_path, system):
    given = [entry("u", recording="r", channel="B"), entry("v", recording="r", channel="A")]
    ctm = run("nbest", system, write(tmp_path, l=lines(given)) / "l", "--to", "ctm")
    write(tmp_path, ctm=ctm, stm="r A s 0 9 Fly to Boston.\nr B s 0 9 Fly to a Boston.\n")
    command = "sclite -r stm stm -h ctm ctm -o rsum stdout"
    report = subprocess.run(
        command.split(), cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert re.search(r"Sum +\| +2 +7 +\| +7 +0 +0 +1 ", report.stdout)


def speech(seed, count=300):
    rng, time, words = random.Random(seed), 0, []
    for _ in range(count):
        time += rng.choice([0] * 20 + [0.3, 5])
        text = rng.choice(["a", "é,", "word", "longer", "extraordinary", "end."])
        words.append(Word(text, time, time := time + rng.choice([0, 0.2, 0.5])))
    return words


@pytest.mark.parametrize("seed", range(3))
def test_cues_are_short_and_hold_every_word(seed):
    words = speech(seed)
    cues = [cue.splitlines() for cue in subrip([words])]
    assert " ".join(line for cue in cues for line in cue[2:]).split() == [x.text for x in words]
    for _, span, *text, _ in cues:
        start, end = (
            60 * int(x[3:5]) + float(x[6:].replace(",", ".")) for x in span.split(" --> ")
        )
        assert 0 < end - start < 7.001
        assert len(text) <= 2 and max(map(len, text)) <= 42


@needs("ffmpeg")
@pytest.mark.parametrize(("writer", "name"), [(subrip, "in.srt"), (webvtt, "in.vtt")])
def test_ffmpeg_shows_the_words_as_they_are(tmp_path, writer, name):
    odd = [Word(text, 900 + i, 901 + i) for i, text in enumerate(["<i>", "<unk>", "R&D", "-->"])]
    words = speech(0) + odd
    write(tmp_path, **{name: "".join(writer([words]))})
    command = f"ffmpeg -v error -i {name} -c:s text -f srt -"
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, check=True)
    shown = [line for cue in done.stdout.split("\n\n") for line in cue.splitlines()[2:]]
    assert " ".join(shown).replace("\u2060", "").split() == [word.text for word in words]


def test_a_recognisers_own_file_becomes_subtitles(tmp_path, plain):
    write(tmp_path, call=RECORDINGS["whisper openai"])
    assert run("nbest", plain, tmp_path / "call", "--to", "vtt") == (
        "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\ngo home\n\n00:00:05.000 --> 00:00:05.500\nnow\n\n"
    )


def test_a_bad_line_gets_an_error_and_the_stream_goes_on(system):
    given = lines([entry("a"), {"id": "b", "hyps": ["no nn"]}, entry("a"), entry(7, state="s")])
    given += '\n{"id": "c", "hyps": [\n[1]\n' + lines([{"id": "d"}, entry("e")]).rstrip()
    done = CliRunner().invoke(cli, ["nbest", str(system), "-", "--to", "jsonl"], given)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [x["id"] for x in found] == ["a", "b", "a", "7", "c", None, "d", "e"]
    assert [x["error"][:4] for x in found if "text" not in x] == ["-:2:", "-:6:", "-:7:", "-:8:"]
    assert done.exit_code == 1


def test_a_stream_gives_what_a_file_gives(tmp_path):
    run("convert", EXAMPLE / "dev", dev := tmp_path / "dev.jsonl", "--higher-is-better", "lm_cost")
    run("tune", dev, tmp_path / "system", "--higher-is-better", "lm_cost")
    command = "nbest", tmp_path / "system", "--to", "jsonl", "--confidences"
    assert run(*command, tmp_path / "a", "-", stdin=dev.read_bytes()) == run(
        *command, tmp_path / "b", dev
    )
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()


def test_each_line_is_answered_before_the_next_is_sent(system):
    command = [sys.executable, "-m", "rescore", "nbest", system, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for key in "ab":
            process.stdin.write(lines([entry(key)]).encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline().decode() == f"{key} Fly to a Boston.\n"
        process.stdin.close()
    assert process.returncode == 0


def test_other_formats_on_standard_input_are_read_whole(plain):
    assert run("nbest", plain, "-", stdin="u_1 go home\n") == "u_1 go home\n"
    assert run("nbest", plain, "-", stdin="u-1 go home\nu-2 go hole\n") == "u go home\n"
    assert "--format ctm" in refusal("nbest", plain, "-", stdin="r A 1 1 go\nr A 2 1 now\n")
