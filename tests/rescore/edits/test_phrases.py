# ruff: noqa: RUF001

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import rescore
from lm.printing import strings
from rescore.cli import cli
from rescore.data.context import Context
from rescore.edits.mishearing import mishearing

TOWNS = "tarnwick", "port elsby", "molvern", "north quarrow"
STARTS = "book a seat to", "i want the ferry to", "how much is a ticket to"
TEXT = [f"{a} {town} {b}".strip() for a in STARTS for town in TOWNS for b in ("", "please", "now")]

system = cache(rescore.built_in_system)


def run(*args, **options):
    return CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False, **options)


@pytest.mark.parametrize(
    ("language", "phrase", "heard", "wanted"),
    [
        ("en", "Siobhan Kowalczyk", "Ask Shiobhan Kovalchik, please.", "Ask {}, please."),
        ("en", "Kubernetes", "we run it on cuber netties now", "we run it on {} now"),
        ("en", "Tarnwick", "It is Tarnwik's ferry.", "It is {}'s ferry."),
        ("en", "Tarnwick", "It is Tarnwik’s ferry.", "It is {}’s ferry."),
        ("en", "McDonagh's", "we ate at mcdonnagh's today", "we ate at {} today"),
        ("en", "Zenbook", "we sold two zenbuks today", "we sold two {}s today"),
        ("en", "Stephen Jones", "call Steven Jone's now", "call {} now"),
        ("en", "PyTorch", "we use pytorch here", "we use {} here"),
        ("en", "Dr. Smith", "We saw Dr. Smyth there.", "We saw {} there."),
        ("en", "SQL", "we use sql here", "we use {} here"),
        ("en", "José García", "I met Jose Garcia there.", "I met {} there."),
        ("en", "Zoë", "I met Zoe there.", "I met {} there."),
        ("fr", "Ouistreham", "le port d'Ouistream est fermé", "le port d'{} est fermé"),
        ("de", "Jürgen Mößbauer", "Ich rufe Jurgen Mosbauer an.", "Ich rufe {} an."),
        ("ru", "Кузнецов", "Это сказал Кузницов вчера.", "Это сказал {} вчера."),
        ("ru", "Кузнецов", "Позвоните Кузницову завтра.", "Позвоните {}у завтра."),
        ("en", "Кузнецов", "Это сказал Кузницов вчера.", "Это сказал {} вчера."),
        ("zh", "张伟明", "请给章维明打电话。", "请给{}打电话。"),
        ("zh", "陈静", "我想找晨镜谈谈", "我想找{}谈谈"),
        ("zh", "张伟明", "请给脏伟民打电话。", "请给{}打电话。"),
    ],
)
def test_a_phrase_is_written_as_listed(language, phrase, heard, wanted):
    assert system(language).best([heard], phrases=[phrase]) == wanted.format(phrase)


@pytest.mark.parametrize(
    ("language", "phrases", "heard"),
    [
        (
            "en",
            ["Bill", "Mark", "Rose", "Will", "Pat"],
            "I will mark the bell that rows of pets put",
        ),
        ("en", ["Target", "The Who"], "the who of it is the target"),
        ("en", ["ZENBOOK PROFESSIONAL"], "We sold a ZenBook Professional."),
        ("en", ["zenbook"], "We sold two ZenBooks."),
        ("en", ["Jemma Mitchell", "Gemma Mitchell"], "Gemma Mitchell"),
        ("en", ["Boeing 737"], "It was a Boeing 747 then."),
        ("en", ["Ingersoll Rand"], "We like Ingersoll. Rand is another matter."),
        ("en", ["Ingersoll Rand"], "We like Ingersoll."),
        ("en", ["Massachusetts Department of Utilities"], "the massachusetts departmant said"),
        ("en", ["Massachusetts Department of Utilities"], "Massachusetts Department of Health"),
        ("en", ["...", "?"], "nothing to see"),
        ("en", ["Tarnwick"], ""),
        ("en", [], "nothing to see"),
        ("ru", ["Москва"], "Мы живём в Москве давно."),
        ("zh", ["李游", "张伟"], "这不是理由，他站稳了"),
    ],
)
def test_ordinary_words_are_left_alone(language, phrases, heard):
    assert system(language).best([heard], phrases=phrases) == heard


def test_a_phrase_is_found_by_how_it_is_said():
    phrases = ["SQL = sequel = s q l", "Nguyen = when", "nginx = engine x"]
    assert system().best(["put sequel behind engine x"], phrases=phrases) == "put SQL behind nginx"
    assert system().best(["an s q l query"], phrases=phrases) == "an SQL query"
    assert system().best(["say when it is done"], phrases=phrases) == "say when it is done"


def test_weights_and_strength_trade_recall_for_false_alarms():
    heard = ["we drove through larkin field and on"]
    assert system().best(heard, phrases=["Larkenfeld"]) != heard[0]
    assert system().best(heard, phrases=["Larkenfeld :1e-6", "Other"]) == heard[0]
    assert system("en", 1e-6).best(heard, phrases=["Larkenfeld"]) == heard[0]
    with pytest.raises(rescore.InputError, match="strength"):
        system("en", float("nan"))


def test_a_suppressed_phrase_loses_and_is_never_written():
    heard, barred = ["go to windle now", "go to windle no", "go to kindle now"], {"windle": -1}
    assert system().best(heard, phrases=barred) == "go to kindle now"
    assert system().best(heard[:2], phrases=barred) == heard[0]
    phrases = {"Tarnwick": 1, "tarnwick bay": -1}
    assert system().best(["go to tarnwik now"], phrases=phrases) == "go to Tarnwick now"
    assert system().best(["go to tarnwik bay"], phrases=phrases) == "go to tarnwik bay"


