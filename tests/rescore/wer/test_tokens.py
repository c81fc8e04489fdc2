"""Scoring by tokens, and listed phrases."""

import json
import random
from dataclasses import replace

import pytest

from lm.corpus import Corpus
from rescore.costs.dev import Dev
from rescore.text.normaliser import TextNormaliser
from rescore.wer.compare import wer_report
from rescore.wer.normalise import Normaliser
from rescore.wer.summary import Rules, word_error_rate

from support import SHARED, needs, random_sentences, run, write


def errors(ref, hyp):
    return word_error_rate([ref], [hyp], rules=Rules.normalised()).errors


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("$3.5 million", "three point five million dollars"),
        ("$1 billion", "a billion dollars"),
        ("$2.5 million", "two and a half million dollars"),
        ("$3.50", "three dollars and fifty cents"),
        ("$0.50", "fifty cents"),
        ("6.2%", "six point two percent"),
        ("6.2%", "6.2 per cent"),
        ("0.5%", "point five percent"),
        ("2020", "twenty twenty"),
        ("2020", "two thousand and twenty"),
        ("2019 and 2005", "two thousand nineteen and twenty oh five"),
        ("21st", "twenty-first"),
        ("105", "one hundred and five"),
        ("1,500,000", "1.5 million"),
        ("1,200", "twelve hundred"),
        ("the 1990s", "the nineteen nineties"),
        ("007", "double oh seven"),
        ("Q3 R&D", "q three r and d"),
        ("(upbeat music) Well, İzmir\u2019s [noise]", "well izmir's"),
    ],
)
def test_written_and_spoken_forms_meet(written, spoken):
    assert errors(f"It was {written}, we hear.", f"it was {spoken} we hear") == 0
    assert errors(f"{spoken} it was", f"{written} it is") == 1


@pytest.mark.parametrize(
    ("ref", "hyp", "count"),
    [
        ("$3.5 million", "three point six million dollars", 1),
        ("$3.5 million", "3.5 billion dollars", 1),
        ("$105", "one hundred and five", 1),
        ("$5", "five euros", 1),
        ("15%", "fifty percent", 1),
        ("21st", "21", 1),
        ("2020 was not what we had hoped for in 5", "5 was not what we had hoped for in 2020", 4),
    ],
)
def test_other_numbers_stay_wrong(ref, hyp, count):
    assert errors(ref, hyp) == count


@needs("shared")
def test_close_to_whispers_normaliser_without_fillers():
    from whisper_normalizer.english import EnglishTextNormalizer

    dev, theirs = Dev.read(SHARED / "real" / "earnings" / "test"), EnglishTextNormalizer()
    rules = Rules.normalised()
    fillers = ["uh", "um", "hmm", "mm", "mmm", "mhm"]
    rules = replace(rules, normaliser=replace(rules.normaliser, ignore=fillers))
    refs = [" ".join(dev.references[i]) for i in range(len(dev.lists))]
    their_refs = list(map(theirs, refs))
    for recogniser in range(5):
        hyps = [" ".join(dev.lists.hypotheses[row + recogniser]) for row in dev.lists.firsts]
        expected = word_error_rate(their_refs, list(map(theirs, hyps))).wer
        assert word_error_rate(refs, hyps, rules=rules).wer == pytest.approx(expected, abs=0.7)


def test_a_systems_tokens_are_scored_as_they_are():
    words = [
        "Well,",
        "U.S.",
        "$5",
        "million",
        "(big",
        "noise)",
        "[x]",
        "İzmir",
        "e-mail",
        "-",
        "我们",
        "2,020",
        "<unk>",
        "don't",
    ]
    text = Corpus.of(random_sentences(0, 200, words))
    tokens = TextNormaliser(spell_numbers=True, kept=["[x]"])
    ours, theirs = Normaliser(tokens=tokens).apply(text), tokens(text)
    assert [ours[i] for i in range(200)] == [theirs[i] for i in range(200)]


