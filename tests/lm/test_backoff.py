import gzip
import itertools
import math
import random
import subprocess

import pytest

from lm.arpa import read_arpa, write_arpa
from lm.corpus import Corpus
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from lm.vocab import Vocabulary

from support import EXAMPLE, SHARED, distribution, needs, random_sentences

LN10 = math.log(10)
ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-0.7\t</s>
-2\t<unk>
-0.4\ta\t-0.2
-0.6\tb\t-0.1

\\2-grams:
-0.1\t<s> a\t-0.3
-0.5\ta b\t-0.4
-0.2\tb </s>

\\3-grams:
-0.05\t<s> a b

\\end\\
"""
# Worked out from the back-off rule, in log10.
KNOWN = {
    "a b": 0.1 + 0.05 + 0.4 + 0.2,
    "b a": 0.5 + 0.6 + 0.1 + 0.4 + 0.2 + 0.7,
    "z": 0.5 + 2 + 0.7,
}


def costs(tmp_path, arpa, sentences=KNOWN):
    (tmp_path / "lm").write_bytes(arpa if isinstance(arpa, bytes) else arpa.encode())
    return read_arpa(tmp_path / "lm").sentence_costs(Corpus.of(list(sentences))) / LN10


@pytest.mark.parametrize(
    "arpa",
    [
        ARPA,
        ARPA.replace("\t", "  "),
        "Made by some tool.\n\n" + ARPA.rstrip(),
        "\ufeff" + ARPA.replace("\n", "\r\n"),
        gzip.compress(ARPA.encode(), mtime=0),
        ARPA.replace("1=5", " 1 = 5").replace("3=1", "3=1\nngram 4=0"),
        ARPA.replace("3=1", "3=1\nngram 4=0").replace("\\end", "\\4-grams:\n\\end"),
        ARPA.replace("<unk>", "<UNK>").replace("-0.05", "-5e-2"),
    ],
    ids=range(8),
)
def test_arpa_files_as_tools_write_them(tmp_path, arpa):
    assert costs(tmp_path, arpa) == pytest.approx(list(KNOWN.values()))


def test_ngrams_need_neither_prefix_nor_suffix(tmp_path):
    arpa = ARPA.replace("<s> a b", "b a a")
    assert costs(tmp_path, arpa, ["b a a"]) == pytest.approx([1.1 + 0.5 + 0.05 + 0.9])
    write_arpa(read_arpa(tmp_path / "lm"), tmp_path / "copy")
    assert "ngram 2=3" in (tmp_path / "copy").read_text()


def test_without_unk_an_unknown_word_costs_what_the_rarest_does(tmp_path):
    arpa = ARPA.replace("-2\t<unk>\n", "").replace("1=5", "1=4")
    assert costs(tmp_path, arpa, ["z"]) == pytest.approx([0.5 + 0.7 + 0.7])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.5\ta b", "nan\ta b", "lm:15: 'nan' is not a number"),
        ("b </s>", "a b", "lm:16: this n-gram is also on line 15"),
        ("\\end\\", "", "cut short"),
        ("2=3", "2=4", "says 4 2-grams, but 3 follow"),
        ("b </s>", "b c", "lm:16: 'c' is not among the 1-grams"),
        ("<s> a b", "a b", "lm:19: expected a log probability"),
        ("\\data\\", "", "nor an ARPA file"),
        ("2=3", f"2={2**40}", "but 3 follow"),
    ],
)
def test_bad_arpa_files_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        costs(tmp_path, ARPA.replace(old, new))


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("count", [2, 200])
def test_kneser_ney_sums_to_one_and_survives_arpa(tmp_path, order, count):
    text = Corpus.of(random_sentences(order, count))
    model = train_kneser_ney(text, order, Vocabulary.of("abcdefgh"))
    for history in itertools.product("abhz", repeat=2):
        assert distribution(model, history).sum() == pytest.approx(1, abs=1e-5)
    write_arpa(model, tmp_path / "lm.arpa.gz")
    other = Corpus.of(random_sentences(99, words="abcdefgz"))
    read = read_arpa(tmp_path / "lm.arpa.gz").sentence_costs(other)
    assert read == pytest.approx(model.sentence_costs(other), abs=1e-4)


@needs("lmplz", "kenlm")
@pytest.mark.parametrize("order", [2, 3, 4])
def test_training_and_scoring_equal_kenlm(tmp_path, order):
    import kenlm

    train, test = (Corpus.read(EXAMPLE / name / "text", ids=True) for name in ("train", "test"))
    plain = "".join(" ".join(train[i]) + "\n" for i in range(len(train)))
    command = [
        "lmplz",
        "-o",
        str(order),
        "-S",
        "200M",
        "--discount_fallback",
        "--arpa",
        tmp_path / "theirs.arpa",
    ]
    subprocess.run(command, input=plain.encode(), check=True, capture_output=True)
    trained = train_kneser_ney(train, order)
    write_arpa(trained, tmp_path / "ours.arpa")
    rng = random.Random(order)
    sentences = [" ".join(rng.choice([w, w, w, "to", "zzz"]) for w in test[i]) for i in range(200)]
    for name in "theirs.arpa", "ours.arpa":
        oracle = kenlm.Model(str(tmp_path / name))
        expected = [-LN10 * x[0] for sentence in sentences for x in oracle.full_scores(sentence)]
        for model in read_arpa(tmp_path / name), trained:
            assert model.word_costs(Corpus.of(sentences)).values == pytest.approx(
                expected, abs=1e-4
            )


@needs("shared")
@pytest.mark.parametrize(("order", "kenlm"), [(3, 148.28), (4, 142.72), (5, 141.19)])
def test_penn_treebank_perplexity(order, kenlm):
    train, test = (Corpus.read(SHARED / "ptb" / f"{name}.txt.gz") for name in ("train", "test"))
    assert train_kneser_ney(train, order).perplexity(test).perplexity == pytest.approx(kenlm, 1e-3)
