"""The page, and the explanations on it."""

import html
import json
import os
import re
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest

from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from rescore.costs.columns import ModelCost, TableCost, WordCount
from rescore.costs.dev import Dev
from rescore.data.lists import NBest
from rescore.system.system import System
from rescore.wer.explain import explain
from rescore.wer.page import write_system_page

from support import needs, random_sentences, run, write

SCRIPT = "</script><script>document.title='hacked'</script><!--<img/src=x>"

# Uses the page as a reader would, and leaves what it saw in the document.
READER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const seen = {tiles: texts(".tile b"), tabs: texts("#tabs button"), why: texts(".why b"),
              totals: texts(".why .sum"), nodes: all("*").length};
all("#tabs button").at(-1).click();
all("#more")[0].click();
seen.listed = all(".utterance").length;
Object.assign(all("#search")[0], {value: "HACKED"}).dispatchEvent(new Event("input"));
Object.assign(seen, {found: texts(".about"), marks: texts("#list mark")});
all("#search")[0].value = "";
all("[data-table]").at(-1).click();
Object.assign(seen, {group: texts("#group"), inGroup: texts("#tabs button").at(-1),
                     title: document.title, scripts: all("script, img").length});
document.body.replaceChildren(Object.assign(document.createElement("pre"),
                                            {textContent: JSON.stringify(seen)}));
</script>"""


def browse(page):
    page.write_text(page.read_text() + READER)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{x}" for x in flags.split()), f"--user-data-dir={page}.profile"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))


@needs("chromium")
def test_ten_thousand_utterances_in_a_browser(tmp_path):
    """Rescoring fixes two utterances in four, breaks one and leaves one."""
    text = words = costs = domains = ""
    for i in range(10_000):
        key, wrong = (SCRIPT, SCRIPT) if i == 0 else (f"u{i}", "x")
        first, second = (wrong, "c") if i % 4 < 2 else ("c", wrong)
        text += f"{key} a b c\n"
        words += f"{key}-1 a b {first}\n{key}-2 a b {second}\n"
        costs += f"{key}-1 {1 if i % 4 == 3 else 5}\n{key}-2 3\n"
        domains += f"{key} {SCRIPT if i < 8 else 'plain'}\n"
    write(tmp_path, text=text, words_text=words, mine=costs, utt2domain=domains)
    columns = {"mine": TableCost("mine"), "word_count": WordCount()}
    System(columns, {"mine": 0.5, "word_count": 1.0}).save(tmp_path / "system")
    page = tmp_path / "page.html"
    assert "Rescoring is better" in run("report", tmp_path / "system", tmp_path, page)
    assert not re.search(r"https?:|url\(|@import", page.read_text())

    seen = browse(page)
    assert seen["tiles"] == ["16.67% WER", "8.33% WER", "0.00% WER"]
    assert seen["tabs"] == ["Fixed 5,000", "Broken 2,500", "Still wrong 0", "All 10,000"]
    assert seen["why"] == ["It beats the first pass (1 error) by 1.00, mostly on mine."]
    assert seen["totals"] == ["+1.00", "·", "+1.00"]
    assert seen["nodes"] < 1000  # Only the utterances in view are drawn.
    assert seen["listed"] == 60
    assert SCRIPT + SCRIPT in seen["found"] and SCRIPT in seen["marks"]
    assert (len(seen["found"]), seen["group"], seen["inGroup"]) == (8, [f"{SCRIPT} ✕"], "All 8")
    assert (seen["scripts"], seen["title"][:11]) == (3, "Word errors")


@needs("chromium")
def test_one_system_in_a_browser(tmp_path):
    write(tmp_path, text="u1 a b\nu2\n", hyp=f"u1 a {SCRIPT}\nu2\n", utt2spk="u1 A\nu2 B\n")
    run("wer", tmp_path, tmp_path / "hyp", "--cer", "--html", tmp_path / "page.html")
    seen = browse(tmp_path / "page.html")
    assert (seen["tiles"], seen["tabs"]) == (["50.00% WER"], ["Wrong 1", "Right 1", "All 2"])
    assert (seen["marks"], seen["scripts"]) == ([SCRIPT], 3)


@pytest.fixture
def dev():
    hypotheses = {f"u{i}": [*random_sentences(i, 9), ""] for i in range(20)}
    references = Corpus.of(random_sentences(99, 20))
    lists = NBest.of(hypotheses, {"ac_cost": np.where(np.arange(200) % 7, 1.0, np.inf)})
    return Dev.of(lists, Corpus(references.words, references.sentences, lists.utterances))


def test_words_add_up_to_columns(dev):
    model = train_kneser_ney(Corpus.of(random_sentences(0, 200)), 2)
    columns = {
        "lm": ModelCost(model),
        "back": ModelCost(model, backward=True),
        "words": WordCount(),
    }
    weights = {"lm": 1.0, "back": 0.5, "words": -3.0, "ac_cost": 0.1}
    system = System({**columns, "ac_cost": TableCost("ac_cost")}, weights)
    chosen = system.choose(dev.lists)
    casts = explain(system.run(dev.lists), dev, np.arange(20))
    assert {x["role"] for cast in casts for x in cast} >= {"chosen", "first pass", "best in list"}
    assert any(x["costs"][3] is None for cast in casts for x in cast)
    for cast, row in zip(casts, chosen, strict=True):
        assert cast[0]["text"].split() == dev.lists.hypotheses[row]
        assert len({x["text"] for x in cast}) == len(cast) > 1
        for x in cast:
            assert list(map(sum, x["wordCosts"][:3])) == pytest.approx(x["costs"][:3], abs=0.01)
            *backward, end = 0.5 * model.word_costs(Corpus.of([x["text"][::-1]]))[0]
            assert x["wordCosts"][1] == pytest.approx([*backward[::-1], end], abs=0.001)


def test_lists_are_scored_once_or_not_at_all(tmp_path, dev):
    calls = []

    @dataclass(frozen=True)
    class Slow(TableCost, kind="test-slow-cost"):
        def costs(self, lists):
            calls.append(len(lists.hypotheses))
            return super().costs(lists)

    system = System({"slow": Slow("ac_cost")}, {"slow": 1.0}, risk_scale=1.0)
    report = write_system_page(tmp_path / "a", system, dev)
    write_system_page(tmp_path / "b", system, dev, result=system.run(dev.lists))
    assert calls == [200, 200]
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert report.scored.summaries[1].wer == dev.wer(system.choose(dev.lists))
