import itertools
import math
from collections import Counter

import pytest

from classing.bigrams import Bigrams, mutual_information
from classing.brown import brown
from classing.cluster import cluster
from lm.corpus import Corpus

from support import SHARED, needs, random_sentences

WORDS = "abcdefghijkl"


def information(sentences, classes):
    """From the definition, in bits."""
    pairs = Counter()
    for sentence in sentences:
        pairs.update(itertools.pairwise([None, *map(classes.get, sentence.split()), None]))
    total, left, right = pairs.total(), Counter(), Counter()
    for (a, b), n in pairs.items():
        left[a] += n
        right[b] += n
    return sum(n / total * math.log2(n * total / left[a] / right[b]) for (a, b), n in pairs.items())


def partition(classes):
    return {frozenset(w for w in classes if classes[w] == name) for name in classes.values()}


@pytest.mark.parametrize("seed", range(5))
def test_brown_makes_the_mergers_of_a_plain_greedy_search(seed):
    sentences = random_sentences(seed, 200, WORDS)
    classes = {word: word for word in WORDS}
    while len(set(classes.values())) > 4:
        mergers = (
            {word: a if name == b else name for word, name in classes.items()}
            for a, b in itertools.combinations(sorted(set(classes.values())), 2)
        )
        classes = max(mergers, key=lambda merged: information(sentences, merged))
    bigrams = Bigrams.of(Corpus.of(sentences))
    assert partition(dict(zip(bigrams.words, brown(bigrams, 4), strict=True))) == partition(classes)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ["brown", "exchange"])
@pytest.mark.parametrize("fixed", [{}, {"a": "held", "e": "held"}])
def test_no_single_move_improves_the_result(seed, method, fixed):
    sentences = random_sentences(seed, 60, WORDS)
    free = cluster(Corpus.of(sentences), 4, method, seed=seed or None, fixed=fixed)
    assert len(set(free.values())) == 4 and not free.keys() & fixed.keys()
    reached = information(sentences, free | fixed)
    assert mutual_information(Corpus.of(sentences), free | fixed) == pytest.approx(reached)
    for word, name in itertools.product(free, set(free.values())):
        assert information(sentences, free | fixed | {word: name}) < reached + 1e-3


def test_words_enter_a_window_when_there_are_many():
    sentences = [f"{verb} {noun}{i}" for i in range(150) for verb, noun in ("ax", "by")]
    groups = partition(cluster(Corpus.of(sentences), 4, "brown"))
    assert sorted("".join({word[0] for word in group}) for group in groups) == list("abxy")


def test_more_classes_than_words(caplog):
    assert len(set(cluster(Corpus.of(["a b", "c"]), 50).values())) == 3
    assert "3 classes, not 50" in caplog.text


@needs("shared")
@pytest.mark.parametrize(("num", "bits"), [(150, 1.470), (500, 1.974)])
def test_penn_treebank_information(num, bits):
    text = Corpus.read(SHARED / "ptb" / "train.txt.gz")
    assert mutual_information(text, cluster(text, num)) >= bits
