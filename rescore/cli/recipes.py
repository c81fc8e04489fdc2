"""Commands that serve the Kaldi recipes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.command import Group, OutputFolder, command


@command()
def recipes() -> None:
    """Print the folder of the shell stages that drop into a Kaldi recipe.

    \b
    Example:
      ln -s "$(rescore recipes)" rescore_steps
    """
    package = Path(rescore.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    click.echo(next(p for p in (package / "recipes", package.parent / "recipes") if p.is_dir()))


@click.group(cls=Group, hidden=True)
def stage() -> None:
    """Steps of the shell recipes, which are their only callers.

    \b
    Example:
      rescore stage wer-grid exp/decode
    """


@stage.command()
@click.argument("lattices", metavar="IN")
@click.argument("folder", type=OutputFolder())
@click.argument("words", type=click.Path())
@click.option("--nj", type=click.IntRange(1), default=1, help="Deal them out to so many jobs.")
@click.option("--by", type=click.Path(), help="Instead, make a job for each label of this table.")
@options.jobs
def split_lattices(**params: Any) -> None:
    """Split lattices into a new decode directory.

    \b
    Example:
      rescore stage split-lattices exp/decode exp/decode_20 graph/words.txt --nj 20
    """
    from rescore.lattices import splitting

    splitting.split_lattices(**params)


@stage.command()
@click.argument("train", type=click.Path())
@click.argument("dev", type=click.Path())
@click.argument("folder", type=OutputFolder())
def split_domains(**params: Any) -> None:
    """Write each domain's part of TRAIN and DEV.

    \b
    Example:
      rescore stage split-domains data/train data/dev exp/domains
    """
    from rescore.route import training

    training.split_domains(**params)


@stage.command()
@click.argument("decode", type=click.Path())
@options.jobs
def wer_grid(decode: str) -> None:
    """Score every transcript in DECODE/scoring_kaldi, and print the best.

    \b
    Example:
      rescore stage wer-grid exp/decode
    """
    from rescore.wer import grid

    click.echo(grid.wer_grid(decode))


COMMANDS: list[click.Command] = [recipes, stage]
