import numpy as np
import pytest

from lm import store
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.load import load_model, save_model
from lm.packing import pack, round_bits, round_to, unpack

from support import random_sentences

RNG = np.random.default_rng(0)
ARRAYS = {
    "small integers": RNG.integers(0, 200, 5000),
    "negative": RNG.integers(-3, 3, (500, 7)).astype(np.int32),
    "offsets": np.cumsum(RNG.integers(0, 9, 5000)),
    "differences that overflow": np.tile([2**63 - 1, -(2**63)], 900),
    "unsigned": np.arange(5000, dtype=np.uint16)[::-1].copy(),
    "flags": RNG.random(5000) < 0.1,
    "zeros": np.zeros(5000),
    "rounded": np.r_[round_to(RNG.normal(size=5000), 1 / 8), np.float32([np.nan, -np.inf])],
}


@pytest.mark.parametrize("name", ARRAYS)
def test_packing_loses_nothing(name):
    array = ARRAYS[name]
    data, layout = pack({name: array})[name]
    restored = unpack(data, array.nbytes, **layout)
    assert data.nbytes < array.nbytes / 2
    assert (restored.dtype, restored.shape) == (array.dtype, array.shape)
    assert restored.tobytes() == array.tobytes()


def test_noise_is_left_as_it_is():
    assert not pack({"noise": RNG.integers(2**63, size=5000)})


def test_a_large_file_that_would_shrink_little_is_left_to_be_mapped():
    zeros = {"zeros": np.zeros(1 << 20)}
    assert pack(zeros) and not pack(zeros | {"noise": RNG.integers(2**63, size=1 << 20)})


@pytest.mark.parametrize(
    "change", [{"shape": [10**12]}, {"shape": [4999]}, {"dtype": "O"}, {"planes": [0, 1]}]
)
def test_a_layout_that_does_not_fit_is_refused(change):
    data, layout = pack(ARRAYS)["small integers"]
    with pytest.raises(ValueError, match=r"layout|reshape"):
        unpack(data, 10**6, **layout | change)


def test_rounding_keeps_the_bits_asked_for():
    values = np.exp(RNG.normal(0, 5, 1000)).astype(np.float32)
    assert np.abs(round_bits(values, 4) / values - 1).max() <= 2**-5
    assert not (round_bits(values, 4).view(np.uint32) & (1 << 19) - 1).any()
    assert np.array_equal(round_bits(values, 23), values)


def test_a_rounded_back_off_model_is_smaller_and_close(tmp_path):
    text, unseen = (Corpus.of(random_sentences(seed, 3000, "abcdefghijklmn")) for seed in (0, 1))
    model = train_kneser_ney(text, 4, quiet=True)
    save_model(model.rounded(), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size == pytest.approx(store.size(model.rounded()), 0.05)
    assert store.size(model.rounded()) < 0.6 * store.size(model)
    rounded = load_model(tmp_path / "model")
    errors = rounded.word_costs(unseen).values - model.word_costs(unseen).values
    assert np.abs(errors).max() <= 4 / 32 and abs(errors.mean()) < 0.01
