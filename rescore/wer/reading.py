"""References and hypotheses in any format, told by a file's name or else by `format`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath
from rescore.formats.ctm import read_ctm
from rescore.formats.json_lines import read_context, read_id
from rescore.formats.records import field, json_values
from rescore.wer.timed import by_recording, by_segment, read_stm
from rescore.wer.transcripts import Format, Sentences, Transcripts, read_transcripts

_SUFFIXES: dict[str, Format] = {".stm": "stm", ".ctm": "ctm", ".jsonl": "jsonl", ".json": "jsonl"}
_ID_MARK = re.compile(r"[\d_/]|\w[-.]\w")


def read_references(given: Sentences, format: Format | None = None) -> Transcripts:
    """The format "ctm" is taken to be that of the hypotheses alone."""
    if not isinstance(given, str | os.PathLike) or Path(given).is_dir():
        return read_transcripts(given)
    format = _named(given) or (None if format == "ctm" else format)
    if format == "stm":
        segments = read_stm(given)
        scored = [x for x in segments if x.scored]
        found = _of({x.id: x.text for x in scored}, given, format)
        return replace(found, speakers=Labels.of(x.speaker for x in scored), segments=segments)
    if format == "ctm":
        return _of(by_recording(read_ctm(given), ()), given, format)
    if format == "jsonl":
        return _json_lines(given, ("ref", "text"))
    return read_transcripts(given, format)


def read_hypotheses(
    given: Sentences, references: Transcripts, format: Format | None = None
) -> Transcripts:
    if not isinstance(given, str | os.PathLike) or Path(given).is_dir():
        return read_transcripts(given)
    format = _named(given) or format
    if references.segments is not None and format in (None, "stm", "ctm"):
        return _of(by_segment(read_ctm(given), references.segments, given), given, "ctm")
    if format == "stm":
        raise InputError(f"{given}: STM holds references. Give it first, and then the CTM.")
    if format == "ctm":
        return _of(by_recording(read_ctm(given), set(references.ids)), given, format)
    return _json_lines(given, ("text",)) if format == "jsonl" else read_transcripts(given, format)


def require_ids(references: Transcripts, systems: Sequence[Transcripts]) -> None:
    """Refuse references that look like plain sentences, unless some file is known to have ids."""
    if not all(x.assumed for x in (references, *systems)):
        return
    firsts = references.take(np.arange(min(len(references.keys), 1000))).ids
    words = [first for first in firsts if not _ID_MARK.search(first)]
    if 2 * len(words) > len(firsts):
        raise InputError(
            f"{references.text.source}: lines start with words such as {words[0][:40]!r}, where "
            "ids are expected. Pass --format lines for plain sentences, or --format kaldi if these "
            "are ids."
        )


def _named(path: StrPath) -> Format | None:
    name = re.sub(r"\.(gz|bz2|xz|zst|filt)$", "", Path(path).name.lower())
    return _SUFFIXES.get(Path(name).suffix)


def _of(texts: Mapping[str, str], path: StrPath, format: Format) -> Transcripts:
    try:
        text = replace(Corpus.of(list(texts.values())), ids=list(texts), source=str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(read_transcripts(text), format=format)


def _json_lines(path: StrPath, names: Sequence[str]) -> Transcripts:
    """The text is in the first of those fields that any line has."""
    lines: dict[str, tuple[dict, str]] = {}
    for place, entry in json_values(path):
        if (key := read_id(entry, place)) in lines:
            raise InputError(f"{place}: {key!r} is also the id at {lines[key][1]}. Keep one.")
        lines[key] = entry, place
    name = next((x for x in names if any(x in entry for entry, _ in lines.values())), "")
    if lines and not name:
        remedy = "Add it." if "ref" in names else "To score the top of each list, use --nbest."
        raise InputError(f'{path}: no line has a "{names[0]}". {remedy}')
    texts = {key: field(entry, name, str, place) for key, (entry, place) in lines.items()}
    return _of(texts, path, "jsonl").with_contexts([read_context(*x) for x in lines.values()])
