"""Writing the page, for a report or for a system."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from classing.lists import Lists, Phrases
from lm.files import StrPath, write_text
from rescore.costs.dev import Dev
from rescore.formats.outputs import check_outputs
from rescore.formats.source import Data
from rescore.system.result import Result
from rescore.system.system import System, as_phrase_list, as_system
from rescore.wer.compare import FIRST_PASS, listed_phrases
from rescore.wer.groups import SPEAKER, Groups
from rescore.wer.normalise import Normaliser
from rescore.wer.oracle import Oracle, first_pass
from rescore.wer.page.cards import Figures
from rescore.wer.page.content import listed_utterances, page_content, short_labels
from rescore.wer.page.effects import errors_saved
from rescore.wer.page.explain import REST, explain
from rescore.wer.report import Report
from rescore.wer.summary import Rules, Scored
from rescore.wer.transcripts import read_transcripts

_RESCORED = "Rescoring"


def write_page(path: StrPath, report: Report, data: StrPath | None = None) -> None:
    """Write a report's page, with charts for the `utt2*` tables of the directory `data` too."""
    sources = [x.source for x in (report.scored.references.text, *report.scored.hypotheses)]
    check_outputs([path], [*sources, data])
    write_text(path, _render(report, data))


def write_system_page(
    path: StrPath,
    system: System | StrPath,
    dev: Dev | Data,
    data: StrPath | None = None,
    result: Result | None = None,
    *,
    edits: bool = True,
    phrases: Phrases | None = None,
) -> Report:
    """Write the page that compares a system with the first pass, and explains its choices.

    `data` is the directory with the `utt2*` tables, if `dev` has been read already. `result` is
    the system's on those lists by cross-validation, if it was made from them. `phrases` are
    listened for, and scored apart together with the system's own.
    """
    check_outputs([path], [system, dev, data, phrases])
    system = as_system(system)
    if not isinstance(dev, Dev):
        source = system.source(dev)
        dev, data = Dev.read(source), data or source.folder
    dev = dev.normalised(system.normaliser)
    dev.check(system.normaliser)
    given = as_phrase_list(phrases, edits=True)  # Without edits, they are only scored.
    ran = result or system.run(dev.lists, edits=edits, phrases=given if edits else None)
    sought = filter(None, (given, system.editor.phrases if system.editor else None))
    members = [member for x in sought for member in zip(x.classes, x.phrases, strict=True)]
    report = _system_report(system, dev, ran, data, Lists.of(members) if members else None)
    write_text(path, _render(report, data, (ran, dev), cross_validated=result is not None))
    return report


def _system_report(
    system: System, dev: Dev, result: Result, data: StrPath | None, phrases: Phrases | None
) -> Report:
    lists, rules = dev.lists, Rules(False, Normaliser(tokens=system.normaliser))
    references = read_transcripts(replace(dev.written, ids=lists.utterances))
    references = references.with_contexts(lists.contexts or ())
    systems = first_pass(lists), read_transcripts(result.transcripts)
    models = filter(None, (column.forward_model for column in system.columns.values()))
    return Report(
        [FIRST_PASS, _RESCORED],
        Scored.of(references, systems, "strict", rules),
        Groups(references, data).speakers(),
        vocab=next((model.vocab for model in models), None),
        oracle=Oracle.score(references, lists, "strict", rules),
        phrases=listed_phrases(phrases, references, data, rules),
    )


def _render(
    report: Report,
    data: StrPath | None,
    run: tuple[Result, Dev] | None = None,
    cross_validated: bool = False,
) -> str:
    import jinja2

    references, rules = report.scored.references, report.scored.rules
    speakers = {SPEAKER: report.speakers} if report.speakers else {}
    groups = {**Groups(references, data).found(), **speakers, **report.groups}
    labels, listed = short_labels(report.names), listed_utterances(report)
    saved = errors_saved(run[0], references.text, rules) if run else np.zeros(0)
    figures = Figures(report, labels)
    tiles = list(figures.tiles())
    cards = list(figures.cards(groups, run[0].edits if run else (), saved))
    content = page_content(report, listed, groups.values(), cards, figures.links)
    content["labels"] = labels
    if run:
        content["reasons"] = _reasons(*run, listed, saved)

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("rescore.wer.page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = [
        name if name == FIRST_PASS else x for name, x in zip(report.names, labels, strict=True)
    ]
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return pages.get_template("page.html").render(
        title="/".join(Path(data or references.text.source).parts[-2:]),
        report=report,
        verdict=report.verdict_on(names),
        labels=labels,
        tiles=tiles,
        links=figures.links,
        cross_validated=cross_validated,
        listed=len(listed),
        content=text.replace("<", r"\u003c"),  # With no "<" left, no word can end its element.
    )


def _reasons(result: Result, dev: Dev, listed: np.ndarray, saved: np.ndarray) -> dict[str, Any]:
    edits: list[list[tuple]] = [[] for _ in range(len(result))]
    for x, count in zip(result.edits, saved.tolist(), strict=True):
        edits[x.utterance].append((x.old, x.new, x.source, x.reason, round(x.gain, 2), count))
    scorer = result.scorer
    columns = [
        (name, scorer.weights[name], scorer.columns[name].describe()) for name in result.costs
    ]
    return {
        "columns": [*columns, (REST, None, "what weights tuned without this utterance change")],
        "ranks": (result.lists.ranks[result.chosen[listed]] + 1).tolist(),
        "rivals": explain(result, dev, listed),
        "edits": [edits[u] for u in listed.tolist()],
    }
