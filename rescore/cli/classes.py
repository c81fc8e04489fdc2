"""Commands that make word classes."""

from typing import Any

import click

import rescore
from rescore.cli import options


@click.command()
@click.argument("text", type=click.Path())
@click.argument("out", type=click.Path())
@click.option("--num", type=click.IntRange(1), help="How many.  [default: by the vocabulary]")
@click.option(
    "--method",
    type=click.Choice(["auto", "brown", "exchange"]),
    default="auto",
    help="Merging then exchange, or exchange alone; auto merges small vocabularies.",
)
@options.ids
@options.jobs
def classes(text: str, out: str, ids: bool | None, **settings: Any) -> None:
    """Put the words of TEXT into classes, as "word<TAB>class" rows in OUT.

    \b
    Example:
      rescore classes data/train classes.txt --num 150
    """
    from classing.bigrams import mutual_information
    from classing.files import write_classes

    corpus = rescore.read_corpus(text, ids)
    made = rescore.make_classes(corpus, **settings)
    write_classes(made, out)
    bits = mutual_information(corpus, made)
    click.echo(f"{len(set(made.values()))} classes, mutual information {bits:.4f} bits", err=True)


COMMANDS: list[click.Command] = [classes]
