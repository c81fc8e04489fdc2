"""From lattices to N-best lists and transcripts."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Literal

from lm import printing
from lm.errors import InputError
from lm.files import StrPath, is_stream
from lm.ragged import Ragged
from rescore.data.lattice import LMWT, Lattices
from rescore.data.paths import Paths
from rescore.data.symbols import Symbols
from rescore.formats.htk import find_slf
from rescore.formats.kaldi_folders import lattice_archives
from rescore.formats.kaldi_io import Archive, Specifier, open_archive
from rescore.formats.kaldi_nbest import encode_lists, rank_keys, write_encoded
from rescore.formats.kaldi_tables import encode_vectors, encode_words
from rescore.formats.lattice_source import map_lattices
from rescore.formats.outputs import LIST_TABLES, check_outputs, output_folder


def extract_nbest(
    lattices: StrPath,
    out: StrPath,
    words: StrPath | None = None,
    n: int = 300,
    lmwt: float = LMWT,
    penalty: float = 0.0,
    ids: Literal["text", "binary"] | None = None,
) -> None:
    """Write each lattice's `n` best word sequences into a folder: words_text, ac_cost, lm_cost.

    `ids` adds the tables `words` and `ali`, in that form. If `out` is a Kaldi specifier, it gets
    the word ids alone.
    """
    symbols = _symbols(words, needed=bool(ids) or not Specifier.is_plain(out))
    inputs = _inputs(lattices, words)

    def search(batch: Lattices) -> Paths:
        paths = Paths.best(batch, n, lmwt, penalty)
        paths.report_empty()
        return paths

    def tables(batch: Lattices, symbols: Symbols) -> dict[str, Ragged]:
        paths = search(batch)
        lists = paths.lists(symbols)
        vectors = {"words": paths.labels, "ali": paths.alignments()} if ids else {}
        return encode_lists(lists) | {
            name: encode_vectors(rank_keys(lists), rows, ids == "text")
            for name, rows in vectors.items()
        }

    def word_ids(batch: Lattices, symbols: Symbols) -> Ragged:
        paths = search(batch)
        return encode_vectors(rank_keys(paths.lists(symbols)), paths.labels, archive.text)

    if not Specifier.is_plain(out):
        check_outputs([out], inputs, "table")
        with open_archive(out) as archive:
            for entries in map_lattices(word_ids, lattices, symbols):
                archive.write(entries)
    elif is_stream(out):
        raise InputError("N-best lists are several tables. Name a folder, or pass --best.")
    else:
        with output_folder(out, "extract", inputs, LIST_TABLES) as folder:
            write_encoded(map_lattices(tables, lattices, symbols), folder)


def best_paths(
    lattices: StrPath,
    out: StrPath,
    words: StrPath | None = None,
    lmwts: Sequence[float] = (LMWT,),
    penalties: Sequence[float] = (0.0,),
) -> None:
    """Write "id words..." for each lattice's best path, or word ids to a Kaldi specifier.

    With several settings, `out` is a folder and gets penalty_PENALTY/LMWT.txt for each.
    """
    plain = Specifier.is_plain(out)
    symbols = _symbols(words, needed=not plain)
    grid = dict.fromkeys(product(lmwts, penalties), out)
    inputs = _inputs(lattices, words)
    with ExitStack() as stack:
        if len(grid) == 1:
            check_outputs([out], inputs, "table")
        elif not plain or is_stream(out):
            raise InputError(f"{out}: several settings give several files. Name a folder.")
        else:
            names = {(w, p): f"penalty_{float(p)}/{w:g}.txt" for w, p in grid}
            job = output_folder(out, "extract --best", inputs, [*names.values()])
            folder = stack.enter_context(job)
            grid = {setting: folder / name for setting, name in names.items()}
        archives: list[Archive] = [stack.enter_context(open_archive(p)) for p in grid.values()]

        def work(batch: Lattices, symbols: Symbols) -> list[Ragged]:
            keys = printing.strings(batch.keys)
            found = [Paths.best(batch, 1, *setting) for setting in grid]
            found[0].report_empty()
            if not plain:
                return [encode_vectors(keys, found[0].labels, archives[0].text)]
            return [encode_words(keys, symbols.corpus(p.labels, batch.source)) for p in found]

        for tables in map_lattices(work, lattices, symbols):
            for archive, table in zip(archives, tables, strict=True):
                archive.write(table)


def _inputs(lattices: StrPath, words: StrPath | None) -> list[object]:
    """Lists that were extracted into the decode directory before are not among them."""
    is_folder = Specifier.is_plain(lattices) and Path(lattices).is_dir()
    return [[*lattice_archives(lattices), *find_slf(lattices)] if is_folder else lattices, words]


def _symbols(words: StrPath | None, needed: bool) -> Symbols | None:
    if needed and not words:
        raise InputError("Word ids can be written only with a words.txt. Give --words.")
    return Symbols.read(words) if words else None
