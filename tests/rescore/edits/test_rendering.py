"""Changed tokens go into written text, and the rest of it stays."""

# ruff: noqa: RUF001

import random
import re
from difflib import SequenceMatcher

import pytest

from lm.corpus import Corpus
from rescore.edits.forms import Forms
from rescore.edits.rendering import Change, Edit, edited, render
from rescore.edits.revision import Revision
from rescore.text.normaliser import TextNormaliser

PLAIN, SPELLED = TextNormaliser(), TextNormaliser(spell_numbers=True)
TRAIN = Corpus.of(["Show me the way to Boston.", "We think I want an iPhone from NASA, so go."])


def change(start, stop, *new, **more):
    return Change(start, stop, new, "alike", 1.0, "", **more)


def tokens(text, normaliser):
    return normaliser(Corpus.of([text]))[0]


def rendered(text, changes, normaliser=PLAIN, forms=None, voters=()):
    words, voters = Corpus.of([text])[0], Corpus.of(voters) if voters else None
    spans = render(words, changes, normaliser, forms or Forms(), voters)
    edits = [Edit(0, "u", i, j, "", new, "", 0, "") for i, j, new, _ in spans]
    return " ".join(edited(Corpus.of([text]), edits)[0])


def corrected(text, wanted, normaliser=PLAIN, train=TRAIN, voters=()):
    old, new = tokens(text, normaliser), wanted.split()
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    changes = [change(i, j, *new[a:b]) for kind, i, j, a, b in steps if kind != "equal"]
    return rendered(text, changes, normaliser, Forms.of(normaliser, [train], None), voters)


@pytest.mark.parametrize(
    ("text", "wanted", "written"),
    [
        ("Go to Austin, please!", "go to boston please", "Go to Boston, please!"),
        ('He said "bostin" (twice 2).', "he said boston twice 2", 'He said "Boston" (twice 2).'),
        ("Fine. Sew me the way.", "fine show me the way", "Fine. Show me the way."),
        ("Ask McMullen two go.", "ask macmillan to go", "Ask Macmillan to go."),
        ("Can you sew me?", "can you show me", "Can you show me?"),
        ("Eye phone is good.", "iphone is good", "iPhone is good."),
        ("The way.", "show the way", "Show the way."),
        ("Boston is far.", "so boston is far", "So Boston is far."),
        ("Molvern is far.", "so molvern is far", "So Molvern is far."),
        ("I want it.", "so i want it", "So I want it."),
        ('Say "go".', "say go now", 'Say "go now".'),
        ("Um, the way.", "the way", "The way."),
        ("Um, iPhone.", "iphone", "iPhone."),
        ("I, uh, want it.", "i want it", "I, want it."),
        ("Go, um. Then stop.", "go then stop", "Go. Then stop."),
        ("Go um. Uh then stop.", "go then stop", "Go. Then stop."),
        ('Say "um" now.', "say now", "Say now."),
        ('Say "um, go" now.', "say go now", 'Say "go" now.'),
        ('Say "go, um" now.', "say go now", 'Say "go" now.'),
        ('"Go. Um." Then stop.', "go then stop", '"Go." Then stop.'),
        ("the x-ray is", "the ray is", "the ray is"),
        ("the x-ray is", "the x is", "the x is"),
        ("Um, -$5 today.", "$ 5 today", "-$5 today."),
        ("It is -5 or .5 now.", "it is about -5 or just .5 now", "It is about -5 or just .5 now."),
        ("Pay -$5.", "pay me $ 5", "Pay me -$5."),
        ("Pay 5 or 6 percent.", "pay $ 5 or 6 %", "Pay $5 or 6%."),
        ("go [noise] um on", "go on", "go [noise] on"),
        ("Um [NOISE] go on.", "go on", "[NOISE] Go on."),
        ("to new [noise] yolk", "to knew york", "to knew [noise] york"),
        ("Hi, bostin. Sew me.", "hi boston show me", "Hi, Boston. Show me."),
        ("GO TO AUSTIN <unk>", "go to boston <unk>", "GO TO BOSTON <unk>"),
        ("THE WAY HOME", "show the way home", "SHOW THE WAY HOME"),
        ("我想去背景。", "我 想 去 北 京", "我想去北京。"),
        ("我 去 背 景", "我 去 北 京", "我 去 北 京"),
        ("你好，嗯，世界。", "你 好 世 界", "你好，世界。"),
        (
            "中国的GDP和CPI都很高爱疯",
            "中 国 的 gdp 和 cpi 都 很 高 iphone",
            "中国的GDP和CPI都很高iPhone",
        ),
        ("有3到4个", "有 3 4 个", "有3 4个"),
        ("Tu viens euh ?", "tu viens", "Tu viens ?"),
        ("¿Eh, vienes?", "vienes", "¿Vienes?"),
        ("", "so go", "so go"),
        ("[BLANK_AUDIO]", "go", "[BLANK_AUDIO] go"),
        ("Um.", "", ""),
    ],
)
def test_the_text_keeps_its_form(text, wanted, written):
    assert corrected(text, wanted) == written


