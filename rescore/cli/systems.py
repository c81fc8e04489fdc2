"""Commands that make systems and rescore with them."""

from __future__ import annotations

from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.command import Output, OutputFolder, command, rare

_tables = rare(
    "--cost", "tables", multiple=True, metavar="TABLE", help="Your own table beside words_text."
)
_phrases = click.option(
    "--phrases", type=click.Path(), help="Names and terms to listen for, one a line."
)
_language = click.option(
    "--language", default="en", metavar="CODE", help="For numbers, sounds and word frequencies."
)


@command()
@click.argument("train", type=click.Path())
@click.argument("dev", type=click.Path())
@click.argument("system", type=Output("system"))
@click.option("--predefined", type=click.Path(), help="Entity lists, as 'class<TAB>phrase' rows.")
@_phrases
@click.option("--edits/--no-edits", default=True, help="Whether to learn to change words, too.")
@click.option("--neural", is_flag=True, help="Also try LSTMs and a pretrained LM. Needs torch.")
@rare(
    "--causal-lm",
    metavar="NAME|FOLDER|none",
    help="The pretrained LM of --neural.  [default: HuggingFaceTB/SmolLM2-135M]",
)
@rare("--fine-tune/--no-fine-tune", default=True, help="Whether to fine-tune it on TRAIN.")
@rare("--pos", is_flag=True, help="Also try part-of-speech classes (English).")
@options.models
@click.option(
    "--text", "texts", multiple=True, type=click.Path(), help="Background text. Repeat for more."
)
@_language
@_tables
@options.lists("dev")
@options.ids
@options.jobs
def fit(system: str, neural: bool, causal_lm: str | None, fine_tune: bool, **params: Any) -> None:
    """Make classes, models and weights in one go.

    Trains on TRAIN, chooses every setting on DEV, and prints the WER there.

    \b
    Example:
      rescore fit data/train data/dev exp/system
    """
    if causal_lm and not neural:
        raise click.UsageError("--causal-lm goes with --neural.")
    name = None if causal_lm == "none" else causal_lm or rescore.Neural.causal_lm
    fitted = rescore.fit(**params, neural=neural and rescore.Neural(name, fine_tune))
    page = fitted.save(system)
    click.echo(fitted)
    click.echo(f"The report on DEV is {page}", err=True)


@command()
@click.argument("dev", type=click.Path())
@click.argument("system", type=Output("system"))
@options.models
@_language
@_tables
@rare("--letter-count", is_flag=True, help="Also weigh the number of letters.")
@options.lists("dev")
@options.jobs
def tune(system: str, **params: Any) -> None:
    """Weigh your models against the recogniser's costs and a word count, on DEV.

    \b
    Example:
      rescore tune data/dev exp/system --lm exp/model --lm big.arpa.gz
    """
    tuned = rescore.tune(**params)
    tuned.system.save(system)
    click.echo(tuned.dev)


def _weights(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (text.split("=") for text in given)}
    except ValueError:
        raise click.BadParameter("expected NAME=NUMBER, such as lm1=0.5.") from None


@command()
@click.argument("system", type=Output("system"))
@options.models
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="NAME=X",
    callback=_weights,
    help="Repeat for more.",
)
@_language
def system(system: str, **params: Any) -> None:
    """Make a system from given weights, with no DEV.

    The columns and their default weights are ac_cost 0.1, lm_cost 0.5, word_count 0, and 0.5
    shared among lm1, lm2... in the order of --lm. With no --weight, lists that lack one of Kaldi's
    two costs get cautious weights instead, which suit any recogniser.

    \b
    Example:
      rescore system exp/system --lm exp/model --weight lm1=0.7 --weight lm_cost=0.3
    """
    made = rescore.make_system(**params)
    made.save(system)
    options.echo_facts(made.describe())


@command()
@click.argument("system", type=click.Path())
@click.argument("data", type=click.Path())
@click.option(
    "--lists",
    type=OutputFolder(),
    help="Instead, write the re-ranked lists and their costs to this folder.",
)
@_phrases
@options.transcripts
@click.option("--edits/--no-edits", default=True, help="Whether words may be changed, too.")
@click.option(
    "--confidences",
    type=Output("table"),
    help="Also write the id, the utterance's confidence and each word's to this file.",
)
@rare("--domains", type=Output("table"), help="Also write 'id domain posterior' to this file.")
@rare("--hard-routing", is_flag=True, help="Use only the likeliest domain's model.")
@options.lists("data")
@options.jobs
def nbest(
    system: str, data: rescore.ListSource, lists: str | None, hard_routing: bool, **params: Any
) -> None:
    """Print "id words..." for each list in DATA, or CTM or subtitles.

    If DATA is - and holds JSON lines, each is answered as it arrives.

    \b
    Example:
      rescore nbest exp/system data/test > hyp.txt
      rescore nbest exp/system talk.json --to srt > talk.srt
    """
    others = "folder", "changes", "domains", "confidences"
    if lists and (params["to"] != "text" or any(params[name] for name in others)):
        raise click.UsageError("--lists does not go with other outputs.")
    if lists and params["phrases"]:
        raise click.UsageError("--lists only re-ranks, so it does not go with --phrases.")
    loaded = rescore.System.load(system)
    loaded = loaded.with_hard_routing() if hard_routing else loaded
    if lists:
        rescore.rerank_nbest(loaded, data, lists)
    else:
        rescore.write_transcripts(loaded, data, **params)


@command()
@click.argument("data", type=click.Path())
@_phrases
@click.option(
    "--strength",
    type=click.FloatRange(0, min_open=True),
    default=1,
    metavar="X",
    help="Multiplies the odds of every phrase: 5 finds more, and 0.2 has fewer false alarms.",
)
@_language
@options.transcripts
@options.lists("data")
@options.jobs
def correct(data: rescore.ListSource, language: str, strength: float, **params: Any) -> None:
    """Put in listed names, and let recognisers vote, with no training.

    DATA is N-best lists, "id words" transcripts, or several recognisers joined by rescore convert.

    \b
    Example:
      rescore correct hyp.txt --phrases names.txt --changes changes.tsv > better.txt
    """
    rescore.write_transcripts(rescore.built_in_system(language, strength), data, **params)


@command()
@click.argument("folder", type=OutputFolder(), default="exp/demo")
@options.jobs
def demo(folder: str) -> None:
    """Run fit, nbest and wer on the shipped example, with the results in FOLDER.

    \b
    Example:
      rescore demo exp/demo
    """
    for step in rescore.demo(folder):
        click.echo(step)


@command()
@click.argument("out", metavar="MODEL", type=Output("model"))
@options.models
@click.option("--dev", type=click.Path(), help="Text to weigh them on.  [default: equally]")
@options.ids
@options.jobs
def mix(out: str, **params: Any) -> None:
    """Interpolate models into one, on the union of their vocabularies.

    \b
    Example:
      rescore mix exp/mixture --lm exp/model --lm big.arpa.gz --dev data/dev
    """
    mixture = rescore.mix(**params)
    rescore.save_model(mixture, out)
    options.echo_facts(mixture.describe(), err=out == "-")


COMMANDS: list[click.Command] = [fit, mix, tune, system, nbest, correct, demo]
