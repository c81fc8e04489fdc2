"""Commands that classify utterances by domain."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from rescore.cli import options
from rescore.cli.command import Group, Output, OutputFolder, rare

if TYPE_CHECKING:
    from rescore.formats.source import ListSource
    from rescore.route.routing import Reading

CLASSIFIERS = ["linear", "ratio", "model-m-ratio", "boosting", "encoder"]
CLASSIFIERS += ["rnn", "lstm", "gru", "lstm-multiclass", "gru-multiclass"]

_read = click.option(
    "--from",
    "read",
    type=click.Choice(["text", "lists"]),
    help="What to route, if DATA has both.",
)
_depth = rare(
    "--depth",
    type=click.IntRange(1),
    metavar="N",
    help="Read only the first N hypotheses.  [default: all; 10 with a neural classifier]",
)
_reject = click.option(
    "--reject",
    type=float,
    metavar="PERCENT",
    help="How many in-domain utterances may go to the fallback.  [default: the router's]",
)


@click.group(cls=Group)
def route() -> None:
    """Classify utterances by domain.

    \b
    Example:
      rescore route train data/train data/dev exp/router
      rescore route predict exp/router data/test
    """


@route.command()
@click.argument("train", type=click.Path())
@click.argument("dev", type=click.Path())
@click.argument("router", type=Output("router"))
@click.option(
    "--classifier",
    "classifiers",
    type=click.Choice(CLASSIFIERS),
    multiple=True,
    default=["linear", "ratio"],
    help="Repeat to combine several.",
)
@click.option("--neural", is_flag=True, help="Add a fine-tuned pretrained encoder. Needs torch.")
@rare(
    "--combination",
    type=click.Choice(["softmax", "binary", "average"]),
    default="softmax",
    help="One logistic regression, one for each domain, or the mean of the posteriors.",
)
@click.option("--fallback", default="fallback", help="The domain of what fits no other.")
@click.option(
    "--reject",
    default=0.1,
    metavar="PERCENT",
    help="How many in-domain utterances may go to the fallback.",
)
@rare("--order", default=4, help="Of the models behind likelihood ratios.")
@rare("--rounds", default=500, help="Of boosting, for each domain.")
@rare("--embedding", default=200, help="The size of a recurrent network's word vectors.")
@rare("--hidden", default=15, help="The units of a recurrent network.")
@rare("--convolution", default=0, help="Put a convolution over this many words before it.")
@rare(
    "--encoder",
    default="sentence-transformers/all-mpnet-base-v2",
    help="The model to fine-tune: a name on the Hugging Face hub, or a folder.",
)
@rare("--epochs", default=3, help="Of fine-tuning.")
@rare("--seed", default=0)
@options.lists("dev")
@options.jobs
def train(
    train: str,
    dev: ListSource,
    router: str,
    classifiers: tuple[str, ...],
    neural: bool,
    combination: Any,
    fallback: str,
    reject: float,
    **settings: Any,
) -> None:
    """Train a router on TRAIN, and calibrate it on DEV. Both need text and utt2domain.

    If DEV has N-best lists, the router also learns how to weigh their hypotheses.

    \b
    Example:
      rescore route train data/train data/dev exp/router
    """
    from rescore.route.training import Settings, train_router

    trained = train_router(
        train,
        dev,
        classifiers,
        neural=neural,
        combination=combination,
        fallback=fallback,
        reject=reject,
        settings=Settings(**settings),
    )
    trained.save(router)
    options.echo_facts(trained.describe(), err=router == "-")


@route.command()
@click.argument("router", type=click.Path())
@click.argument("data", type=click.Path())
@_read
@_depth
@_reject
@click.option(
    "--split",
    type=OutputFolder(),
    metavar="FOLDER",
    help="Also write a data directory for each domain here.",
)
@options.lists("data")
@options.ids
@options.jobs
def predict(split: str | None, **params: Any) -> None:
    """Print "id domain posterior" for each N-best list in DATA, or if it has none, each sentence.

    \b
    Example:
      rescore route predict exp/router data/test --split exp/by_domain
    """
    from rescore.route.routing import check_split, predict_domains, route_lines, split_by_domain

    if split and params["data"].path == "-":
        raise click.UsageError("--split reads DATA twice, so it needs a file, not standard input.")
    if split:
        check_split(params["data"], split)
    routes = predict_domains(**params)
    if split:
        split_by_domain(routes, params["data"], split, params["ids"])
    click.echo(route_lines(routes), nl=False)


@route.command("eval")
@click.argument("router", type=click.Path())
@click.argument("data", type=click.Path())
@_read
@_depth
@_reject
@options.lists("data")
@options.jobs
def evaluate(read: Reading | None, **params: Any) -> None:
    """Print accuracy, F1, calibration and confusions, on DATA's text and then on its lists.

    \b
    Example:
      rescore route eval exp/router data/test
    """
    from rescore.route.routing import readings
    from rescore.wer.routing import evaluate_router

    wanted = [read] if read else readings(params["data"])
    reports = [f"From the {each}:\n{evaluate_router(read=each, **params)}" for each in wanted]
    click.echo("\n\n".join(reports))


COMMANDS: list[click.Command] = [route]
