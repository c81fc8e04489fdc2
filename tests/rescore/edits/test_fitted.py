"""A fitted system writes words that no hypothesis has, and invents nothing else."""

import json
import pickle
import random

import numpy as np
import pytest

import rescore
from lm.corpus import Corpus
from rescore.data.lists import NBest
from rescore.edits.draft import Draft

from support import SHARED, needs, run, write

# What was said, and how the recogniser always writes it.
TOWNS = {"Tarnwick": "tarn wick", "Molvern": "mall vern", "Elsby": "elsbee", "York": "York"}
FRAMES = ["Book {n} seats to {town}", "Is the ferry to {town} late", "I do not want {town} today"]
COUNTS = ["two", "three", "fifteen", "fifteen", "fifteen"]


def utterances(seed, count):
    rng = random.Random(seed)
    for i in range(count):
        frame, town, n = rng.choice(FRAMES), rng.choice(list(TOWNS)), rng.choice(COUNTS)
        frame = rng.choice(["{}.", "{}, please.", "{}, my friend.", "{} at noon."]).format(frame)
        # It also always drops "not" and hears "fifty", which no edit may put right.
        heard = frame.replace(" not", "").format(n=n.replace("fifteen", "fifty"), town=TOWNS[town])
        hyps = [heard, heard.replace(" to ", " too ").replace(" today", " to day")]
        yield {"id": f"u{i}", "ref": frame.format(n=n, town=town), "hyps": hyps}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    train = "".join(f"{x['ref']}\n" for x in utterances(0, 200))
    dev = "".join(f"{json.dumps(x)}\n" for x in utterances(1, 300))
    folder = write(tmp_path_factory.mktemp("ferries"), train=train, dev=dev)
    rescore.fit(folder / "train", folder / "dev").save(folder / "system")
    return folder


@pytest.fixture(scope="module")
def system(folder):
    return rescore.System.load(folder / "system")


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("Is the ferry to tarn wick late?", "Is the ferry to Tarnwick late?"),
        ('[noise] Book 2 seats to "mall vern"!', '[noise] Book 2 seats to "Molvern"!'),
        ("BOOK TWO SEATS TO ELSBEE", "BOOK TWO SEATS TO ELSBY"),
        ("Book fifty seats to elsbee.", "Book fifty seats to Elsby."),
        ("I do want elsbee today.", "I do want Elsby today."),
        ("Is the ferry to York late?", "Is the ferry to York late?"),
        ("", ""),
    ],
)
def test_names_are_put_right_but_no_number_or_negation(system, heard, written):
    assert system.best([heard]) == written
    assert system.best([heard], edits=False) == heard


def test_another_topic_is_left_alone(system):
    heard = "The old candle had a tarn wick, and smoked through the long winter evenings."
    assert system.best([heard]) == heard


def test_edits_lead_from_the_choice_to_the_transcript(system):
    lists = NBest.of({x["id"]: x["hyps"] for x in utterances(2, 50)})
    result = system.run(lists, confidences=True)
    texts = [lists.hypotheses[row] for row in result.chosen]
    for edit in reversed(result.edits):
        words = texts[edit.utterance]
        assert " ".join(words[edit.start : edit.stop]) == edit.old
        words[edit.start : edit.stop] = edit.new.split()
    assert len(result.edits) > 25 and [" ".join(words) for words in texts] == list(result)
    sure = result.confidences.words
    assert sure.lengths.tolist() == list(map(len, texts))
    assert min(sure[x.utterance][x.start] for x in result.edits) > 0.5


@pytest.mark.parametrize("batch", [1, 50])
def test_the_size_of_a_batch_changes_no_edit(system, monkeypatch, batch):
    lists = NBest.of({x["id"]: x["hyps"] for x in utterances(2, 50)})
    whole = system.run(lists, phrases=["Noone"]).edits
    monkeypatch.setattr("rescore.edits.editor._BATCH", batch)
    assert whole and system.run(lists, phrases=["Noone"]).edits == whole


def test_a_system_that_has_run_can_go_to_another_process(system):
    heard = ["Is the ferry to tarn wick late?"]
    assert system.best(heard) == pickle.loads(pickle.dumps(system)).best(heard) != heard[0]


