"""Formats, modes, normalisation and bad input."""

import gzip
import json
import random

import pytest

from lm import table
from lm.corpus import Corpus
from lm.errors import InputError
from rescore.text.normaliser import TextNormaliser
from rescore.wer.normalise import Normaliser
from rescore.wer.summary import Rules, word_error_rate

from support import refusal, run, write

REF, HYP = "u1 a b\nu2 café au lait\nu3\nu4 x\n", "u1 b c\nu2 café au lait\nu3 uh\nu4\n"
SUMMARY = "%WER 66.67 [ 4 / 6, 2 ins, 2 del, 0 sub ]\n%SER 75.00 [ 3 / 4 ]\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, ref=REF, hyp=HYP))


@pytest.mark.parametrize(
    "hyp",
    [
        "\ufeff" + HYP.replace("\n", " \r\n\r\n").replace(" ", " \t").rstrip(),
        gzip.compress(HYP.encode(), mtime=0),
        "u4 <s> </s>\nu9 surplus\nu3 <s> uh </s>\nu2 café au lait\nu1 b c\n",
    ],
)
@pytest.mark.parametrize("block", [1, 1 << 20])
def test_untidy_files_score_as_clean_ones(tmp_path, monkeypatch, hyp, block):
    monkeypatch.setattr(table, "BLOCK_BYTES", block)
    write(tmp_path, hyp=hyp)
    assert run("wer", "ref", "hyp").startswith(SUMMARY)


def test_every_format_agrees(tmp_path):
    write(tmp_path, r="a b\ncafé au lait\n\nx\n", h="b c\ncafé au lait\nuh\n\n \n\n")
    trn = ";; a comment\na b (u1)\ncafé au lait(u2)\n (u3)\nx (u4) \n"
    write(tmp_path, **{"ref.trn": trn})
    assert run("wer", "r", "h", "--format", "lines").startswith(SUMMARY)
    assert run("wer", "ref.trn", "hyp").startswith(SUMMARY)
    lists = ["a b", "café au lait", "", "x"], ["b c", "café au lait", "uh", ""]
    assert str(word_error_rate(*lists)).startswith(SUMMARY)


def test_counts_are_pooled():
    assert word_error_rate(["a", "b " * 9], ["x", "b " * 9]).wer == 10


