"""The loops behind edits, against brute force and other libraries."""

import random

import lightgbm
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import rescore
from lm import printing
from lm.corpus import Corpus
from lm.ragged import Ragged
from lm.vocab import SPECIAL
from rescore.costs.lexicon import Lexicon
from rescore.data.lists import NBest
from rescore.edits.alikes import Alikes
from rescore.edits.draft import Draft
from rescore.edits.examples import errors_saved
from rescore.edits.judging import JUDGEMENT, judge
from rescore.edits.proposals import Proposals
from rescore.edits.sounds import similarities, spell
from rescore.edits.trees import Trees
from rescore.edits.votes import VOTES, votes
from rescore.edits.words import Words
from rescore.text.frequencies import frequencies
from rescore.text.normaliser import TextNormaliser

from support import random_sentences

WORDS = [f"w{letter}" for letter in "abcdefg"]


def drafted(utterances, lexicon=None):
    lists = NBest.of(dict(enumerate(utterances)))
    words = Words("en", frequencies("xx"), lexicon).including([*SPECIAL, *WORDS])[0]
    return Draft.of(words, lists, lists.ranks.astype(float), lists.firsts, ())


def texts_of(draft, proposals):
    """For each proposal, its utterance, and the words before and after it is made."""
    for p, u in enumerate(proposals.owners):
        old, new = (
            [draft.words.names[x] for x in row] for row in (draft.text[u], proposals.new[p])
        )
        yield u, old, old[: proposals.starts[p]] + new + old[proposals.stops[p] :]


def random_proposals(rng, draft, count=200):
    owners = np.array(rng.choices(range(len(draft.text)), k=count))
    sizes = draft.text.lengths[owners]
    starts = np.array([rng.randint(0, size) for size in sizes])
    stops = np.minimum(starts + rng.choices(range(3), k=count), sizes)
    ids = draft.words.including(WORDS)[1]
    new = [rng.choices(ids, k=rng.randint(0, 3)) for _ in owners]
    return Proposals.of(owners, starts, stops, Ragged.from_rows(new, np.int32), {})


def misheard(rng, words, every):
    """With slips so far apart that there is one way to align them."""
    heard = list(words)
    for at in range(len(words) - 2, 0, -every):
        slips = [words[at]], [], [f"x{at}"], [words[at], f"y{at}"]
        heard[at : at + 1] = rng.choice(slips)
    return " ".join(heard)


@pytest.mark.parametrize("seed", range(3))
def test_similarity_is_that_of_rapidfuzz(seed):
    rng = random.Random(seed)
    a, b = (["".join(rng.choices("abc", k=rng.randint(0, 20))) for _ in range(300)] for _ in "ab")
    found = similarities(printing.strings(a), printing.strings(b))
    assert found == pytest.approx(list(map(Levenshtein.normalized_similarity, a, b)), abs=1e-6)


def test_the_index_finds_what_a_scan_finds():
    rng = random.Random(0)
    syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
    names = sorted({"".join(rng.choices(syllables, k=rng.randint(3, 5))) for _ in range(3000)})
    slips = []
    for name in rng.sample(names, 200):
        at = rng.randrange(len(name))
        slips.append(name[:at] + rng.choice(["", "a", "k", "st"]) + name[at + 1 :])
    known, heard = spell(names, "en"), spell(slips, "en")
    found = Alikes.of(*known).find(*heard, 4, 1.0)
    hits = 0
    for span in range(len(slips)):
        rows = np.full(len(names), span)
        scan = sum(similarities(x.take(rows), y) for x, y in zip(heard, known, strict=True))
        own = found.spans == span
        scores = (found.letters + found.sounds)[own]
        assert scores == pytest.approx(scan[found.targets[own]]) and (scores >= 1).all()
        hits += np.isclose(scores[:1], scan.max()).any()
    assert hits >= 0.97 * len(slips)