def test_the_domain_says_which_word_was_meant(tmp_path):
    """The word that tells is further back than any model sees."""
    rng, meant = random.Random(0), {"sailing": "wind", "dining": "wine"}

    def requests(count):
        for i in range(count):
            domain, filler = rng.choice(list(meant)), rng.choices(["so", "and", "now"], k=14)
            yield f"u{i}", domain, " ".join([domain, *filler, "the", meant[domain]])

    train, dev, test = (list(requests(count)) for count in (300, 300, 30))
    write(
        tmp_path,
        text="".join(f"t{key} {text}\n" for key, _, text in train),
        utt2domain="".join(f"t{key} {domain}\n" for key, domain, _ in train),
    )
    lines = ({"id": key, "ref": text, "hyps": [text[:-1]]} for key, _, text in dev)
    write(tmp_path, dev="".join(f"{json.dumps(x)}\n" for x in lines))
    system = rescore.fit(tmp_path, tmp_path / "dev").system
    assert all(system.best([text[:-1]]) == text for _, _, text in test)


def test_no_look_alike_drops_a_name_or_puts_an_unlike_word_for_it(system):
    lists = NBest.of({"a": ["book two seats to molfern quixhuff at noon"]})
    editor = system.editor
    draft = Draft.of(editor.words, lists, np.zeros(1), lists.firsts, ())
    draft, proposals = editor.knowledge.propose(draft)
    guesses = proposals.take(np.flatnonzero(proposals["rewrite count"] == 0))
    old, new = (Corpus(draft.words.names, x) for x in (guesses.old(draft.text), guesses.new))
    changes = [(old[i], new[i]) for i in range(len(old))]
    assert (["molfern"], ["molvern"]) in changes
    assert not any(new in ([], ["molvern"]) for old, new in changes if "quixhuff" in old)


@pytest.mark.parametrize("edits", [False, True])
def test_the_gain_of_an_utterances_own_phrases_is_not_booked_to_other_parts(tmp_path, edits):
    names = [f"{a}ron{b}ski" for a in ("Ba", "Ko", "Mi", "Tu") for b in ("ma", "lo", "ku", "ti")]
    rows = [
        {"id": x, "ref": f"call {x}", "hyps": [f"call {x[:-1]}y"], "phrases": [x]} for x in names
    ]
    write(tmp_path, train="call me\n", dev="".join(f"{json.dumps(x)}\n" for x in rows))
    fitted = rescore.fit(tmp_path / "train", tmp_path / "dev", edits=edits)
    assert {step.wer for step in fitted.steps if step.kept and step.part != "phrases"} == {50}
    assert fitted.dev.rescored == (0 if edits else 50)


def test_the_shell_lists_edits_or_makes_none(folder, tmp_path):
    line = json.dumps({"id": "a", "hyps": ["Is the ferry to tarn wick late?"]})
    nbest = "nbest", folder / "system", write(tmp_path, **{"in.jsonl": line}) / "in.jsonl"
    assert run(*nbest, "--changes", tmp_path / "tsv") == "a Is the ferry to Tarnwick late?\n"
    *change, _, gain = (tmp_path / "tsv").read_text().rstrip("\n").split("\t")
    assert change == ["a", "tarn wick", "Tarnwick"] and 1 < float(gain) < 3
    assert run(*nbest, "--no-edits") == "a Is the ferry to tarn wick late?\n"
    run("fit", folder / "train", folder / "dev", tmp_path / "plain", "--no-edits")
    assert rescore.System.load(tmp_path / "plain").editor is None


def test_an_hour_of_speech_is_edited_as_its_sentences_are(system):
    sentences = [x["hyps"][0] for x in utterances(3, 1500)]
    assert system.best([" ".join(sentences)]).count("Tarnwick") > 0.95 * sum(
        "tarn wick" in x for x in sentences
    )


@needs("shared")
def test_fit_beats_the_oracle_of_real_lists():
    """On this test set the first pass has a WER of 7.9, and its lists' oracle 4.7."""
    folder = SHARED / "real" / "atis-whisper"
    system = rescore.fit(folder / "train", folder / "dev").system
    test = rescore.costs.dev.Dev.read(folder / "test", system.normaliser)
    result = system.run(test.lists)
    assert test.wer(result.chosen) < 5.7
    assert test.rate(test.errors_of(system.normaliser(result.transcripts))) < 2.8

    novels = rescore.costs.dev.Dev.read(SHARED / "real/librispeech-espnet/dev", system.normaliser)
    errors = novels.errors_of(system.normaliser(system.run(novels.lists).transcripts))
    assert novels.rate(errors) < 1.1 * novels.wer(novels.lists.firsts)
