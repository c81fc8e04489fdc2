import gzip
import random

import numpy as np
import pytest

from classing.files import read_classes, write_classes
from classing.lists import UNCLASSED, Lists, as_lists
from lm.corpus import Corpus
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from rescore.costs.phrases import PhraseCost
from rescore.data.lists import NBest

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
        "Places,,\n,,\nCategory,Name,Notes\ncity,san josé,by sam\ncity,boston,\nstate,new york,",
        "Places we serve\n\ncity\tsan josé\ncity\tboston\nstate\tnew york\n",
        'Type;Ort;Notes\ncity;san josé;"two\nlines"\ncity;boston;\nstate;new york;\n',
        "Place name\tCategory name\nsan josé\tcity\nboston\tcity\nnew york\tstate\n",
        "san josé,city\nboston,city\nnew york,state\n",
        "1,city,san josé\n2,city,boston\n3,state,new york\n",
        "city 0.5 san josé\ncity 5e-1 boston\nstate new york\n",
        "city\t0.5\tsan josé\ncity\t0.5\tboston\nstate\t1\tnew york\n",
        gzip.compress("city\tsan josé\tboston\nstate\tnew york\n".encode(), mtime=0),
    ],
)
def test_forms_of_one_file(content, tmp_path):
    for classes in False, True:
        lists = as_lists(write(tmp_path, lists=content) / "lists", classes)
        assert (lists.members, lists.weights) == (MEMBERS, {})


def read(tmp_path, content, classes=False):
    return as_lists(write(tmp_path, lists=content) / "lists", classes)


@pytest.mark.parametrize(
    "phrases",
    [
        ["Aaron Allen", "Aaron Baker", "Aaron Brown"],
        ["AWS lambda", "AWS glue"],
        ["Allen, Aaron", "Allen, Bob", "Baker, Bob"],
        ["Leeds", "Text", "York", "Acme, Inc."],
        ["Boeing 737", "Boeing 747", "Boeing 777"],
        ["Phillips 66", "John 3:16", "3M", "C#"],
        ["Xanax 0.5 mg", "Ativan 0.5 mg", "Xanax 0.25 mg"],
        ["GROUP 1 AUTOMOTIVE", "Formula 1 Racing"],
        ["new_york", "los_angeles"],
    ],
)
@pytest.mark.parametrize("above", ["", "# mine\n", "Phrase\n", "My list\nCustomer names\n"])
def test_a_line_is_one_whole_phrase(phrases, above, tmp_path):
    lists = read(tmp_path, above + "\n".join(phrases))
    assert lists == Lists([(UNCLASSED, phrase) for phrase in phrases], lists.source)


@pytest.mark.parametrize(
    "content",
    [
        'Aaron Allen\n"Acme, Inc."\n',
        '"Aaron Allen"\n"Acme, Inc."\n',
        "- Aaron Allen\n- Acme, Inc.\n",
        'Aaron Allen,,\n"Acme, Inc.",,\n',
        'Aaron Allen,"Acme, Inc."',
        'Name,Office\nAaron Allen,Leeds\n"Acme, Inc.",York\n',
        'First Name,Last Name,Phone\nAaron,Allen,555\n,"Acme, Inc.",556\n',
        'Name\tEmail\nAaron Allen\ta@example.org\n"Acme, Inc."\t\n',
    ],
)
def test_a_spreadsheet_s_column(content, tmp_path):
    assert [phrase for _, phrase in read(tmp_path, content).members] == [
        "Aaron Allen",
        "Acme, Inc.",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "port elsby :3\nleeds\nyork\nhull :-1\n",
        "port elsby :4.5\nleeds :1.5\nyork:1.5\nhull :-1.5 #0.3 @hull\n",
        "port elsby\t60\nleeds\t20\nyork\t20\nhull\t-20\n",
        "Boosts\n\nport elsby\t60\nleeds\t20\nyork\nhull\t-20\n",
        "port elsby 6.0\nleeds 2\nyork 2\nhull -2\n",
        "Boost;Word\n1,5;port elsby\n0,5;leeds\n0,5;york\n-0,5;hull\n",
    ],
)
def test_weights_mean_the_same_on_any_scale(content, tmp_path):
    lists = read(tmp_path, content, classes=True)
    assert lists.members == [(UNCLASSED, x) for x in ("port elsby", "leeds", "york", "hull")]
    assert lists.weights == {"port elsby": 3, "hull": -1}
    text = Corpus.of(["hull to port elsby"])
    assert lists.match(text).phrases(text) == [(UNCLASSED, "port elsby")]
    assert (UNCLASSED, "hull") not in lists.spelled_like(text).members


def test_probabilities_are_relative_to_their_class(tmp_path):
    lists = read(tmp_path, "TOWN 0.5 leeds\nTOWN 0.25 port elsby\nTOWN .25 york\nDAY 1 monday\n")
    assert lists.weights == {"leeds": 2}


def test_numbers_may_be_members(tmp_path):
    assert read(tmp_path, "digit\t1\ndigit\t2\n").members == [("digit", "1"), ("digit", "2")]


@pytest.mark.parametrize(
    "content",
    [
        "SQL = sequel = s q l\nLeeds\n",
        "SQL = sequel :2\nSQL = s q l\nLeeds :2\n",
        "SQL_SQL_sequel_s q l\nLeeds_Leeds\n",
        'Term,Sounds like\nSQL,"sequel, s q l"\nLeeds,\n',
    ],
)
def test_how_a_phrase_sounds(content, tmp_path):
    lists = read(tmp_path, content)
    assert lists.members == [(UNCLASSED, "SQL"), (UNCLASSED, "Leeds")]
    assert (lists.sounds, lists.weights) == ({"SQL": ("sequel", "s q l")}, {})


