import gzip
import json
import math
import random

import numpy as np
import pytest

from lm.errors import InputError
from rescore.formats.detection import detect
from rescore.formats.foreign import read_with_references

from support import EXAMPLE, run, write

TWO = (
    "NBestList2.0\n(-900) a ( st: 0.10 et: 0.39 g: -100 a: -300 ) "
    "ah ( st: 0.10 et: 0.39 g: 0 a: -300 ) -pau- ( st: 0.40 et: 0.49 g: 0 a: -50 ) "
    "b ( st: 0.50 et: 0.80 g: -200 a: -250 )\n"
)
# For each format: its files, and what to open.
SAMPLES = {
    "jsonl": (
        {
            "l": '{"id": "u1", "ref": "a b", "hyps": [{"text": "a b", "ac_cost": 1.5}, '
            '{"text": "", "ac_cost": 2}]}\n{"id": "u2", "ref": "é", "hyps": '
            '[{"text": "é", "score": -3}]}\n'
        },
        "l",
    ),
    "srilm": (
        {
            "d/u1.nbest": "NBestList1.0\n(-14.64917) <s> a -pau- b </s>\n(-19.53223)\n",
            "d/u2": "NBestList1.0\n(-29.29834) é\n",
        },
        "d",
    ),
    "espnet": (
        {
            "logdir/output.1/1best_recog/text": "u1 a b\n",
            "logdir/output.1/1best_recog/score": "u1 tensor(-1.5000)\n",
            "logdir/output.1/10best_recog/text": "u1\n",
            "logdir/output.1/10best_recog/score": "u1 tensor(-2., device='cuda:0')\n",
            "logdir/output.1/2best_recog/text": "u1  \n",
            "logdir/output.1/2best_recog/score": "u1 0.0\n",
            "logdir/output.2/1best_recog/text": "u2 é\n",
            "logdir/output.2/1best_recog/score": "u2 -3\n",
        },
        "",
    ),
    "nemo": (
        {
            "l": "a b\t-1.5\n\t-2\né\t-3\né\t-inf\n",
            "manifest.json": '{"audio_filepath": "/x/u1.wav", "text": "a b"}\n'
            '{"audio_filepath": "/x/u2.wav", "text": "é"}\n',
        },
        "l",
    ),
    "mlm": (
        {
            "l": '{"u1": {"hyp_10": {"score": -2, "text": ""}, "ref": "a b",\n'
            '"hyp_2": {"score": -1.5, "text": " a b"}},\n'
            '"u2": {"ref": "é", "hyp_1": {"score": -3, "text": "\\u00e9"}}}\n'
        },
        "l",
    ),
    "hyporadise": (
        {
            "l": '[{"input": ["a b", "<UNK>", "a b"], "output": "a b"},\n'
            '{"input1": "é", "input2": ["é"], "output": "é"}]\n'
        },
        "l",
    ),
    "vosk": (
        {
            "d/u1.json": '{"partial": "a"}{\n"alternatives": [{"confidence": -1.5, "text": "a b",'
            '"result": []}, {"confidence": -2, "text": ""}]}\n',
            "d/u2.json": '{"alternatives": [{"confidence": -3, "text": " é"}]}\n',
        },
        "d",
    ),
}
SAVED = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "untidy": lambda text: ("\n" + text.replace("\n", " \n\n")).rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read_foreign(*args):
    return read_with_references(*args)[0]


def sample(folder, format, save=str.encode):
    files, path = SAMPLES[format]
    for name, text in files.items():
        write((folder / name).parent, **{(folder / name).name: save(text)})
    return folder / path


def texts(corpus):
    return [" ".join(corpus[row]) for row in range(len(corpus))]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("format", SAMPLES)
def test_every_format_gives_the_same_lists(tmp_path, format, saved):
    path = sample(tmp_path, format, SAVED[saved])
    assert detect(path) == format
    lists, references = read_with_references(path, format)
    assert lists.offsets[:2].tolist() == [0, 2]
    assert texts(lists.hypotheses) == ["a b", "", "é"] + ["é"] * (format == "nemo")
    if format == "hyporadise":
        assert (lists.utterances, lists.costs) == (["utt000001", "utt000002"], {})
    else:
        assert lists.utterances == ["u1", "u2"]
        assert lists.costs["ac_cost"][:3] == pytest.approx([1.5, 2, 3], abs=1e-4)
    if format in ("srilm", "espnet", "vosk"):
        assert references is None
    else:
        assert (references.ids, texts(references)) == (lists.utterances, ["a b", "é"])


