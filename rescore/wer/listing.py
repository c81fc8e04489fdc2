"""A report in long form: aligned utterances, CSV files and Kaldi's wer_details."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from lm.corpus import Labels
from lm.files import StrPath, write_text
from rescore.text.align import EDIT_NAMES, Alignment
from rescore.wer.breakdown import edit_counts, group_counts
from rescore.wer.report import Report, Row, Selection
from rescore.wer.summary import WordErrors

GAP = "***"
DETAILS = "per_utt", "per_spk", "ops", "wer_bootci"
_COLOURS = {"S": "red", "I": "magenta", "D": "yellow"}


def aligned_lines(report: Report, which: Selection, width: int = 100) -> Iterator[str]:
    """Utterances word over word, with errors in ANSI colours, folded at `width`."""
    ids = report.scored.references.ids
    for i in report.select(which).tolist():
        yield ""
        for name, alignment in zip(report.names, report.scored.alignments, strict=True):
            title = f"{ids[i]}  {name}  {alignment.errors[i]} / {alignment.words[i]} wrong"
            yield click.style(title, bold=True)
            columns = _columns(alignment, i)
            for part in _fold(columns, width - 6):
                colours = [_COLOURS.get(op.strip()) for _, _, op in part]
                for side, label in enumerate(("ref", "hyp", "op ")[: 2 + any(colours)]):
                    cells = (
                        click.style(column[side], fg=colour) if colour else column[side]
                        for column, colour in zip(part, colours, strict=True)
                    )
                    line = " ".join([f"  {label}", *cells])
                    yield (line.replace("C", " ") if side == 2 else line).rstrip()


def write_utterances(path: StrPath, report: Report) -> None:
    write_text(path, _csv(report.utterance_rows(report.select("all"))))


def write_csv(path: StrPath, report: Report) -> None:
    """Write every table into a folder."""
    utterances = report.utterance_rows(report.select("all"))
    systems = zip(report.summary_rows(), report.intervals, strict=True)
    summary = [row | {"low": x.low, "high": x.high} for row, x in systems]
    tables: dict[str, Iterable[Row]] = {"summary": summary, "utterances": utterances}
    if report.difference:
        tables["difference"] = [report.as_dict()["difference"]]
    for name, rows in (tables | report.tables).items():
        write_text(Path(path, f"{name}.csv"), _csv(rows))


def write_details(folder: StrPath, report: Report) -> None:
    """Write the first system's per_utt, per_spk and ops, and wer_bootci, as Kaldi's scoring does.

    With no speakers, each utterance is its own.
    """
    alignment, ids = report.scored.alignments[0], report.scored.references.ids
    files = {
        "per_utt": _per_utt(alignment, ids),
        "per_spk": _per_spk(alignment, report.speakers or Labels.of(ids)),
        "ops": _ops(alignment),
        "wer_bootci": (
            f"Set{n}: %WER {x.value:.2f} 95% Conf Interval [ {x.low:.2f}, {x.high:.2f} ]"
            for n, x in enumerate(report.intervals, 1)
        ),
    }
    for name, lines in files.items():
        write_text(Path(folder, name), "".join(f"{line}\n" for line in lines))


def _csv(rows: Iterable[Row]) -> str:
    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        writer.writerow(map(inert, row.values()))
    return text.getvalue()


def _width(text: str) -> int:
    """In a terminal's cells."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def _columns(alignment: Alignment, row: int) -> list[list[str]]:
    """For each edit, its two words and its letter, centred in one width."""
    refs, hyps = iter(alignment.references[row]), iter(alignment.hypotheses[row])
    columns = []
    for op in alignment.letters(row):
        cells = GAP if op == "I" else next(refs), GAP if op == "D" else next(hyps), op
        widths = list(map(_width, cells))
        spare = zip(cells, (max(widths) - width for width in widths), strict=True)
        columns.append([" " * (n - n // 2) + cell + " " * (n // 2) for cell, n in spare])
    return columns


def _fold(columns: Sequence[list[str]], width: int) -> Iterator[Sequence[list[str]]]:
    start = used = 0
    for i, (_, _, op) in enumerate(columns):
        if used and used + len(op) > width:
            yield columns[start:i]
            start, used = i, 0
        used += len(op) + 1
    yield columns[start:]


def _per_utt(alignment: Alignment, ids: list[str]) -> Iterator[str]:
    for row, (key, counts) in enumerate(zip(ids, alignment.counts.T.tolist(), strict=True)):
        columns = _columns(alignment, row)
        for side, name in enumerate(("ref", "hyp", "op ")):
            yield "  ".join([f"{key} {name}", *(column[side] for column in columns)])
        yield " ".join([key, "#csid", *map(str, counts)])


def _per_spk(alignment: Alignment, speakers: Labels) -> Iterator[str]:
    def line(name: str, kind: str, *cells: object) -> str:
        return f"{name:15} {kind:3} " + " ".join(f"{cell:>10}" for cell in cells)

    yield line("SPEAKER", "id", "#SENT", "#WORD", "Corr", "Sub", "Ins", "Del", "Err", "S.Err")
    groups = sorted(group_counts(alignment, speakers).items())
    for name, x in *groups, ("SUM", WordErrors.of(alignment)):
        name = "_".join(name.split())
        counts = x.correct, x.substitutions, x.insertions, x.deletions, x.errors
        yield line(name, "raw", x.sentences, x.words, *counts, x.wrong_sentences)
        if x.words:
            rates = (f"{100 * count / x.words:.2f}" for count in counts)
            yield line(name, "sys", x.sentences, x.words, *rates, f"{x.ser:.2f}")


def _ops(alignment: Alignment) -> Iterator[str]:
    rows = [
        (name, ref or GAP, hyp or GAP, count)
        for name in sorted(EDIT_NAMES)
        for (ref, hyp), count in edit_counts(alignment, EDIT_NAMES.index(name)).items()
    ]
    # Words of a megabyte must not pad every row.
    left = min(max(len(ref) for _, ref, _, _ in rows), 40)
    right = min(max(len(hyp) for _, _, hyp, _ in rows), 40)
    for name, ref, hyp, count in rows:
        yield f"{name:12}    {ref:>{left}}    {hyp:>{right}}    {count}"
