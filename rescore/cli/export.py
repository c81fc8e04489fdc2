"""Commands that write models and lists for other tools."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import rescore
from rescore.cli import options


@click.command()
@click.argument("model", type=click.Path())
@click.option("--arpa", type=click.Path(dir_okay=False), help="Write a back-off approximation.")
@click.option("--order", type=int, help="Of the ARPA file.  [default: the model's, up to 4]")
@click.option(
    "--size", type=int, help="The most n-grams in the ARPA file.  [default: by the model's size]"
)
@click.option("--text", type=click.Path(), help="More n-grams to consider for the ARPA file.")
@click.option("--fst", type=click.Path(dir_okay=False), help="Write an exact OpenFst acceptor.")
@click.option("--words", type=click.Path(), help="Label the FST by this words.txt.")
@click.option("--max-arcs", default=10_000_000, help="Refuse a larger FST.")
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
    from rescore.export import export_arpa
    from rescore.models import as_model
    from rescore.openfst import export_fst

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


@click.command()
@click.argument("model", type=click.Path())
@click.argument("text", type=click.Path())
@click.argument("out", type=click.Path(dir_okay=False))
@click.option("--size", type=click.IntRange(1), required=True, help="The most weights to keep.")
@click.option("--l1", default=0.5, help="As in train.")
@click.option("--variance", default=6.0, help="As in train.")
@options.ids
@options.jobs
def prune(out: str, **params: Any) -> None:
    """Make a smaller Model M from MODEL and TEXT, its training text.

    \b
    Example:
      rescore prune exp/model data/train exp/small --size 100000
    """
    from rescore.export import prune_model

    pruned = prune_model(**params)
    rescore.save_model(pruned, out)
    options.echo_facts(pruned.describe(), err=out == "-")


@click.command()
def recipes() -> None:
    """Print the folder of the shell stages that drop into a Kaldi recipe.

    \b
    Example:
      ln -s "$(rescore recipes)" rescore_steps
    """
    package = Path(rescore.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    click.echo(next(p for p in (package / "recipes", package.parent / "recipes") if p.is_dir()))


@click.command()
@click.argument("data", type=click.Path())
@click.argument("out", type=click.Path())
@options.lists("data")
@options.jobs
def convert(**params: Any) -> None:
    """Write the N-best lists of DATA as JSON lines, or as a data directory.

    OUT gets JSON lines if it is - or its name ends in .jsonl or .jsonl.gz.

    \b
    Example:
      rescore convert data/test test.jsonl
      rescore convert beams.tsv data/test --references manifest.json
    """
    from rescore.convert import convert_lists

    convert_lists(**params)


@click.group(hidden=True)
def stage() -> None:
    """Steps of the shell recipes, which are their only callers.

    \b
    Example:
      rescore stage wer-grid exp/decode
    """


@stage.command()
@click.argument("lattices", metavar="IN")
@click.argument("folder", type=click.Path(file_okay=False))
@click.argument("words", type=click.Path())
@click.option("--nj", type=click.IntRange(1), default=1, help="Deal them out to so many jobs.")
@click.option("--by", type=click.Path(), help="Instead, make a job for each label of this table.")
@options.jobs
def split_lattices(**params: Any) -> None:
    """Split lattices into a new decode directory.

    \b
    Example:
      rescore stage split-lattices exp/decode exp/decode_20 graph/words.txt --nj 20
    """
    from rescore import stages

    stages.split_lattices(**params)


@stage.command()
@click.argument("train", type=click.Path())
@click.argument("dev", type=click.Path())
@click.argument("folder", type=click.Path(file_okay=False))
def split_domains(**params: Any) -> None:
    """Write each domain's part of TRAIN and DEV.

    \b
    Example:
      rescore stage split-domains data/train data/dev exp/domains
    """
    from rescore import stages

    stages.split_domains(**params)


@stage.command()
@click.argument("decode", type=click.Path())
@options.jobs
def wer_grid(decode: str) -> None:
    """Score every transcript in DECODE/scoring_kaldi, and print the best.

    \b
    Example:
      rescore stage wer-grid exp/decode
    """
    from rescore import stages

    click.echo(stages.wer_grid(decode))


COMMANDS: list[click.Command] = [export, prune, convert, recipes, stage]
