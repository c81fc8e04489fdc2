"""Time each feature through the shell and through Python, beside its peer.

CORPORA has the folders novels, ptb and slurp. The peers must be installed: see docs/speed.md.
"""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
from jobs import FILES, JOBS, Job

_REPEAT_UNDER = 4.0  # Seconds. Quicker commands are run three times, which also compiles them.


@dataclass(frozen=True, order=True)
class Timing:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.1f} | {self.megabytes:,.0f}"


def run(command: str) -> Timing:
    """The whole process: wall time, CPU time and peak memory."""
    with Path("stdout").open("wb") as out, Path("stderr").open("wb") as err:
        start = time.perf_counter()
        child = subprocess.Popen(["bash", "-eo", "pipefail", "-c", command], stdout=out, stderr=err)
        _, child.returncode, used = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    if child.returncode:
        raise click.ClickException(f"{command}\n{Path('stderr').read_text()[-2000:]}")
    return Timing(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


@cache
def measure(command: str) -> Timing:
    first = run(command)
    if b"Compiling" in Path("stderr").read_bytes():
        first = run(command)
    return min(first, run(command), run(command)) if first.wall < _REPEAT_UNDER else first


def prepare(names: str, seed: int) -> None:
    for name in names.split():
        done = Path(f".{name}.done")
        if not done.exists():
            needs, command = FILES.get(name, ("", f"python bench/inputs.py {name} {seed}"))
            prepare(needs, seed)
            run(command)
            done.touch()


def row(job: Job, through_python: bool) -> str:
    ours = measure(f"rescore {job.shell}")
    python = (
        measure(f'python -c "import rescore; {_qualified(job.python)}"') if through_python else None
    )
    cells = [job.name, str(ours), f"{python.wall:.2f}" if python else ""]
    if not job.peer:
        return f"| {' | '.join(cells)} | | | | | |"
    peer = measure(job.peer)
    return f"| {' | '.join(cells)} | {job.peer_name} | {peer} | {peer.wall / ours.wall:.2f} |"


def _qualified(code: str) -> str:
    return re.sub(r"\b(\w+)\(", r"rescore.\1(", code)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, resolve_path=True))
@click.argument("work", type=click.Path(path_type=Path), default="exp/bench")
@click.option("--only", default="", help="Run the jobs whose names match this pattern.")
@click.option("--seed", default=1, help="Of the inputs. The code was tuned on seed 0.")
@click.option("--python/--no-python", "through_python", default=True, help="Also time the API.")
def main(corpora: str, work: Path, only: str, seed: int, through_python: bool) -> None:
    links = {"data": corpora, "bench": Path(__file__).resolve().parent}
    work = work / f"seed{seed}"
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    for name, target in links.items():
        Path(name).unlink(missing_ok=True)
        Path(name).symlink_to(target)
    print("| Job | Wall s | CPU s | MB | Python wall s | Peer | Wall s | CPU s | MB | Speed-up |")
    print("|---|--:|--:|--:|--:|---|--:|--:|--:|--:|")
    for job in JOBS:
        if re.search(only, job.name):
            prepare(job.needs, seed)
            print(row(job, through_python), flush=True)
    if re.search(only, "live"):
        prepare("slurp.system slurp.kenlm slurp-lists", seed)
        run(f"{sys.executable} bench/live.py slurp.system slurp.kenlm slurp-lists")
        ours, theirs = map(float, Path("stdout").read_text().split())
        print(
            f"\nOne list a call: {ours:.0f} us; KenLM {theirs:.0f} us; speed-up {theirs / ours:.2f}"
        )


if __name__ == "__main__":
    main()
