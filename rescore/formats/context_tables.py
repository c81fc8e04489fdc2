"""What a data directory holds of its lists' context and details, beside Kaldi's N-best tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Self

from lm.corpus import Labels
from lm.errors import InputError
from lm.files import StrPath, open_output, split_words, write_text
from rescore.data.context import Context, Details
from rescore.data.directory import LabelTable, find_table, read_phrases
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.formats.gathering import records_of
from rescore.formats.json_lines import entry_of, json_line, read_json_lines
from rescore.formats.recordings import seconds
from rescore.formats.records import NO_CONTEXT, NO_DETAILS, Record, placed_lines

DETAILS = "nbest/details.jsonl"  # The lists as JSON lines, less what other tables hold.


@dataclass(frozen=True)
class ContextTables:
    phrases: Mapping[str, list[str]]
    details: Mapping[str, Record]
    speakers: Mapping[str, str]
    segments: Mapping[str, tuple[str, float, float | None]]

    @classmethod
    def read(cls, lists: StrPath, folder: StrPath, kaldis: bool) -> Self:
        """From where the `lists` are, or else from `folder`. Kaldi's own tables only if asked."""

        def find(name: str) -> Path | None:
            return find_table(lists, name) or find_table(folder, name)

        details = find_table(lists, DETAILS) or find_table(lists, Path(DETAILS).name)
        speakers, segments = (find(name) if kaldis else None for name in ("utt2spk", "segments"))
        return cls(
            read_phrases(lists) or read_phrases(folder) or {},
            {record.id: record for record in read_json_lines(details)} if details else {},
            LabelTable(speakers).by_id if speakers else {},
            _read_segments(segments) if segments else {},
        )

    def added_to(self, lists: NBest) -> NBest:
        if self.details:
            lists = replace(lists, details=self._details(lists))
            states = [(x.state or "") if x else "" for x in map(self.details.get, lists.utterances)]
            lists = lists.with_states(Labels.of(states)) if any(states) else lists
        if not (self.phrases or self.details or self.speakers or self.segments):
            return lists
        contexts = map(self._context, lists.utterances, lists.contexts or repeat(NO_CONTEXT))
        return replace(lists, contexts=list(contexts))

    def _context(self, key: str, context: Context) -> Context:
        context = self.details[key].context if key in self.details else context
        if key in self.segments and context.start is None:
            recording, start, end = self.segments[key]
            context = replace(context, recording=recording, start=start, end=end)
        speaker = self.speakers.get(key, key)  # In Kaldi, an unknown speaker is the utterance.
        return replace(
            context,
            speaker=context.speaker or (None if speaker == key else speaker),
            phrases=(*context.phrases, *self.phrases.get(key, ())),
        )

    def _details(self, lists: NBest) -> list[Details]:
        details: list[Details] = []
        lengths = lists.hypotheses.sentences.lengths.tolist()
        for key, size in zip(lists.utterances, lists.sizes.tolist(), strict=True):
            record = self.details.get(key)
            own = (
                [hyp.details for hyp in record.hypotheses[:size]] if record else [NO_DETAILS] * size
            )
            words = lengths[len(details) : len(details) + size]
            if record and words != [len(split_words(hyp.text)) for hyp in record.hypotheses[:size]]:
                raise InputError(
                    f"{record.place}: is not the list that {lists.hypotheses.source} has for "
                    f"{key!r}. Convert the lists again, or remove this file."
                )
            details += own
        return details


def write_context_tables(lists: NBest, folder: Path) -> None:
    contexts = dict(zip(lists.utterances, lists.contexts or (), strict=False))
    tables = {
        "utt2phrases": [(key, phrase) for key, x in contexts.items() for phrase in x.phrases],
    }
    if any(x.speaker for x in contexts.values()):
        tables["utt2spk"] = [(key, x.speaker or key) for key, x in contexts.items()]
    if (states := lists.hypotheses.states) and all(states.names):
        own = (states.names[state] for state in states.ids[lists.firsts].tolist())
        tables["utt2state"] = list(zip(lists.utterances, own, strict=True))
    for name, rows in tables.items():
        if rows:
            write_text(
                folder / name, "".join(" ".join([k, *split_words(x)]) + "\n" for k, x in rows)
            )


def write_details(lists: NBest, folder: Path) -> None:
    rest = [replace(x, speaker=None, phrases=()) for x in lists.contexts or ()]
    states = lists.hypotheses.states
    lacks_states = states and not all(states.names)  # As utt2state may not.
    if (
        lists.details
        or lacks_states
        or "confidence" in lists.costs
        or rest.count(NO_CONTEXT) < len(rest)
    ):
        others = {name: x for name, x in lists.costs.items() if name not in RECOGNISER_COSTS}
        records = records_of(replace(lists, costs=others, contexts=rest))
        with open_output(folder / DETAILS) as stream:
            stream.writelines(json_line(entry_of(record)) for record in records)


def _read_segments(path: StrPath) -> dict[str, tuple[str, float, float | None]]:
    segments = {}
    for place, line in placed_lines(path):
        try:
            key, recording, start, end = split_words(line)[:4]
            segments[key] = recording, seconds(start), None if float(end) == -1 else seconds(end)
        except ValueError:
            raise InputError(
                f"{place}: expected an id, a recording, and a start and an end in seconds. "
                "Correct the row."
            ) from None
    return segments
