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
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from isal import isal_zlib
from xopen import xopen

from lm.errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]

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


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a scratch path that becomes `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path}: is a folder. Give the name of a file to write.")
    is_stream = os.fspath(path) == "-" or (target.exists() and not target.is_file())
    if not is_stream:
        target = target.resolve()  # Write through a symbolic link.
        target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".tmp", dir=None if is_stream else target.parent
    ) as tmp:
        scratch = Path(tmp, target.name)
        try:
            yield scratch
            if is_stream:
                _pour(scratch, path)
            else:
                scratch.replace(target)
        except OSError as error:
            if error.errno and not error.filename:  # A full disk does not say where.
                error.filename = os.fspath(path)
            raise


def _pour(scratch: Path, path: StrPath) -> None:
    with scratch.open("rb") as source:
        if os.fspath(path) == "-":
            sys.stdout.flush()
            shutil.copyfileobj(source, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with Path(path).open("ab") as sink:
                shutil.copyfileobj(source, sink)


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file for writing bytes, compressed if its name says so. It appears whole or not."""
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0) as stream:
        yield stream


def write_text(path: StrPath, text: str) -> None:
    with open_output(path) as stream:
        stream.write(text.encode())
