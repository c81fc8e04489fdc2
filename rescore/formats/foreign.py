"""Other recognisers' files: which format each is in, and the reader of each format."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TypeAlias

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, open_input, split_words
from rescore.data.directory import read_corpus
from rescore.data.lists import NBest
from rescore.formats import decoders, nemo, services
from rescore.formats.ctm import ctm_records, is_ctm_row
from rescore.formats.gathering import gather
from rescore.formats.json_lines import read_json_lines
from rescore.formats.recordings import numbered, segment
from rescore.formats.records import Record, checked, json_values, laid_out, stem
from rescore.formats.whisper import is_whisper, whisper

_Reader: TypeAlias = Callable[[StrPath], Iterable[Record]]

# What gives each JSON format away, in the order in which they are tried.
_JSON_SIGNS: dict[str, Callable[[dict], bool]] = {
    "jsonl": lambda entry: "hyps" in entry,
    "manifest": nemo.is_manifest,
    "ibm": services.is_ibm,
    "google": services.is_google,
    "aws": services.is_aws,
    "azure": services.is_azure,
    "deepgram": services.is_deepgram,
    "assemblyai": services.is_assemblyai,
    "whisper": is_whisper,
    "hyporadise": decoders.is_hyporadise,
    "mlm": decoders.is_mlm_scoring,
    "vosk": decoders.is_vosk,
}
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

_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf|nan)"
_SRILM_ROW = re.compile(rf"{_NUMBER} (-{_NUMBER}|0(\.0*)?) \d+( .*)?")
_NEMO_ROW = re.compile(rf"[^\t]*\t{_NUMBER} *")
_SILENT = re.compile("result_?end|language|channel", re.IGNORECASE)
# What lies beside results: audio, Whisper's other outputs, notes, and a data directory's tables.
_BESIDE = re.compile(
    r"(?i)(.*\.(wav|flac|mp3|mp4|m4a|ogg|opus|webm|sph|srt|vtt|txt|tsv|csv|md|log|stm|ref)"
    r"|text|segments|utt2\w+|spk2\w+|wav\.scp|readme|thumbs\.db|desktop\.ini)(\.gz)?"
)


def detect(path: StrPath) -> str | None:
    """The format of a file or folder, if it is one of `FORMATS`. Pipes are not looked into."""
    if not Path(path).is_dir():
        return _detect_file(path) if Path(path).is_file() else None
    if decoders.espnet_ranks(path):
        return "espnet"
    files = sorted(_files(path), key=lambda file: bool(_BESIDE.fullmatch(file.name)))
    found = (_detect_file(file, in_folder=True) for file in files[:20])
    return next((format for format in found if format and format != "nemo"), None)


def detect_json(stream: BinaryIO) -> str | None:
    """The format of a stream with a JSON object on each line. It is left unread."""
    if stream.closed:
        return None
    if stream.seekable():
        at, head = stream.tell(), stream.read(1 << 12)
        stream.seek(at)
    else:
        head = stream.peek()  # type: ignore[attr-defined]
    line, whole, _ = head.decode("utf-8-sig", "replace").lstrip().partition("\n")
    if not line.startswith("{") or (whole and line.strip() == "{"):
        return None
    with suppress(ValueError, RecursionError):
        return json_format(json.loads(line)) or "jsonl"
    return "jsonl"  # Whose reader will say if it is not.


def json_format(value: object) -> str | None:
    signs = _JSON_SIGNS.items() if isinstance(value, dict) else ()
    return next((format for format, is_it in signs if is_it(value)), None)  # type: ignore[arg-type]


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
        records = list(chain.from_iterable(map(_READERS[format], _results(path, format))))
    named = references and references.ids
    lacks_ids = format in ("nemo", "hyporadise") or (format == "vosk" and Path(path).is_file())
    if named and lacks_ids and not {records[0].id, records[0].context.recording} & set(named):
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
    if Path(text).is_file() and _detect_file(text) == "pocketsphinx":
        lists, _ = gather(decoders.pocketsphinx(text), text)
        return lists.transcripts(lists.firsts)
    return read_corpus(text, ids=True)


def _detect_file(path: StrPath, in_folder: bool = False) -> str | None:
    with open_input(path) as stream:
        head = stream.read(1 << 16).decode("utf-8-sig", "replace")
    if "\0" in head:
        return None
    if _JSON.match(head):
        found = (json_format(value) for _, value in islice(json_values(path), 20))
        return next(filter(None, found), None)
    lines = [line for line in re.split("[\r\n]", head) if split_words(line)][:100]
    rows = [row for line in lines if not (row := " ".join(split_words(line))).startswith(";;")]

    def most(matches: Callable[[str], object], rows: Sequence[str] = rows) -> bool:
        """So that a bad row gets the message of the right reader."""
        return 2 * sum(bool(matches(row)) for row in rows) > len(rows)

    if rows and re.fullmatch(r"NBestList[12]\.0", rows[0]):
        return "srilm"
    # Transcripts of digits look like CTM, but their ids do not repeat.
    is_timed = len({row.split()[0] for row in rows}) < len(rows) or most(
        re.compile(r"\d\.\d").search
    )
    if is_timed and most(is_ctm_row):
        return "ctm"
    if most(_SRILM_ROW.fullmatch):
        return "srilm"
    if most(_NEMO_ROW.fullmatch, lines) and not most(re.compile(r"\S*[\d_-]\S* \d+").fullmatch):
        return "nemo"
    keys = [row[2] for row in map(decoders.SPHINX_ROW.fullmatch, rows) if row]
    if 2 * len(set(keys)) > len(rows) and most(re.compile(r"[\d_-]").search, keys):
        return "pocketsphinx"
    is_nbest = in_folder and Path(path).name.endswith((".hyp", ".hyp.gz", ".nbest"))
    return "pocketsphinx" if is_nbest and most(re.compile(r"(.* )?-\d+").fullmatch) else None


def _files(folder: StrPath) -> list[Path]:
    files = (file for file in Path(folder).iterdir() if file.is_file() and file.name[0] != ".")
    return sorted(files)


def _results(path: StrPath, format: str) -> Sequence[StrPath]:
    """The file itself, or those of a folder that hold results."""
    if not Path(path).is_dir():
        return [path]
    files = _files(path)
    beside = {file for file in files if _BESIDE.fullmatch(file.name)}
    kinds = {file.suffix for file in beside if _detect_file(file) == format} - {".ref", ""}
    return [file for file in files if file not in beside or file.suffix in kinds]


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
    if (
        not recordings
        and not any(json_format(x) for _, x in responses)
        and not _is_blank([x for _, x in responses])
    ):
        raise InputError(f"{path}: is not in the format {format}. Keep other files apart.")
    silence = {stem(path): [replace(segment([]), place=str(path))]}
    for name, segments in (recordings or silence).items():
        yield from numbered(segments, name)


def _is_blank(value: object) -> bool:
    """Google leaves out every field that has its default, as all do in silence."""
    if isinstance(value, dict):
        return all(_is_blank(x) for name, x in value.items() if not _SILENT.match(name))
    return all(map(_is_blank, value)) if isinstance(value, list) else not value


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
