"""Finding and streaming the lattices that an argument names."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import parallel, progress
from rescore.data.lattice import Lattices
from rescore.data.symbols import Symbols
from rescore.formats.htk import find_slf, read_slf
from rescore.formats.kaldi_folders import lattice_archives
from rescore.formats.kaldi_io import Specifier
from rescore.formats.kaldi_lattice import stream_lattices

R = TypeVar("R")


def map_lattices(
    function: Callable[[Lattices, Symbols], R], lattices: StrPath, symbols: Symbols | None
) -> Iterator[R]:
    """Apply `function` to batches of lattices, on threads, with the results in order.

    `lattices` is a Kaldi specifier, archive or decode directory, or an SLF file or folder.
    """

    def work(parse: Callable[[], tuple[Lattices, Symbols]]) -> tuple[list[str], R]:
        batch, words = parse()
        return batch.keys, function(batch, words)

    seen: set[str] = set()
    for keys, result in progress(parallel(work, _parsers(lattices, symbols)), "lattices"):
        for key in keys:
            if key in seen:
                raise InputError(f"{lattices}: has two lattices for {key!r}. Keep one.")
            seen.add(key)
        yield result
    if not seen:
        raise InputError(f"{lattices}: has no lattices. Did the decoder fail?")


def _parsers(
    lattices: StrPath, symbols: Symbols | None
) -> Iterator[Callable[[], tuple[Lattices, Symbols]]]:
    archives: list[StrPath] = [lattices]
    if Specifier.is_plain(lattices):
        if Path(lattices).is_dir():
            archives = [*lattice_archives(lattices)]
        if files := find_slf(lattices):
            yield from (partial(read_slf, file, symbols) for file in files)
            return
    if not archives:
        raise InputError(f"{lattices}: has no lat.JOB.gz, and no HTK lattices (*.lat, *.slf).")
    if not symbols:
        raise InputError(f"{lattices}: Kaldi's lattices hold word ids. Give --words words.txt.")
    for archive in archives:
        for parse in stream_lattices(archive):
            yield partial(lambda parse: (parse(), symbols), parse)
