"""The command line. Commands are thin shells that import their work late, so --help is instant."""

import gc
import io
import logging
import os
import signal
import sys
from typing import Any

import click

from lm.allocator import reuse_freed_memory
from lm.errors import InputError
from rescore.cli import (
    audio,
    classes,
    convert,
    export,
    lattices,
    models,
    recipes,
    route,
    systems,
    wer,
)

# A command that is not named here is listed last.
_SECTIONS = {
    "Start here": "fit nbest correct transcribe wer demo",
    "Lists and lattices": "report convert lattice extract recipes",
    "Systems, step by step": "train mix tune system route",
    "Word classes": "classes show-classes tagger",
    "Models": "info ppl score prune export",
}


class _Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        for title, names in [*_SECTIONS.items(), ("More", " ".join(left))]:
            commands = {name: left.pop(name) for name in names.split() if name in left}
            if rows := [(n.ljust(width), x.get_short_help_str(200)) for n, x in commands.items()]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Use less data, or a smaller model."
            ) from None


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="rescore")
def cli() -> None:
    """Lower a speech recogniser's word error rate by rescoring and correcting its hypotheses.

    \b
    Example:
      rescore fit data/train data/dev exp/system
      rescore nbest exp/system data/test > hyp.txt
      rescore wer data/test/text hyp.txt
    """
    logging.basicConfig(format="%(message)s", force=True)
    for package in "lm", "classing", "rescore":
        logging.getLogger(package).setLevel(logging.INFO)


for module in audio, classes, convert, export, lattices, models, recipes, route, systems, wer:
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    """Run a command, in a process that is set up for short work on large arrays."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We run threads of our own.
    gc.set_threshold(100_000)  # Collecting while numba is imported finds nothing, slowly.
    reuse_freed_memory()
    _unwind_on_signals()
    _buffer_standard_output()
    try:
        cli(prog_name="rescore")
    finally:
        gc.freeze()  # Spares the collections at exit.


def _unwind_on_signals() -> None:
    """Leave by an exception, which removes scratch files on its way."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


def _buffer_standard_output() -> None:
    """Under PYTHONUNBUFFERED, a write that fills the disk is cut short with no error."""
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors)
