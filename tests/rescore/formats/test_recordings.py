import gzip
import json
import re

import pytest

from lm.errors import InputError
from rescore.formats.detection import detect
from rescore.formats.source import ListSource, read_nbest

from recogniser_samples import RECORDINGS, TIMES, UTTERANCES, lines
from support import SHARED, needs, refusal, run, write

REAL = SHARED / "recognisers"


def entries(*args, stdin=None):
    return [json.loads(line) for line in run("convert", *args, "-", stdin=stdin).splitlines()]


def firsts(lists):
    return [word for row in lists.firsts for word in lists.hypotheses[row]]


@pytest.mark.parametrize(
    "save", [str.encode, lambda x: gzip.compress(x.replace("\n", "\r\n").encode("utf-8-sig"))]
)
@pytest.mark.parametrize("name", RECORDINGS)
def test_every_dialect_gives_the_same_words_and_times(tmp_path, name, save):
    write(
        tmp_path, **{"call.json": save(RECORDINGS[name]), "call.srt": "1\n", "call.wav": b"\0\xff"}
    )
    for path in tmp_path, tmp_path / "call.json":
        assert detect(path) == name.split()[0]
        lists = read_nbest(path)
        assert firsts(lists) == ["go", "home", "now"]
        assert [span for row in lists.firsts for span in lists.details[row].times] == TIMES
        assert lists.utterances in (["call"], ["call_0001", "call_0002"])
        assert {context.recording for context in lists.contexts} == {"call"}
        assert (lists.contexts[0].start, lists.contexts[-1].end) == (1, 5.5)


def test_a_services_order_is_the_rank_whatever_its_confidences(tmp_path):
    write(tmp_path, azure=RECORDINGS["azure detailed"], google=RECORDINGS["google diarised"])
    for out in tmp_path / "data", tmp_path / "l.jsonl":
        run("convert", tmp_path / "azure", out)
        assert read_nbest(out).costs["ac_cost"].tolist() == [-0.5, -0.9] * 2
    google = read_nbest(tmp_path / "google")
    assert google.sizes.tolist() == [2, 2]
    assert google.costs == {}
    assert [context.speaker for context in google.contexts] == ["2", "2"]


def test_a_folder_has_a_file_for_each_recording(tmp_path):
    write(tmp_path, **{"a.json": "{}", "b.json": RECORDINGS["google v1"]}, text="a\nb go on now\n")
    assert [(x["id"], x["ref"]) for x in entries(tmp_path)] == [
        ("a", ""),
        ("b_0001", "go on"),
        ("b_0002", "now"),
    ]
    write(tmp_path, **{"c.json": RECORDINGS["ibm job"]})
    assert "c.json:1: is in the format ibm, not google" in refusal("convert", tmp_path, "-")
    write(tmp_path, **{"c.json": '{"beam": 5}'})
    assert "c.json: is not in the format google" in refusal("convert", tmp_path, "-")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"name": "x", "items": [{"text": "go"}]}', "no known format"),
        ('{\n  "alternatives": 3\n}', "no known format"),
        ('{"results": [{"alternatives": [{"content": "go"}]}]}', "no known format"),
        ('{"id": "u", "text": "go", "start": 0, "end": 1}', "no known format"),
        ("u_1\xa0go home\n", "l:1: a no-break space"),
        ("[\n1, 2]", "no known format"),
        ("1\n00:00:01,000 --> 00:00:02,000\ngo_1\n", "no known format"),
        ("go home\nstay here\n", "no known format"),
        (RECORDINGS["aws plain"][:-30], "l:1: not valid JSON"),
        (RECORDINGS["whisper openai"].replace('"end"', '"stop"'), "l:1: .* it has no 'end'"),
        (RECORDINGS["ctm plain"] + "call A 1,5 1 go\n", "l:5: expected a recording"),
        ('{"status": "error", "error": "no audio", "text": null, "words": null}', "no audio"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    assert re.search(message, refusal("convert", write(tmp_path, l=content) / "l", "-"))


def test_json_lines_carry_what_they_are_given(tmp_path):
    write(tmp_path, l=UTTERANCES["jsonl"])
    lists = read_nbest(tmp_path / "l")
    assert lists.costs["ac_cost"].tolist() == [1, 2.5, 3]
    assert (lists.contexts[0].speaker, lists.contexts[0].phrases) == ("ann lee", ("go home", "é"))
    given = json.loads(UTTERANCES["jsonl"].splitlines()[0])
    given["hyps"] = [hyp | {"ac_cost": -hyp["avg_logprob"]} for hyp in given["hyps"]]
    run("convert", tmp_path / "l", tmp_path / "data")
    assert (tmp_path / "data/utt2phrases").read_text() == "u go home\nu é\n"
    assert entries(tmp_path / "l")[0] == given
    assert entries(tmp_path / "data")[0] == given


def test_a_number_in_every_hypothesis_is_a_table(tmp_path):
    hyps = [{"text": "a", "nn": 2, "some": 1, "id": 2**60}, {"text": "b", "nn": "inf", "id": 1}]
    path = write(tmp_path, l=lines([{"id": "u", "hyps": hyps}])) / "l"
    assert list(ListSource(path, tables=["nn"]).read().costs) == ["nn"]
    with pytest.raises(InputError, match="l:1: only some hypotheses have a number for some"):
        ListSource(path, tables=["some"]).read()


def test_details_of_other_lists_are_refused(tmp_path):
    run("convert", write(tmp_path, l=UTTERANCES["jsonl"]) / "l", tmp_path / "data")
    write(tmp_path / "data/nbest", words_text="u-1 go on\nu-2\n7-1 now\n")
    assert "details.jsonl:1: is not the list" in refusal("convert", tmp_path / "data", "-")


SAID = [
    "book a seat",
    "what time is it",
    "call my mother",
    "play some jazz",
    "no thanks",
    "turn left",
]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("rows", "utterances"),
    [
        ({"1089-134691-0001": SAID[0], "1089-134691-0002": SAID[1]}, 2),
        ({f"ann-{i + 1}": SAID[i % 6] for i in range(12)}, 12),
        ({"ann-7": SAID[0], "bob-3": SAID[1]}, 2),
        ({"1001": "20 3 apples", "1002": "5 6 7 8"}, 2),
        ({"u-1": "book a seat", "u-2": "look a seat", "v-1": "no"}, 2),
        ({"ann-1": SAID[0], "ann-2": SAID[1]}, None),
        ({"ann-1": SAID[0], "bob-1": SAID[1]}, None),
        ({"u-0001": "book a seat", "u-0002": "book a seat"}, None),
    ],
)
def test_ids_are_not_taken_for_ranks_nor_ranks_for_ids(tmp_path, rows, utterances, piped):
    text = "".join(f"{key} {words}\n" for key, words in rows.items())
    path = "-" if piped else write(tmp_path, l=text) / "l"
    if utterances:
        assert len(entries(path, stdin=text)) == utterances
    else:
        assert "--format text" in refusal("convert", path, "-", stdin=text)
    assert [x["id"] for x in entries(path, "--format", "text", stdin=text)] == list(rows)


