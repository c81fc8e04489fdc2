import gzip
import random

import pytest

from classing.lists import Lists
from lm.corpus import Corpus
from lm.errors import InputError

from support import random_sentences, write

MEMBERS = [("city", "san josé"), ("city", "boston"), ("state", "new york")]


@pytest.mark.parametrize(
    "content",
    [
        "city\tsan josé\ncity\tboston\nstate\tnew york\n",
        "\ufeff# places\r\ncity\tsan  josé \r\n\r\ncity\tboston\r\ncity\tboston\r\nstate\tnew york",
        'Class,Phrase\ncity,"san josé"\ncity,boston\n,\nstate,new york\n',
        "phrase,notes,class\nsan josé,,city\nboston,checked,CITY\nnew york,,state\n",
        "city;san josé;boston\nstate;new york;\n",
        "city\tsan josé\ncity boston\nstate\tnew york\n",
        gzip.compress("city\tsan josé\tboston\nstate\tnew york\n".encode()),
    ],
)
def test_forms_of_one_file(content, tmp_path):
    assert Lists.read(write(tmp_path, lists=content) / "lists").members == MEMBERS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("city\tboston\ndenver\n", "lists:2: expected a class"),
        ("# nothing\n", "has no phrases"),
        ("city\t<s> boston\n", "lists:1: .* no <s>"),
        ("city\t" + "a " * 101, "lists:1: .* 100 words"),
        (b"city\tboston\ncity\tsan jos\xe9\n", "lists:2: not UTF-8"),
    ],
)
def test_bad_files(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Lists.read(write(tmp_path, lists=content) / "lists")


@pytest.mark.parametrize("seed", range(20))
def test_matches_are_leftmost_longest_and_from_the_first_list(seed):
    rng = random.Random(seed)
    lists = Lists.of((rng.choice("XYZ"), p) for p in random_sentences(seed, 8, "abcz", longest=3))
    sentences = ["", *random_sentences(seed + 100, 20, "abcd")]
    first = {phrase: name for name, phrase in reversed(lists.members)}
    expected = []
    for words in map(str.split, sentences):
        while words:
            n = max((n for n in range(len(words) + 1) if " ".join(words[:n]) in first), default=0)
            if n:
                expected.append((first[" ".join(words[:n])], " ".join(words[:n])))
            words = words[n or 1 :]
    text = Corpus.of(sentences)
    assert lists.match(text).phrases(text) == expected


def test_lists_take_the_case_of_the_text():
    text = Corpus.of(["TO NEW YORK"])
    assert Lists.of(MEMBERS).match(text).phrases(text) == [("state", "NEW YORK")]


def test_substitution_swaps_whole_members_within_their_list():
    lists, text = Lists.of(MEMBERS), Corpus.of(["boston to san josé new york", "", "new"] * 40)

    def substituted(**options):
        made = lists.substitute(text, **options)
        return [" ".join(made[row]) for row in range(len(made))]

    cities = "boston", "san josé"
    expected = {f"{a} to {b} new york" for a in cities for b in cities} | {"", "new"}
    assert set(substituted(rate=1)) == expected
    assert substituted(seed=1) == substituted(seed=1) != substituted(seed=2)
    assert substituted(rate=0) == ["boston to san josé new york", "", "new"] * 40