@pytest.mark.parametrize("seed", range(5))
def test_votes_are_changes_in_the_distance_to_whole_hypotheses(seed):
    rng, said = random.Random(seed), [f"s{i}" for i in range(40)]
    lists = [[" ".join(said), *(misheard(rng, said, 6) for _ in range(3))] for _ in range(3)]
    draft = drafted(lists)
    proposals = Proposals.heard(draft)
    cast = dict(zip(VOTES, votes(draft, proposals).T, strict=True))
    assert len(proposals) > 10
    for p, (u, old, new) in enumerate(texts_of(draft, proposals)):
        heard = [text.split() for text in lists[u]]
        changes = [Levenshtein.distance(new, x) - Levenshtein.distance(old, x) for x in heard]
        assert cast["words mean"][p] == pytest.approx(np.mean(changes))
        assert 0 < cast["share for new"][p] <= np.mean(np.less(changes, 0)) + 1e-6


def test_a_proposal_that_no_hypothesis_has_gets_no_backing():
    rng = random.Random(0)
    lists = [random_sentences(seed, 4, WORDS[:3]) for seed in range(20)]
    draft = drafted(lists)
    proposals = random_proposals(rng, draft)
    backing = votes(draft, proposals)[:, VOTES.index("share for new")]
    unheard = [bool(set(new) - set(WORDS[:3])) for _, _, new in texts_of(draft, proposals)]
    assert backing.any() and not backing[unheard].any()


@pytest.mark.parametrize("kind", ["kn", "model-m"])
def test_a_judge_gives_the_change_in_the_whole_sentences_cost(kind):
    model = rescore.train_model(Corpus.of(random_sentences(0, 100, WORDS)), kind, 3)
    lists = [[x] for x in ["", *random_sentences(1, 20, WORDS, 12)]]
    draft = drafted(lists, Lexicon.of(model, TextNormaliser()))
    proposals = random_proposals(random.Random(0), draft)
    _, *sides = zip(*texts_of(draft, proposals), strict=True)
    old, new = (model.sentence_costs(Corpus.of([" ".join(x) for x in side])) for side in sides)
    found = judge([model], draft, proposals)[0][:, JUDGEMENT.index("change")]
    assert found == pytest.approx(new - old, abs=1e-3)


def test_an_unknown_word_costs_a_judge_more_than_a_rare_one():
    model = rescore.train_model(Corpus.of([*random_sentences(0, 100, WORDS[1:]), "wa"]), "kn", 3)
    draft = drafted([["wb waa wc", "wb wa wc"]], Lexicon.of(model, TextNormaliser()))
    assert judge([model], draft, Proposals.heard(draft))[0][0, JUDGEMENT.index("change")] < -10


@pytest.mark.parametrize("is_long", [False, True])
def test_errors_saved_are_those_of_the_whole_utterance(is_long):
    rng = random.Random(0)
    said, heard = random_sentences(0, 20, WORDS), ["", *random_sentences(1, 19, WORDS)]
    if is_long:
        said = [" ".join(f"s{i}" for i in range(300))] * 2
        heard = [misheard(rng, x.split(), 4) for x in said]
    draft = drafted([[x, y] for x, y in zip(heard, said, strict=True)])
    proposals = Proposals.concatenate([Proposals.heard(draft), random_proposals(rng, draft)])
    expected = [
        Levenshtein.distance(said[u].split(), old) - Levenshtein.distance(said[u].split(), new)
        for u, old, new in texts_of(draft, proposals)
    ]
    assert errors_saved(draft, proposals, Corpus.of(said)).tolist() == expected


def test_trees_predict_as_lightgbm_does(monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *x: boosters.append(train(*x)) or boosters[-1])
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=(3000, 4)), rng.integers(-2, 3, size=(3000, 2))])
    inputs = inputs.astype(np.float32)
    targets = inputs[:, 0] * inputs[:, 4] + np.sin(inputs[:, 1]) + (inputs[:, 5] == 0)
    trees = Trees.train(inputs[:2000], targets[:2000], np.ones(2000), num_iterations=30)
    assert trees.predict(inputs) == pytest.approx(boosters[0].predict(inputs), abs=1e-4)
