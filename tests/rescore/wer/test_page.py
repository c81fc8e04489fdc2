"""The page, used in a browser as a reader would."""

import random
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lm.corpus import Corpus
from rescore.costs.columns import TableCost, WordCount
from rescore.costs.dev import Dev
from rescore.costs.weighted import WeightedSum
from rescore.data.lists import NBest
from rescore.edits.rendering import Edit
from rescore.system.shortlist import Shortlist
from rescore.system.system import System
from rescore.text.normaliser import TextNormaliser
from rescore.wer.page.writing import write_system_page

from support import needs, random_sentences, run, write

pytestmark = needs("chromium", "playwright")

SCRIPT = "</script><script>document.title='hacked'</script><!--<img/src=x>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file or an address. No script may fail, and nothing else may be fetched."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(20_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda x: x.is_navigation_request() or faults.append(x.url))

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path if isinstance(path, str) else path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def listed(page):
    return texts(page, ".about b")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tab(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name} \\d"))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of each four utterances, rescoring fixes two, breaks one, and cannot get one right."""
    text = words = costs = domains = ""
    for i in range(2400):
        ends = [("cat", "car"), ("cats", "car"), ("car", "cart"), ("bar", "jar")][i % 4]
        text += f"u{i} a red car\n"
        words += f"u{i}-1 a red {ends[0]}\nu{i}-2 a red {ends[1]}\n"
        costs += f"u{i}-1 {1 if i % 4 == 3 else 5}\nu{i}-2 3\n"
        domains += f"u{i} {'worst' if i == 2398 else f'd{i // 4}'}\n"
    data = tmp_path_factory.mktemp("report")
    write(data, text=text, words_text=words, mine=costs, utt2domain=domains)
    columns = {"mine": TableCost("mine"), "word_count": WordCount()}
    System(columns, {"mine": 0.5, "word_count": 1.0}).save(data / "system")
    assert "Rescoring is better" in run("report", data / "system", data, data / "page.html")
    return data / "page.html"


def test_totals_and_tabs(visit, report):
    page = visit(report)
    assert texts(page, ".tile b") == ["25.00% WER", "16.67% WER", "8.33% WER"]
    tabs = "All 2,400|Fewer errors 1,200|More errors 600|As many errors 600|Right in both 0"
    assert texts(page, "#tabs button") == tabs.split("|")
    assert page.locator("*").count() < 1000  # Only what has been asked for is drawn.


def test_the_commonest_substitution_opens_its_utterances(visit, report):
    page = visit(report)
    card(page, "Substitutions").get_by_role("link", name="car → cart").click()
    assert tab(page, "All").text_content() == "All 600"
    assert listed(page)[:2] == ["u2", "u6"]
    assert set(texts(page, "mark.sought")) == {"cart"}


def test_search_finds_whole_words_and_ids_on_any_tab(visit, report):
    page = visit(report)
    tab(page, "Fewer errors").click()
    page.get_by_label("Search").fill("u3")
    assert listed(page) == ["u3"]
    page.get_by_label("Search").fill("CAT")
    assert tab(page, "All").text_content() == "All 600"
    page.get_by_label("Whole words").uncheck()
    assert tab(page, "All").text_content() == "All 1,200"


def test_links_and_back_give_the_same_view(visit, report):
    def seen(page):
        opened = texts(page, "[open] .about b")
        pressed = texts(page, "[aria-pressed=true]")
        first_group = card(page, "WER by domain").locator("tbody th").first.text_content()
        return listed(page), opened, pressed, page.input_value("#search"), first_group

    page = visit(report)
    steps = [
        card(page, "WER by domain").get_by_role("button", name="words").click,
        page.locator(".tile.after b a").click,
        lambda: page.get_by_label("Search").press_sequentially("red"),
        tab(page, "More errors").click,
        lambda: (page.click("#more"), page.locator("summary").nth(70).click()),
    ]
    views = []
    for step in steps:
        views.append(seen(page))
        step()
    assert seen(page)[1] == ["u282"]
    other = visit(page.url)
    assert seen(other) == seen(page)
    assert 0 < other.locator("[open]").bounding_box()["y"] < 800
    page.go_back()
    assert seen(page)[1:] == views.pop()[1:]
    for view in reversed(views):
        page.go_back()
        assert seen(page) == view