@pytest.mark.parametrize(
    ("content", "members"),
    [
        ("CITY leeds\nCITY new york\n", [("CITY", "leeds"), ("CITY", "new york")]),
        ("$city Leeds\n$city York\n", [("$city", "Leeds"), ("$city", "York")]),
        ("PORT ELSBY\nGREAT VINDLE\n", [(UNCLASSED, "PORT ELSBY"), (UNCLASSED, "GREAT VINDLE")]),
        ("name\tAaron\ncity\tLeeds\n", [("name", "Aaron"), ("city", "Leeds")]),
    ],
)
def test_where_classes_are_expected(content, members, tmp_path):
    assert read(tmp_path, content, classes=True).members == members


def test_lists_from_python():
    lists = as_lists(["Allen,  Aaron", "SQL = sequel :2", ""])
    assert lists.members == [(UNCLASSED, "Allen, Aaron"), (UNCLASSED, "SQL")]
    assert (lists.weights, lists.sounds) == ({"SQL": 2}, {"SQL": ("sequel",)})
    assert as_lists(lists) is lists
    assert as_lists({"city": ("san josé", "boston"), "state": {"new york"}}).members == MEMBERS
    assert as_lists({"a": 10, "b": 30}).weights == {"b": 3}
    assert as_lists([]).members == []
    assert not len(as_lists([]).match(Corpus.of(["a"])))


@pytest.mark.parametrize("given", [None, 3, b"a", [None], {"city": "leeds"}, {"a": float("nan")}])
def test_what_is_no_list(given):
    with pytest.raises(InputError, match=r"phrases: .* string"):
        as_lists(given)


@pytest.mark.parametrize(
    "content",
    ["class word\nn leeds\nv fly\n", "My classes,,\nNotes,Word,Class\nnew,leeds,n\n,fly,v\n"],
)
def test_hard_classes_under_a_header(content, tmp_path):
    assert read_classes(write(tmp_path, hard=content) / "hard") == {"leeds": "n", "fly": "v"}


@pytest.mark.parametrize("seed", range(5))
def test_any_hard_classes_are_read_as_written(seed, tmp_path):
    rng = random.Random(seed)
    odd = ['"yes,"', '"', ",", "#", "name", "Type", "word", "class", "notes", "01", "a;b", "id"]
    for _ in range(200):
        classes = {word: rng.choice(odd) for word in rng.sample(odd, 8)}
        write_classes(classes, tmp_path / "classes")
        assert read_classes(tmp_path / "classes") == classes


def test_brown_s_paths_are_classes(tmp_path):
    write(tmp_path, paths="0\tthe\t90\n010\tleeds\t3\n010\t,\t2\n10\t10\t1\n")
    assert read_classes(tmp_path / "paths") == {"the": "0", "leeds": "010", ",": "010", "10": "10"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("city\tboston\ndenver\n", "lists:2: expected a class"),
        ("city boston\ncity leeds\n", "lists:1: 'city' may be a class"),
        ("Aaron Allen\nAaron Baker\n", "lists:1: 'Aaron' may be a class"),
        ("Art,Ort\ncity,leeds\ncity,york\n", "lists:1: this looks like a header"),
        ("Art,Ort\nStadt,Bonn\nStadt,Ulm\n", "lists:1: this looks like a header"),
        ("Type,Ort,Land\ncity,leeds,uk\n", "which column has the phrases"),
        ("city,leeds\ncity,york,added by sam\n", "lists:2: column 3 .* members or notes"),
        ("Aaron Allen\tmy boss\nBob Baker\tplumber\n", "lists:1: column 1 does not look like"),
        ("leeds\t20\nyork\t20\nhull\tn/a\n", "lists:3: the weight 'n/a'"),
        ("leeds\nport :2 elsby\n", "lists:2: put one weight after"),
        ('class,phrase\ncity,"leeds\ncity,york\n', "lists:2: .* never closed"),
        ("art,ort\ncity,leeds\ncity,york\n", "lists:1: this looks like a header"),
        ("leeds,by sam\nyork,checked\nhull,new\n", "lists:1: column 1 does not look like"),
        ('["Leeds", "York"]', "looks like JSON"),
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


@pytest.mark.parametrize("seed", range(10))
def test_an_utterance_s_costs_do_not_depend_on_the_batch(seed):
    rng = random.Random(seed)
    model = train_kneser_ney(Corpus.of(["a_é c", "c a_é", "a c é"]), 2)
    column = PhraseCost(model, [("x", "a é")])
    styles = str, str.upper, str.title, lambda text: text.replace("é", "e\u0301")
    said = [random_sentences(seed + i, 3, "aéc") for i in range(12)]
    lists = [list(map(rng.choice(styles), [*texts, "c a é"])) for texts in said]
    alone = [column.costs(NBest.of({"u": texts})) for texts in lists]
    assert (
        column.costs(NBest.of(dict(zip("abcdefghijkl", lists, strict=True)))).tolist()
        == np.concatenate(alone).tolist()
    )
    assert column.costs(NBest.of({"u": ["C A É"], "v": ["c"]}))[0] == model.sentence_costs(
        Corpus.of(["c a_é"])
    )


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
