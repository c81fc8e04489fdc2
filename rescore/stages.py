"""The steps of the shell recipes that no other command does."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np

from lm.corpus import Labels
from lm.errors import InputError
from lm.files import StrPath, open_output, write_text
from rescore.data import LabelTable, read_corpus, text_lines
from rescore.formats.kaldi_io import Archive, open_archive
from rescore.formats.kaldi_lattice import encode_lattices
from rescore.formats.kaldi_symbols import Symbols
from rescore.lattices.source import map_lattices
from rescore.wer.summary import word_error_rate

MAX_PARTS = 500  # Each is an open file.


def split_lattices(
    lattices: StrPath, folder: StrPath, words: StrPath, nj: int = 1, by: StrPath | None = None
) -> None:
    """Make a decode directory of at most `nj` jobs, or of a job for each label of the table `by`.

    No archive is empty. `labels` has a line for each.
    """
    table, turns = LabelTable(by) if by else None, count()
    archives: dict[str, Archive] = {}
    with ExitStack() as stack:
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
                    path = Path(folder, f"lat.{len(archives) + 1}.gz")
                    archives[label] = stack.enter_context(open_archive(path))
                archives[label].write(entries.take(np.flatnonzero(parts.ids == number)))
    write_text(Path(folder, "labels"), "".join(f"{label}\n" for label in archives))
    write_text(Path(folder, "num_jobs"), f"{len(archives)}\n")


def split_domains(train: StrPath, dev: StrPath, folder: StrPath) -> None:
    """Write J/train and J/dev for the domain on line J of `domains`.

    A domain that `dev` lacks gets all of it.
    """
    from rescore.route.training import read_labelled

    names: list[str] = []
    for part, data in ("train", train), ("dev", dev):
        corpus, domains = read_labelled(data)
        names = names or sorted(domains.names)
        numbers = domains.among(names)
        for number in range(len(names)):
            rows = np.flatnonzero(numbers == number)
            with open_output(Path(folder, str(number + 1), part, "text")) as stream:
                stream.write(text_lines(corpus.take(rows) if len(rows) else corpus))
    write_text(Path(folder, "domains"), "".join(f"{name}\n" for name in names))


def wer_grid(decode: StrPath) -> str:
    """Write wer_LMWT_PENALTY for each transcript in scoring_kaldi, and return best_wer's line."""
    scoring = Path(decode, "scoring_kaldi")
    references = read_corpus(scoring / "test_filt.txt", ids=True)
    results = []
    for path in scoring.glob("penalty_*/*.txt"):
        lmwt, penalty = path.stem, path.parent.name.removeprefix("penalty_")
        errors = word_error_rate(references, path, "present")
        report = Path(decode, f"wer_{lmwt}_{penalty}")
        write_text(report, f"rescore wer --mode present {references.source} {path}\n{errors}\n")
        line = f"{str(errors).splitlines()[0]} {report}"
        results.append((errors.errors, float(penalty), float(lmwt), line, lmwt, penalty))
    if not results:
        raise InputError(f"{scoring}: has no penalty_PENALTY/LMWT.txt. Run score.sh from stage 0.")
    *_, line, lmwt, penalty = min(results)
    write_text(scoring / "wer_details" / "lmwt", f"{lmwt}\n")
    write_text(scoring / "wer_details" / "wip", f"{penalty}\n")
    return line
