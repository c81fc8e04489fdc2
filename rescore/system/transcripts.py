"""A system's transcripts in the forms that pipelines use: text, JSON lines, CTM and subtitles."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lm.errors import InputError
from lm.files import StrPath, open_output
from rescore.formats.outcomes import Outcome, ctm_lines, outcome_line
from rescore.formats.outputs import check_outputs, output_folder
from rescore.formats.records import recording_of
from rescore.formats.source import Data, ListSource
from rescore.formats.subtitles import subrip, webvtt
from rescore.system.live import answer_lines
from rescore.system.rescoring import Rescorer
from rescore.system.system import System, as_phrase_list, as_system
from rescore.system.views import outcomes_of, result_lines

if TYPE_CHECKING:
    from rescore.edits.phrase_list import AnyPhrases

_WRITERS: dict[str, Callable[[Sequence[Outcome]], Iterable[bytes]]] = {
    "text": lambda xs: (" ".join([x.record.id, *x.words]).encode() + b"\n" for x in xs),
    "jsonl": lambda xs: map(outcome_line, xs),
    "ctm": lambda xs: map(str.encode, ctm_lines(xs)),
    "srt": lambda xs: map(str.encode, subrip(x.timed_words() for x in xs)),
    "vtt": lambda xs: map(str.encode, webvtt(x.timed_words() for x in xs)),
}


def write_transcripts(
    system: System | StrPath,
    data: Data,
    out: StrPath = "-",
    to: str = "text",
    *,
    folder: StrPath | None = None,
    edits: bool = True,
    phrases: "AnyPhrases | None" = None,
    **tables: StrPath | None,
) -> None:
    """Write the transcripts to the file `out`, or into `folder` with a file for each recording.

    `to` is text, jsonl, ctm, srt or vtt. `tables` are the files that `rescore_nbest` writes. From
    JSON lines on a pipe to standard output, each line is answered as it arrives.
    """
    if to not in _WRITERS:
        raise InputError(f"{to!r} is not a form of transcripts. Use one of {', '.join(_WRITERS)}.")
    check_outputs([None if folder else out, *tables.values()], [system, data, phrases], "table")
    ready = as_system(system)
    sure = to in ("jsonl", "ctm") and bool(ready.calibration)
    rescorer = Rescorer(ready, edits, as_phrase_list(phrases, edits), sure, **tables)
    source = replace(ready.source(data), whole_context=to != "text" or bool(folder))
    if folder:
        with output_folder(folder, "transcripts", [system, data, phrases]) as scratch:
            for name, outcomes in _by_recording(_outcomes(rescorer, source)).items():
                _write(scratch / _file_name(name, to), _WRITERS[to](outcomes))
    elif to in ("text", "jsonl") and str(out) == "-" and source.is_live:
        answer_lines(rescorer, source, to)
    elif to in ("text", "jsonl"):
        _write(out, rescorer.over(source, lambda result: result_lines(result, to)))
    else:
        outcomes = _outcomes(rescorer, source)
        if to != "ctm" and (count := len(_by_recording(outcomes))) > 1:
            outcomes[0].timed_words()  # No times is the likelier trouble.
            raise InputError(
                f"{source.path}: has {count} recordings, and subtitles are of one. Pass --folder, "
                "for a file each."
            )
        _write(out, _WRITERS[to](outcomes))


def _outcomes(rescorer: Rescorer, source: ListSource) -> list[Outcome]:
    batches = rescorer.over(source, lambda result: list(outcomes_of(result)))
    return [outcome for batch in batches for outcome in batch]


def _by_recording(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    recordings: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        recordings.setdefault(recording_of(outcome.record), []).append(outcome)
    return recordings


def _file_name(recording: str, to: str) -> str:
    """Never a path, nor hidden."""
    plain = re.sub(r"^\.|[/\\:%]", lambda mark: f"%{ord(mark[0]):02X}", recording)
    return f"{plain}.{'txt' if to == 'text' else to}"


def _write(path: StrPath, lines: Iterable[bytes]) -> None:
    with open_output(path) as stream:
        stream.writelines(lines)
