"""What the page says of a system's choices and edits."""

import random
from dataclasses import dataclass, replace

import numpy as np
import pytest

from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from rescore.costs.columns import ModelCost, TableCost, WordCount
from rescore.costs.dev import Dev
from rescore.data.lists import NBest
from rescore.edits.rendering import Edit
from rescore.system.system import System
from rescore.text.normaliser import TextNormaliser
from rescore.wer.page.effects import errors_saved
from rescore.wer.page.explain import explain
from rescore.wer.page.writing import write_system_page
from rescore.wer.summary import Rules, word_error_rate

from support import random_sentences, refusal, run, write


@pytest.fixture
def dev():
    hypotheses = {f"u{i}": [*random_sentences(i, 9), ""] for i in range(20)}
    lists = NBest.of(hypotheses, {"ac_cost": np.where(np.arange(200) % 7, 1.0, np.inf)})
    return Dev.of(lists, replace(Corpus.of(random_sentences(99, 20)), ids=lists.utterances))


def test_words_add_up_to_columns_and_columns_to_totals(dev):
    model = train_kneser_ney(Corpus.of(random_sentences(0, 200)), 2)
    columns = {"lm": ModelCost(model), "back": ModelCost(model, True), "words": WordCount()}
    weights = {"lm": 1.0, "back": 0.5, "words": -3.0, "ac_cost": 0.1}
    result = System({**columns, "ac_cost": TableCost("ac_cost")}, weights).run(dev.lists)
    # As in cross-validation, the totals are not quite the weighted sums.
    result = replace(result, totals=result.totals + np.random.default_rng(0).random(200))
    casts = explain(result, dev, np.arange(20))
    assert {x.role for cast in casts for x in cast} >= {"first pass", "best in the list"}
    assert any(x.ruled_out for cast in casts for x in cast)
    for cast, first, chosen in zip(casts, dev.lists.firsts, result.chosen, strict=True):
        for x in (x for x in cast if x.margins):
            margin = result.totals[first + x.rank - 1] - result.totals[chosen]
            assert sum(x.margins) / 100 == pytest.approx(margin, abs=0.03)
            assert list(map(sum, x.words.margins[:3])) == x.margins[:3]
            assert list(filter(None, x.words.rival)) == x.text.split()
            assert list(filter(None, x.words.choice)) == dev.lists.hypotheses[chosen]


def test_off_its_topic_no_costs_are_given_as_the_reason(dev):
    result = System({"n": WordCount()}, {"n": 1.0}).run(dev.lists)
    casts = explain(replace(result, strays=np.arange(20) < 5), dev, np.arange(20))
    told = [any("topic" in (x.ruled_out or "") for x in cast) for cast in casts]
    assert told == [True] * 5 + [False] * 15


def test_report_listens_for_phrases_unless_edits_are_off(tmp_path):
    write(tmp_path, text="u1 call tobias wendeborn\n", words_text="u1-1 call tobias wendeborne\n")
    write(tmp_path, names="Tobias Wendeborn\n")
    System({"n": WordCount()}, {"n": 1.0}, normaliser=TextNormaliser()).save(tmp_path / "system")
    given = tmp_path / "system", tmp_path, tmp_path / "p.html", "--phrases", tmp_path / "names"
    assert run("report", *given).count("Phrase recall 100.00") == 1
    assert run("report", *given, "--no-edits").count("Phrase recall 0.00") == 2


def test_each_edit_is_credited_with_the_errors_it_saves():
    rng = random.Random(0)
    said = [[f"w{rng.randrange(99)}" for _ in range(length)] for length in (3, 0, 400, 9)]
    heard = [[x if rng.random() < 0.7 else "x" for x in words if x != "w7"] for words in said]
    lists = NBest.of({f"u{i}": [" ".join(words)] for i, words in enumerate(heard)})
    edits, expected = [], []
    for u in sorted(rng.choices([0, 2, 2, 2, 3], k=60)):
        start = rng.randint(0, len(heard[u]))
        stop = min(start + rng.randint(0, 2), len(heard[u]))
        new = said[u][start : start + rng.randint(0, 2)]
        edits.append(Edit(u, f"u{u}", start, stop, "", " ".join(new), "alike", 1.0, ""))
        texts = heard[u], [*heard[u][:start], *new, *heard[u][stop:]]
        before, after = (word_error_rate([" ".join(said[u])], [" ".join(x)]).errors for x in texts)
        expected.append(before - after)
    result = replace(System({"n": WordCount()}, {"n": 1.0}).run(lists), edits=edits)
    references = Corpus.of(list(map(" ".join, said)))
    assert errors_saved(result, references, Rules()).tolist() == expected
    assert min(expected) < 0 < max(expected)


def test_a_given_result_is_shown_and_nothing_is_scored_again(tmp_path, dev):
    calls = []

    @dataclass(frozen=True)
    class Slow(TableCost, kind="test-slow-cost"):
        def costs(self, lists):
            calls.append(len(lists.hypotheses))
            return super().costs(lists)

    system = System({"slow": Slow("ac_cost")}, {"slow": 1.0}, risk_scale=1.0)
    held_out = System({"n": WordCount()}, {"n": -1.0}).run(dev.lists)
    own = write_system_page(tmp_path / "a", system, dev).scored.summaries[1].wer
    given = write_system_page(tmp_path / "b", system, dev, None, held_out).scored.summaries[1].wer
    assert calls == [200]
    assert own == dev.wer(system.choose(dev.lists)) != given == dev.wer(held_out.chosen)
    assert f">{given:.2f}</a>" in (tmp_path / "b").read_text()


def test_the_page_never_replaces_an_input(tmp_path):
    write(tmp_path, text="u1 a\n", words_text="u1-1 a\n", names="Ann\n")
    System({"n": WordCount()}, {"n": 1.0}).save(tmp_path / "system")
    names = tmp_path / "names"
    assert "overwrite" in refusal(
        "report", tmp_path / "system", tmp_path, names, "--phrases", names
    )


def test_a_backward_models_words_are_in_reading_order():
    model = train_kneser_ney(Corpus.of(random_sentences(0, 200)), 2)
    *words, end = model.word_costs(Corpus.of(["c b a"]))[0]
    found = ModelCost(model, backward=True).word_costs(Corpus.of(["a b c"]))[0]
    assert found.tolist() == [*words[::-1], end]
