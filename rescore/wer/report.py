"""Everything that `rescore wer` can say about one system, or two."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from lm.corpus import Labels
from lm.files import StrPath
from rescore.data import LabelTable
from rescore.wer.bootstrap import Difference, Interval, paired_difference, rate_interval
from rescore.wer.details import write_details
from rescore.wer.summary import Mode, Rules, Scored
from rescore.wer.transcripts import read_transcripts


@dataclass(frozen=True)
class Report:
    scored: Scored
    speakers: Labels | None

    @cached_property
    def intervals(self) -> list[Interval]:
        return [rate_interval(x.errors, x.words, self.speakers) for x in self.scored.alignments]

    @cached_property
    def difference(self) -> Difference | None:
        first, *others = self.scored.alignments
        if not others:
            return None
        return paired_difference(first.errors, others[0].errors, first.words, self.speakers)

    def write_details(self, folder: StrPath) -> None:
        ids = self.scored.references.ids
        write_details(folder, self.scored.alignments[0], ids, self.speakers, self.intervals)

    def as_dict(self) -> dict[str, object]:
        systems = [
            {"wer": x.wer, "ser": x.ser, "errors": x.errors, "words": x.words, **asdict(x)}
            | {"interval": asdict(interval)}
            for x, interval in zip(self.scored.summaries, self.intervals, strict=True)
        ]
        facts: dict[str, object] = {"systems": systems}
        if change := self.difference:
            facts["difference"] = asdict(change) | {"significant": change.significant}
        return facts

    def __str__(self) -> str:
        parts = [f"{x}\n{y}" for x, y in zip(self.scored.summaries, self.intervals, strict=True)]
        return "\n\n".join(parts + [f"Difference {self.difference}"] * bool(self.difference))


def wer_report(
    reference: StrPath,
    hypothesis: StrPath,
    second: StrPath | None = None,
    *,
    mode: Mode = "strict",
    utt2spk: StrPath | None = None,
) -> Report:
    """Score one system, or compare two."""
    systems = [read_transcripts(x) for x in (hypothesis, second) if x is not None]
    scored = Scored.of(read_transcripts(reference), systems, mode, Rules())
    text = Path(scored.references.text.source)
    table = LabelTable(utt2spk) if utt2spk else None
    if not table and text.stem == "text":
        table = LabelTable.find(text.parent, "utt2spk")
    return Report(scored, table.labels(scored.references.ids) if table else None)