def test_groups_are_sorted_and_none_is_hidden(visit, report):
    groups = card(visit(report), "WER by domain")
    assert texts(groups, "tbody th")[0] == "worst"
    groups.get_by_role("button", name="Rescoring").click()
    assert texts(groups, "tbody th")[0] == "d599"
    while groups.locator(".more").is_visible():
        groups.locator(".more").click()
    assert (len(texts(groups, "tbody th")), texts(groups, "tbody th")[-1]) == (601, "worst")


def test_an_utterance_says_whether_any_hypothesis_was_right(visit, report):
    page = visit(f"{report.as_uri()}#q=d0&open=u2&open=u3")
    assert texts(page, ".verdict") == [
        "A hypothesis was right, at rank 1.",
        "No hypothesis was right. The best, at rank 1, has 1 error.",
    ]


def test_the_keyboard_keeps_its_place(visit, report):
    page = visit(report)
    groups = card(page, "WER by domain")
    for control in (
        tab(page, "More errors"),
        page.locator("summary").nth(2),
        page.locator("#more"),
        groups.get_by_role("button", name="name"),
        groups.get_by_role("link", name="d1", exact=True),
    ):
        control.focus()
        address = page.url
        page.keyboard.press("Enter")
        assert page.url != address
        assert control.evaluate("element => element === document.activeElement")
    page.get_by_label("Remove the filter").press("Enter")
    assert page.evaluate("document.activeElement.id") == "search"


def test_every_count_opens_what_it_counts(visit, tmp_path):
    """Each utterance is one word, so each count is also one of utterances."""
    rng = random.Random(0)
    text, old, new = (
        "".join(f"u{i} {rng.choice(words)}\n" for i in range(60))
        for words in ("abc", ["a", "b", "c", ""], ["a", "b", "d", ""])
    )
    speakers = "".join(f"u{i} s{i % 3}\n" for i in range(60))
    write(tmp_path, text=text, old=old, new=new, utt2spk=speakers, names="a\nb\n", vocab="a\n")
    options = "--phrases", tmp_path / "names", "--vocab", tmp_path / "vocab"
    run(
        "wer", tmp_path, tmp_path / "old", tmp_path / "new", *options, "--html", tmp_path / "p.html"
    )
    page = visit(tmp_path / "p.html")
    opened = page.locator("header a, .tile p a, td a").evaluate_all("""(links) => links.map((x) => {
        x.click();
        return [x.textContent, document.querySelector("#tabs button").textContent];
    })""")
    counts = [(x.split()[0], y) for x, y in opened if "." not in x]
    assert len(counts) > 40
    assert [y for _, y in counts] == [f"All {x}" for x, _ in counts]


def test_costs_add_up_and_take_the_colour_of_whom_they_favour(visit, tmp_path):
    hypotheses = {"u1": ["a", "a b c"], "u2": ["x", "y", "z", "a b"], "u3": ["x", "a b"]}
    lists = NBest.of(hypotheses, {"ac_cost": [9, 1, 1, 2, 3, 50, 1, np.inf]})
    references = replace(Corpus.of(["a b c", "a b", "a b"]), ids=lists.utterances)
    columns = {"ac_cost": TableCost("ac_cost"), "words": WordCount()}
    quick = WeightedSum({"ac_cost": columns["ac_cost"]}, {"ac_cost": 1.0})
    system = System(columns, {"ac_cost": 0.5, "words": 1 / 3}, shortlist=Shortlist(quick, 2))
    write_system_page(tmp_path / "p.html", system, Dev.of(lists, references))
    page = visit(f"{(tmp_path / 'p.html').as_uri()}#open=u1&open=u2&open=u3")
    assert texts(page, ".rival b") == [
        "It beats the first pass by 3.33, mostly on ac_cost.",
        "It beats the best in the list, which missed the shortlist, so it was never scored.",
        "It beats the best in the list, which is ruled out by ac_cost.",
    ]
    assert texts(page, ".sum.for-choice") == ["+4.00", "+3.33"]
    assert texts(page, "td.for-rival") == ["\u22120.67", "\u22120.34", "\u22120.33"]