def test_a_currency_stays_in_its_sentence():
    lines = ["five dollars", "million"]
    report = wer_report(lines, lines, rules=Rules.normalised())
    assert report.scored.alignments[0].references[0] == ["five", "dollars"]


def test_mixed_scripts_count_characters_and_words(tmp_path):
    write(
        tmp_path, ref="u1 我想用iPhone打个 video call。\n", hyp="u1 我 要 用 iphone 打个个 video\n"
    )
    found = json.loads(run("wer", tmp_path / "ref", tmp_path / "hyp", "--language=zh", "--json"))
    assert (found["systems"][0]["errors"], found["systems"][0]["words"]) == (3, 8)
    assert sum(row["wrong"] for row in found["scripts"]) == 3
    assert [(x["tokens"], x["total"]) for x in found["scripts"]] == [
        ("characters", 5),
        ("words", 3),
    ]


@pytest.mark.parametrize(("hyp", "noticed"), [("Go home, now", True), ("no dome now", False)])
def test_errors_of_style_get_a_notice(caplog, hyp, noticed):
    assert word_error_rate(["go home now"], [hyp]).errors == 2
    assert ("100% of the errors are only of letter case" in caplog.text) == noticed
    assert ("--normalise" in caplog.text) == noticed


def test_phrases_count_only_where_they_are_whole(tmp_path):
    ref = "u1 Bank of Ayr, of course\nu2 ask Mara Voss\nu3 a bank of air\nu4 ask Mara Voss\n"
    hyp = "u1 Bank of Ayr off course\nu2 ask Mara uh Voss\nu3 a Bank of Ayr\nu4 ask Mara Boss\n"
    write(tmp_path, ref=ref, hyp=hyp, names="BANK OF AYR\nMara Voss :2\n")
    given = tmp_path / "ref", tmp_path / "hyp", "--phrases", tmp_path / "names"
    recall = "Phrase recall 33.33 [ 1 / 3 ], 1 false alarm"
    assert run("wer", *given, "--normalise").splitlines()[4:] == [
        "%B-WER 28.57 [ 2 / 7, 1 ins, 0 del, 1 sub ]",
        "%U-WER 25.00 [ 2 / 8, 0 ins, 0 del, 2 sub ]",
        recall,
    ]
    assert recall in run("wer", *given)
    assert json.loads(run("wer", *given, "--top", 1, "--json"))["phrases"] == [
        {"phrase": "Mara Voss", "found": 0, "missed": 2, "false_alarms": 0}
    ]


def test_each_utterance_has_its_own_words(tmp_path):
    rng = random.Random(0)
    own = [rng.sample("abcdefg", rng.randint(0, 3)) for _ in range(200)]
    ref, hyp = (
        "".join(f"u{i} {x}\n" for i, x in enumerate(random_sentences(seed, 200))) for seed in (1, 2)
    )
    table = "".join(f"u{i} {word}\n" for i, words in enumerate(own) for word in words)
    write(tmp_path, text=ref, hyp=hyp, utt2phrases=table)
    found = json.loads(run("wer", tmp_path, tmp_path / "hyp", "--json", "--show", "all"))
    words = wrong = 0
    for row, listed in zip(found["utterances"], own, strict=True):
        said, heard = iter(row["reference"].split()), iter(row["hypothesis"].split())
        for edit in row["edits"]:
            pair = edit != "I" and next(said), edit != "D" and next(heard)
            words += pair[0] in listed
            wrong += edit != "C" and (pair[0] or pair[1]) in listed
    (system,) = found["systems"]
    assert (system["b_words"], system["b_errors"]) == (words, wrong)
    assert system["b_errors"] + system["u_errors"] == system["errors"]


@needs("shared")
def test_first_pass_of_the_biasing_set():
    data = SHARED / "real" / "biasing" / "test"
    (found,) = wer_report(data, nbest=data).phrase_errors
    assert (round(found.biased.wer, 2), round(found.unbiased.wer, 2)) == (15.49, 2.42)
