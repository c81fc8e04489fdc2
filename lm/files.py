"""Text in, whole files out. Any input may be compressed, and `-` is standard input or output."""

import codecs
import lzma
import os
import re
import shutil
import sys
import tempfile
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from isal import isal_zlib
from xopen import xopen

from lm.errors import InputError

if sys.platform != "win32":
    import fcntl

StrPath: TypeAlias = str | os.PathLike[str]

STDOUT = 1
_MAX_LINKS = 40
_is_scratch = re.compile(r"\.tmp[0-9a-f]{8}").match

# The one whitespace rule, as in Kaldi: only ASCII spaces and control characters separate words.
split_words = re.compile(r"[^\x00- ]+").findall

_READ_ERRORS: Any = OSError, EOFError, zlib.error, isal_zlib.error, lzma.LZMAError


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turn a failure to read into an `InputError` that names the file."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
        raise InputError(f"{path}: cannot be read: {cause}.") from error


@contextmanager
def open_input(path: StrPath) -> Iterator[BinaryIO]:
    source = sys.stdin.buffer if os.fspath(path) == "-" else path
    if getattr(source, "closed", False):
        raise InputError("-: standard input can be read only once. Give a file instead.")
    with reading(path), xopen(source, "rb", threads=0) as stream:
        yield stream


def clean_text(data: bytes, source: StrPath, first_line: int = 1) -> bytes:
    """Check that `data` is UTF-8 text, drop byte-order marks, and end every line with LF."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    bad = data.find(b"\0")
    if not data.isascii():
        if codecs.BOM_UTF8[:1] in data:  # Much quicker to rule out than all three bytes.
            data = data.replace(codecs.BOM_UTF8, b"")
        try:
            data.decode()
        except UnicodeDecodeError as error:
            bad = error.start
    if bad >= 0:
        line = first_line + data.count(b"\n", 0, bad)
        raise InputError(
            f"{source}:{line}: not UTF-8 text. Save the file as UTF-8, or convert it with iconv."
        )
    return data


def plain_spelling(text: str) -> str:
    """One form for what looks alike: accents composed, and plain spaces and apostrophes."""
    return unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def read_bytes(path: StrPath) -> bytes:
    with open_input(path) as stream:
        return stream.read()


def read_text(path: StrPath) -> str:
    """The whole of a text file, with LF line ends."""
    return clean_text(read_bytes(path), path).decode()


def descriptor(path: StrPath) -> int | None:
    """The open file that an output stands for, as `-`, /dev/stdout and /dev/fd/3 do."""
    if os.fspath(path) == "-":
        return STDOUT
    place = Path(path).absolute()
    for _ in range(_MAX_LINKS):  # The last link leads on to whatever file the shell opened.
        if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(place)):
            return int(match[1])
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    return None


def is_stream(path: StrPath) -> bool:
    """Whether an output is to be written to and never replaced, as a pipe or a device is."""
    target = Path(path)
    special = target.exists() and not target.is_file() and not target.is_dir()
    return special or descriptor(path) is not None


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a scratch path that becomes `path` only if the block succeeds."""
    streamed = is_stream(path)
    if not streamed and Path(path).is_dir():
        raise InputError(f"{path}: is a folder. Give the name of a file to write.")
    target = Path(path) if streamed else Path(path).resolve()  # Write through a symbolic link.
    with tempfile.TemporaryDirectory() if streamed else scratch_folder(target) as folder:
        scratch = Path(folder, target.name)
        try:
            yield scratch
            if streamed:
                _pour(scratch, path)
            else:
                move_over(scratch, target)
        except OSError as error:
            if error.errno and not error.filename:  # A full disk does not say where.
                error.filename = os.fspath(path)
            raise


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A private folder beside `target`, in which to prepare it.

    Those that killed writers of `target` left are removed. A live writer's is locked.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".tmp{zlib.crc32(os.fsencode(target.name)):08x}"
    for left in target.parent.glob(f"{prefix}*"):
        with _locking(left) as abandoned:
            if abandoned:
                shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent) as name:
        # A lock takes a descriptor, and a scratch folder may have hundreds of outputs open.
        is_nested = any(map(_is_scratch, target.parent.parts))
        with nullcontext() if is_nested else _locking(name):
            yield Path(name)


@contextmanager
def _locking(folder: StrPath) -> Iterator[bool]:
    """Hold a lock if it is free, and if the file system has locks. Says whether it did."""
    with ExitStack() as stack:
        locked = False
        if sys.platform != "win32":
            with suppress(OSError):
                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                locked = True
        yield locked


def move_over(scratch: Path, target: Path) -> None:
    """Replace `target`, and keep who may read it."""
    if target.exists():
        old = target.stat()
        if sys.platform != "win32":
            for owner in old.st_uid, -1:  # Only root may give a file away.
                with suppress(OSError):
                    os.chown(scratch, owner, old.st_gid)
        shutil.copymode(target, scratch)
    shutil.move(scratch, target)  # A rename, unless a link leads to another disk.


def _pour(scratch: Path, path: StrPath) -> None:
    number = descriptor(path)
    with scratch.open("rb") as source, ExitStack() as stack:
        if number == STDOUT:
            sys.stdout.flush()
            sink = sys.stdout.buffer
        else:
            opened = os.fdopen(os.dup(number), "wb") if number else Path(path).open("ab")  # noqa: SIM115
            sink = stack.enter_context(opened)
        while rest := source.read(1 << 20):
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[sink.write(rest) :]
        sink.flush()


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file for writing bytes, compressed if its name says so. It appears whole or not."""
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0) as stream:
        yield stream


def write_text(path: StrPath, text: str) -> None:
    with open_output(path) as stream:
        stream.write(text.encode())
