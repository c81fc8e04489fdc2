"""Other recognisers' files: the reader of each format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from rescore.data.directory import read_corpus
from rescore.data.lists import NBest
from rescore.formats import decoders, nemo, services
from rescore.formats.ctm import ctm_records
from rescore.formats.detection import detect, is_blank, json_format, result_files
from rescore.formats.gathering import gather
from rescore.formats.json_lines import read_json_lines
from rescore.formats.recordings import numbered, segment
from rescore.formats.records import Record, checked, json_values, laid_out, stem
from rescore.formats.whisper import whisper

_Reader: TypeAlias = Callable[[StrPath], Iterable[Record]]

# The formats in which a file is a recording. These read one of its JSON values.
_RESPONSES: dict[str, Callable[[dict], Iterable[Record]]] = {
    "whisper": whisper,
    "google": services.google,
    "aws": services.aws,
    "azure": services.azure,
    "deepgram": services.deepgram,
    "ibm": services.ibm,
    "assemblyai": services.assemblyai,
    "vosk": decoders.vosk,
}


def read_with_references(
    path: StrPath, format: str, text: StrPath | None = None, tables: Sequence[str] = ()
) -> tuple[NBest, Corpus | None]:
    """The lists, and their references if the format carries them or `text` is given.

    Formats that have no ids take them from `text`, in order. For NeMo's rows it defaults to the
    manifest.json beside them.
    """
    if format not in FORMATS:
        raise InputError(f"{format!r} is not a format of lists. Use one of {', '.join(FORMATS)}.")
    references = read_references(text) if text else None
    if format == "nemo":
        references = references or read_references(nemo.manifest_beside(path))
        records = list(nemo.beam_records(path, len(references)))
    elif format == "espnet":
        records = list(decoders.espnet(path))
    else:
        records = list(chain.from_iterable(map(_READERS[format], result_files(path, format))))
    named = references and references.ids
    lacks_ids = format in ("nemo", "hyporadise") or (format == "vosk" and Path(path).is_file())
    own_names = (name for x in records for name in (x.id, x.context.recording))
    if named and lacks_ids and set(named).isdisjoint(own_names):
        if len(named) != len(records):
            raise InputError(
                f"{path}: has {len(records)} lists and no ids, but {text} has {len(named)} "
                "utterances. Give one for each list, in the same order."
            )
        records = [replace(record, id=key) for record, key in zip(records, named, strict=True)]
    lists, own = gather(records, path, tables)
    return lists, references or own


def read_references(text: StrPath) -> Corpus:
    """From a Kaldi text file, a data directory, a NeMo manifest, or rows of "words (id)"."""
    if any(suffix.startswith(".json") for suffix in Path(text).suffixes[-2:]):
        return nemo.manifest_references(text)
    if Path(text).is_file() and detect(text) == "pocketsphinx":
        lists, _ = gather(decoders.pocketsphinx(text), text)
        return lists.transcripts(lists.firsts)
    return read_corpus(text, ids=True)


def _recordings(format: str, path: StrPath) -> Iterator[Record]:
    """The segments of a file's responses. It is one recording, unless they name their own."""
    recordings: dict[str, list[Record]] = {}
    responses = [(place, checked(x, dict, "a result", place)) for place, x in json_values(path)]
    for place, response in responses:
        found = json_format(response)
        # Words alone, and a stream's messages that have none, do not show their format.
        if found not in (format, None) and response.keys() != {"text"}:
            raise InputError(f"{place}: is in the format {found}, not {format}. Keep them apart.")
        with laid_out(place, f"the format {format}"):
            for record in _RESPONSES[format](response):
                name = record.context.recording or stem(path)
                recordings.setdefault(name, []).append(replace(record, place=place))
    values = [value for _, value in responses]
    if not (recordings or any(map(json_format, values)) or is_blank(values)):
        raise InputError(f"{path}: is not in the format {format}. Keep other files apart.")
    silence = {stem(path): [replace(segment([]), place=str(path))]}
    for name, segments in (recordings or silence).items():
        yield from numbered(segments, name)


_READERS: dict[str, _Reader] = {
    "jsonl": read_json_lines,
    "ctm": ctm_records,
    **{format: partial(_recordings, format) for format in _RESPONSES},
    "manifest": nemo.manifest_records,
    "srilm": decoders.srilm,
    "pocketsphinx": decoders.pocketsphinx,
    "mlm": decoders.mlm_scoring,
    "hyporadise": decoders.hyporadise,
}
FORMATS = (*_READERS, "nemo", "espnet")
