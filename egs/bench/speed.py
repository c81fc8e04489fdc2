"""Time each feature through the shell and through Python, beside an earlier commit and a peer.

CORPORA has the folders novels, ptb, slurp and real. The peers must be installed: see docs/speed.md.
"""

import compileall
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import click
from jobs import FILES, JOBS, LIVE, SCALING, Job, Live

RELEASE_1 = "a1b499a"

_BENCH = Path(__file__).resolve().parent
_COLUMNS = [
    "Job",
    "Wall s",
    "CPU s",
    "MB",
    "Python s",
    "Earlier s",
    "CPU s",
    "Peer",
    "Wall s",
    "CPU s",
    "Speed-up",
]
_REPEAT_UNDER = 4.0  # Seconds. Quicker commands are run three times.


@dataclass(frozen=True, order=True)
class Timing:
    wall: float
    cpu: float
    megabytes: float


@dataclass
class Side:
    """One version of the code, and a folder for the models that it makes."""

    source: Path
    folder: Path
    seed: int
    inputs: "Side | None" = None  # Which makes all other files, so that both read the same.
    timings: dict[str, Timing] = field(default_factory=dict)

    def set_up(self, corpora: Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._link("data", corpora)
        self._link("bench", _BENCH)
        for package in "lm", "classing", "rescore":  # As pip does on installing.
            compileall.compile_dir(self.source / package, quiet=1)

    def run(self, command: str) -> Timing:
        """The whole process: wall time, CPU time and peak memory."""
        shell = ["bash", "-eo", "pipefail", "-c", f"({command}) > stdout 2> stderr"]
        environment = os.environ | {"PYTHONPATH": str(self.source)}
        start = time.perf_counter()
        child = subprocess.Popen(shell, cwd=self.folder, env=environment)
        _, child.returncode, used = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        if child.returncode:
            raise click.ClickException(f"{command}\n{self.read('stderr')[-2000:]}")
        return Timing(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)

    def measure(self, command: str) -> Timing:
        if command not in self.timings:
            runs = [self.run(command)]
            if "Compiling" in self.read("stderr") and runs[0].wall < 200:
                runs = [self.run(command)]
            if runs[0].wall < _REPEAT_UNDER:
                runs += self.run(command), self.run(command)
            self.timings[command] = min(runs)
        return self.timings[command]

    def time(self, job: Job) -> Timing:
        self.prepare(job.needs)
        timing = self.measure(f"rescore {job.shell}")
        if job.makes:
            (self.folder / f".{job.makes}.done").touch()
        return timing

    def prepare(self, names: str) -> None:
        for name in names.split():
            needs, command = FILES.get(name, ("", f"python bench/inputs.py {name} {self.seed}"))
            if self.inputs and not command.startswith("rescore "):
                self.inputs.prepare(name)
                self._link(name, self.inputs.folder / name)
            elif not (done := self.folder / f".{name}.done").exists():
                self.prepare(needs)
                self.run(command)
                done.touch()

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def stored_megabytes(self, system: str) -> float:
        return (self.folder / system / "system.safetensors").stat().st_size / 1e6

    def _link(self, name: str, target: Path) -> None:
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).symlink_to(target)


def unpack(commit: str, folder: Path) -> Path:
    if not (folder / "pyproject.toml").exists():
        archive = subprocess.check_output(["git", "archive", commit], cwd=_BENCH.parents[1])
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    return folder


def row(job: Job, now: Side, before: Side | None, through_python: bool, peers: bool) -> str:
    ours = now.time(job)
    cells = [job.name, f"{ours.wall:.2f}", f"{ours.cpu:.1f}", f"{ours.megabytes:,.0f}", *[""] * 7]
    if through_python and job.python:
        code = re.sub(r"\b(\w+)\(", r"rescore.\1(", job.python)
        python = now.measure(f'python -c "import rescore; {code}"')
        cells[4] = f"{python.wall:.2f}"
    if before and job.earlier_too:
        earlier = before.time(job)
        cells[5:7] = f"{earlier.wall:.2f}", f"{earlier.cpu:.1f}"
    if peers and job.peer:
        now.prepare(job.peer_needs)
        peer = now.measure(job.peer)
        cells[7:] = job.peer_name, f"{peer.wall:.2f}", f"{peer.cpu:.1f}"
        cells.append(f"{peer.wall / ours.wall:.2f}")
    return f"| {' | '.join(cells)} |"


def figures(jobs: list[Job], calls: list[Live], side: Side) -> dict[str, str]:
    """What is not a process's time."""
    found = {}
    for job in jobs:
        if job.makes and f"rescore {job.shell}" in side.timings:
            found[f"Stored MB after {job.name}"] = f"{side.stored_megabytes(job.makes):.1f}"
    times = [(side.timings.get(f"rescore {job.shell}"), words) for job, words in SCALING]
    if all(timing for timing, _ in times):
        small, large = (timing.wall / words for timing, words in times if timing)
        found["Model M's training time a word, 14M words over 1.4M"] = f"{large / small:.2f}"
    for call in calls:
        side.prepare(call.needs)
        side.run(f"python bench/live.py {call.arguments}")
        for suffix, value in zip(("", ": KenLM"), side.read("stdout").split(), strict=False):
            found[f"Microseconds {call.name}{suffix}"] = f"{float(value):,.0f}"
    return found


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("work", type=click.Path(resolve_path=True, path_type=Path), default="exp/bench")
@click.option("--only", default="", help="Run the jobs whose names match this pattern.")
@click.option("--earlier", default=RELEASE_1, help="The commit to compare with, or 'none'.")
@click.option("--seed", default=1, help="Of the inputs. The code was tuned on seed 0.")
@click.option("--python/--no-python", "through_python", default=True, help="Also time the API.")
@click.option("--peers/--no-peers", default=True, help="Also time the peers.")
def main(
    corpora: Path, work: Path, only: str, earlier: str, seed: int, through_python: bool, peers: bool
) -> None:
    now, before = Side(_BENCH.parents[1], work / f"seed{seed}", seed), None
    now.set_up(corpora)
    if earlier != "none":
        before = Side(unpack(earlier, work / earlier), work / f"seed{seed}-{earlier}", seed, now)
        before.set_up(corpora)
    jobs = [job for job in JOBS if re.search(only, job.name)]
    calls = [call for call in LIVE if re.search(only, call.name)]
    print(f"| {' | '.join(_COLUMNS)} |\n|---|--:|--:|--:|--:|--:|--:|---|--:|--:|--:|")
    for job in jobs:
        print(row(job, now, before, through_python, peers), flush=True)
    ours, theirs = figures(jobs, calls, now), figures(jobs, calls, before) if before else {}
    print("\n| | Now | Earlier |\n|---|--:|--:|")
    for name, value in ours.items():
        print(f"| {name} | {value} | {theirs.get(name, '')} |")


if __name__ == "__main__":
    main()
