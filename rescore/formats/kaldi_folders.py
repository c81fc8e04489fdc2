"""Where Kaldi's scripts leave N-best tables and lattices."""

import re
from collections.abc import Sequence
from pathlib import Path

from lm.errors import InputError
from lm.files import StrPath
from rescore.data.directory import find_table
from rescore.data.lists import AC_COST, LM_COST
from rescore.formats.kaldi_nbest import WORDS

# The other names of our tables. Those of costs are from the archives.JOB folders.
_ALIASES = {WORDS: "words", AC_COST: "acwt", LM_COST: "lmwt.withlm"}


def table_in(folder: StrPath, name: str) -> Path | None:
    """The table that plays this part: an archive, perhaps gzipped, or a script."""
    names = (
        stem + end for stem in (name, _ALIASES.get(name, name)) for end in ("", ".ark", ".scp")
    )
    return next(
        (path for n in names if (path := find_table(folder, n)) and not path.is_dir()), None
    )


def table_folders(folder: StrPath) -> Sequence[Path]:
    """The folder's own N-best tables, or else those of each job."""
    for place in Path(folder, "nbest"), Path(folder):
        if table_in(place, WORDS):
            return [place]
    return [job for job in _job_files(folder, r"archives\.(\d+)") if job.is_dir()]


def lattice_archives(folder: StrPath) -> Sequence[Path]:
    """The archives of a decode directory, or of the one named decode inside the folder."""
    pattern = r"lat\.(\d+)(?:\.gz)?"
    return _job_files(folder, pattern) or _job_files(Path(folder, "decode"), pattern)


def _job_files(folder: StrPath, pattern: str) -> list[Path]:
    """In the order of the jobs, whose number `pattern` captures."""
    matches = (re.fullmatch(pattern, path.name) for path in sorted(Path(folder).glob("*")))
    found = {int(match[1]): Path(folder, match[0]) for match in matches if match}
    count = Path(folder, "num_jobs")
    stated = count.read_bytes().strip() if found and count.is_file() else b""
    jobs = range(1, int(stated) + 1) if stated.isdigit() else sorted(found)
    if missing := next((job for job in jobs if job not in found), None):
        raise InputError(f"{folder}: has nothing from job {missing} of {jobs[-1]}. Run it again.")
    return [found[job] for job in jobs]
