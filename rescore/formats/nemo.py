"""NeMo's manifests, and the `text<TAB>score` rows of its beam search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from rescore.data.context import Context
from rescore.data.lists import AC_COST
from rescore.formats.recordings import hypothesis, label, seconds
from rescore.formats.records import (
    Hypothesis,
    Record,
    checked,
    field,
    json_values,
    laid_out,
    optional_text,
    placed_lines,
    stem,
    to_cost,
)
from rescore.formats.transcripts import likeness

_USED = "text", "pred_text", "beams", "speaker", "id", "ref", "state", "phrases", "hyps"


def is_manifest(entry: dict) -> bool:
    return "pred_text" in entry or "beams" in entry


def manifest_records(path: StrPath) -> Iterator[Record]:
    entries = list(json_values(path))
    ids, names = _ids(entries), _recordings(entries)
    for key, recording, (place, entry) in zip(ids, names, entries, strict=True):
        with laid_out(place, "NeMo's manifest"):
            beams = [hypothesis(text, score=score) for text, score in entry.get("beams") or ()]
            start = seconds(entry.get("offset") or 0)
            end = seconds(start + seconds(entry["duration"])) if entry.get("duration") else None
            others = {name: value for name, value in entry.items() if name not in _USED}
            context = Context(label(entry.get("speaker")), (), recording, None, start, end, others)
            hypotheses = beams or [hypothesis(entry["pred_text"])]
        yield Record(place, key, hypotheses, optional_text(entry, "text", place), None, context)


def manifest_references(path: StrPath) -> Corpus:
    entries = list(json_values(path))
    said = [field(entry, "text", str, place) for place, entry in entries]
    return replace(Corpus.of(said), ids=_ids(entries), source=str(path))


def manifest_beside(path: StrPath) -> Path:
    manifest = Path(path).parent / "manifest.json"
    if not manifest.exists():
        raise InputError(
            f"{path}: NeMo's lists have no ids. Put the manifest that was decoded at {manifest}, "
            "or name it with --references."
        )
    return manifest


def beam_records(path: StrPath, utterances: int) -> Iterator[Record]:
    """Nothing parts the beams, and they need not be of one size. But scores fall within each."""
    rows = []
    for place, line in placed_lines(path):
        text, tab, score = line.rstrip().rpartition("\t")
        if not tab:
            raise InputError(f"{place}: expected words, a tab and a score. Is --format right?")
        rows.append(Hypothesis(text, {AC_COST: to_cost(score, place, -1)}))
    costs = [row.costs[AC_COST] for row in rows]
    rises = [i for i in range(1, len(rows)) if costs[i] < costs[i - 1]]
    splits: list[Sequence[int]] = []
    if utterances and rows and not len(rows) % utterances:
        beam = len(rows) // utterances
        is_sorted = len(rises) < utterances
        if not is_sorted or all(rise % beam == 0 for rise in rises):
            splits.append(range(0, len(rows) + 1, beam))
    if rows and len(rises) == utterances - 1:
        splits.append([0, *rises, len(rows)])
    for bounds in splits:
        beams = [rows[start:stop] for start, stop in pairwise(bounds)]
        if 50 * sum(_is_astray(*pair) for pair in pairwise(beams[:1000])) <= len(beams[:1000]):
            return (Record(str(path), "", beam) for beam in beams)
    raise InputError(
        f"{path}: cannot tell which of its {len(rows)} rows belong to each of {utterances} "
        "utterances. Give the manifest that was decoded, or one that has the beams in it."
    )


def _is_astray(before: Sequence[Hypothesis], after: Sequence[Hypothesis]) -> bool:
    """Whether a row at the border of two beams is much more like the other beam than its own."""
    across = likeness(before[-1].text, after[0].text)
    return any(likeness(beam[0].text, beam[-1].text) < across - 0.3 for beam in (before, after))


def _audio_files(entries: Sequence[tuple[str, dict]]) -> list[str]:
    for place, entry in entries:
        checked(entry, dict, "a line of the manifest", place)
    return [optional_text(entry, "audio_filepath", place) or "" for place, entry in entries]


def _ids(entries: Sequence[tuple[str, dict]]) -> list[str]:
    """The names of the audio files, or line numbers if those repeat."""
    ids = list(map(stem, _audio_files(entries)))
    if len(set(ids) - {""}) < len(ids):
        return [f"utt{number:06}" for number in range(1, len(ids) + 1)]
    return ids


def _recordings(entries: Sequence[tuple[str, dict]]) -> list[str | None]:
    """The names of the audio files, with their folders if those are needed to tell them apart."""
    files = _audio_files(entries)
    names = list(map(stem, files))
    return list(map(label, names if len(set(names)) == len(set(files)) else files))
