"""A result, an utterance at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lm.ragged import Ragged
from rescore.data.directory import text_lines
from rescore.formats.gathering import records_of
from rescore.formats.outcomes import Change, Outcome, outcome_line
from rescore.system.result import Result


def outcomes_of(result: Result) -> Iterator[Outcome]:
    lists, sure = result.lists, result.confidences
    changes: dict[int, list[Change]] = {}
    for x in result.edits:
        change = Change(x.start, x.stop, x.old, x.new, x.source, x.gain, x.reason)
        changes.setdefault(x.utterance, []).append(change)
    untimed = (
        np.array([not x.times for x in lists.details])
        if lists.details
        else np.ones(lists.offsets[-1], bool)
    )
    timed = np.where(untimed[result.chosen], lists.cheapest(untimed), result.chosen)
    pairs = lists.select(Ragged.from_matrix(np.column_stack([result.chosen, timed])))
    ranks = lists.ranks[result.chosen].tolist()
    for u, record in enumerate(records_of(pairs)):
        yield Outcome(
            replace(record, hypotheses=record.hypotheses[:1]),
            ranks[u] + 1,
            result.transcripts[u],
            changes.get(u, ()),
            record.hypotheses[1],
            float(sure.utterances[u]) if sure else None,
            sure.words[u].tolist() if sure else None,
        )


def result_lines(result: Result, to: str) -> bytes:
    """As text or as JSON lines."""
    if to == "text":
        return text_lines(result.transcripts)
    return b"".join(map(outcome_line, outcomes_of(result)))


def change_lines(result: Result) -> bytes:
    """Tab-separated rows of the id, the old words, the new ones, the source and the gain."""
    rows = (map(_as_cell, (x.id, x.old, x.new, x.source, f"{x.gain:.2f}")) for x in result.edits)
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def _as_cell(text: str) -> str:
    """So that a spreadsheet takes no words for a formula."""
    return f"'{text}" if re.match(r"[=@]|[-+](?![\d.]*$)", text) else text