@pytest.mark.parametrize(
    ("scores", "sizes"),
    [([-1, -2, -3, -0.5], [3, 1]), ([-1, -2, -3, -4], None), ([-1, -0.5, -2, -3], None)],
)
def test_nemos_uneven_beams_stay_with_their_utterances(tmp_path, scores, sizes):
    texts = "book a seat", "book a seed", "look a seat", "why not"
    rows = "".join(f"{text}\t{score}\n" for text, score in zip(texts, scores, strict=True))
    write(tmp_path, l=rows, **{"manifest.json": UTTERANCES["manifest"]})
    if sizes:
        assert read_nbest(tmp_path / "l").sizes.tolist() == sizes
    else:
        assert "cannot tell which" in refusal("convert", tmp_path / "l", "-")


def test_smaller_formats(tmp_path):
    write(tmp_path, **UTTERANCES, trn="<s> go on </s> (u-1)\n<s> </s> (u-2)\n")
    write(tmp_path / "nbestdir", **{"u.hyp": "go home -10000\nno -20000\n"})
    assert [(x["id"], x["ref"], len(x["hyps"])) for x in entries(tmp_path / "manifest")] == [
        ("a", "go", 2),
        ("b", "now", 1),
    ]
    sphinx = entries(tmp_path / "pocketsphinx", "--references", tmp_path / "trn")
    assert [(x["id"], x.get("ref")) for x in sphinx] == [
        ("u-1", "go on"),
        ("u-2", ""),
        ("u-3", None),
    ]
    for name in "hyporadise", "nbestdir":
        lists = read_nbest(tmp_path / name)
        assert lists.utterances == ["u"]
        assert lists.costs["ac_cost"] == pytest.approx([1, 2], abs=1e-3)


def ibm_text(job):
    return " ".join(x["alternatives"][0]["transcript"] for x in job["results"][0]["results"])


# What each real file says of its whole recording.
WHOLE_TEXTS = {
    "assemblyai": lambda x: x["text"],
    "aws_alternatives": lambda x: x["results"]["transcripts"][0]["transcript"],
    "aws_channels_alternatives": lambda x: x["results"]["transcripts"][0]["transcript"],
    "azure_batch": lambda x: x["combinedRecognizedPhrases"][0]["lexical"],
    "azure_detailed": lambda x: " ".join(result["NBest"][0]["Lexical"] for result in x),
    "deepgram_utterances": lambda x: x["results"]["channels"][0]["alternatives"][0]["transcript"],
    "faster_whisper": lambda x: " ".join(w["word"] for s in x["segments"] for w in s["words"]),
    "google_v1_diarised": lambda x: " ".join(
        w["word"] for w in x["results"][-1]["alternatives"][0]["words"]
    ),
    "google_v1_string_times": lambda x: " ".join(
        r["alternatives"][0]["transcript"] for r in x["results"]
    ),
    "ibm_async_job": ibm_text,
    "whisper_timestamped": lambda x: x["text"],
}


@needs("shared")
@pytest.mark.parametrize("name", WHOLE_TEXTS)
def test_real_files_give_their_own_whole_text(name):
    path = REAL / f"{name}.json"
    assert firsts(read_nbest(path)) == WHOLE_TEXTS[name](json.loads(path.read_text())).split()
