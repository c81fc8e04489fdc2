"""Refusing, before any work, an output that would destroy something or cannot be written.

An output may replace an earlier result of its own kind, and a file of no kind that we know.
"""

import json
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias

import safetensors

from lm import store
from lm.errors import InputError
from lm.files import (
    STDOUT,
    StrPath,
    descriptor,
    is_stream,
    scratch_folder,
)
from lm.results import RECORD, replace_results, written_by
from rescore.formats.htk import find_slf
from rescore.formats.kaldi_folders import lattice_archives, table_folders
from rescore.formats.kaldi_io import Specifier
from rescore.formats.source import ListSource

Kind: TypeAlias = Literal["model", "system", "router", "tagger", "lattices", "table"]

# What `output_folder` refuses to write N-best lists among, since it would be read as part of them.
LIST_TABLES = tuple(
    name + end
    for name in ("words_text", "words", "ali", "ac_cost", "lm_cost", "acwt", "lmwt.withlm")
    for end in ("", ".ark", ".scp")
)
_DATA_TABLES = "text slots segments wav.scp feats.scp spk2utt utt2spk utt2state utt2domain utt2dur"
_COMPANIES = {*LIST_TABLES}, {*_DATA_TABLES.split(), "nbest"}, {"words.txt", "phones.txt", "L.fst"}
_TABLES = {"num_jobs"}.union(*_COMPANIES)
_LATTICES = re.compile(r"lat\.\d+|.*\.(slf|lat)").fullmatch
_JOB_LATTICES = "lat.[0-9]*"
_SYSTEM = "system.safetensors"
_SOURCE_FILES = "path", "words", "ac_cost", "lm_cost", "text", "utt2state"


def check_outputs(
    outputs: Iterable[StrPath | None], inputs: Iterable[object], kind: Kind | None = None
) -> None:
    """Refuse files or Kaldi specifiers that are among the inputs, hold other work, or are one file.

    `inputs` are paths, specifiers, `ListSource`s and lists of these; anything else is passed over.
    """
    paths = [path for out in outputs if out for path in Specifier.parse(out).files_written()]
    read = _files_read(inputs) if paths else {}
    taken: set[object] = {_identity(n) for n in map(descriptor, paths) if n is not None}
    for path in paths:
        _check_writable(path)
        _check_not_read(path, read)
        if is_stream(path):
            continue
        _check_kind(Path(path), kind)
        if (file := _identity(path) or Path(path).resolve()) in taken:
            raise InputError(f"{path}: is given for two outputs. Use another name for one.")
        taken.add(file)


def check_system_folder(folder: StrPath, inputs: Iterable[object]) -> None:
    _check_is_folder(folder)
    check_outputs([Path(folder, _SYSTEM)], inputs, "system")


def check_folder(
    folder: StrPath, job: str, inputs: Iterable[object], names: Sequence[str]
) -> set[Path]:
    """Refuse files that match the patterns `names`, gzipped or not, unless `job` wrote them.

    Returns all that it wrote there.
    """
    _check_is_folder(folder)
    root, read = Path(folder), _files_read(inputs)
    _check_writable(root / RECORD)
    own = written_by(job, root)
    named = (file for name in names for end in ("", ".gz") for file in root.glob(name + end))
    for path in sorted({*own, *named}):
        _check_not_read(path, read)
        _check_replaceable(path, job, own)
    return own


@contextmanager
def output_folder(
    folder: StrPath, job: str, inputs: Iterable[object], names: Sequence[str] = ()
) -> Iterator[Path]:
    """Give a scratch folder whose files move into `folder` if the block succeeds.

    They take the place of all that `job` wrote there before, and of nothing else.
    """
    root, own = Path(folder), check_folder(folder, job, inputs, names)
    is_new = not root.exists()
    try:
        with scratch_folder(root / RECORD) as scratch:
            yield scratch
            made = {root / x.relative_to(scratch): x for x in scratch.rglob("*") if x.is_file()}
            for path in made:
                _check_replaceable(path, job, own)
            replace_results(job, root, own, made)
    except BaseException:
        if is_new:
            with suppress(OSError):
                root.rmdir()
        raise


def _check_replaceable(path: Path, job: str, own: set[Path]) -> None:
    if path not in own and os.path.lexists(path):
        raise InputError(
            f"{path}: is not a result of rescore {job}, or has changed since. "
            "Remove it, or use another folder."
        )
    _check_writable(path)


def _check_is_folder(folder: StrPath) -> None:
    if is_stream(folder) or Path(folder).is_file():
        raise InputError(f"{folder}: is a file or a stream, and this output is a folder. Name one.")


