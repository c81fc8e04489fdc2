import shutil
from dataclasses import replace

import numpy as np
import pytest

from lm.errors import InputError
from lm.ragged import Ragged
from rescore.route.router import Router
from rescore.route.shape import Shape
from rescore.route.training import TRAINERS, Settings, calibrate, read_labelled

from support import EXAMPLE, needs

pytestmark = needs("torch")


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def by_the_equations(shape, w, words):
    """One network on one sentence, as sections 2.2 and 2.3 of the paper have it."""
    vectors = w["v"][words]
    if width := shape.convolution:
        edged = np.pad(vectors, [((width - 1) // 2, width // 2), (0, 0)])
        windows = [edged[t : t + width].T.ravel() for t in range(len(words))]
        vectors = [
            v + np.tanh(x @ w["W_conv"] + w["b_conv"][0])
            for v, x in zip(vectors, windows, strict=True)
        ]

    def output(h):
        odds = np.exp(h @ w["W_out"] + w["b_out"][0])
        return odds / odds.sum()

    h = m = np.zeros(len(w["U"]))
    product = np.ones(w["b_out"].shape[1])
    for v in vectors:
        if shape.cell == "rnn":
            h = sigmoid(h @ w["U"] + v + w["b"][0])
            product *= output(h)
        elif shape.cell == "lstm":
            (Wi, Wf, Wc, Wo), (Ui, Uf, Uc, Uo) = np.hsplit(w["W"], 4), np.hsplit(w["U"], 4)
            bi, bf, bc, bo = np.split(w["b"][0], 4)
            i = sigmoid(v @ Wi + h @ Ui + bi)
            f = sigmoid(v @ Wf + h @ Uf + bf)
            m = i * np.tanh(v @ Wc + h @ Uc + bc) + f * m
            o = sigmoid(v @ Wo + h @ Uo + m @ w["V"] + bo)
            h = o * np.tanh(m)
        else:
            (Wz, Wr, Wh), (Uz, Ur, Uh) = np.hsplit(w["W"], 3), np.hsplit(w["U"], 3)
            bz, br = np.split(w["b"][0], 2)
            z = sigmoid(v @ Wz + h @ Uz + bz)
            r = sigmoid(v @ Wr + h @ Ur + br)
            h = z * np.tanh(v @ Wh + (r * h) @ Uh) + (1 - z) * h
    return np.log(product if shape.cell == "rnn" else output(h))


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])
@pytest.mark.parametrize(("binary", "convolution"), [(True, 0), (False, 0), (True, 3), (False, 2)])
def test_cells_follow_the_equations(cell, binary, convolution):
    from rescore.route.networks import Networks

    rng, shape = np.random.default_rng(0), Shape(cell, binary, 5, 4, convolution)
    weights = {name: rng.normal(size=size) for name, size in shape.sizes(9, 3).items()}
    sentences = [rng.integers(9, size=length) for length in (4, 0, 1, 7, 2, 4)]
    networks, batch = Networks(shape, weights), Ragged.from_rows(sentences)
    each = [{name: w[n] for name, w in weights.items()} for n in range(len(networks))]
    expected = np.array([[by_the_equations(shape, w, words) for words in sentences] for w in each])
    assert networks.read_all(batch) == pytest.approx(expected, abs=1e-4)
    own_parts = [np.split(rows, len(each))[n] for n, rows in enumerate(expected)]
    found = networks.log_probabilities(batch, shared=False).cpu().numpy()
    assert found == pytest.approx(np.array(own_parts), abs=1e-4)


def test_newbob():
    from rescore.route.newbob import Newbob

    schedule, rates = Newbob(8), []
    for cost in 10, 9.995, 9, 9.1, 8, 8, 7.999, 7, 6, 6, 5:
        schedule.update(cost)
        rates.append(schedule.rate)
    assert rates == [8, 8, 8, 4, 4, 4, 2, 1, 0.5, 0, 0]


def test_binary_networks_see_both_sides_equally(examples):
    from rescore.route.newbob import _epoch

    labels, lengths = examples.targets.T.astype(int), examples.corpus.sentences.lengths
    rows = np.hstack(_epoch(labels, lengths, Shape("rnn", True), np.random.default_rng(0)))
    assert np.take_along_axis(labels, rows, 1).mean(axis=1).tolist() == [0.5] * 4


def accuracy_after_saving(examples, classifier, path):
    calibrate(examples, {"net": classifier}, *read_labelled(EXAMPLE / "dev")).save(path)
    text, domains = read_labelled(EXAMPLE / "test")
    router = Router.load(path)
    assert router.route([""])[0] == ("fallback", 0) and len(router.route([])) == 0
    return (router.route(text).domains.ids == domains.among(router.domains)).mean()


@pytest.mark.parametrize(("name", "width"), [("rnn", 0), ("gru", 0), ("lstm-multiclass", 3)])
def test_networks_learn(examples, name, width, tmp_path, monkeypatch):
    monkeypatch.setattr("rescore.route.newbob._MAX_EPOCHS", 5)
    settings = Settings(embedding=24, convolution=width)
    classifier, again = (TRAINERS[name](examples, settings) for _ in range(2))
    assert np.array_equal(classifier.weights["v"], again.weights["v"])
    assert accuracy_after_saving(examples, classifier, tmp_path / "router") > 0.85
    misshapen = replace(classifier, shape=replace(classifier.shape, embedding=25))
    with pytest.raises(ValueError, match="do not fit"):
        misshapen.validate()


@needs("transformers")
def test_an_encoder_from_a_folder(examples, tmp_path):
    import transformers

    from lm.torch_support import seeded

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *examples.vocab.words]
    folder, sizes = tmp_path / "bert", {"num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(words), hidden_size=32, intermediate_size=64, **sizes
    )
    with seeded(0):
        transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    encoder = TRAINERS["encoder"](examples, Settings(encoder=str(folder), epochs=8))
    shutil.rmtree(folder)
    assert accuracy_after_saving(examples, encoder, tmp_path / "router") > 0.6  # Chance is 0.25.
    with pytest.raises(InputError, match="cannot be loaded"):
        TRAINERS["encoder"](examples, Settings(encoder=str(tmp_path)))
