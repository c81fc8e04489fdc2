"""The HTML report: one file that needs no network."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lm.files import StrPath, write_text
from rescore.costs.dev import Dev
from rescore.formats.source import Data
from rescore.system.result import Result
from rescore.system.system import System, as_system
from rescore.wer.compare import FIRST_PASS
from rescore.wer.explain import explain
from rescore.wer.groups import SPEAKER, Groups
from rescore.wer.oracle import Oracle, first_pass
from rescore.wer.report import Report
from rescore.wer.summary import Rules, Scored
from rescore.wer.transcripts import read_transcripts

MAX_LISTED = 20_000  # Utterances. Past this, those that changed, or have most errors, are kept.
_TOP = 10


def write_page(path: StrPath, report: Report, data: StrPath | None = None) -> None:
    """Write a report's page, with charts for the `utt2*` tables of the directory `data` too."""
    write_text(path, _render(_with_tables(report, data), data))


def write_system_page(
    path: StrPath,
    system: System | StrPath,
    dev: Dev | Data,
    data: StrPath | None = None,
    result: Result | None = None,
) -> Report:
    """Write the page that compares a system with the first pass, and explains its choices.

    `data` is the directory with the `utt2*` tables, if `dev` has been read already. `result` is the
    system's on those lists, if it has been run, or cross-validated.
    """
    system = as_system(system)
    if not isinstance(dev, Dev):
        source = system.source(dev)
        dev, data = Dev.read(source), data or source.folder
    dev = dev.normalised(system.normaliser)
    dev.check(system.normaliser)
    lists, ran = dev.lists, result or system.run(dev.lists)
    tokens = system.normaliser(ran.transcripts) if system.normaliser else ran.transcripts
    references = read_transcripts(replace(dev.references, ids=lists.utterances))
    systems = first_pass(replace(lists, written=None)), read_transcripts(tokens)
    models = filter(None, (column.forward_model for column in system.columns.values()))
    report = Report(
        [FIRST_PASS, "Rescoring"],
        Scored.of(references, systems, "strict", Rules()),
        Groups(references, data).speakers(),
        vocab=next((model.vocab for model in models), None),
        oracle=Oracle.of(lists, dev.errors, len(dev.references.sentences.values)),
    )
    columns = [
        {
            "name": name,
            "weight": ran.scorer.weights[name],
            "about": ran.scorer.columns[name].describe(),
        }
        for name in ran.costs
    ]

    def reasons(utterances: np.ndarray) -> dict[str, Any]:
        return {"columns": columns, "reasons": explain(ran, dev, utterances)}

    write_text(path, _render(_with_tables(report, data), data, reasons))
    return report


def _with_tables(report: Report, data: StrPath | None) -> Report:
    speakers = {SPEAKER: report.speakers} if report.speakers else {}
    groups = {**Groups(report.scored.references, data).found(), **speakers, **report.groups}
    return replace(report, groups=groups, top=report.top or _TOP)


def _render(
    report: Report,
    data: StrPath | None,
    reasons: Callable[[np.ndarray], dict[str, Any]] | None = None,
    tuned_here: bool = False,
) -> str:
    import jinja2

    first, last = report.scored.alignments[0].errors, report.scored.alignments[-1].errors
    # Changes come first, and among them the utterances that one system has quite right.
    kinds = np.where(first == last, 2, np.minimum(first, last) > 0)
    listed = np.lexsort((-last, -np.abs(last - first), kinds))[:MAX_LISTED]
    labels = ["First pass" if name == FIRST_PASS else name for name in report.names]
    if reasons:
        labels[-1] = "Rescored"
    rows = list(report.utterance_rows(listed))
    content = {
        "labels": labels,
        "fields": list(rows[0]),
        "utterances": [list(row.values()) for row in rows],
        **(reasons(listed) if reasons else {}),
    }
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("rescore.wer"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    source = Path(data or report.scored.references.text.source)
    return pages.get_template("page.html").render(
        title="/".join(source.parts[-2:]),
        report=report,
        facts=report.as_dict(),
        labels=labels,
        tuned_here=tuned_here,
        listed=len(listed),
        # With no "<" left, no word can end the script element that holds it.
        content=json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace(
            "<", r"\u003c"
        ),
        log=math.log,
    )
