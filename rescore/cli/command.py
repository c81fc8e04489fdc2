"""What every command does alike: it checks its outputs first, and keeps its rare options apart."""

from __future__ import annotations

import os
import stat
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rescore.formats.outputs import Kind


class Output(click.Path):
    """A file or specifier to write, or a system's folder. Any other `click.Path` is an input."""

    def __init__(self, kind: Kind | None = None) -> None:
        super().__init__(readable=False)
        self.kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from lm.files import STDOUT, descriptor

        return "-" if descriptor(value) == STDOUT else value


class OutputFolder(Output):
    """An output that may be a folder. The function that writes it knows how to check it."""


class _RareOption(click.Option):
    pass


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        given = [(param.type, ctx.params.get(param.name or "")) for param in self.params]
        inputs = [value for type_, value in given if type(type_) is click.Path]
        outputs = [(type_.kind, value) for type_, value in given if type(type_) is Output]
        redirected = inputs and sys.stdout and stat.S_ISREG(os.fstat(1).st_mode)
        if outputs or redirected:
            from rescore.formats.outputs import check_outputs, check_system_folder

            kind = outputs[0][0] if outputs else None  # A command's files are all of one kind.
            paths = [path for _, path in outputs if path]
            if kind == "system":
                check_system_folder(paths.pop(), inputs)
            check_outputs([*paths, "-"], inputs, kind)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for title, is_rare in ("Options", False), ("Rarely needed", True):
            params = (x for x in options if isinstance(x, _RareOption) == is_rare)
            if rows := [row for param in params if (row := param.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)


class Group(click.Group):
    command_class = Command


command = partial(click.command, cls=Command)
rare = partial(click.option, cls=_RareOption)
