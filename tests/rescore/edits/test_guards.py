"""No edit changes a number or a negation, unless a hypothesis has it so."""

import random

import pytest

from rescore.edits.guards import is_safe
from rescore.edits.rendering import Change, applied
from rescore.text.numbers import spoken


def allows(edit, backers=(), language="en"):
    """`edit` is a text with [old>new] in it."""
    left, old, new, right = (part.split() for part in edit.translate(PARTS).split("|"))
    text, backers = [*left, *old, *right], [x.split() for x in backers]
    return is_safe(text, len(left), len(left) + len(old), new, backers, language)


PARTS = str.maketrans("[>]", "|||")


@pytest.mark.parametrize(
    "edit",
    [
        "take [fifteen>fifty] now",
        "take [15>50] now",
        "take [15>1 5] now",
        "take [four teen>fourteen] now",
        "it is [notable>not able]",
        "take [1.5>15] now",
        "take [5k>5m] now",
        "take [-5>5] now",
        "take 5 [million>billion]",
        "take 1.5 [>and] million",
        "take 1 [2>] 3",
        "pay three [dollars>] and 34 cents",
        "pay [$>€] 5",
        "take [to>two] now",
        "take [two>to] now",
        "take two [>hundred] now",
        "take a [hundred>thousand]",
        "take a hundred [and>or] five",
        "take four [and>] five",
        "take twenty [uh>] five",
        "take two [point>] five",
        "take [point>] five",
        "take two [pint>point] five",
        "take two and a [half>calf]",
        "room six [oh>] eight",
        "room six [so>oh]",
        "room [double>trouble] five",
        "it is [minus>] three",
        "it is [minors>minus] 3",
        "it is [negative>] three",
        "wait [one second>twelve]",
        "in the [sixties>seventies]",
        "[millions>billions] of them",
        "five or [six>five]",
        "i [can>can't] go",
        "i [couldnt>could] go",
        "i do [not>] go",
        "i [know>no] it",
        "i am [able>unable] to",
        "it is [impossible>possible]",
    ],
)
def test_a_change_of_meaning_needs_a_hypothesis(edit):
    left, old, new, right = edit.translate(PARTS).split("|")
    assert not allows(edit)
    assert allows(edit, [left + old + right, left + new + right])


@pytest.mark.parametrize(
    "edit",
    [
        "flight one [>hundred and] seventeen",
        "flight one [hundred and>] seventeen at 5",
        "flight [117>one seventeen] at 5",
        "april [nine>ninth]",
        "april twenty [onest>first]",
        "april [9>9th]",
        "flight six [hundred and>oh] eight",
        "[one thousand two>twelve] hundred",
        "[a>one] hundred",
        "up 5 [percent>%]",
        "five [flies>flights] to six",
        "[oh>so] it is",
        "the [pint>point] is",
        "i [do not>don't] go",
        "i [cannot>can't] go",
        "after [eightpm>eight p m]",
        "go [in side>inside]",
        "go [to>into] it",
    ],
)
def test_the_same_meaning_needs_none(edit):
    assert allows(edit)


@pytest.mark.parametrize(
    ("language", "edit", "is_allowed"),
    [
        ("de", "nimm [zweihundertfünfzig>zweihundertfünfzehn]", False),
        ("de", "zwei [komma>] fünf", False),
        ("de", "[ein>kein] zug", False),
        ("de", "[ein>einen] zug", True),
        ("de", "das ist [möglich>unmöglich]", False),
        ("fr", "quatre [vingt>] dix", False),
        ("fr", "[moins>mois] trois", False),
        ("fr", "ce [l>n] est vrai", False),
        ("es", "[doscientos>trescientos] euros", False),
        ("ru", "до [двух>трех] часов", False),
        ("ru", "[два>две] минуты", True),
        ("ru", "это [>не] так", False),
        ("zh", "要 [四>十] 个", False),
        ("zh", "三 [点>] 五", False),
        ("zh", "我 [布>不] 去", False),
        ("zh", "去 [背 景>北 京]", True),
        ("ja", "行 き ま [す>せ ん]", False),
        ("xx", "a [12>13] b", False),
    ],
)
def test_other_languages(language, edit, is_allowed):
    assert allows(edit, language=language) == is_allowed


def test_a_hypothesis_must_have_the_whole_number():
    assert not allows("take [twenty>thirty] six", ["take thirty five", "take twenty six"])
    assert not allows("six or twenty [>six]", ["six or six"])


@pytest.mark.parametrize("seed", range(10))
def test_edits_together_make_no_number_that_was_not_heard(seed):
    """Each takes a word from another hypothesis, in rounds, as the editor would."""
    rng, taken = random.Random(seed), 0
    for _ in range(50):
        amounts = ("{}{}{}".format(*rng.choices("2345", k=3)) for _ in range(3))
        heard = [["take", *spoken(amount, "en"), "now"] for amount in amounts]
        text = heard[0]
        for _ in range(3):
            accepted = []
            for at in rng.sample(range(len(text)), len(text)):
                new = (rng.choice(heard)[at],)
                if is_safe(text, at, at + 1, new, heard, "en", accepted):
                    accepted.append(Change(at, at + 1, new, "hypothesis", 1.0, ""))
            text = applied(text, 0, len(text), sorted(accepted, key=lambda x: x.start))
            assert text in heard
        taken += text != heard[0]
    assert taken
