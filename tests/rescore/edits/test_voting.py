from dataclasses import replace
from itertools import permutations

import pytest

import rescore
from rescore.data.context import Details

SAID = "we expect the margin to grow over the next year"
HEARD = (
    "we accept the margin to grow over the next year",
    "we expect the margin to go over the next year",
    "we expect the margin to grow over next year",
)


def voted(texts, origins, **options):
    lists = replace(rescore.NBest.of({"u": texts}), details=[Details(x) for x in origins])
    return rescore.built_in_system().run(lists, **options)[0]


@pytest.mark.parametrize("texts", list(permutations(HEARD)))
def test_the_majority_wins_each_span(texts):
    assert voted(texts, "abc") == SAID


def test_a_recogniser_has_one_vote_however_long_its_list():
    runners_up = [f"{HEARD[0]} {word}" for word in ("so", "now", "too", "then")]
    assert voted([*HEARD, *runners_up], "abcaaaa") == SAID


def test_one_recogniser_keeps_its_first_choice():
    assert voted(HEARD, "aaa") == HEARD[0]


def test_two_that_disagree_keep_the_first():
    assert voted(HEARD[:2], "ab") == HEARD[0]


def test_a_majority_does_not_write_a_suppressed_phrase():
    texts = ["they say " + x for x in ("duck it here", "dock it now", "dock in here")]
    assert "dock" in voted(texts, "abc")
    assert "dock" not in voted(texts, "abc", phrases={"dock": -1})
