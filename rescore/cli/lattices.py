"""Commands on lattices."""

import click

COMMANDS: list[click.Command] = []
