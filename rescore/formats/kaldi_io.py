"""Kaldi's specifiers, such as `ark,t:-`, `scp:lat.scp` and `ark:gunzip -c lat.1.gz |`.

Only a specifier that is given as a string can start a command: a path or an scp row never does.
"""

import glob
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, BinaryIO, Self

import numpy as np

from lm.errors import InputError
from lm.files import StrPath, clean_text, open_input, open_output
from lm.ragged import Ragged

_PREFIX = re.compile(r"((?:\w+,)*(?:ark|scp)(?:,\w+)*):(.*)", re.DOTALL)
_FLAGS = {"ark", "scp", "t", "b", "o", "no", "s", "ns", "cs", "ncs", "p", "np", "bg", "f", "nf"}


@dataclass(frozen=True)
class Specifier:
    place: str
    flags: frozenset[str] = frozenset()  # None for a plain path.

    @classmethod
    def parse(cls, given: StrPath) -> Self:
        match = _PREFIX.fullmatch(given) if isinstance(given, str) else None
        if not match:
            return cls(os.fspath(given))
        flags = frozenset(match[1].split(","))
        if flags - _FLAGS or not match[2].strip():
            raise InputError(
                f"{given}: not a Kaldi specifier such as ark:FILE, ark,t:- or scp:FILE."
            )
        return cls(match[2].strip(), flags)

    @classmethod
    def is_plain(cls, given: StrPath) -> bool:
        return not cls.parse(given).flags

    @property
    def is_script(self) -> bool:
        return "scp" in self.flags or (not self.flags and self.place.endswith(".scp"))

    @property
    def is_command(self) -> bool:
        return bool(self.flags) and self.place.endswith("|")

    @property
    def is_repeatable(self) -> bool:
        """Whether it can be read twice, as standard input and named pipes cannot."""
        return self.is_command or Path(self.place).is_file()

    def files_read(self) -> list[str]:
        """Its place, what its script points to, or the files that its command names."""
        if self.is_command:
            words = re.findall(r"""[^\s|<;:'"]+""", self.place)
            return [file for word in words for file in glob.glob(word)]  # noqa: PTH207
        if self.is_script and self.is_repeatable:
            return [self.place, *{file for _, file, _ in self._script_rows()}]
        return [self.place]

    def files_written(self) -> list[str]:
        """Its archive and script, or where its command is seen to send them."""
        if self.flags and self.place.startswith("|"):
            return re.findall(
                r"""(?:>|\bark[,\w]*:)\s*['"]?([^\s|>&;'"-][^\s|>&;'"]*)""", self.place
            )
        return self.place.split(",", 1) if "scp" in self.flags else [self.place]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The archive or script itself, for reading."""
        if not self.is_command:
            with open_input(self.place) as stream:
                yield stream
            return
        command = self.place[:-1]
        with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout
        _check_status(command, process.returncode)

    def script_entries(self) -> Iterator[tuple[str, str, BinaryIO]]:
        """For each row of an scp file: its key, its file, and that file open at the value."""
        for file, entries in groupby(self._script_rows(), lambda row: row[1]):
            with open_input(file) as archive:
                for key, _, offset in entries:
                    archive.seek(offset)
                    yield key, file, archive

    def _script_rows(self) -> list[tuple[str, str, int]]:
        with self.open() as stream:
            lines = clean_text(stream.read(), self.place).decode().split("\n")
        rows = []
        for number, line in enumerate(lines, 1):
            match = re.fullmatch(r"\s*(\S+)\s+(\S.*?)(?::(\d{1,18}))?\s*", line, re.ASCII)
            if match and match[2] != "-" and not match[2].endswith("|"):
                rows.append((match[1], match[2], int(match[3] or 0)))
            elif line.strip():
                raise InputError(
                    f"{self.place}:{number}: expected 'key file:offset'. Commands in scp files are "
                    "never run: give the command in a specifier, as 'ark:COMMAND |'."
                )
        return rows


@dataclass
class Archive:
    """An archive being written, and perhaps its script."""

    text: bool  # Whether the user asked for text.
    place: str
    stream: IO[bytes]
    script: IO[bytes] | None = None

    def write(self, entries: Ragged) -> None:
        """Each row is the bytes of a key, a space and a value."""
        if self.script:
            spaces = np.flatnonzero(entries.values == ord(" "))
            ends = spaces[np.searchsorted(spaces, entries.offsets[:-1])]
            place, base = os.fsencode(self.place), self.stream.tell()
            for start, end in zip(entries.offsets.tolist(), ends.tolist(), strict=False):
                key = entries.values[start:end].tobytes()
                self.script.write(b"%s %s:%d\n" % (key, place, base + end + 1))
        self.stream.write(entries.values.data)


@contextmanager
def open_archive(given: StrPath, text: bool = False) -> Iterator[Archive]:
    """Open a specifier or a path for writing. Nothing comes out unless the block succeeds.

    `text` is the form that a plain path gets.
    """
    specifier = Specifier.parse(given)
    place, flags, script = specifier.place, specifier.flags, None
    with ExitStack() as stack:
        if "scp" in flags:
            place, _, index = place.partition(",")
            if "ark" not in flags or not index or re.search(r"^-$|^\||\.(gz|xz|bz2|zst)$", place):
                raise InputError(f"{given}: expected ark,scp:ARCHIVE,SCRIPT, with a plain archive.")
            script = stack.enter_context(_sink(index, piped=True))
        stream = stack.enter_context(_sink(place, piped=bool(flags)))
        yield Archive("t" in flags if flags else text, place, stream, script)


@contextmanager
def _sink(place: str, piped: bool) -> Iterator[IO[bytes]]:
    if not (piped and place.startswith("|")):
        with open_output(place) as stream:
            yield stream
        return
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        _check_status(place[1:], subprocess.run(place[1:], shell=True, stdin=spool).returncode)


def _check_status(command: str, status: int) -> None:
    if status:
        raise InputError(f"The command {command.strip()!r} failed with status {status}.")
