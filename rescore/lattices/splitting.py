"""Splitting lattices among the jobs of a recipe."""

from contextlib import ExitStack
from itertools import count

import numpy as np

from lm.corpus import Labels
from lm.errors import InputError
from lm.files import StrPath, write_text
from rescore.data.directory import LabelTable
from rescore.data.symbols import Symbols
from rescore.formats.kaldi_io import Archive, open_archive
from rescore.formats.kaldi_lattice import encode_lattices
from rescore.formats.lattice_source import map_lattices
from rescore.formats.outputs import output_folder

MAX_PARTS = 500  # Each is an open file.


def split_lattices(
    lattices: StrPath, folder: StrPath, words: StrPath, nj: int = 1, by: StrPath | None = None
) -> None:
    """Make a decode directory of at most `nj` jobs, or of a job for each label of the table `by`.

    No archive is empty. `labels` has a line for each.
    """
    table, turns = LabelTable(by) if by else None, count()
    archives: dict[str, Archive] = {}
    names = "lat.*", "labels", "num_jobs"
    with (
        output_folder(folder, "stage split-lattices", [lattices, words, by], names) as scratch,
        ExitStack() as stack,
    ):
        for keys, entries in map_lattices(
            lambda batch, _: (batch.keys, encode_lattices(batch, text=False)),
            lattices,
            Symbols.read(words),
        ):
            parts = table.labels(keys) if table else Labels.of(str(next(turns) % nj) for _ in keys)
            for number, label in enumerate(parts.names):
                if label not in archives:
                    if len(archives) == MAX_PARTS:
                        raise InputError(f"Lattices can be split into {MAX_PARTS} jobs at most.")
                    path = scratch / f"lat.{len(archives) + 1}.gz"
                    archives[label] = stack.enter_context(open_archive(path))
                archives[label].write(entries.take(np.flatnonzero(parts.ids == number)))
        write_text(scratch / "labels", "".join(f"{label}\n" for label in archives))
        write_text(scratch / "num_jobs", f"{len(archives)}\n")