def test_phrases_stay_with_their_own_call_and_utterance():
    spellings = ["Tarnwick", "Tarnwyck", "Tarnwic", "Tarnwikk"] * 10
    filler = [f"filler{i}" for i in range(400)]

    def call(name):
        return system().best(["go to tarnwik"], phrases=[name, *filler])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, spellings)) == [f"go to {name}" for name in spellings]
    lists = rescore.NBest.of({key: ["go to tarnwik"] for key in "abc"})
    contexts = [Context(phrases=("Tarnwick",)), Context(), Context(phrases=("Tarnwyck",))]
    result = system().run(replace(lists, contexts=contexts))
    assert list(result) == ["go to Tarnwick", "go to tarnwik", "go to Tarnwyck"]


def test_a_long_plain_list_is_prepared_once_unless_it_changes():
    names = [f"name{i}" for i in range(1000)]
    first = rescore.PhraseList.of(names)
    assert rescore.PhraseList.of(list(names)) is first
    names[0] = "Tarnwick"
    assert rescore.PhraseList.of(names).phrases[0] == "Tarnwick"
    with pytest.raises(rescore.InputError, match="must be a string"):
        rescore.PhraseList.of([*names, ["nested"]])


def test_a_long_transcript_gets_every_mention():
    heard = "We took the ferry to Tarnwik, and then we came home to Tarnwick again. " * 700
    wanted = heard.replace("Tarnwik", "Tarnwick").strip()
    assert system().best([heard], phrases=["Tarnwick"]) == wanted


def test_mishearing_is_levenshtein_but_for_slight_slips():
    from rapidfuzz.distance import Levenshtein

    rng = random.Random(0)
    rows = [["".join(rng.sample("123456", rng.randint(0, 6))) for _ in range(200)] for _ in "ab"]
    assert list(mishearing(*map(strings, rows))) == list(map(Levenshtein.distance, *rows))
    slight = mishearing(strings(["smith", "ana", "kate"]), strings(["smyth", "anna", "cate"]))
    assert (slight < 0.3).all()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    dev, rng = tmp_path_factory.mktemp("dev") / "dev.jsonl", random.Random(0)
    with dev.open("w") as out:
        for i, said in enumerate(f"{x} {end}" for x in TEXT for end in ("then", "again")):
            wrong = rng.choice([said.replace(" to ", " two "), said + " the", "a " + said])
            hyps = [{"text": x} for x in rng.sample([said, wrong], 2)]
            print(json.dumps({"id": f"u{i}", "ref": said, "hyps": hyps}), file=out)
    train = rescore.Corpus.of(TEXT * 3)
    return rescore.fit(train, dev, predefined={"town": TOWNS}, phrases=["Great Vindleby"]).system


def test_fit_stores_phrases_and_a_call_adds_more(fitted, tmp_path):
    fitted.save(tmp_path)
    best = rescore.System.load(tmp_path).best
    assert best(["book a seat to grate vindelby"]) == "book a seat to Great Vindleby"
    both = best(["from grate vindelby to askerton"], phrases=["Askertown"])
    assert both == "from Great Vindleby to Askertown"


def test_the_models_do_not_drop_a_phrase_that_was_recognised(fitted):
    heard = ["book a seat to malvorn", "book a seat to molvern"]
    assert fitted.best(heard) == heard[1]
    assert fitted.best(heard, phrases=["malvorn"]) == heard[0]


def test_a_new_member_takes_its_class_s_place(fitted):
    lists = rescore.NBest.of({"u": ["book a seat to upper zeal", "book a seat to up a seal"]})
    trained = rescore.make_system(
        [rescore.train_model(rescore.Corpus.of(TEXT), predefined={"town": TOWNS})]
    )
    for each, phrases in (fitted, ["upper zeal"]), (trained, ["upper zeal", "molvern"]):
        plain, classed = (each.run(lists, phrases=x).totals for x in (phrases, {"Town": phrases}))
        assert np.diff(classed) > np.diff(plain) + 1


def test_a_system_of_release_1_takes_phrases():
    folder = next(Path(__file__).parents[2].glob("data/format-1/**/system.safetensors")).parent
    old, costs = rescore.System.load(folder), {"ac_cost": [1.0], "lm_cost": [1.0]}
    assert old.best(["fly to tarnwik"], phrases=["Tarnwick"], **costs) == "fly to Tarnwick"


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hyp.txt").write_text("u1 go to tarnwik\nu2 go home\n")
    Path("names.txt").write_text("Tarnwick\n")
    wanted = "u1 go to Tarnwick\nu2 go home\n"
    assert run("correct", "hyp.txt", "--phrases", "names.txt", "--changes", "x").stdout == wanted
    assert Path("x").read_text().startswith("u1\ttarnwik\tTarnwick\tphrase\t")
    assert rescore.correct("hyp.txt", "names.txt")[0] == ["go", "to", "Tarnwick"]
    system().save("system")
    assert run("nbest", "system", "hyp.txt", "--phrases", "names.txt").stdout == wanted
    for more in ["--no-edits"], ["--lists", "out"], ["--changes", "names.txt"]:
        assert run("nbest", "system", "hyp.txt", "--phrases", "names.txt", *more).exit_code
    assert Path("names.txt").read_text() == "Tarnwick\n"
