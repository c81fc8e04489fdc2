import os
import pickle
import threading

import pytest

from lm import store
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import open_output, write_text
from lm.jobs import parallel, progress, set_jobs
from lm.kneser_ney import train_kneser_ney
from lm.load import load_model, save_model
from lm.mixture import Mixture
from lm.model_m import train_model_m

from support import random_sentences

TEXT = Corpus.of(random_sentences(0))


@pytest.fixture(scope="module")
def model():
    return Mixture.of([train_kneser_ney(TEXT, 3), train_model_m(TEXT, dict.fromkeys("abcd", "1"))])


def test_round_trip(tmp_path, model):
    save_model(model, tmp_path / "new" / "model")
    loaded = load_model(tmp_path / "new" / "model")
    assert loaded.sentence_costs(TEXT).tolist() == model.sentence_costs(TEXT).tolist()
    assert os.listdir(tmp_path / "new") == ["model"]  # noqa: PTH208


def test_a_truncated_model_is_an_error(tmp_path, model):
    save_model(model, tmp_path / "model")
    whole = (tmp_path / "model").read_bytes()
    for size in 0, 5, 20, len(whole) // 2, len(whole) - 1:
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut short|neither a model"):
            load_model(tmp_path / "cut")


def test_other_files_are_told_apart(tmp_path, model, monkeypatch):
    (tmp_path / "pickle").write_bytes(pickle.dumps(print))
    store.save(model.vocab, tmp_path / "vocab")
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 99)
        save_model(model, tmp_path / "newer")
    messages = {"pickle": "neither a model", "vocab": "holds a vocabulary", "newer": "version 99"}
    for name, message in (messages | {"absent": "No such file"}).items():
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / name)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    write_text(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "out") as stream:
        stream.write(b"new")
        stream.flush()
        assert (tmp_path / "out").read_text() == "old"  # So a kill is harmless too.
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_one_failed_task_stops_the_others():
    started = threading.Event()

    def task(endless):
        if not endless:
            started.wait()
            raise InputError("failed")
        started.set()
        for _ in progress(iter(int, 1), "for ever"):
            pass

    set_jobs(2)
    with pytest.raises(InputError, match="failed"):
        list(parallel(task, [False, True]))
