import pytest

from lm.errors import InputError
from rescore.fitting.classes import read_annotation

from support import write

TEXT = "u1 to san jose boston\nu2\nu3 denver now\n"


def test_both_forms_of_the_paper(tmp_path):
    marked = (
        "a_word [RT-OW round_rt-ow trip_rt-ow RT-OW] [LOC Waco_city Texas.state LOC] "
        "[DATE twenty_third_date DATE].\n"
        "[WHQ what=WHQ time=WHQ WHQ] [PERSON the=ART old_man=PERSON PERSON] go=VB go=VB\n"
    )
    read = read_annotation(write(tmp_path, marked=marked) / "marked")
    assert read.text[0] == ["a", "round", "trip", "Waco", "Texas", "twenty_third"]
    assert read.entities.phrases(read.text) == [
        *[("rt-ow", "round trip"), ("city", "Waco"), ("state", "Texas"), ("date", "twenty_third")],
        *[("WHQ", "what time"), ("ART", "the"), ("PERSON", "old_man"), ("VB", "go"), ("VB", "go")],
    ]
    concepts = [name for name, _ in read.concepts.phrases(read.text)]
    assert concepts == ["RT-OW", "RT-OW", "LOC", "LOC", "DATE", "WHQ", "WHQ", "PERSON", "PERSON"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("to boston=city", "'to' has no tag"), ("[A a=b", "never closed"), ("[A a=b B]", "closes no")],
)
def test_bad_tagged_text(line, message, tmp_path):
    with pytest.raises(InputError, match=f"marked:3: .*{message}"):
        read_annotation(write(tmp_path, marked=f"a=b\n\n{line}\n") / "marked")


def test_slots_are_joined_by_id_and_end_with_the_sentence(tmp_path):
    slots = "u3 I-to.city O\nu1 O B-to.city I-to.city B-to.city\nu2\n"
    read = read_annotation(write(tmp_path, text=TEXT, slots=slots))
    assert read.lists.members == [("city", "san jose"), ("city", "boston"), ("city", "denver")]
    assert read.concepts.phrases(read.text)[:2] == [("to.city", "san"), ("to.city", "jose")]


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ("u1 O O O O\nu2\n", "no row for 'u3'"),
        ("u3 O\nu1 O O O O\nu2\n", "slots:1: has 1 tags for 2 words"),
        ("u1 O O O O\nu2\nu3 city O\n", "slots:3: 'city' is not a BIO tag"),
        ("u1 O O O O\nu1 O O O O\n", "slots:2: 'u1' is also"),
    ],
)
def test_bad_slots(slots, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_annotation(write(tmp_path, text=TEXT, slots=slots))
