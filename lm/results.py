"""Which files of a folder a job wrote, so that running it again replaces those and no others.

Each folder with such files has a hidden record, a row for each: the job, a checksum, and the path
from the job's own folder. A file that has changed since is no longer the job's.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from isal.isal_zlib import crc32

from lm.files import move_over, read_text, write_text

RECORD = ".written-by-rescore"


def written_by(job: str, root: Path) -> set[Path]:
    found = set()
    for depth in range(3):
        for record in root.glob("*/" * depth + RECORD):
            for row in _rows(record.parent):
                file = record.parent / Path(row.split("\t")[-1]).name
                if _is_of(job, row) and file.is_file() and row == _row(job, root, file, file):
                    found.add(file)
    return found


def replace_results(job: str, root: Path, old: Collection[Path], new: Mapping[Path, Path]) -> None:
    """Remove the `old` files. `new` has, for each path, the scratch file to move there."""
    rows: dict[Path, list[str]] = {path.parent: [] for path in (*old, *new)}
    for path, scratch in new.items():
        rows[path.parent].append(_row(job, root, path, scratch))
    for folder, added in rows.items():  # With both old and new, it is true wherever a kill comes.
        _write(folder, [*_rows(folder), *added])
    for path, scratch in new.items():
        move_over(scratch, path)
    for path in set(old) - new.keys():
        path.unlink()
    for folder in sorted(rows, reverse=True):
        others = [row for row in _rows(folder) if not _is_of(job, row)]
        _write(folder, [*others, *rows[folder]])
        with suppress(OSError):
            folder.rmdir()  # If it is empty now.


def _row(job: str, root: Path, path: Path, content: Path) -> str:
    checksum = 0
    with content.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = crc32(block, checksum)
    return f"{job}\t{checksum:08x}\t{path.relative_to(root).as_posix()}"


def _is_of(job: str, row: str) -> bool:
    return row.startswith(f"{job}\t")


def _rows(folder: Path) -> list[str]:
    return read_text(folder / RECORD).splitlines() if (folder / RECORD).exists() else []


def _write(folder: Path, rows: list[str]) -> None:
    if rows:
        write_text(folder / RECORD, "".join(f"{row}\n" for row in sorted(rows)))
    else:
        (folder / RECORD).unlink(missing_ok=True)
