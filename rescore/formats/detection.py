"""Telling which format a file or folder of another recogniser's is in."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from lm.files import StrPath, open_input, split_words
from rescore.formats import decoders, nemo, services
from rescore.formats.ctm import is_ctm_row
from rescore.formats.records import json_values
from rescore.formats.transcripts import looks_like_id
from rescore.formats.whisper import is_whisper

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

_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf|nan)"
_SRILM_ROW = re.compile(rf"{_NUMBER} (-{_NUMBER}|0(\.0*)?) \d+( .*)?")
_NEMO_ROW = re.compile(rf"[^\t]*\t{_NUMBER} *")
_SPHINX_NBEST_ROW = re.compile(r"(.* )?-\d+")
_ID_AND_NUMBER = re.compile(r"(?=\S*[\d_-])\S+ \d+")
_DECIMAL = re.compile(r"\d\.\d")
_SILENT = re.compile("result_?end|language|channel", re.IGNORECASE)
# What lies beside results: audio, Whisper's other outputs, notes, and a data directory's tables.
_BESIDE = re.compile(
    r"(?i)(.*\.(wav|flac|mp3|mp4|m4a|ogg|opus|webm|sph|srt|vtt|txt|tsv|csv|md|log|stm|ref)"
    r"|text|segments|utt2\w+|spk2\w+|wav\.scp|readme|thumbs\.db|desktop\.ini)(\.gz)?"
)


def detect(path: StrPath) -> str | None:
    """The format of a file or folder, if it is a foreign one. Pipes are not looked into."""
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
    repeats = len({row.partition(" ")[0] for row in rows}) < len(rows)
    if most(is_ctm_row) and (repeats or most(_DECIMAL.search)):
        return "ctm"
    if most(_SRILM_ROW.fullmatch):
        return "srilm"
    if most(_NEMO_ROW.fullmatch, lines) and not most(_ID_AND_NUMBER.fullmatch):
        return "nemo"
    keys = [row[2] for row in map(decoders.SPHINX_ROW.fullmatch, rows) if row]
    if 2 * len(set(keys)) > len(rows) and most(looks_like_id, keys):
        return "pocketsphinx"
    is_nbest = in_folder and Path(path).name.endswith((".hyp", ".hyp.gz", ".nbest"))
    return "pocketsphinx" if is_nbest and most(_SPHINX_NBEST_ROW.fullmatch) else None


def _files(folder: StrPath) -> list[Path]:
    files = (file for file in Path(folder).iterdir() if file.is_file() and file.name[0] != ".")
    return sorted(files)


def result_files(path: StrPath, format: str) -> Sequence[StrPath]:
    """The file itself, or those of a folder that hold results."""
    if not Path(path).is_dir():
        return [path]
    files = _files(path)
    beside = {file for file in files if _BESIDE.fullmatch(file.name)}
    kinds = {file.suffix for file in beside if _detect_file(file) == format} - {".ref", ""}
    return [file for file in files if file not in beside or file.suffix in kinds]


def is_blank(value: object) -> bool:
    """Google leaves out every field that has its default, as all do in silence."""
    if isinstance(value, dict):
        return all(is_blank(x) for name, x in value.items() if not _SILENT.match(name))
    return all(map(is_blank, value)) if isinstance(value, list) else not value