def test_srilm_log_bases_and_phones(tmp_path):
    write(tmp_path, native="-100 -2.5 2 a b\n", timed=TWO, void="")
    lists = read_foreign(tmp_path, "srilm")
    assert texts(lists.hypotheses) == ["a b", "a b", ""]
    assert lists.costs["ac_cost"] == pytest.approx([100 * math.log(10), 61.4369, 0], abs=1e-3)
    assert lists.costs["lm_cost"] == pytest.approx([2.5 * math.log(10), 30.7185, 0], abs=1e-3)


def test_lists_without_ids_take_those_of_a_text_file(tmp_path):
    path = sample(tmp_path, "hyporadise")
    write(tmp_path, text="x a\ny b\n", short="x a\n")
    assert read_foreign(path, "hyporadise", tmp_path / "text").utterances == ["x", "y"]
    with pytest.raises(InputError, match="2 lists and no ids"):
        read_foreign(path, "hyporadise", tmp_path / "short")


def test_vosk_segments_are_numbered(tmp_path):
    write(tmp_path, call='[{"alternatives": [{"text": "a", "confidence": 9}]}, {"text": ""}]')
    lists = read_foreign(tmp_path / "call", "vosk")
    assert lists.utterances == ["call_0001", "call_0002"]
    assert lists.costs["ac_cost"].tolist() == [-9, 0]


def test_kaldi_data_is_not_foreign(tmp_path):
    for path in "dev", "dev/text", "dev/nbest", "dev/nbest/ac_cost.gz", "none":
        assert detect(EXAMPLE / path) is None


def line(*hyps, id="u"):
    return json.dumps({"id": id, "hyps": hyps}) + "\n"


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("jsonl", line("a") + line("b"), r"l:2: 'u' is also the id at .*l:1"),
        ("jsonl", line("a") + '{"id": "v", "hy', "l:2: not valid JSON"),
        ("jsonl", line(), "has no hypothesis"),
        ("jsonl", line("a", id="u 1"), "must be one word"),
        ("jsonl", line("\ud800"), "expected a string"),
        ("jsonl", line({"text": "a", "lm_cost": 1}, "b"), "only some hypotheses have a number"),
        ("jsonl", line({"text": "a", "score": math.nan}), "nan is not a usable number"),
        ("jsonl", "[" * 100_000, "not valid JSON"),
        ("jsonl", "\n", "empty"),
        ("mlm", '{"u": {}, "u": {}}', "'u' is repeated"),
        ("srilm", "-1 -2 1 a\nsome words here\n", "l:2: expected acoustic score"),
        ("srilm", TWO[:-9], "l:2: expected a row of NBestList2.0"),
        ("nemo", "a\t-1\n", "Put the manifest"),
        ("vosk", b"{}\n\xff", "l:2: not UTF-8"),
    ],
)
def test_bad_input_is_named(tmp_path, format, content, message):
    with pytest.raises(InputError, match=message):
        read_foreign(write(tmp_path, l=content) / "l", format)


@pytest.mark.parametrize("format", SAMPLES)
def test_damaged_files_are_read_or_refused(tmp_path, format):
    rng = random.Random(0)
    pieces = ["", "", "\n", "\t", '"', "[", "{}", "null", "1e999", "nan", "-", "7", "\\u0000"]

    def damage(text):
        at = rng.randrange(len(text))
        return (text[:at] + rng.choice(pieces) + text[at + rng.randrange(6) :]).encode()

    for _ in range(60):
        path = sample(tmp_path, format, lambda t: damage(t) if rng.random() < 0.6 else t.encode())
        try:
            detect(path)
            lists = read_foreign(path, format)
        except InputError as error:
            assert str(tmp_path) in str(error)
        else:
            assert lists.sizes.min() > 0
            assert all((costs > -np.inf).all() for costs in lists.costs.values())


def test_json_lines_and_data_directories_convert_to_each_other(tmp_path):
    lines = (
        '{"id": "u-1", "ref": "é b", "state": "ask name", "hyps": '
        '[{"text": "é", "ac_cost": 1.5, "lm_cost": 2.0}, '
        '{"text": "", "ac_cost": "inf", "lm_cost": -0.25}]}\n'
    )
    write(tmp_path, first=lines)
    run("convert", tmp_path / "first", tmp_path / "data")
    assert (tmp_path / "data" / "nbest" / "words_text").read_text() == "u-1-1 é\nu-1-2\n"
    assert run("convert", tmp_path / "data", "-") == lines


def test_lists_without_references_convert(tmp_path):
    entries = run("convert", sample(tmp_path, "vosk"), "-").splitlines()
    assert json.loads(entries[1]) == {"id": "u2", "hyps": [{"text": "é", "ac_cost": 3}]}
