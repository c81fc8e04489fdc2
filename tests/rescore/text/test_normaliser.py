"""Written text as tokens."""

import random
from itertools import pairwise

import pytest

from lm.corpus import Corpus
from lm.errors import InputError
from rescore.text.normaliser import TextNormaliser


def tokens(text, **settings):
    return " ".join(TextNormaliser(**settings)(Corpus.of([text]))[0])


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("Hello, World!", "hello world"),
        ("It\u2019s a well-known \u201cfact\u201d\u2026", "it's a well known fact"),
        ("cafe\u0301 CAF\u00c9 Stra\u00dfe \uff21\uff22", "caf\u00e9 caf\u00e9 strasse ab"),
        ("[BLANK_AUDIO] go (upbeat music) on [ Silence ] \u266a *laughs*", "go on"),
        ("call (415) 555-1234", "call 415 555 1234"),
        ("U.S. u.s., a_b <UNK>", "u.s. u.s. a_b <unk>"),
        ("$1,250.50, or 6.2% at 5:30.", "$ 1250.50 or 6.2 % at 5:30"),
        ("\u6211\u60f3\u4e70iPhone\u3002", "\u6211 \u60f3 \u4e70 iphone"),
        ("\u0928\u092e\u0938\u094d\u0924\u0947\u0964", "\u0928\u092e\u0938\u094d\u0924\u0947"),
    ],
)
def test_form_makes_no_difference(written, plain):
    assert tokens(written) == plain


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "250", "two hundred fifty"),
        ("en", "the 21st, 1999", "the twenty first nineteen ninety nine"),
        ("en", "$1 or 6.20%", "one dollar or six point two zero percent"),
        ("en", "007 DC-10 at 10:00", "zero zero seven dc ten at ten"),
        ("de-AT", "1.000 und 2,5", "eintausend und zwei komma f\u00fcnf"),
        ("en", "-5 .5 3-4 ...5", "minus five point five three four five"),
        (
            "fr",
            "1er 1\u202f200 2,50 %",
            "premier mille deux cents deux virgule cinq z\u00e9ro pour cent",
        ),
        ("es", "250 \u20ac", "doscientos cincuenta euros"),
        ("ru", "\u0435\u0449\u0451 3", "\u0435\u0449\u0435 \u0442\u0440\u0438"),
        ("zh", "20.5\u5ea6", "\u4e8c \u5341 \u70b9 \u4e94 \u5ea6"),
        ("ja", "2.5", "\u4e8c \u70b9 \u4e94"),
        ("xx", "250", "250"),
    ],
)
def test_numbers_meet_their_spoken_forms(language, written, spoken):
    assert tokens(written, language=language, spell_numbers=True) == spoken


def test_plain_tokens_pass_through():
    text = Corpus.of(["<unk> [noise] u.s. a_b mr. don't", "a. b. <sil> 'em"])
    assert TextNormaliser.for_texts("en", text)(text) is text
    words = Corpus.of(["x-ray at&t"])
    assert TextNormaliser.for_texts("en", words, models=True)(words) is words
    assert TextNormaliser.for_texts("en", text).phrase("Mr. [NOISE], [music]") == ["mr.", "[noise]"]


@pytest.mark.parametrize(
    ("train", "lists", "met"),
    [
        ("take 50 don't", "take 20 won't", "take 250 it's"),
        ("take fifty don't", "take 20 won't", "take two hundred fifty it's"),
        ("take 50 don't", "take twenty wont", "take two hundred fifty its"),
    ],
)
def test_what_one_text_leaves_unwritten_goes_from_all(train, lists, met):
    normaliser = TextNormaliser.for_texts("en", Corpus.of([train]), [Corpus.of([lists])])
    assert " ".join(normaliser.phrase("Take 250, it's")) == met


@pytest.mark.parametrize(
    ("language", "train", "lists"),
    [
        ("en", "i don't know", "i dont know"),
        ("ru", "\u0435\u0449\u0451", "\u0415\u0449\u0435."),
        ("fr", "c' est l' avion aujourd'hui", "C\u2019est l'avion, aujourd'hui !"),
        ("fr", "c est l avion", "C'est l'avion."),
        ("it", "dell' acqua", "Dell'acqua."),
        ("zh", "\u4e8c \u5341 \u4e94 \u4e2a", "25\u4e2a\u3002"),
    ],
)
def test_plain_train_meets_written_lists(language, train, lists):
    normaliser = TextNormaliser.for_texts(language, Corpus.of([train]), [Corpus.of([lists])])
    assert normaliser.phrase(train) == normaliser.phrase(lists)


@pytest.mark.parametrize("seed", range(20))
def test_tokens_are_stable_and_know_their_characters(seed):
    rng = random.Random(seed)
    parts = [*"abAB19'.,-()[]<>$%", " ", " ", "\u00e9", "\u4e2d", "\u2019", "\u0301", "\u00df"]
    text = Corpus.of(["".join(rng.choices(parts, k=30)) for _ in range(50)])
    normaliser = TextNormaliser()
    made = normaliser(text)
    for row in range(len(text)):
        assert made[row] == normaliser(text.take(text.sentences.offsets[:1] + row).compact())[0]
    for word in text.words:
        pieces = normaliser.pieces(word)
        assert all(a.stop <= b.start for a, b in pairwise(pieces))
        assert all(normaliser.tokens(word[x.start : x.stop]) == [x.token] for x in pieces)


def test_a_language_is_a_code():
    with pytest.raises(InputError, match="language code"):
        TextNormaliser("English")
