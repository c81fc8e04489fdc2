import json
import shutil
from itertools import pairwise

import jiwer
import numpy as np
import pytest

import rescore
from lm.errors import InputError
from rescore.audio import speech, whisper

from speech import converted_whisper, needs_speech, record
from support import refusal, run, write

pytestmark = needs_speech

SAID = [
    "Please book a flight from Boston to Denver.",
    "The weather will be cold tomorrow morning.",
    "Thank you very much for calling.",
]


@pytest.fixture(scope="module")
def model():
    from faster_whisper import WhisperModel

    return WhisperModel(str(converted_whisper()), device="cpu", compute_type="float32")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    record(folder / "short call.wav", SAID[0], 3, SAID[2])
    record(folder / "more" / "silence.WAV", 2)
    return write(folder, **{"notes.txt": "not audio", "._short call.wav": "nor this"})


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.wav"
    return path, record(path, 2, SAID[0], 22, SAID[1], 9, SAID[2], 1)


def entries(*args):
    printed = run("transcribe", *args, "--model", converted_whisper(), "--jobs", 1)
    return printed, [json.loads(line) for line in printed.splitlines()]


def errors(said, heard):
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    return jiwer.wer(plain(said), plain(heard))


def test_a_folder_gives_real_lists_that_can_be_read(folder, tmp_path):
    printed, (silence, call) = entries(folder, "--depth", 6)
    assert (silence["id"], silence["hyps"]) == ("silence", [{"text": ""}])
    assert (call["id"], call["language"]) == ("short_call", "en")
    texts = [hyp["text"] for hyp in call["hyps"]]
    assert len(set(texts)) == len(texts) == 6
    assert errors(f"{SAID[0]} {SAID[2]}", texts[0]) < 0.15
    lists = rescore.read_nbest(write(tmp_path, lists=printed) / "lists")
    assert lists.costs["ac_cost"][1:].tolist() == [-hyp["score"] for hyp in call["hyps"]]


def test_a_long_recording_is_cut_at_pauses_and_keeps_its_times(long):
    path, spans = long
    _, found = entries(path, "--language", "en", "--depth", 2)
    assert [entry["id"] for entry in found] == ["long_0001", "long_0002", "long_0003"]
    for entry, said, (start, end) in zip(found, SAID, spans, strict=True):
        best = entry["hyps"][0]
        assert errors(said, best["text"]) < 0.2
        assert len(best["times"]) == len(best["text"].split())
        assert (best["times"][0][0], best["times"][-1][1]) == pytest.approx((start, end), abs=0.6)
        assert all(a[1] <= b[0] for a, b in pairwise(best["times"]))


@pytest.mark.parametrize("seconds", [20.5, 27, 28, 29.3, 30, 39])
def test_blocks_lose_and_repeat_no_speech(long, seconds, monkeypatch):
    monkeypatch.setattr(speech, "_BLOCK", int(seconds * speech.RATE))
    monkeypatch.setattr(speech, "WINDOW", 20 * speech.RATE)
    path, spans = long
    sound = np.concatenate(list(speech.samples(path)))
    found = list(speech.utterances(np.array_split(sound, 400)))
    assert all(np.array_equal(sound[start : start + len(x)], x) for start, x in found)
    bounds = np.array([(start, start + len(x)) for start, x in found]) / speech.RATE
    assert bounds == pytest.approx(np.array(spans), abs=0.7)


def test_the_best_and_its_score_are_faster_whisper_s_own(model, tmp_path):
    record(tmp_path / "a.wav", SAID[1])
    ((_, sound),) = speech.utterances(speech.samples(tmp_path / "a.wav"))
    lists = rescore.transcribe({"a": sound}, model, depth=5, language="en")
    (own,), _ = model.transcribe(sound, language="en", without_timestamps=True)
    assert lists.hypotheses[0] == own.text.split()
    total = own.avg_logprob * (len(own.tokens) + 1)
    assert lists.costs["ac_cost"][0] == pytest.approx(-total, abs=0.01)


def test_compressed_stereo_is_read(long, tmp_path):
    import av

    sound = np.concatenate(list(speech.samples(long[0])))[: 6 * speech.RATE]
    with av.open(str(tmp_path / "a.flac"), "w") as container:
        stream = container.add_stream("flac", rate=speech.RATE, layout="stereo")
        both = np.repeat(sound * 32768, 2).astype(np.int16)[None]
        frame = av.AudioFrame.from_ndarray(both, format="s16", layout="stereo")
        frame.sample_rate = speech.RATE
        for packet in *stream.encode(frame), *stream.encode(None):
            container.mux(packet)
    read = np.concatenate(list(speech.samples(tmp_path / "a.flac")))
    assert read == pytest.approx(sound, abs=1e-4)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("a.wav missing.wav", "missing.wav: cannot be read"),
        ("a.wav text.wav", "text.wav: cannot be read as audio"),
        ("a.wav empty.wav", "empty.wav: cannot be read"),
        ("bare", "has no audio files"),
        ("a.wav a.mp3", "share its id"),
        ("a.wav --language english", "no language 'english'"),
        ("a.wav --depth 0", "depth"),
        ("a.wav --model bare", "ct2-transformers-converter"),
        ("a.wav --model bare/model", "no such folder"),
        ("a.wav --model smal", "smal: cannot be loaded"),
    ],
)
def test_mistakes_are_refused_before_any_output(args, cause, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, **{"text.wav": "words " * 99, "empty.wav": "", "a.mp3": ""}))
    shutil.copy(folder / "short call.wav", "a.wav")
    (tmp_path / "bare").mkdir()
    assert cause in refusal("transcribe", "--model", converted_whisper(), *args.split())


@pytest.mark.parametrize("audio", [[], np.zeros(9), {"a": np.zeros(9, int)}, {"a": np.eye(2)}])
def test_what_is_no_audio(audio, model):
    with pytest.raises(InputError, match=r"samples by name|one channel of floats"):
        rescore.transcribe(audio, model)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(whisper, "find_spec", lambda name: None)
    assert "[whisper]" in refusal("transcribe", "a.wav")
