"""ARPA files of other tools, and files that only look like models or sentences."""

import bz2
import gzip
import lzma
import math
import subprocess

import pytest

from lm.arpa import read_arpa
from lm.corpus import Corpus
from lm.errors import InputError

from support import needs, random_sentences, refusal, run, write

SENTENCES = ["a b", "b a", "z", "b"]


def arpa(unigrams="", bigrams=""):
    unigrams = f"-99\t<s>\t-0.5\n-0.7\t</s>\n-2\t<unk>\n-0.4\ta\t-0.2\n-0.6\tb\t-0.1\n{unigrams}"
    bigrams = f"-0.1\t<s> a\n-0.5\ta b\n{bigrams}"
    counts = [len(rows.splitlines()) for rows in (unigrams, bigrams)]
    header = "\\data\\\nngram 1={}\nngram 2={}\n".format(*counts)
    return f"{header}\n\\1-grams:\n{unigrams}\n\\2-grams:\n{bigrams}\n\\end\\\n"


def log10_costs(path, sentences=SENTENCES):
    return read_arpa(path).sentence_costs(Corpus.of(sentences)) / math.log(10)


@needs("kenlm", "arpa2fst")
@pytest.mark.parametrize(
    "content",
    [
        "# The \\data\\ section follows.\n" + arpa(),
        arpa("-0.3\t</s>\n"),
        arpa("-98\t<s>\t-0.1\n"),
        arpa("-3\t<unk>\n"),
        arpa("-3\t\ufeffa\n"),
        arpa(bigrams="-0.1\t</s> <s>\n"),
    ],
    ids=range(6),
)
def test_what_kenlm_and_kaldi_both_read_has_kenlm_s_costs(content, tmp_path):
    import kenlm

    path = write(tmp_path, lm=content) / "lm"
    subprocess.run(["arpa2fst", path, tmp_path / "G.fst"], check=True, capture_output=True)
    oracle = kenlm.Model(str(path))
    assert log10_costs(path) == pytest.approx([-oracle.score(x) for x in SENTENCES])


@pytest.mark.parametrize(
    "content",
    [
        "beginning of data mark: \\data\\\nngram 1=nr\n\n\\1-grams:\n\\end\\\n\n" + arpa(),
        arpa().replace("ngram", "# a count\nngram"),
        arpa().encode() + b"cr\xe9\xe9\n",
        bz2.compress(arpa().encode()),
        lzma.compress(arpa().encode()),
    ],
    ids=range(5),
)
def test_what_surrounds_the_model_makes_no_difference(content, tmp_path):
    write(tmp_path, odd=content, clean=arpa())
    assert log10_costs(tmp_path / "odd").tolist() == log10_costs(tmp_path / "clean").tolist()


def test_unk_may_be_in_longer_ngrams_alone(tmp_path):
    content = arpa(bigrams="-0.3\ta <unk>\n").replace("-2\t<unk>\n", "").replace("1=5", "1=4")
    assert log10_costs(write(tmp_path, lm=content) / "lm", ["a z"]) == pytest.approx(
        0.1 + 0.3 + 0.7
    )


@needs("build_binary")
@pytest.mark.parametrize(("layout", "pack"), [("probing", bytes), ("trie", gzip.compress)])
def test_a_kenlm_binary_is_named(layout, pack, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, lm=arpa(), text="a b\n"))
    subprocess.run(["build_binary", layout, "lm", "made"], check=True, capture_output=True)
    write(tmp_path, binary=pack((tmp_path / "made").read_bytes()))
    for command in ("ppl", "binary", "text"), ("info", "binary"), ("system", "s", "--lm", "binary"):
        message = refusal(*command)
        assert "binary model of KenLM" in message
        assert "ARPA" in message


@needs("arpa2fst")
@pytest.mark.parametrize("unknown", ["<UNK>", "<unk>"])
@pytest.mark.parametrize(
    "commands",
    [
        ["train text out.arpa --type kn --vocab words"],
        ["train text m --num 2 --vocab words", "export m --arpa out.arpa"],
        ["train text m --type mixture --vocab words", "export m --arpa out.arpa"],
        ["train text m --predefined lists --num 2 --vocab words", "export m --arpa out.arpa"],
        ["train text m.arpa --type kn --vocab words", "export m.arpa --arpa out.arpa --order 2"],
    ],
)
def test_arpa_files_spell_the_unknown_word_as_the_vocabulary_does(
    commands, unknown, tmp_path, monkeypatch
):
    symbols = ["<eps>", unknown, *"abcde", "#0", "<s>", "</s>"]
    words = "".join(f"{word} {i}\n" for i, word in enumerate(symbols))
    text = "\n".join(random_sentences(0))
    monkeypatch.chdir(write(tmp_path, text=text, words=words, lists="x\ta b\n"))
    for command in commands:
        run(*command.split())
    fields = (tmp_path / "out.arpa").read_text().split()
    assert {field for field in fields if field.lower() == "<unk>"} == {unknown}
    kaldi = ["arpa2fst", "--disambig-symbol=#0", "--read-symbol-table=words", "out.arpa", "G.fst"]
    assert b"skipped" not in subprocess.run(kaldi, check=True, capture_output=True).stderr


SAID = ["play some jazz", "fly to leeds", "stop", "play it again", "book a seat"]
LABELS = ["music", "travel", "music", "music", "travel"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("text,label\n", "{text},{label}"),
        ("Label;Sentence\n", "{label};{text}"),
        ("id\ttext\tintent\n", "{i}\t{text}\t{label}"),
        ("text, label\n", "{text}, {label}"),
        ("", "{text},{label}"),
        ("", "{label},{text}"),
        ("", '"{text}, please","{label} and more"'),
        ("", "{text},{i}"),
        ("", "{text}\t{label}"),
        ("", "ask_{label}\t{text}"),
    ],
)
def test_a_table_is_not_sentences(header, row, tmp_path):
    pairs = enumerate(zip(SAID, LABELS, strict=True))
    rows = "\n".join(row.format(i=i, text=text, label=label) for i, (text, label) in pairs)
    path = write(tmp_path, text=header + rows) / "text"
    with pytest.raises(InputError, match="text:1: this looks like CSV"):
        Corpus.read(path)
    if not header:
        assert len(Corpus.read(path, ids=False)) == len(SAID)


@pytest.mark.parametrize(
    "lines",
    [
        [f"Yes, {text}, please." for text in SAID],
        [f"{text} for {i},000 pounds" for i, text in enumerate(SAID)],
        [f"text me {text}".replace(" ", "\t") for text in SAID],
        [f"please\t{text} now" for text in SAID],
        ["你好,请放音乐", "好的,去北京", "不,停"],
    ],
)
def test_sentences_may_have_commas_and_tabs(lines, tmp_path):
    corpus = Corpus.read(write(tmp_path, text="\n".join(lines)) / "text")
    assert [corpus[i] for i in range(len(corpus))] == [line.split() for line in lines]
