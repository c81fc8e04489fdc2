"""A slow model, of text that TRAIN lacks, decides what the trees cannot."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

import rescore
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.ragged import Ragged
from rescore.costs.columns import Column, ModelCost
from rescore.costs.relative import Rank
from rescore.costs.weighted import WeightedSum
from rescore.data.lists import NBest
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.proposals import Proposals
from rescore.edits.second_opinion import consult, cost_changes
from rescore.fitting.parts import PRETRAINED
from rescore.neural import TopOfList
from rescore.text.normaliser import TextNormaliser

from support import random_sentences, write

WORDS = list("abcdef")


@dataclass(frozen=True)
class Listening(Column):
    lengths: list

    def costs(self, lists):
        self.lengths.extend(lists.hypotheses.sentences.lengths)
        return np.zeros(len(lists.hypotheses))

    def describe(self):
        return "notes how much it reads"


def random_proposals(texts, count):
    rng, lists = np.random.default_rng(0), NBest.of({f"u{i}": [x] for i, x in enumerate(texts)})
    words = Editor.untrained(TextNormaliser()).words
    draft = Draft.of(words, lists, np.zeros(len(texts)), lists.firsts, ())
    owners = rng.integers(len(texts), size=count)
    starts = rng.integers(draft.text.lengths[owners] + 1)
    stops = np.minimum(starts + rng.integers(3, size=count), draft.text.lengths[owners])
    new = Ragged.from_rows([rng.choice(draft.text.values, rng.integers(3)) for _ in owners])
    return draft, Proposals.of(owners, starts, stops, new, {})


def test_a_trigrams_change_in_a_window_is_that_in_the_whole_utterance():
    texts = random_sentences(0, 60, WORDS)
    model = train_kneser_ney(Corpus.of(texts), 3, quiet=True)
    texts = ["", *texts[:5], " ".join(texts)]
    draft, proposals = random_proposals(texts, 300)
    expected = []
    for row, u in enumerate(proposals.owners):
        words = texts[u].split()
        new = [draft.words.names[x] for x in proposals.new[row]]
        words[proposals.starts[row] : proposals.stops[row]] = new
        expected.append(np.diff(model.sentence_costs(Corpus.of([texts[u], " ".join(words)])))[0])
    found = cost_changes(ModelCost(model), draft, proposals)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_model_reads_a_few_short_windows_however_long_the_utterance():
    draft, proposals = random_proposals([" ".join(WORDS * 160)], 5000)
    logits, model = np.random.default_rng(0).random(5000), Listening([])
    features = defaultdict(lambda: np.zeros(5000))
    rows, _ = consult(model, draft, proposals, features, logits)
    assert logits.argmax() in rows
    assert 400 < len(rows) < 500
    assert max(model.lengths) < 45


def utterances(nouns):
    """The recogniser always writes "pail". Only the noun says if that is right."""
    for noun, is_pale in nouns:
        ref = f"we saw the {'pale' if is_pale else 'pail'} {noun} there"
        yield {"id": noun, "ref": ref, "hyps": [ref.replace("pale", "pail")]}


@pytest.mark.parametrize("knows", [True, False])
def test_fit_keeps_the_opinion_of_a_model_that_knows_more(tmp_path, monkeypatch, knows):
    rng = random.Random(0)
    nouns = [("".join(rng.choices("bdfgkmnrstvz", k=9)), rng.random() < 0.5) for _ in range(280)]
    train, dev, test = (list(utterances(x)) for x in (nouns[:40], nouns[40:240], nouns[240:]))
    known = [x["ref"] for x in (train + dev + test if knows else train)]
    model = ModelCost(train_kneser_ney(Corpus.of(known), 3, quiet=True))
    top = TopOfList(model, WeightedSum({"rank": Rank()}, {"rank": 1.0}), "rank")
    offers = [("pretrained LM", {PRETRAINED: top})]
    monkeypatch.setattr("rescore.fitting.parts.Parts.offers", lambda *_: offers)
    folder = write(
        tmp_path,
        train="".join(f"{x['ref']}\n" for x in train),
        dev="".join(f"{json.dumps(x)}\n" for x in dev),
    )
    fitted = rescore.fit(folder / "train", folder / "dev")
    fitted.system.save(folder / "system")
    found = rescore.System.load(folder / "system").run(NBest.of({x["id"]: x["hyps"] for x in test}))
    wrong = sum(text != x["ref"] for text, x in zip(found, test, strict=True))
    step = fitted.steps[-1]
    assert step.part == "pretrained LM on edits"
    if knows:
        assert step.kept and step.wer < 1 and wrong <= 1
    else:  # No fold's opinion has seen its own references.
        assert step.wer > 6 and wrong > 10