def _check_writable(path: StrPath) -> None:
    try:
        if is_stream(path):
            return
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"{path}: is a directory. Give the name of a file to write.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{path}: is read-only. Use another name.")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, target.parents))).close()
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def _check_not_read(path: StrPath, read: dict[tuple[int, int], StrPath]) -> None:
    number = descriptor(path)
    if (identity := _identity(path if number is None else number)) in read:
        name = "Standard output" if number == STDOUT else f"{path}: this output"
        raise InputError(f"{name} would overwrite the input {read[identity]}. Use another name.")


def _check_kind(path: Path, kind: Kind | None) -> None:
    name = _plain_name(path)
    twin = path.with_name(f"{name}.gz" if name == path.name else name)
    if (name in _TABLES or _LATTICES(name)) and twin.exists():
        raise InputError(f"{path}: would be taken for {twin}. Remove that, or use another name.")
    if (found := _kind_of(Path(os.path.realpath(path)))) and found != kind:
        holds = found if found == "lattices" else f"a {found}"
        raise InputError(f"{path}: holds {holds}. Remove it, or use another name.")


def _kind_of(path: Path) -> str | None:
    name = _plain_name(path)
    if not path.is_file() or not path.stat().st_size:
        return None
    if store.is_stored(path):
        with (
            suppress(safetensors.SafetensorError, ValueError, LookupError, TypeError),
            safetensors.safe_open(path, "np") as file,
        ):
            stored = json.loads(file.metadata()["rescore"])["root"]["kind"].removeprefix("route/")
            return stored if stored in ("system", "router", "tagger") else "model"
    if name in _TABLES:
        beside = {_plain_name(other) for other in path.parent.iterdir()} - {name}
        accompanied = any(name in company and beside & company for company in _COMPANIES)
        return "table that goes with others there" if accompanied else "table"
    return "lattices" if _LATTICES(name) else "model" if name.endswith(".arpa") else None


def _files_read(inputs: Iterable[object]) -> dict[tuple[int, int], StrPath]:
    """By device and inode, which see through links of either sort."""
    places = [*_expand(inputs)]
    # One job's lattices stand for those of the whole decode.
    decodes = {Path(x).parent for x in places if Path(x).match(_JOB_LATTICES)}
    files = [*places, *(file for decode in decodes for file in decode.glob(_JOB_LATTICES))]
    files += [file for place in map(Path, places) if place.is_dir() for file in _parts(place)]
    found = ((_identity(0 if file == "-" else file), file) for file in files)
    return {identity: path for identity, path in found if identity}


def _expand(inputs: Iterable[object]) -> Iterator[StrPath]:
    for given in inputs:
        if isinstance(given, ListSource):
            yield from _expand(getattr(given, name) for name in _SOURCE_FILES)
            if _holds_no_kaldi_lists(Path(given.path)):
                yield from Path(given.path).glob("*.jsonl*")
            for pattern in "*", "nbest/*":  # The user's own cost tables.
                files = _folder_of(given.path).glob(pattern)
                yield from (file for file in files if _plain_name(file) in given.tables)
        elif isinstance(given, list | tuple):
            yield from _expand(given)
        elif isinstance(given, str | os.PathLike):
            yield from Specifier.parse(given).files_read()


def _holds_no_kaldi_lists(path: Path) -> bool:
    return path.is_dir() and not (table_folders(path) or lattice_archives(path) or find_slf(path))


def _folder_of(path: StrPath) -> Path:
    place = Path(Specifier.parse(path).place)
    return place if place.is_dir() else place.parent


def _parts(folder: Path) -> list[Path]:
    """The files that make up an input folder."""
    inside = "*", "nbest/*", "archives.*/*", "decode/*", "*best_recog/*", "*/*/*best_recog/*"
    names = {x: _plain_name(x) for pattern in inside for x in folder.glob(pattern) if x.is_file()}
    known = [
        file
        for file, name in names.items()
        if name in _TABLES or _LATTICES(name) or name.endswith((_SYSTEM, ".json", ".nbest"))
    ]
    # Any other folder has a file for each utterance, and perhaps what we made of them.
    files = known or [
        file for file, name in names.items() if not name.endswith((".jsonl", ".html"))
    ]
    # An empty file has nothing to lose, as in `rescore nbest SYSTEM data > data/text`.
    return [file for file in files if file.stat().st_size]


def _identity(file: StrPath | int) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _plain_name(path: Path) -> str:
    return path.name.removesuffix(".gz")