@pytest.mark.parametrize(
    ("text", "wanted", "voters", "written"),
    [
        ("On April 9, go.", "on april ninth go", [], "On April ninth, go."),
        ("On a 757.", "on a seven fifty seven", [], "On a seven fifty seven."),
        ("Pay $250 too.", "pay two hundred fifty dollars to", [], "Pay $250 to."),
        ("Pay $250.", "pay two hundred sixty dollars", ["Pay $260."], "Pay $260."),
        ("Twenty wine.", "twenty nine", [], "Twenty nine."),
        ("You in me.", "you and me", [], "You and me."),
        ("To Mall Vern.", "to molvern", ["To Molvern."], "To Molvern."),
        ("", "yes", ["Yes."], "Yes"),
    ],
)
def test_digits_stay_unless_they_change(text, wanted, voters, written):
    train = Corpus.of(["Take 9 & go to Boston."])
    assert corrected(text, wanted, SPELLED, train, voters) == written


@pytest.mark.parametrize(
    ("language", "train", "text", "wanted", "written"),
    [
        ("de", "die straße", "die strafe", "die strasse", "die straße"),
        ("de", "Die Straße ist da.", "Die Strafe.", "die strasse", "Die Straße."),
        ("fr", "c'est l'avion", "C'est la viande.", "c est l avion", "C'est l'avion."),
        ("fr", "c'est l'avion", "C’est l’état.", "c est le train", "C’est le train."),
        ("fr", "c'est l'avion", "Le état d'Amiens.", "l état d orléans", "L'état d'Orléans."),
        ("ru", "это ёлка", "это полка", "это елка", "это ёлка"),
        ("en", "I DON'T", "they donut", "they dont", "they don't"),
        ("en", "Tarnwick is far.", "To tarmac.", "to tarnwick", "To Tarnwick."),
    ],
)
def test_a_new_word_is_written_as_train_writes_it(language, train, text, wanted, written):
    normaliser = TextNormaliser(language, apostrophes=False)
    assert corrected(text, wanted, normaliser, Corpus.of([train])) == written


def test_lists_show_what_train_does_not():
    lists, heard = Corpus.of(["McAllen", "BOSTON"]), Corpus.of(["Go to Mcallen or Leeds."])
    usual = Forms.of(PLAIN, [TRAIN, heard], lists).usual
    assert [usual[x] for x in ("boston", "mcallen", "leeds")] == ["Boston", "McAllen", "Leeds"]
    phrase = change(1, 3, "at", "&", "t", phrases=((("at", "&", "t"), "AT&T"),))
    assert rendered("Call eighty, auntie.", [phrase]) == "Call AT&T."


def test_a_recogniser_of_capitals_gets_them_in_a_short_text():
    forms = Forms.of(PLAIN, [TRAIN, Corpus.of(["GO TO BOSTON"])], None)
    assert rendered("YES", [change(0, 1, "yeah")], forms=forms) == "YEAH"
    assert rendered("OK.", [change(0, 1, "okay")]) == "Okay."


def test_a_change_that_cannot_be_written_is_left_out():
    assert rendered("go (5 apples) on", [change(1, 2), change(3, 4, "in")]) == "go (5 apples) in"
    assert rendered("to oz [noise] empic", [change(1, 3, "ozempic")]) == "to oz [noise] empic"


WORDS = ["go", "Boston", "x-ray", "it's", "U.S.", "北京", "iPhone", "café", "a", "I"]
WORDS += ["250", "$1.50", "6%", "-5", "21st", "DC10"]
FRAMES = ["{}"] * 8 + ["{},", "{}.", "{}?", '"{}"', "“{},”", "{} [noise]", "{} -", "(a cough) {}"]


