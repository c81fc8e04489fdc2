"""The command that scores transcripts."""

from typing import Any

import click

import rescore
from rescore.cli import options


@click.command()
@click.argument("reference", metavar="REF", type=click.Path())
@click.argument("hypothesis", metavar="HYP", type=click.Path())
@click.option(
    "--mode",
    type=click.Choice(["strict", "present", "all"]),
    default="strict",
    help="A reference with no hypothesis is an error, is skipped, or counts as deleted.",
)
@options.jobs
def wer(**params: Any) -> None:
    """Print the word error rate of HYP, as Kaldi's compute-wer does.

    \b
    Example:
      rescore wer data/test/text hyp.txt
    """
    click.echo(rescore.word_error_rate(**params))


COMMANDS: list[click.Command] = [wer]
