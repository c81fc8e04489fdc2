"""Commands that train and use language models."""

from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.classes import classing_options
from rescore.cli.command import Output, command, rare


@command()
@click.argument("text", type=click.Path())
@click.argument("model", type=Output("model"))
@click.option(
    "--type", type=click.Choice(["model-m", "kn", "class-lm", "mixture", "lstm"]), default="model-m"
)
@click.option("--order", default=4)
@click.option("--classes", type=click.Path(), help="Word classes.  [default: made as below]")
@click.option(
    "--normalise",
    is_flag=True,
    help="Train on a system's tokens: for text with capitals, punctuation or no spaces.",
)
@rare("--language", default="en", metavar="CODE", help="Of the text, for --normalise.")
@classing_options
@rare("--viterbi", is_flag=True, help="Score soft classes by the best path, not the sum.")
@rare("--states", is_flag=True, help="Condition Model M on the dialog state in utt2state.")
@click.option("--dev", type=click.Path(), help="Held-out text, for a mixture or an LSTM.")
@click.option("--vocab", type=click.Path(), help="A fixed vocabulary: a word list or words.txt.")
@rare("--l1", default=0.5, help="Model M's penalty on the size of weights.")
@rare("--variance", default=6.0, help="Of Model M's Gaussian prior.")
@rare(
    "--tolerance",
    type=click.FloatRange(0),
    help="Stop when an iteration gains fewer nats an event.  [default: 1e-5, more past 3M words]",
)
@options.ids
@options.jobs
def train(text: str, model: str, **settings: Any) -> None:
    """Train a language model on TEXT.

    A Kneser-Ney MODEL whose name ends in .arpa or .arpa.gz is written as ARPA. Classes are soft
    by default where a listed member has several words.

    \b
    Example:
      rescore train data/train exp/model --order 4 --predefined lists.txt
    """
    from lm.load import names_arpa

    if names_arpa(model) and settings["type"] != "kn":
        raise click.UsageError("Only --type kn can be written as ARPA. Use another name.")
    trained = rescore.train_model(text, **settings)
    rescore.save_model(trained, model)
    options.echo_facts(trained.describe(), err=model == "-")


@command()
@click.argument("model", type=click.Path())
@click.argument("text", type=click.Path())
@click.option("--per-word", is_flag=True, help="First print each word and its cost.")
@options.ids
@options.jobs
def ppl(model: str, per_word: bool, **text: Any) -> None:
    """Print the perplexity of MODEL on TEXT.

    \b
    Example:
      rescore ppl exp/model data/dev
    """
    from rescore.system.models import as_model

    loaded, corpus = as_model(model), rescore.read_corpus(**text)
    result = rescore.perplexity(loaded, corpus)
    for sentence in rescore.word_costs(loaded, corpus) if per_word else ():
        rows = (f"{word}\t{cost:.5f}" + "\tunknown" * (not known) for word, cost, known in sentence)
        click.echo("\n".join(rows) + "\n")
    click.echo(result)


@command()
@click.argument("model", type=click.Path())
@click.argument("words_text", type=click.Path())
@click.argument("out", type=Output("table"), default="-")
@click.option("--per-word", is_flag=True, help="Print a cost for each word and for </s>.")
@options.words
@options.jobs
def score(**params: Any) -> None:
    """Print "key cost" for each "key words..." row, in the rows' order.

    Costs are negated natural logs, and include the end of the sentence.

    \b
    Example:
      rescore score exp/model data/test/nbest/words_text > new_cost
    """
    rescore.score(**params)


@command()
@click.argument("path", metavar="MODEL|SYSTEM|ROUTER", type=click.Path())
def info(path: str) -> None:
    """Describe a model, a system or a router.

    \b
    Example:
      rescore info exp/system
    """
    options.echo_facts(rescore.describe(path))


COMMANDS: list[click.Command] = [train, ppl, score, info]
