import json
import random
from itertools import pairwise

import pytest

from rescore.formats.timing import carry_times, matches

from recogniser_samples import RECORDINGS, lines
from support import refusal, run, write


def joined(*args):
    return [json.loads(line) for line in run("convert", *args, "-").splitlines()]


def hyps(entry):
    return [(hyp["origin"], hyp["text"]) for hyp in entry["hyps"]]


def heard(said, rng, rate=0.15):
    """A recogniser's words, each with the second in which it was said."""
    words = []
    for time, word in enumerate(said):
        wrong = rng.choice([[], [f"x{time}"], [word, "uh"]])
        words += [(x, time) for x in (wrong if rng.random() < rate else [word])]
    return words


def as_ctm(words):
    return "".join(f"call A {time} 0.8 {word}\n" for word, time in words)


def as_whisper(words, rng):
    """With no times for words."""
    bounds = sorted({0, len(words), *rng.sample(range(len(words)), len(words) // 12)})
    parts = [words[a:b] for a, b in pairwise(bounds)]
    segments = [
        {"start": x[0][1], "end": x[-1][1] + 0.8, "text": " ".join(w for w, _ in x)} for x in parts
    ]
    return json.dumps({"segments": segments})


def test_by_id_first_choices_lead_and_nothing_is_dropped(tmp_path):
    scored = [{"text": "go", "score": -1}, {"text": "no", "score": -2}]
    write(tmp_path, a=lines([{"id": "u1", "hyps": scored}]), b="u2 now\nu1 go\n")
    first, second = joined(tmp_path / "a", tmp_path / "b")
    assert (first["id"], hyps(first)) == ("u1", [("a", "go"), ("b", "go"), ("a", "no")])
    assert first["hyps"][0] == {"text": "go", "origin": "a", "scores": {"ac_cost": 1}}
    assert (second["id"], hyps(second)) == ("u2", [("b", "now")])


@pytest.mark.parametrize("seed", range(6))
def test_different_cuts_are_joined_with_no_word_lost(tmp_path, seed):
    rng = random.Random(seed)
    said = [f"w{rng.randrange(200)}" for _ in range(700)]
    versions = {name: heard(said, rng) for name in "abcd"}
    del versions["ab"[seed % 2]][200:400]  # A recogniser gave up for a while.
    write(tmp_path / "b", **{"call.json": as_whisper(versions["b"], rng)})
    plain = "call " + " ".join(word for word, _ in versions["d"])
    write(
        tmp_path,
        a=as_ctm(versions["a"]),
        c=as_ctm(versions["c"]),
        d=plain,
        text="call " + " ".join(said),
    )
    run(
        "convert",
        *(tmp_path / x for x in "abc"),
        tmp_path / "data",
        "--references",
        tmp_path / "text",
    )
    run("convert", tmp_path / "d", tmp_path / "d.jsonl", "--format", "text")
    three, four = joined(tmp_path / "data"), joined(tmp_path / "data", tmp_path / "d.jsonl")
    assert " ".join(x["ref"] for x in three).split() == said
    for entries, names in (three, "abc"), (four, "abcd"):
        for name in names:
            texts = [text.split() for x in entries for origin, text in hyps(x) if origin == name]
            assert [word for text in texts for word in text] == [w for w, _ in versions[name]]
            assert max(map(len, texts)) <= 50
    spans = [span for x in three for span in x["hyps"][2].get("times", [])]
    assert [start for start, _ in spans] == [time for _, time in versions["c"]]
    astray = sum(
        not x["start"] - 2 <= int(word[1:]) <= x["end"] + 2
        for x in three
        for _, text in hyps(x)
        for word in text.split()
        if word[0] == "x"
    )
    assert astray <= 2
    for x in three:  # Both sides of a cut are the same moment for those that timed them.
        a, _, c = (hyp.get("times") for hyp in x["hyps"])
        assert not (a and c) or seed % 2 == 0 or abs(a[0][0] - c[0][0]) <= 1


def test_files_named_after_their_recognisers(tmp_path):
    write(tmp_path, google=RECORDINGS["google v1"], aws=RECORDINGS["aws plain"])
    (entry,) = joined(tmp_path / "google", tmp_path / "aws")
    assert hyps(entry) == [("google", "go home now"), ("aws", "go home now"), ("google", "no no")]
    assert (entry["id"], entry["start"], entry["end"]) == ("google", 1, 5.5)


def test_other_speech_is_not_joined(tmp_path):
    write(tmp_path, a="u1 book a seat for me\n", b="u2 what time is it now\n", c="u3 a\nu4 b\n")
    assert "few words in common" in refusal("convert", tmp_path / "a", tmp_path / "b", "-")
    assert "no id or recording in common" in refusal("convert", tmp_path / "a", tmp_path / "c", "-")


def test_channels_go_together_in_order(tmp_path):
    write(
        tmp_path, a="r 0 1.0 1 go\nr 1 1.5 1 yes\n", b="r 1 1.0 1 no\nr 2 1.5 1 yet\nr 2 4.0 1 x\n"
    )
    found = [(x["channel"], hyps(x)) for x in joined(tmp_path / "a", tmp_path / "b")]
    assert found == [("0", [("a", "go"), ("b", "no")]), ("1", [("a", "yes"), ("b", "yet x")])]


def test_other_work_is_not_overwritten(tmp_path):
    write(tmp_path, a="u1 go\n", b="u1 no\n", **{"c.jsonl": lines([{"id": "u1", "hyps": ["so"]}])})
    a, b, c, data = (tmp_path / name for name in ("a", "b", "c.jsonl", "data"))
    assert "not joined" in refusal("convert", a, b, c)
    assert "overwrite the input" in refusal("convert", c, c)
    write(data, text="u1 mine\n")
    assert "is not a result" in refusal("convert", a, data, "--references", b)
    run("convert", a, b, data, "--references", data)
    run("convert", a, data)
    assert joined(data) == [{"id": "u1", "ref": "mine", "hyps": [{"text": "go"}]}]


def test_long_texts_are_matched_across_a_long_gap():
    rng = random.Random(0)
    old = [f"w{rng.randrange(3000)}" for _ in range(20_000)]
    kept = [i for i in range(len(old)) if not 5000 <= i < 8000 and rng.random() < 0.9]
    pairs = matches(old, [old[i].upper() + "," for i in kept]).tolist()
    assert sum(kept[j] == i for i, j in pairs) > 0.99 * len(kept)


def test_words_keep_their_times_or_share_those_that_they_replace():
    times = [(0, 1), (1, 2), (2, 4), (5, 6)]
    assert carry_times(["a", "b", "c", "d"], times, ["A,", "xx", "y", "zzz", "d"]) == [
        (0, 1), (1, 2), (2, 2.5), (2.5, 4), (5, 6)
    ]  # fmt: skip
    assert carry_times(["a", "b", "c", "d"], times, ["b", "c", "new", "d"]) == [
        (1, 2),
        (2, 4),
        (4, 5),
        (5, 6),
    ]