def test_written_text_has_only_real_errors_marked_and_edits_have_reasons(visit, tmp_path):
    said = [
        "mara voss paid two hundred twenty dollars today",
        "call the well known ann",
        "我要去北京",
    ]
    heard = ["😀 Marra Voss paid $230, today.", "Call Well-shown Anne!", "我想去北京。"]
    lists = NBest.of({f"u{i}": [text] for i, text in enumerate(heard)})
    dev = Dev.of(lists, replace(Corpus.of(said), ids=lists.utterances))
    system = System({"n": WordCount()}, {"n": 1.0}, normaliser=TextNormaliser(spell_numbers=True))
    edits = [
        Edit(0, "u0", 1, 2, "Marra", "Mara", "phrase", 0.9, "sounds alike"),
        Edit(1, "u1", 0, 1, "Call", "Carl", "phrase", 0.6, "looks alike"),
    ]
    edited = Corpus.of([heard[0].replace("rr", "r"), heard[1].replace("ll", "rl", 1), heard[2]])
    result = replace(
        system.run(lists), edits=edits, transcripts=replace(edited, ids=lists.utterances)
    )
    write_system_page(tmp_path / "p.html", system, dev, None, result, phrases=["Mara Voss", "Carl"])
    page = visit(tmp_path / "p.html")
    assert listed(page) == ["u0", "u1", "u2"]
    assert heard[0] in texts(page, ".lines > span")
    assert texts(page, "#list mark.substitution")[:3] == ["Marra", "$230", "$230"]
    assert sorted(texts(page.locator("summary").nth(1), "mark")[:3]) == ["Anne", "shown", "the"]
    assert texts(page.locator("summary").nth(2), "mark") == ["想", "想"]
    assert texts(page, ".edit") == [
        "Marra → Mara fixed 1 error · phrase: sounds alike · expected to save 0.9",
        "Call → Carl added 1 error · phrase: looks alike · expected to save 0.6",
    ]
    assert texts(card(page, "Edits by source"), "td") == ["2", "1", "1", "0"]
    assert texts(card(page, "Listed phrases"), "td")[-6:] == ["0", "1", "1", "0", "0", "1"]
    assert "Cross-validated" in page.text_content("header")


@pytest.mark.parametrize("width", [340, 1100])
def test_long_names_differ_and_totals_stay_in_view(visit, tmp_path, width):
    text, *outputs = (
        "".join(f"{'long' * 20}{i} {x}\n" for i, x in enumerate(random_sentences(seed)))
        for seed in range(3)
    )
    write(tmp_path, text=text, utt2spk="".join(f"{'long' * 20}{i} {'s' * 90}\n" for i in range(30)))
    folders = [tmp_path / ("chain_" * 9) / f"decode_test_{x}_rescored" for x in ("3gram", "4gram")]
    paths = [write(x, hyp=output) / "hyp" for x, output in zip(folders, outputs, strict=True)]
    run("wer", tmp_path, *paths, "--html", tmp_path / "p.html")
    page = visit(tmp_path / "p.html", width)
    assert texts(page, ".tile h2") == ["3gram", "4gram"]
    figures = page.locator(".tile a, .score, td a")
    assert max(figures.evaluate_all("xs => xs.map(x => x.getBoundingClientRect().right)")) < width
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    card(page, "Deletions").get_by_role("link").first.click()
    assert 0 < page.locator("#filter").bounding_box()["y"] < 800


def test_words_ids_and_labels_stay_text(visit, tmp_path):
    speakers = f"u1 __proto__\n{SCRIPT} {SCRIPT} a&b=%\n"
    write(tmp_path, text=f"u1 a b\n{SCRIPT}\n", hyp=f"u1 a {SCRIPT}\n{SCRIPT}\n", utt2spk=speakers)
    run("wer", tmp_path, tmp_path / "hyp", "--cer", "--html", tmp_path / "p.html")
    page = visit(tmp_path / "p.html")
    assert texts(page, "#tabs button") == ["All 2", "With errors 1", "No errors 1"]
    assert texts(page, "#list mark") == [SCRIPT]
    card(page, "WER by speaker").get_by_role("link", name="a&b").click()
    page.click("summary")
    page.reload()
    assert texts(page, "[open] .about b") == [SCRIPT]
    assert (page.locator("script, img").count(), page.title()[:11]) == (2, "Word errors")
