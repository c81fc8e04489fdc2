import random
from dataclasses import replace

import numpy as np
import pytest

import rescore
from classing.bigrams import mutual_information
from lm.corpus import Corpus, Labels
from rescore.fitting.classes import summarise_classes

from support import refusal, run, write

CITIES = ["boston", "denver", "dallas", "san antonio", "new york", "reno"]
LISTS = (
    "".join(f"city\t{city}\n" for city in [*CITIES, "boise", "sioux falls"]) + "state\tnew york\n"
)
FRAMES = {
    "where": ["fly to CITY", "i would fly to CITY on DAY", "from CITY to CITY"],
    "what": ["i would like a new city", "i would like a new flight", "a new fare on DAY"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, tables = random.Random(0), {"text": "", "slots": "", "utt2state": ""}
    for i in range(600):
        state, words, slots = rng.choice(list(FRAMES)), [], []
        for word in rng.choice(FRAMES[state]).split():
            filler = rng.choice({"CITY": CITIES, "DAY": ["monday", "friday"]}.get(word, [word]))
            for j, part in enumerate(filler.split()):
                words.append(part)
                slots.append(f"{'BI'[j]}-{word}" if word.isupper() else "O")
        for name, row in zip(tables, (words, slots, [state]), strict=True):
            tables[name] += f"u{i} {' '.join(row)}\n"
    return write(tmp_path_factory.mktemp("data"), lists=LISTS, **tables)


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def cost(model, history, phrase):
    return model.word_costs(Corpus.of([f"{history} {phrase}"]))[0][len(history.split()) : -1].sum()


def groups(*options):
    members = {}
    for word, name in map(str.split, run("classes", ".", "-", *options).splitlines()):
        members.setdefault(name, set()).add(word)
    return members


@pytest.mark.parametrize("type", ["model-m", "class-lm"])
@pytest.mark.parametrize("soft", [False, True])
def test_an_unseen_city_scores_through_its_class(type, soft):
    model = rescore.train_model(".", type, predefined="lists", soft=soft, num=8)
    listed = cost(model, "fly to", "boise")
    assert listed < cost(model, "i would", "boise") - 4
    assert listed < cost(model, "fly to", "zebra") - 3


def test_an_unseen_phrase_is_one_member():
    model = rescore.train_model(".", predefined="lists")
    phrase = cost(model, "fly to", "sioux falls")
    assert phrase == pytest.approx(cost(model, "fly to", "boise"), abs=0.01)
    for wrong in "falls sioux", "sioux antonio", "san falls":
        assert phrase < cost(model, "fly to", wrong) - 5 < np.inf


def test_the_merges():
    cities = {*" ".join([*CITIES, "boise sioux falls"]).split()} - {"new"}  # Mostly in no list.
    merges = [
        groups("--predefined", "lists", *options.split())
        for options in (
            "--num 3",
            "--num 3 --cluster-all",
            "--rest own",
            "--rest one",
            "--semantic-tags --rest one",
        )
    ]
    assert all(merge.pop("city") == cities for merge in merges)
    held, _, own, one, semantic = merges
    assert len(held) == 3
    assert all(len(members - {"<unk>"}) == 1 for members in own.values())
    assert list(one) == ["other"] and {"new", "city", "<unk>"} < one["other"]
    assert semantic == {"DAY": {"monday", "friday"}, "other": one["other"] - {"monday", "friday"}}
    assert groups("--annotated")["CITY"] == cities - {"boise", "sioux", "falls"}


@pytest.mark.parametrize("kind", ["--hard", "--soft"])
def test_a_file_of_classes_gives_the_same_model(kind, tmp_path):
    options = "--predefined", "lists", "--num", 5, kind
    run("classes", ".", tmp_path / "classes", *options)
    run("train", ".", tmp_path / "direct", *options)
    run("train", ".", tmp_path / "saved", "--classes", tmp_path / "classes")
    text = Corpus.of(["fly to sioux falls", "a new york zebra"])
    direct, saved = (rescore.perplexity(tmp_path / name, text) for name in ("direct", "saved"))
    assert saved.cost == pytest.approx(direct.cost, 1e-4)


def test_soft_classes_are_for_one_text(tmp_path):
    run("classes", ".", tmp_path / "classes", "--soft")
    other = write(tmp_path, other="fly to boston\n") / "other"
    assert "another text" in refusal("train", other, "model", "--classes", tmp_path / "classes")


def test_a_row_that_looks_like_a_header_survives(tmp_path):
    rescore.write_classes({"word": "class", "a": "b"}, tmp_path / "classes")
    assert rescore.read_classes(tmp_path / "classes") == {"word": "class", "a": "b"}


@pytest.mark.parametrize(
    "options",
    [
        "--type kn",
        "--type class-lm",
        "--type mixture --predefined lists",
        "--predefined lists",
        "--predefined lists --hard",
        "--annotated --soft --rest own",
    ],
)
def test_every_type_keeps_to_a_fixed_vocabulary(options, tmp_path):
    words = ["a", "boise", "boston", "fly", "i", "new", "san", "sioux", "to", "would", "zebra"]
    vocab = write(tmp_path, vocab="\n".join(words)) / "vocab"
    run("train", ".", tmp_path / "model", "--order", 2, "--vocab", vocab, *options.split())
    model = rescore.load_model(tmp_path / "model")
    assert model.vocab.words[3:] == words
    assert np.isfinite(model.sentence_costs(Corpus.of(["sioux falls zebra san"]))).all()


@pytest.mark.parametrize("soft", [False, True])
def test_dialog_states_condition_and_unseen_ones_back_off(soft):
    model = rescore.train_model(".", states=True, soft=soft)
    text = Corpus.of(["fly to boston"] * 3)
    right, new, wrong = model.sentence_costs(
        replace(text, states=Labels.of(["where", "?", "what"]))
    )
    assert right + 0.3 < new < wrong - 1
    assert new == pytest.approx(model.sentence_costs(text)[0])


def test_show_classes(tmp_path):
    text, classes = rescore.read_corpus("."), rescore.make_classes(".", 4, predefined="lists")
    summary = summarise_classes(classes, text)
    assert summary.mutual_information == pytest.approx(mutual_information(text, classes))
    run("classes", ".", tmp_path / "soft", "--predefined", "lists", "--soft")
    lines = run("show-classes", tmp_path / "soft", ".").splitlines()
    row = next(line for line in lines if line.startswith("city "))
    count = (tmp_path.cwd() / "slots").read_text().count("B-CITY")
    assert row.split()[1:4] == ["8", "2", str(count)] and "san antonio" in row


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--type kn --predefined lists", "no classes"),
        ("--type mixture --num 3", "its own classes"),
        ("--classes lists --num 3", "not both"),
        ("--classes lists", "--predefined"),
        ("--dev .", "Leave out --dev"),
        ("--type class-lm --states", "model-m only"),
        ("--viterbi", "for soft classes"),
        ("--pos hard --soft", "Give it alone"),
        ("--pos hard --rest one", "Give one"),
        ("--rest one --num 3", "Nothing is left"),
        ("--tagger lists", "needs --pos"),
        ("--predefined slots", "no member occurs"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, tmp_path):
    assert message in refusal("train", ".", tmp_path / "model", *options.split())
    assert not (tmp_path / "model").exists()


def test_states_need_their_table():
    assert "utt2state" in refusal("train", "text", "model", "--ids", "--states")
