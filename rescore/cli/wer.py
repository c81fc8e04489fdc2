"""The command that scores transcripts."""

import json
from typing import Any

import click

from rescore.cli import options


@click.command()
@click.argument("reference", metavar="REF", type=click.Path())
@click.argument("hypothesis", metavar="HYP", type=click.Path())
@click.argument("second", metavar="[HYP2]", type=click.Path(), required=False)
@click.option(
    "--mode",
    type=click.Choice(["strict", "present", "all"]),
    default="strict",
    help="A reference with no hypothesis is an error, is skipped, or counts as deleted.",
)
@click.option("--utt2spk", type=click.Path(), help="Speakers, if they are not beside REF.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
@click.option("--details", type=click.Path(file_okay=False), help="Write Kaldi's wer_details.")
@options.jobs
def wer(as_json: bool, details: str | None, **params: Any) -> None:
    """Print the word error rate of HYP, as Kaldi's compute-wer does.

    \b
    Example:
      rescore wer data/test/text hyp.txt
    """
    from rescore.wer.report import wer_report

    report = wer_report(**params)
    if details:
        report.write_details(details)
    click.echo(json.dumps(report.as_dict(), indent=2) if as_json else report)


COMMANDS: list[click.Command] = [wer]
