"""Reading and printing text: tables, corpora and vocabularies."""

import gzip
import random

import numpy as np
import pytest

from lm import printing
from lm.corpus import Corpus
from lm.errors import InputError
from lm.index import ABSENT, Index, intern
from lm.table import MAX_WORDS, Table
from lm.vocab import UNK, Vocabulary

CLEAN = "to the café\n東京 a\u00a0b extraordinarily\n"


def read(tmp_path, content, **options):
    (tmp_path / "text").write_bytes(content if isinstance(content, bytes) else content.encode())
    corpus = Corpus.read(tmp_path / "text", **options)
    return [corpus[i] for i in range(len(corpus))]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", " \t "),
        CLEAN.replace("\n", "  \n\n \n"),
        CLEAN.rstrip(),
        gzip.compress(CLEAN.encode(), mtime=0),
        "<s> " + CLEAN.replace("\n", " </s>\n<s> ")[:-4],
    ],
    ids=range(9),
)
def test_text_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == [
        ["to", "the", "café"],
        ["東京", "a\u00a0b", "extraordinarily"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\nb\ncafé\n".encode("latin-1"), "text:3: not UTF-8"),
        ("a b\n".encode("utf-16-le"), "text:1: not UTF-8"),
        ("utt-1 a b\nutt-2 c\n", "text:1: 'utt-1' looks like an utterance id"),
        ("\n\\data\\\nngram 1=3\n", "an ARPA model"),
        ("a\n<s> a </s> <s> b </s>\n", "text:2: <s> or </s> stands inside"),
        ("a\n" + "b " * (MAX_WORDS + 1), "text:2: a line may have"),
        (gzip.compress(b"a b c\n" * 999, mtime=0)[:-12], "cut short"),
    ],
    ids=range(7),
)
def test_bad_text_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_ids_are_words_only_on_request(tmp_path):
    assert read(tmp_path, "7 eleven\n9 lives\n", ids=False) == [["7", "eleven"], ["9", "lives"]]
    assert read(tmp_path, "7 eleven\n9\n", ids=True) == [["eleven"], []]
    with pytest.raises(InputError, match="text:3: 'a' is also the id of line 1"):
        read(tmp_path, "a b\nb\na c\n", ids=True)


@pytest.mark.parametrize("seed", range(20))
def test_tables_split_as_python_does(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(["a", "b", "é", "aaaaaaa", " ", "\t", "\n"], k=rng.randint(0, 400)))
    expected = [line.split() for line in text.split("\n") if line.split()]
    table = Table.parse(text.encode(), "text")
    words, rows = table.words()
    assert [[words[i] for i in rows[row]] for row in range(len(table))] == expected
    assert len(set(words)) == len(words)
    spelled = printing.lines([printing.spell(printing.strings(words), rows)]).decode()
    assert spelled == "".join(" ".join(row) + "\n" for row in expected)


def test_numbers_are_read_and_printed_as_python_does():
    rng = random.Random(0)
    values = [rng.uniform(-1, 1) * 10 ** rng.randint(-12, 20) for _ in range(2000)]
    texts = [rng.choice(["{:.7g}", "{:.3f}", "{!r}"]).format(x) for x in values]
    texts += ["5e9", "inf", "-0", "+.5", "1e-07", "3."]
    table = Table.parse("\n".join(texts).encode(), "costs")
    numbers = table.numbers(table.keys)
    assert numbers == pytest.approx([float(text) for text in texts], rel=1e-15, abs=0)
    printed = printing.lines([printing.decimals(numbers, 4)]).split()
    assert [float(text) for text in printed] == pytest.approx(numbers, rel=1e-15, abs=5.01e-5)


@pytest.mark.parametrize("text", ["nan", "1,5", "-", "1.2.3", "1e-0x"])
def test_other_text_is_not_a_number(text):
    table = Table.parse(f"1\n{text}".encode(), "costs")
    with pytest.raises(InputError, match=r"costs:2: .* is not a number"):
        table.numbers(table.keys)


def test_interning_matches_a_dict():
    keys = np.random.default_rng(0).integers(-1, 30_000, 100_000)
    numbers = {ABSENT: ABSENT}
    expected = [numbers.setdefault(key, len(numbers) - 1) for key in keys.tolist()]
    ids, firsts = intern(keys)
    assert ids.tolist() == expected
    wanted = np.arange(-5, 31_000)
    assert Index.of(keys[firsts]).find(wanted).tolist() == [numbers.get(k, ABSENT) for k in wanted]


def test_unknown_word_and_letter_case():
    lower, mixed = Vocabulary.of(["to", "<UNK>", "paris"]), Vocabulary.of(["to", "Paris"])
    assert lower.words == ["<s>", "</s>", "<unk>", "paris", "to"]
    assert lower.ids(["TO", "Paris", "<UNK>", "rome"]).tolist() == [4, 3, UNK, UNK]
    assert mixed.ids(["paris"]).tolist() == [UNK]


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (["to", "Paris"], "TO TO PARIS", "100% .* letter case"),
        (["▁to", "▁par", "is"], "to paris", "over subwords"),
        (["to", "paris"], "▁to ▁par is", "in subwords"),
        (["to", "paris"], "4 8 15 16 23 42", "word ids"),
        (["to", "paris"], " ".join(f"w{i}" for i in range(60)), "another language"),
    ],
)
def test_text_that_does_not_fit_the_vocabulary(words, text, cause):
    with pytest.raises(InputError, match=cause):
        Vocabulary.of(words).encode(Corpus.of([text]))


def test_kaldi_symbols_as_a_vocabulary(tmp_path):
    (tmp_path / "words.txt").write_text("<eps> 0\n<UNK> 1\nb 2\na 3\n#0 4\n<s> 5\n</s> 6\n")
    assert Vocabulary.read(tmp_path / "words.txt") == Vocabulary.of("ab")
