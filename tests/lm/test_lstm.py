import random
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from lm import store
from lm.automaton import Arcs
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.jobs import parallel, set_jobs
from lm.kneser_ney import train_kneser_ney
from lm.load import load_model
from lm.mixture import Mixture
from lm.vocab import BOS, Vocabulary

from support import ROOT, needs, random_sentences, write

pytestmark = needs("torch")

TEXT = Corpus.of(random_sentences(0, 60))


def train(corpus=TEXT, **options):
    from lm.lstm import train_lstm

    return train_lstm(corpus, **{"units": 16, "epochs": 2, **options})


@pytest.fixture(scope="module")
def model():
    return train()


def torch_costs(model, corpus):
    """One sentence at a time through torch's own LSTM, in float64."""
    import torch

    w = {name: torch.tensor(array, dtype=torch.float64) for name, array in model.weights.items()}
    lstm = torch.nn.LSTM(16, 16).double().requires_grad_(False)
    for name, value in zip(
        lstm.state_dict(), (w["input"], w["recurrent"], w["gate_biases"][0], 0), strict=True
    ):
        getattr(lstm, name)[:] = value
    for row in range(len(corpus)):
        ids = [0, *model.vocab.ids(corpus[row]).tolist(), 1]
        logits = lstm(w["embeddings"][ids[:-1]])[0] @ w["embeddings"].T + w["bias"]
        yield -logits.log_softmax(1)[range(len(ids) - 1), ids[1:]].sum().item()


@pytest.mark.parametrize(("narrow", "tolerance"), [(False, 1e-4), (True, 3e-3)])
def test_the_prefix_tree_gives_the_costs_of_torchs_lstm(model, monkeypatch, narrow, tolerance):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: narrow)
    monkeypatch.setattr("torch.cpu._is_vnni_supported", lambda: narrow)
    monkeypatch.setattr("lm.lstm.network._BLOCK", 7)
    corpus = Corpus.of([*random_sentences(1, 80), "", "a unheard b"])
    costs = replace(model).sentence_costs(corpus)
    np.testing.assert_allclose(costs, list(torch_costs(model, corpus)), tolerance)


@pytest.mark.parametrize("history", [[], [BOS], [BOS, 3, 4], [4]])
def test_probabilities_sum_to_one(model, history):
    words = np.arange(1, len(model.vocab))
    parents = [*range(-1, len(history) - 1), *[len(history) - 1] * len(words)]
    arcs = Arcs(np.array(parents, np.int32), np.array([*history, *words], np.int32))
    assert np.exp(-model.arc_costs(arcs)[len(history) :]).sum() == pytest.approx(1, abs=0.02)


def test_it_remembers_further_than_an_ngram():
    rng = random.Random(0)
    corpus = Corpus.of([f"{w} x x x {w}" for w in rng.choices("ab", k=64)])
    right, wrong = train(corpus, units=64, epochs=25).sentence_costs(
        Corpus.of(["a x x x a", "a x x x b"])
    )
    assert right < wrong - 1


def test_unseen_words_learn_from_classes_spelling_and_substitutions():
    cities = ["boston", "denver", "dallas", "austin"]
    verbs = ["walking", "talking", "singing", "ringing"]
    corpus = Corpus.of([*(f"to {w}" for w in cities), *(f"am {w}" for w in verbs)] * 4)
    vocab = Vocabulary.from_corpus(corpus, ["oslo", "bringing", "qq", "zz"])
    options = {
        "vocab": vocab,
        "units": 64,
        "epochs": 12,
        "classes": dict.fromkeys([*cities, "oslo"], "city"),
    }
    model = train(corpus, **options)

    def cost(text):
        return model.word_costs(Corpus.of([text])).values[1]

    assert cost("to oslo") < cost("to qq") - 0.5
    assert cost("am bringing") < cost("am qq") - 0.5
    model = train(corpus, substitutions=[Corpus.of(["to zz", "am walking"] * 8)], **options)
    assert cost("to zz") < cost("to qq") - 0.5


def test_dialog_states_are_read_and_unknown_ones_are_ignored():
    corpus = replace(Corpus.of(["yes", "thai"] * 32), states=Labels.of(["confirm", "food"] * 32))
    model = train(corpus, epochs=10)
    asked = replace(Corpus.of(["yes"] * 3), states=Labels.of(["food", "new", "confirm"]))
    food, new, confirm = model.sentence_costs(asked)
    assert confirm < new < food
    assert new == pytest.approx(model.sentence_costs(Corpus.of(["yes"]))[0], abs=0.02)


def test_held_out_text_picks_the_epoch():
    corpus, other = Corpus.of(["a b c"] * 16), Corpus.of(["c b a"])
    last, chosen = train(corpus, epochs=7), train(corpus, epochs=7, held_out=other)
    assert chosen.perplexity(other).perplexity < last.perplexity(other).perplexity


def test_the_seed_alone_decides_the_weights(model):
    set_jobs(2)
    try:
        same, other = parallel(lambda seed: train(seed=seed), [0, 1])
    finally:
        set_jobs(None)
    assert all(np.array_equal(same.weights[name], w) for name, w in model.weights.items())
    assert not np.array_equal(other.weights["input"], model.weights["input"])


def test_it_is_saved_in_a_mixture(model, tmp_path):
    mixture = Mixture.of([model, train_kneser_ney(TEXT, 2, model.vocab)])
    store.save(mixture, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.sentence_costs(TEXT), mixture.sentence_costs(TEXT))


@pytest.mark.parametrize("damage", [lambda w: w[1:], lambda w: w * np.nan])
def test_damaged_weights_are_refused(model, tmp_path, damage):
    for name, array in model.weights.items():
        store.save(replace(model, weights=model.weights | {name: damage(array)}), tmp_path / "m")
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "m")


def test_tiny_and_empty_texts():
    model = train(Corpus.of(["hello", ""]))
    assert np.isfinite(model.sentence_costs(Corpus.of(["", "hello there"]))).all()
    assert not len(model.sentence_costs(Corpus.of([])))
    with pytest.raises(InputError, match="no words"):
        train(Corpus.of([""]))
    with pytest.raises(InputError, match="sentence 2 has more than"):
        train(Corpus.of(["a", "a " * 3000]))


def test_without_torch_it_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; import lm.torch_support"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert "InputError: Neural models need torch" in result.stderr
    assert "pip install '.[neural]'" in result.stderr


def test_the_plain_peer_gives_our_network_the_same_costs(model, tmp_path):
    sentences = [*random_sentences(2), "", "unheard"]
    write(tmp_path, words_text="".join(f"u-{i} {x}\n" for i, x in enumerate(sentences)))
    store.save(model, tmp_path / "model")
    score = runpy.run_path(ROOT / "egs/bench/peers/plain_lstm.py")["score"]
    files = [str(tmp_path / name) for name in ("model", "words_text")]
    result = CliRunner().invoke(score, ["--ours", "--float32", *files], catch_exceptions=False)
    costs = [float(line.split()[1]) for line in result.stdout.splitlines()]
    np.testing.assert_allclose(costs, model.sentence_costs(Corpus.of(sentences)), 3e-3)
