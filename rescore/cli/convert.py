"""The command that converts and joins lists."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.command import OutputFolder, command


@command()
@click.argument("data", type=click.Path(), nargs=-1, required=True)
@click.argument("out", type=OutputFolder())
@options.lists("data")
@options.jobs
def convert(data: Any, out: str) -> None:
    """Write lists as JSON lines or a data directory, or join several.

    OUT gets JSON lines if it is - or its name ends in .jsonl or .jsonl.gz. Several DATA are
    different recognisers' results on the same speech.

    \b
    Example:
      rescore convert data/test test.jsonl
      rescore convert whisper/ google/ aws/ joined.jsonl
    """
    rescore.convert_lists([replace(data, path=path) for path in data.path], out)


COMMANDS: list[click.Command] = [convert]