def test_missing_hypotheses(tmp_path):
    write(tmp_path, part="u1 a b\nu3\nu4 y\n")
    assert "'u2'" in refusal("wer", "ref", "part")
    assert run("wer", "ref", "part", "--mode", "present").splitlines()[:3] == [
        "%WER 33.33 [ 1 / 3, 0 ins, 0 del, 1 sub ] [PARTIAL]",
        "%SER 33.33 [ 1 / 3 ]",
        "Scored 3 sentences, 1 not present in hyp.",
    ]
    assert "[ 4 / 6, 0 ins, 3 del, 1 sub ] [PARTIAL]" in run("wer", "ref", "part", "--mode=all")
    assert run("wer", "ref", "hyp", "part", "--mode=present").count("Scored 3 sentences, 1") == 2


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("u1\nu2\n", "bad hyp", "bad: has no reference words"),
        ("", "bad hyp", "bad: has no reference words"),
        ("u1 a\n\nu2 b\nu1 c\n", "ref bad", "bad:4: 'u1' is also the id of line 1"),
        (b"u1 a\nu2 caf\xe9\n", "ref bad", "bad:2: not UTF-8"),
        ("u1 " + "a " * 60_000, "ref bad", "bad:1: a line may have 50,000 words"),
        ("a b\n", "ref bad --mode all", "No id is in both files"),
        ("a b (s-1)\n", "bad bad", "Pass --format trn"),
        ("a b (s-1)\nc d\n", "bad bad --format trn", "bad:2: a trn line must end with its id"),
        ("", "ref hyp --format lines", "ref:1: 'u1' looks like an utterance id"),
        ("u1 { a / b\n", "bad hyp --align sclite", "not well formed"),
        ("u1 { a / }\n", "bad hyp --align sclite", "not well formed"),
        ("u1 { b / " + "a " * 6000 + "}", "bad bad --align sclite", "Split the line"),
        ("good bye\tgoodbye\n", "ref hyp --map bad", "bad:1: only single words"),
        ("a b\na c\n", "ref hyp --map bad", "bad:2: 'a' is mapped twice"),
        ("u1 x\n", "ref hyp --by bad", "bad: has no row for 'u2'"),
        ("", "ref hyp --by domain", "no utt2domain"),
        ("", "ref hyp --show changed", "Give HYP2"),
        ("call mum\nstop\n2 more\n", "bad bad", "such as 'call', where ids are expected"),
        ("Well, no.\n我们走吧。\n", "bad bad", "--format lines"),
        ("r A s 2 1 x\n", "bad hyp --format stm", "bad:1: expected 'recording channel"),
        ('{"id": "u1"}', "bad hyp --format jsonl", 'bad: no line has a "ref"'),
        ("", "ref hyp --html hyp", "would overwrite the input hyp"),
        ("", "ref hyp --details -", "Give a folder"),
        ("", "ref", "nothing to score"),
        ("", ". hyp", "text: cannot be read"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_message(tmp_path, content, arguments, message):
    write(tmp_path, bad=content)
    assert message in refusal("wer", *arguments.split())


def test_parallel_lines_must_pair_up():
    with pytest.raises(InputError, match="has 1 lines, to pair with 2"):
        word_error_rate(["a", "b"], ["a"], mode="present")


def test_normalisation_is_opt_in(tmp_path):
    ref = "u1 Uh, “Straße” isn\u2019t twenty-one [noise] - OK? 3.5\n"
    write(
        tmp_path, r=ref, h="u1 STRASSE isn't twenty one all right 3.5 um\n", m="OK all right\num\n"
    )
    assert not run("wer", "r", "h").startswith("%WER 0.00")
    options = "--ignore-case --ignore-punctuation --map m --ignore UH --ignore [noise]"
    assert run("wer", "r", "h", *options.split()).startswith("%WER 0.00 [ 0 / 7,")


def test_unicode_spellings_differ_until_normalised():
    texts = ["café au lait"], ["cafe\u0301 au\u00a0lait"]
    assert word_error_rate(*texts).errors == 3
    assert word_error_rate(*texts, rules=Rules(False, Normaliser(False, True))).errors == 0


def test_normalisation_reaches_into_alternatives():
    rules = Rules(sclite=True, normaliser=Normaliser(ignore_punctuation=True, ignore=["uh"]))
    found = word_error_rate(["{Yes,/uh} (well) go!", "{ a / uh }"], ["yes go", ""], rules=rules)
    assert (found.errors, found.words) == (0, 3)


def test_words_may_be_ids_if_that_is_said(tmp_path):
    write(tmp_path / "data", text="ann a b\nbob c\n")
    write(tmp_path, named="ann a b\nbob d\n")
    assert "[ 1 / 3," in run("wer", "data", "named")
    assert "[ 1 / 3," in run("wer", "data/text", "named", "--format", "kaldi")
    write(tmp_path / "lists", words_text="ann-1 a b\nbob-1 d\n")
    assert "[ 1 / 3," in run("wer", "data/text", "--nbest", "lists")
    assert "--format lines" in refusal("wer", "data/text", "named")
    write(tmp_path / "data", utt2spk="ann A\nbob B\n")
    assert "[ 1 / 3," in run("wer", "data/text", "named")


@pytest.mark.parametrize(
    ("settings", "text", "words"),
    [
        (
            {"word_map": {"&": "and", "%": "percent"}},
            "- oil & salt, 5 %. …",
            "oil and salt 5 percent",
        ),
        ({"word_map": {"C#": "c sharp", "Mr.": "mister"}}, "c c#, MR x", "c c sharp mister x"),
        ({"word_map": {"?": "query"}}, "why ? no !", "why query no"),
        ({"word_map": {"hm": "[filler]"}, "ignore": ["[filler]"]}, "hm filler", "filler"),
        ({"ignore": ["[GULLS CRYING]"]}, "[gulls crying], gulls crying", "gulls crying"),
        ({"ignore": ["(laughs)", "%HESITATION"]}, "(Laughs) %hesitation he laughs", "he laughs"),
        ({"ignore": ["[noise]", "*cough*"]}, "[noise]. noise *cough* cough", "noise cough"),
        ({"ignore": ["you know"]}, "You know, you do know you", "you do know you"),
        ({}, "İSTANBUL'A İ'm ẞ", "istanbul'a i'm ss"),
    ],
)
@pytest.mark.parametrize("tokens", [None, TextNormaliser()])
def test_rules_touch_only_what_they_name(settings, text, words, tokens):
    normaliser = Normaliser(True, True, **settings, tokens=tokens)
    assert normaliser.apply(Corpus.of([text]))[0] == words.split()


@pytest.mark.parametrize("sclite", [False, True])
def test_a_phrase_to_ignore_ends_with_its_line(sclite):
    rules = Rules(sclite, Normaliser(ignore=["you know", "(door shuts)", "(sighs)"]))
    refs = ["(sighs) see you", "know me you know"]
    found = word_error_rate(refs, ["see (door shuts) you", "know me"], rules=rules)
    assert (found.errors, found.words) == (0, 4)


def test_sclite_folds_ids_that_have_no_exact_match(tmp_path):
    write(tmp_path, r="A-1 x\nb-1 y\nB-1 z\n", h="B-1 z\nb-1 y\na-1 x\n")
    assert run("wer", "r", "h", "--align", "sclite").startswith("%WER 0.00 [ 0 / 3,")
    assert "'A-1'" in refusal("wer", "r", "h")


def test_json_lines_on_either_side(tmp_path):
    refs = [{"id": i, "ref": "a b", "speaker": f"s{i % 2}", "phrases": ["b"]} for i in range(4)]
    hyps = [{"id": str(i), "text": "a b" if i else "a c"} for i in range(4)]
    for name, rows in ("r.jsonl", refs), ("h.jsonl", hyps):
        write(tmp_path, **{name: "\n".join(map(json.dumps, rows))})
    found = json.loads(run("wer", "r.jsonl", "h.jsonl", "--by", "speaker", "--json"))
    assert [(x["label"], x["wer"]) for x in found["by_spk"]] == [("s0", 25), ("s1", 0)]
    assert found["systems"][0]["b_wer"] == 25


def test_a_folder_of_tables_keeps_none_of_an_earlier_run(tmp_path):
    run("wer", "ref", "hyp", "--top", 3, "--csv", "all")
    run("wer", "ref", "hyp", "--csv", "all")
    assert sorted(x.stem for x in tmp_path.glob("all/*.csv")) == ["summary", "utterances"]
    assert run("wer", "ref", "hyp", "--csv", "-") == (tmp_path / "all/utterances.csv").read_text()


@pytest.mark.parametrize("format", ["kaldi", "trn", "lines"])
def test_mutated_files_are_scored_or_refused(tmp_path, format):
    rng = random.Random(0)
    clean = b"u1 a { b / c d / @ } (e) (s-1)\nv caf\xc3\xa9 {x/{y/z}} (s-2)\n"
    scored = 0
    for _ in range(150):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 3)] = rng.choices(
                b"{}/@() \n\r\xff;a", k=rng.randint(0, 2)
            )
        write(tmp_path, good=clean, bad=bytes(data))
        try:
            found = word_error_rate("bad", "good", "all", format, Rules(sclite=True))
        except InputError:
            continue
        scored += 1
        assert min(found.correct, found.substitutions, found.insertions, found.deletions) >= 0
    assert 0 < scored < 150
