"""Commands that make word classes and look at them."""

from collections.abc import Callable
from typing import Any

import click

from rescore.cli import options
from rescore.cli.command import Output, command, rare

_CLASSING = [
    click.option(
        "--num", type=click.IntRange(1), help="Automatic classes.  [default: by the vocabulary]"
    ),
    rare(
        "--method",
        type=click.Choice(["auto", "brown", "exchange"]),
        default="auto",
        help="Merging then exchange, or exchange alone; auto merges small vocabularies.",
    ),
    rare(
        "--seed", type=click.IntRange(0), help="Start exchange from random classes; seed an LSTM."
    ),
    click.option("--predefined", type=click.Path(), help="Phrases, or 'class<TAB>phrase' rows."),
    rare("--annotated", is_flag=True, help="Take lists from TEXT's slots, or its word=TAG tags."),
    rare("--semantic-tags", is_flag=True, help="Class unlisted words by their slot or [concept]."),
    rare(
        "--pos",
        type=click.Choice(["hard", "soft"]),
        help="Class the rest by part of speech: the commonest, or that in context.",
    ),
    rare("--tagger", type=click.Path(), help="From rescore tagger.  [default: English]"),
    rare(
        "--rest",
        type=click.Choice(["cluster", "own", "one"]),
        default="cluster",
        help="The words left over are clustered, get a class each, or share one.",
    ),
    rare(
        "--hold-fixed/--cluster-all",
        default=True,
        help="Cluster the rest beside the listed classes, or cluster all and then move the listed.",
    ),
    rare(
        "--soft/--hard",
        default=None,
        help="Class each word where it stands, keeping phrases whole; or give a word one class.",
    ),
]


def classing_options(function: Callable) -> Callable:
    """The fields of `rescore.fitting.classes.Classing`."""
    for option in reversed(_CLASSING):
        function = option(function)
    return function


@command()
@click.argument("text", type=click.Path())
@click.argument("out", type=Output())
@classing_options
@options.ids
@options.jobs
def classes(text: str, out: str, ids: bool | None, **settings: Any) -> None:
    """Put the words of TEXT into classes, as "word<TAB>class" rows in OUT.

    Soft classes have a row for each word or phrase of TEXT, in order.

    \b
    Example:
      rescore classes data/train classes.txt --predefined lists.txt --num 150
    """
    from classing.bigrams import mutual_information
    from classing.files import write_classes
    from classing.summary import Summary
    from rescore.fitting.classes import Classing

    classing = Classing(**settings)
    scheme = classing.scheme(classing.reader(text, ids))
    made = scheme.soft() if classing.is_soft() else scheme.hard()
    write_classes(made, out)
    if isinstance(made, dict):  # Quicker than a summary, on a large text.
        count, bits = len(set(made.values())), mutual_information(scheme.text, made)
        click.echo(f"{count} classes, mutual information {bits:.4f} bits", err=True)
    else:
        click.echo(Summary.of(made, scheme.text), err=True)


@command("show-classes")
@click.argument("classes", type=click.Path())
@click.argument("text", type=click.Path())
@click.option("--members", type=click.IntRange(1), default=8, help="How many to list a class.")
@options.ids
@options.jobs
def show_classes(members: int, **params: Any) -> None:
    """Print each class's size, count, share of the mutual information and members in TEXT.

    \b
    Example:
      rescore show-classes classes.txt data/train
    """
    from rescore.fitting.classes import summarise_classes

    click.echo(summarise_classes(**params).table(members))


@command()
@click.argument("conllu", type=click.Path())
@click.argument("out", metavar="TAGGER", type=Output("tagger"))
@click.option("--xpos", is_flag=True, help="Learn the treebank's own tags, not the universal ones.")
@rare("--passes", type=click.IntRange(1, 100), default=5)
@click.option("--test", type=click.Path(), help="Print the accuracy on this CoNLL-U file.")
@options.jobs
def tagger(out: str, **params: Any) -> None:
    """Train a part-of-speech tagger for --tagger, on a treebank in any language.

    \b
    Example:
      rescore tagger de_gsd-ud-train.conllu exp/tagger --test de_gsd-ud-dev.conllu
    """
    from rescore.fitting.classes import train_tagger

    trained, accuracy = train_tagger(**params)
    trained.save(out)
    if accuracy is not None:
        click.echo(f"accuracy {accuracy:.2f}", err=out == "-")


COMMANDS: list[click.Command] = [classes, show_classes, tagger]
