import subprocess

import kaldifst
import numpy as np
import pytest

import rescore
from classing.lists import Lists
from classing.schemes import Scheme
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model_m import train_model_m
from lm.soft import train_soft
from rescore.fitting.export import export_arpa
from rescore.fitting.openfst import export_fst

from support import EXAMPLE, needs, random_sentences, refusal, run, write

TEXT = Corpus.of(random_sentences(0, 60))
SENTENCES = ["", *random_sentences(1, 20)]
CLASSES = dict(zip("abcdefg", "1223333", strict=True))


def soft():
    lists = Lists.of([("X", "a"), ("Y", "a"), ("X", "b c"), ("Y", "d")])
    return train_soft(Scheme(TEXT, lists, num=3).soft(), 3, viterbi=True)


MODELS = {
    "unigram": lambda: train_kneser_ney(TEXT, 1),
    "kn": lambda: train_kneser_ney(TEXT, 5),
    "kn-mixture": lambda: Mixture.of([train_kneser_ney(TEXT, n) for n in (2, 4)]),
    "widened": lambda: Mixture.of([train_kneser_ney(t, 3) for t in (TEXT, Corpus.of(["z a b"]))]),
    "model-m": lambda: train_model_m(TEXT, CLASSES, 4),
    "mixture": lambda: Mixture.of([train_model_m(TEXT, CLASSES, 2), train_kneser_ney(TEXT, 3)]),
    "soft": soft,
}


def shell(command, folder):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def cheapest(fst, sentence):
    labels = [fst.input_symbols.find(word) for word in sentence.split()]
    path = kaldifst.shortest_path(kaldifst.compose(kaldifst.make_linear_acceptor(labels), fst))
    return kaldifst.get_linear_symbol_sequence(path)[3].value


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    path = tmp_path_factory.mktemp("example") / "model"
    run("train", EXAMPLE / "train", path, "--order", 3)
    return path


@pytest.mark.parametrize("name", MODELS)
def test_openfst_finds_our_costs(tmp_path, name):
    model = MODELS[name]()
    export_fst(model, tmp_path / "G.fst")
    fst = kaldifst.StdVectorFst.read(str(tmp_path / "G.fst"))
    found = [cheapest(fst, sentence) for sentence in SENTENCES]
    assert found == pytest.approx(model.sentence_costs(Corpus.of(SENTENCES)), abs=1e-4)


@needs("fstcompose")
def test_the_fst_takes_kaldis_labels(tmp_path):
    model = MODELS["model-m"]()
    words = "<eps> 0\nnew 1\nb 7\na 3\n#0 8\n<s> 9\n</s> 10\n"
    write(tmp_path, words=words, sentence="0 1 a\n1 2 new\n2 3 b\n3\n")
    export_fst(model, tmp_path / "G.fst", tmp_path / "words")
    distances = shell(
        "fstcompile --acceptor --isymbols=words sentence | fstcompose - G.fst"
        "| fstshortestpath | fsttopsort | fstshortestdistance --reverse",
        tmp_path,
    ).stdout.split()
    expected = model.sentence_costs(Corpus.of(["a <unk> b"]))[0]
    assert float(distances[1]) == pytest.approx(expected, abs=1e-4)
    arcs = map(str.split, shell("fstprint G.fst", tmp_path).stdout.splitlines())
    assert {arc[2] for arc in arcs if len(arc) > 2} == {"new", "a", "b"}


def test_too_large_an_fst_is_refused_with_its_size(tmp_path, example):
    message = refusal("export", example, "--fst", tmp_path / "G", "--arpa", tmp_path / "arpa")
    assert "e+0" in message and "--arpa" in message
    assert not list(tmp_path.iterdir())


def test_options_that_would_do_nothing_are_refused(tmp_path, example):
    assert "Say what to write" in refusal("export", example)
    assert "an FST is exact" in refusal("export", example, "--fst", tmp_path / "G", "--size", 9)


def test_a_soft_model_as_arpa(tmp_path):
    lists = Lists.of([("X", "a"), ("Y", "a"), ("Y", "d")])
    model = train_soft(Scheme(TEXT, lists, num=3).soft(), 3)
    exported = export_arpa(model, tmp_path / "arpa")
    assert exported.perplexity(TEXT).cost == pytest.approx(model.perplexity(TEXT).cost, rel=0.01)


@needs("kenlm", "arpa2fst")
def test_kenlm_and_kaldi_read_the_arpa_file_and_it_beats_kneser_ney(tmp_path, example):
    import kenlm

    run("export", example, "--arpa", tmp_path / "m.arpa", "--size", 50_000)
    run("train", EXAMPLE / "train", tmp_path / "kn.arpa", "--type", "kn", "--order", 3)
    dev = rescore.read_corpus(EXAMPLE / "dev")

    def cost(name):
        model = kenlm.Model(str(tmp_path / name))
        return -np.log(10) * sum(model.score(" ".join(dev[i])) for i in range(len(dev)))

    assert cost("m.arpa") == pytest.approx(rescore.perplexity(tmp_path / "m.arpa", dev).cost, 1e-5)
    assert cost("m.arpa") < cost("kn.arpa")
    assert "WARNING" not in shell("arpa2fst m.arpa G.fst", tmp_path).stderr
    assert "WARNING" not in shell("arpa2fst --disambig-symbol=#0 m.arpa G.fst", tmp_path).stderr


def test_prune(tmp_path, example):
    run("prune", example, EXAMPLE / "train", tmp_path / "small", "--size", 1000)
    assert rescore.describe(tmp_path / "small")["weights"] <= 1000
    assert (tmp_path / "small").stat().st_size < example.stat().st_size / 2
    run("train", EXAMPLE / "train", tmp_path / "kn", "--type", "kn")
    assert "--arpa" in refusal("prune", tmp_path / "kn", "-", tmp_path / "out", "--size", 9)