def random_changes(rng, size, apart=0):
    changes, at = [], rng.randint(0, 3)
    while at <= size:
        stop = min(at + rng.randint(0, 3), size)
        new = rng.choices(["boston", "nine", "we", "海", "don't"], k=rng.randint(at == stop, 3))
        changes.append(change(at, stop, *new))
        at = stop + rng.randint(max(apart, at == stop), 6)
    return changes


def made(old, changes):
    new = list(old)
    for x in reversed(changes):
        new[x.start : x.stop] = x.new
    return new


@pytest.mark.parametrize("seed", range(10))
def test_written_text_has_exactly_the_edited_tokens(seed):
    rng, normaliser, left_out = random.Random(seed), [PLAIN, SPELLED][seed % 2], 0
    forms = Forms.of(normaliser, [TRAIN], None)
    for _ in range(200):
        words = [rng.choice(FRAMES).format(x) for x in rng.choices(WORDS, k=rng.randint(0, 8))]
        text = rng.choice([str, str, str.upper, str.lower])(" ".join(words))
        old = tokens(text, normaliser)
        changes = random_changes(rng, len(old), apart=1)
        written = rendered(text, changes, normaliser, forms)
        if tokens(written, normaliser) != made(old, changes):
            assert re.search(r'["“\[(]', text), (text, changes, written)
            left_out += 1
        for tag in "[noise]", "(a cough)":
            assert written.lower().count(tag) == text.lower().count(tag), (text, changes, written)
        assert written.count("“") == written.count("”"), (text, changes, written)
        assert written.count('"') % 2 == 0, (text, changes, written)
    assert left_out < 60


@pytest.mark.parametrize("seed", range(10))
def test_a_change_of_one_token_is_always_made_and_touches_only_its_neighbours(seed):
    rng = random.Random(seed)
    for _ in range(200):
        words = [rng.choice(FRAMES).format(x) for x in rng.choices(WORDS, k=8)]
        text, k = " ".join(words), rng.randrange(8)
        at, old = len(tokens(" ".join(words[:k]), PLAIN)), tokens(text, PLAIN)
        changes = [rng.choice([change(at, at, "we"), change(at, at + 1, "we"), change(at, at + 1)])]
        written = rendered(text, changes)
        assert tokens(written, PLAIN) == made(old, changes), (text, changes, written)
        assert written.startswith(" ".join(words[: max(k - 1, 0)]))
        assert written.endswith(" ".join(words[k + 2 :]))


@pytest.mark.parametrize("seed", range(10))
def test_rounds_add_up_to_changes_of_the_first_text(seed):
    rng = random.Random(seed)
    for _ in range(100):
        first = rng.choices(["we", "go", "nine"], k=rng.randint(0, 10))
        revision, expected = Revision(first), first
        for _ in range(3):
            changes = random_changes(rng, len(expected))
            changes = [x for x in changes if revision.is_untouched(x.start, x.stop)]
            expected = made(expected, changes)
            revision.apply(rng.sample(changes, len(changes)))
        assert revision.tokens == expected == made(first, revision.net())
        assert tokens(rendered(" ".join(first), revision.net()), PLAIN) == expected


def test_a_later_round_leaves_new_words_alone():
    revision = Revision(["to", "knew", "yolk", "um", "now"])
    revision.apply([change(1, 3, "new", "york")])
    revision.apply([change(3, 4)])
    spans = (0, 1), (1, 1), (1, 2), (2, 2), (3, 4)
    assert [revision.is_untouched(*span) for span in spans] == [True, True, False, False, True]


@pytest.mark.parametrize("language", ["en", "fr", "zh"])
@pytest.mark.parametrize("spell_numbers", [False, True])
def test_any_text_gets_each_change_whole_or_not_at_all(language, spell_numbers):
    rng, normaliser = random.Random(0), TextNormaliser(language, spell_numbers, kept=["mr."])
    parts = [*"alAL19'.,-\"()[]<>$%:。中ßİ\u0301\u200d\u00a0", *" " * 6, "Mr.", "<unk>"]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randint(0, 20)))
        old = tokens(text, normaliser)
        changes = random_changes(rng, len(old))[:1]
        assert tokens(rendered(text, changes, normaliser), normaliser) in (old, made(old, changes))
        rendered(text, random_changes(rng, len(old)), normaliser, voters=[text[::-1]])
