"""Options that several commands share."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import click


def _set_jobs(ctx: click.Context, param: click.Parameter, jobs: int | None) -> None:
    from lm.jobs import set_jobs

    set_jobs(jobs)


jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    callback=_set_jobs,
    expose_value=False,
    help="Threads to use.  [default: every core allowed]",
)
ids = click.option(
    "--ids/--no-ids", default=None, help="Whether each line of a text file starts with an id."
)
models = click.option(
    "--lm",
    "models",
    multiple=True,
    type=click.Path(),
    metavar="MODEL",
    help="A model or an ARPA file. Repeat for more.",
)


def lists(argument: str) -> Callable[[Callable], Callable]:
    """Options on how to read N-best lists. The command gets `argument` as a `ListSource`."""

    def decorate(command: Callable) -> Callable:
        @click.option(
            "--higher-is-better",
            metavar="TABLE,...",
            help="Tables of scores, to be negated into costs; or 'none', to skip the check.",
        )
        @wraps(command)
        def with_source(higher_is_better: str | None, **params: Any) -> None:
            from rescore.source import ListSource

            scores = None
            if higher_is_better is not None:
                scores = [name for name in higher_is_better.split(",") if name != "none"]
            command(**{**params, argument: ListSource(params[argument], scores)})

        return with_source

    return decorate


def echo_facts(facts: Mapping[str, object], err: bool = False) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        click.echo(f"{name:{width}}  {value}", err=err)
