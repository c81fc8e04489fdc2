"""Options that several commands share."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import click

from rescore.cli.command import Output, OutputFolder, rare


def _set_jobs(ctx: click.Context, param: click.Parameter, jobs: int | None) -> None:
    from lm.jobs import set_jobs

    set_jobs(jobs)


jobs = rare(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    callback=_set_jobs,
    expose_value=False,
    help="Threads to use.  [default: every core allowed]",
)
ids = rare(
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
words = click.option(
    "--words", type=click.Path(), help="The words.txt that gives word ids their words."
)
list_size = rare(
    "--n",
    type=click.IntRange(1, 100_000),
    default=300,
    metavar="N",
    help="Hypotheses to take from each lattice.",
)
lmwt = rare(
    "--lmwt",
    type=click.FloatRange(1e-9, 1e9),
    default=10,
    metavar="X",
    help="What acoustic costs are divided by, to choose those hypotheses.",
)
utt2state = rare("--utt2state", type=click.Path(), help="Each utterance's dialog state.")

# By the field of `ListSource` that each one sets.
_LIST_OPTIONS = {
    "format": rare(
        "--format",
        metavar="NAME",
        help="Of the lists, such as kaldi, lattice, jsonl or srilm.  [default: detect]",
    ),
    "words": words,
    "n": list_size,
    "lmwt": lmwt,
    "ac_cost": rare(
        "--ac-cost", type=click.Path(), metavar="TABLE", help="A path or a Kaldi specifier."
    ),
    "lm_cost": rare(
        "--lm-cost", type=click.Path(), metavar="TABLE", help="A path or a Kaldi specifier."
    ),
    "text": click.option(
        "--references",
        type=click.Path(),
        help="A text file or data directory, if the lists are not in one.",
    ),
    "utt2state": utt2state,
    "higher_is_better": rare(
        "--higher-is-better",
        metavar="TABLE,...",
        callback=lambda ctx, param, names: names and [n for n in names.split(",") if n != "none"],
        help="Tables of scores, to be negated into costs; or 'none', to skip the check.",
    ),
}


def lists(argument: str) -> Callable[[Callable], Callable]:
    """Options on how to read N-best lists. The command gets `argument` as a `ListSource`."""

    def decorate(command: Callable) -> Callable:
        @wraps(command)
        def with_source(references: str | None, **params: Any) -> None:
            from rescore.formats.source import ListSource

            settings = {name: params.pop(name) for name in _LIST_OPTIONS if name != "text"}
            params[argument] = ListSource(params[argument], text=references, **settings)
            command(**params)

        for option in reversed(_LIST_OPTIONS.values()):
            option(with_source)
        return with_source

    return decorate


_TRANSCRIPT_OPTIONS = (
    click.option(
        "--to",
        type=click.Choice(["text", "jsonl", "ctm", "srt", "vtt"]),
        default="text",
        help="The form of the transcripts.",
    ),
    click.option(
        "--folder", type=OutputFolder(), help="Write a file for each recording into this folder."
    ),
    click.option(
        "--changes",
        type=Output("table"),
        help="Also write each edit's id, old words, new words, source and gain to this file.",
    ),
)


def transcripts(command: Callable) -> Callable:
    """Options that `write_transcripts` takes."""
    for option in reversed(_TRANSCRIPT_OPTIONS):
        option(command)
    return command


def echo_facts(facts: Mapping[str, object], err: bool = False) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        click.echo(f"{name:{width}}  {value}", err=err)
