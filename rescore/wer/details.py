"""The files of Kaldi's scoring_kaldi/wer_details, from the same alignment as the summary."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lm.corpus import Labels
from lm.files import StrPath, write_text
from rescore.wer.align import EDIT_NAMES, Alignment
from rescore.wer.bootstrap import Interval
from rescore.wer.breakdown import edit_counts, group_counts
from rescore.wer.summary import WordErrors

GAP = "***"


def write_details(
    folder: StrPath,
    alignment: Alignment,
    ids: list[str],
    speakers: Labels | None,
    intervals: Sequence[Interval],
) -> None:
    """Write per_utt, per_spk, ops and wer_bootci. With no speakers, each utterance is its own."""
    files = {
        "per_utt": _per_utt(alignment, ids),
        "per_spk": _per_spk(alignment, speakers or Labels.of(ids)),
        "ops": _ops(alignment),
        "wer_bootci": (
            f"Set{n}: %WER {x.value:.2f} 95% Conf Interval [ {x.low:.2f}, {x.high:.2f} ]"
            for n, x in enumerate(intervals, 1)
        ),
    }
    for name, lines in files.items():
        write_text(Path(folder, name), "".join(f"{line}\n" for line in lines))


def _per_utt(alignment: Alignment, ids: list[str]) -> Iterator[str]:
    utterances = zip(ids, alignment.spell(GAP), alignment.counts.T.tolist(), strict=True)
    for key, (ref, hyp, edits), counts in utterances:
        widths = [max(len(said), len(heard)) for said, heard in zip(ref, hyp, strict=True)]
        for name, cells in ("ref", ref), ("hyp", hyp), ("op ", ["CSID"[edit] for edit in edits]):
            padded = (
                cell.rjust((width + len(cell) + 1) // 2).ljust(width)
                for cell, width in zip(cells, widths, strict=True)
            )
            yield "  ".join([f"{key} {name}", *padded])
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
        for ref, hyp, count in edit_counts(alignment, EDIT_NAMES.index(name))
    ]
    # Words of a megabyte must not pad every row.
    left = min(max(len(ref) for _, ref, _, _ in rows), 40)
    right = min(max(len(hyp) for _, _, hyp, _ in rows), 40)
    for name, ref, hyp, count in rows:
        yield f"{name:12}    {ref:>{left}}    {hyp:>{right}}    {count}"
