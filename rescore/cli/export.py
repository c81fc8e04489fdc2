"""Commands that write models and lists for other tools."""

from __future__ import annotations

from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.command import Output, command, rare


@command()
@click.argument("model", type=click.Path())
@click.option("--arpa", type=Output("model"), help="Write a back-off approximation.")
@click.option("--order", type=int, help="Of the ARPA file.  [default: the model's, up to 4]")
@click.option(
    "--size", type=int, help="The most n-grams in the ARPA file.  [default: by the model's size]"
)
@rare("--text", type=click.Path(), help="More n-grams to consider for the ARPA file.")
@click.option("--fst", type=Output("model"), help="Write an exact OpenFst acceptor.")
@click.option("--words", type=click.Path(), help="Label the FST by this words.txt.")
@rare("--max-arcs", default=10_000_000, help="Refuse a larger FST.")
@options.ids
@options.jobs
def export(
    model: str, arpa: str | None, fst: str | None, words: str | None, max_arcs: int, **settings: Any
) -> None:
    """Write MODEL as an ARPA file, for a first pass, or as an FST.

    \b
    Example:
      rescore export exp/model --arpa lm.arpa.gz --size 2000000
    """
    from rescore.fitting.export import export_arpa
    from rescore.fitting.openfst import export_fst
    from rescore.system.models import as_model

    if not (arpa or fst):
        raise click.UsageError("Say what to write: --arpa FILE, --fst FILE or both.")
    if not arpa and any(value is not None for value in settings.values()):
        raise click.UsageError("--order, --size and --text shape --arpa; an FST is exact.")
    if words and not fst:
        raise click.UsageError("--words labels --fst. For --arpa, train with --vocab words.txt.")
    loaded = as_model(model)
    if fst:
        options.echo_facts(export_fst(loaded, fst, words, max_arcs), err=fst == "-")
    if arpa:
        options.echo_facts(export_arpa(loaded, arpa, **settings).describe(), err=arpa == "-")


@command()
@click.argument("model", type=click.Path())
@click.argument("text", type=click.Path())
@click.argument("out", type=Output("model"))
@click.option("--size", type=click.IntRange(1), required=True, help="The most weights to keep.")
@rare("--l1", default=0.5, help="As in train.")
@rare("--variance", default=6.0, help="As in train.")
@options.ids
@options.jobs
def prune(out: str, **params: Any) -> None:
    """Make a smaller Model M from MODEL and TEXT, its training text.

    \b
    Example:
      rescore prune exp/model data/train exp/small --size 100000
    """
    from rescore.fitting.export import prune_model

    pruned = prune_model(**params)
    rescore.save_model(pruned, out)
    options.echo_facts(pruned.describe(), err=out == "-")


COMMANDS: list[click.Command] = [export, prune]
