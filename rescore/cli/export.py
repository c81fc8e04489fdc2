"""Commands that write models for other tools."""

import click

COMMANDS: list[click.Command] = []
