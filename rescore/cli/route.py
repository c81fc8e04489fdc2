"""Commands that classify utterances by domain."""

import click

COMMANDS: list[click.Command] = []
