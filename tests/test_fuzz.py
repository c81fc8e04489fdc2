"""Damaged files give a result or an `InputError`, and never anything else."""

import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import rescore
from lm import store
from lm.arpa import read_arpa, write_arpa
from lm.errors import InputError
from lm.vocab import Vocabulary

from recogniser_samples import RECORDINGS, UTTERANCES, lines
from support import EXAMPLE, random_sentences

STORED = Path(__file__).parent / "data" / "format-1"
TEXT = rescore.Corpus.of(random_sentences(0))
PIECES = [
    b"\n",
    b" ",
    b"\t",
    b"-",
    b"9",
    b"\\",
    b"=",
    b"e",
    b"inf",
    b"<s>",
    b"</s>",
    b"\xff",
    b"\0",
]


def mutate(data, rng):
    at, length = rng.randrange(len(data)), rng.choice([0, 1, 1, 5, 40])
    other = rng.randrange(len(data))
    return data[:at] + rng.choice([b"", *PIECES, data[other : other + 30]]) + data[at + length :]


def test_arpa_files(tmp_path):
    write_arpa(rescore.train_model(TEXT, "kn", 3), tmp_path / "lm")
    whole, rng, read = (tmp_path / "lm").read_bytes(), random.Random(0), 0
    for _ in range(600):
        (tmp_path / "lm").write_bytes(mutate(whole, rng))
        with suppress(InputError):
            model = read_arpa(tmp_path / "lm")
            model.validate()
            assert not np.isnan(model.sentence_costs(TEXT)).any()
            read += 1
    assert 10 < read < 500


@pytest.mark.parametrize("reader", [rescore.Corpus.read, rescore.read_classes, Vocabulary.read])
def test_text_files(tmp_path, reader):
    whole, rng, read = (
        "".join(f"{word}\t{i}\n" for i, word in enumerate("abcdefgé")),
        random.Random(0),
        0,
    )
    for _ in range(300):
        (tmp_path / "file").write_bytes(mutate(mutate(whole.encode(), rng), rng))
        with suppress(InputError):
            read += len(reader(tmp_path / "file")) > 0
    assert 10 < read < 300


ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e400,
    10**30,
    "",
    " ",
    "a b",
    "<s>",
    "\n",
    "\ud800",
    "nan",
    [],
    {},
    [[]],
]


def mutate_value(value, rng):
    """Still JSON, with one thing in it missing, repeated or of another type."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.05:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    elif isinstance(value, list) and rng.random() < 0.1:
        value.append(value[key])
    else:
        value[key] = mutate_value(value[key], rng)
    return value


def said(path):
    """All that a source says, with costs as precise as a table has them."""
    entries = path.read_text().splitlines()
    return [json.loads(x, parse_float=lambda text: round(float(text), 5)) for x in entries]


@pytest.mark.parametrize("name", RECORDINGS | UTTERANCES)
def test_recognisers_files_are_refused_or_survive_conversion(tmp_path, name):
    whole, rng, read = (RECORDINGS | UTTERANCES)[name], random.Random(0), 0
    given, first, again = (tmp_path / x for x in ("call", "first.jsonl", "again.jsonl"))
    for _ in range(25):
        given.write_bytes(mutate(whole.encode(), rng))
        if whole[0] in "[{" and "commas" not in name and rng.random() < 0.8:
            values = [json.loads(line) for line in whole.splitlines()]
            at = rng.randrange(len(values))
            values[at] = mutate_value(values[at], rng)
            given.write_text(lines(values))
        try:
            rescore.convert_lists(given, first)
        except InputError as error:
            assert str(given) in str(error)
            continue
        read += 1
        rescore.convert_lists(first, again)
        assert said(again) == said(first)
        rescore.convert_lists(first, tmp_path / "data")
        rescore.convert_lists(tmp_path / "data", again)
        assert said(again) == said(first)
        rescore.convert_lists([given, tmp_path / "data"], tmp_path / "joined.jsonl")
        assert len(rescore.read_nbest(tmp_path / "joined.jsonl"))
    assert read


@pytest.fixture(scope="module")
def lists():
    return rescore.read_nbest(EXAMPLE / "test").take(np.arange(2))


def test_any_damage_to_a_stored_file_is_noticed(tmp_path):
    whole, rng = (STORED / "model-m").read_bytes(), random.Random(0)
    expected = rescore.load_model(STORED / "model-m").sentence_costs(TEXT).tolist()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(rng.choice([2000, len(whole)]))] ^= 1 << rng.randrange(8)
        (tmp_path / "model").write_bytes(damaged)
        with suppress(InputError):
            assert rescore.load_model(tmp_path / "model").sentence_costs(TEXT).tolist() == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["model-m", "kn", "soft", "class-lm", "system/system.safetensors"])
def test_arrays_that_do_not_fit_never_reach_a_kernel(tmp_path, name, lists):
    """The checksum is made right again, so only `validate` stands in the way."""
    arrays, rng, refused = safetensors.numpy.load_file(STORED / name), random.Random(0), 0
    with safetensors.safe_open(STORED / name, "np") as file:
        header = file.metadata()["rescore"]
    del arrays["crc32"]
    assert json.loads(header)["version"] == 1
    for i in range(150):
        key = rng.choice([key for key in sorted(arrays) if arrays[key].size])
        array = arrays[key].copy()
        if rng.random() < 0.3:
            array = array[: rng.randrange(len(array))]
        else:
            array.flat[rng.randrange(array.size)] = np.array(
                rng.choice([-2, -1, 0, 99, 1 << 30])
            ).astype(array.dtype)
        changed = arrays | {key: array}
        changed["crc32"] = store._checksum(header, changed)
        safetensors.numpy.save_file(changed, path := tmp_path / str(i), {"rescore": header})
        try:
            if "system" in name:
                rescore.System.load(path).confidences(lists)
            else:
                rescore.load_model(path).sentence_costs(lists.hypotheses)
        except InputError:
            refused += 1
    assert refused > 30
