import numpy as np
import pytest

from lm.class_lm import train_class_lm
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.load import load_model, save_model
from lm.vocab import UNK

from support import random_sentences

CLASSES = dict(zip([*"abcdefgh", "<unk>"], "XYZXYZXZU", strict=True))


def test_cost_is_a_class_ngram_and_a_member():
    sentences = random_sentences(0, 200)
    model = train_class_lm(Corpus.of(sentences), CLASSES, 3)
    to_classes = str.maketrans({word: CLASSES[word] for word in "abcdefgh"})
    ngram = train_kneser_ney(Corpus.of([s.translate(to_classes) for s in sentences]), 3)
    words = " ".join(sentences).split()
    a, c, d, f, g = map(words.count, "acdfg")
    # Witten-Bell: X has three members, all seen; Z has three, and h is not.
    members = -np.log((a + 1) / (a + d + g + 3) * (2 / 3) / (c + f + 2))
    expected = ngram.sentence_costs(Corpus.of(["X Z"])) + members
    assert model.sentence_costs(Corpus.of(["a h"])) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [CLASSES, dict.fromkeys("abcdefg", "all")])
def test_next_words_sum_to_one_after_saving(classes, tmp_path):
    save_model(train_class_lm(Corpus.of(random_sentences(1)), classes, 3), tmp_path / "model")
    model = load_model(tmp_path / "model")
    costs = model.word_costs(Corpus.of([f"b a {word}" for word in ["", *model.vocab.words[UNK:]]]))
    assert np.exp(-costs.values[costs.offsets[:-1] + 2]).sum() == pytest.approx(1, 1e-5)
