import numpy as np

from classing.lists import Lists
from lm import store
from lm.corpus import Corpus
from lm.mixture import Mixture
from rescore.fitting.mixing import Classings

from support import random_sentences

WORDS = [f"w{i}" for i in range(400)]
TEXT, UNSEEN = (Corpus.of(random_sentences(seed, 600, WORDS)) for seed in (0, 1))


def test_each_direction_has_its_own_classings_and_the_users_lists():
    classings = Classings.of(TEXT, lists=Lists.of([("odd", "w1"), ("odd", "w3")]))
    assert list(classings.members()) == ["lists", "30 classes", "Kneser-Ney"]
    backward = classings.backward().members()
    assert list(backward) == ["lists, few classes", "60 classes", "Kneser-Ney"]


def test_a_text_with_one_classing_has_a_model_m_both_ways():
    classings = Classings.of(Corpus.of(["a b", "b c"]))
    assert len(classings.members()) == len(classings.backward().members()) == 2


def test_a_lean_mixture_is_nearly_as_good_in_far_less_space():
    classings = Classings.of(TEXT)
    lean, full = Mixture.of(classings.members()), Mixture.of(classings.full_members())
    costs = [model.word_costs(UNSEEN).values for model in (lean, full)]
    assert np.mean(costs[0] - costs[1]) < 0.03
    assert store.size(lean) < store.size(full) / 4
