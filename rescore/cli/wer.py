"""Commands that score transcripts."""

from __future__ import annotations

import json
import shutil
from typing import Any

import click

import rescore
from rescore.cli import options

_FILE = click.Path(dir_okay=False)


@click.command()
@click.argument("reference", metavar="REF", type=click.Path())
@click.argument("hypothesis", metavar="HYP", type=click.Path(), required=False)
@click.argument("second", metavar="[HYP2]", type=click.Path(), required=False)
@click.option(
    "--mode",
    type=click.Choice(["strict", "present", "all"]),
    default="strict",
    help="A reference with no hypothesis is an error, is skipped, or counts as deleted.",
)
@click.option(
    "--format",
    type=click.Choice(["kaldi", "trn", "lines"]),
    help="'id words', 'words (id)' or parallel lines.  [default: trn for *.trn, else kaldi]",
)
@click.option(
    "--align",
    type=click.Choice(["kaldi", "sclite"]),
    default="kaldi",
    help="sclite brings its weights, case folding, { alternatives / @ } and (optional) words.",
)
@click.option("--ignore-case", is_flag=True, help="Fold letter case.")
@click.option("--ignore-punctuation", is_flag=True, help="Strip punctuation.")
@click.option("--map", "word_map", type=_FILE, help="Lines of a word and what replaces it.")
@click.option("--ignore", multiple=True, metavar="WORD", help="Drop a word. Repeat for more.")
@click.option("--cer", is_flag=True, help="Add the character error rate.")
@click.option("--utt2spk", type=_FILE, help="Speakers, if they are not beside REF.")
@click.option(
    "--by",
    multiple=True,
    metavar="TABLE",
    help="Break down by speaker, domain or any utt2* table beside REF, or at a path.",
)
@click.option(
    "--top", type=click.IntRange(0), default=0, metavar="N", help="List the commonest errors."
)
@click.option("--classes", type=_FILE, help="Class lists, for error rates on their members.")
@click.option("--vocab", type=_FILE, help="A word list, for the error rate on unknown words.")
@click.option("--lm", type=click.Path(), metavar="MODEL", help="The same, with a model's words.")
@click.option(
    "--nbest",
    type=click.Path(),
    metavar="DATA",
    help="Lists, for the oracle by depth. With no HYP, their first pass is scored.",
)
@click.option(
    "--show",
    type=click.Choice(["wrong", "changed", "all"]),
    help="Print utterances aligned: those with errors, those where HYP2 differs, or all.",
)
@click.option("--color/--no-color", default=None, help="For --show.  [default: on a terminal]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@click.option(
    "--csv", type=click.Path(), help="Write the utterances to *.csv, or all tables to a folder."
)
@click.option(
    "--details", type=click.Path(file_okay=False), help="Write Kaldi's wer_details to a folder."
)
@click.option("--html", type=_FILE, help="Write a self-contained page.")
@options.jobs
def wer(**params: Any) -> None:
    """Print the word error rate of HYP, or compare HYP2 with it.

    The first three lines are compute-wer's. REF may be a data directory.

    \b
    Example:
      rescore wer data/test/text hyp.txt
      rescore wer data/test old.txt new.txt --by domain --top 10 --html report.html
    """
    from rescore.data.directory import data_directory
    from rescore.wer import listing
    from rescore.wer.compare import wer_report
    from rescore.wer.normalise import Normaliser, read_word_map
    from rescore.wer.summary import Rules

    take = params.pop
    show, color, as_json = take("show"), take("color"), take("as_json")
    csv, details, html = take("csv"), take("details"), take("html")
    if show == "changed" and not params["second"]:
        raise click.UsageError("--show changed compares two systems. Give HYP2.")
    if model := take("lm"):
        from rescore.system.models import as_model

        if params["vocab"]:
            raise click.UsageError("Give either --vocab or --lm.")
        params["vocab"] = as_model(model).vocab
    word_map = read_word_map(path) if (path := take("word_map")) else {}
    normaliser = Normaliser(
        take("ignore_case"), take("ignore_punctuation"), word_map, take("ignore")
    )
    rules = Rules(take("align") == "sclite", normaliser)

    report = wer_report(rules=rules, **params)
    if html:
        from rescore.wer.page import write_page

        write_page(html, report, data_directory(params["reference"]))
    if csv:
        listing.write_csv(csv, report)
    if details:
        listing.write_details(details, report)
    if as_json:
        rows = {"utterances": list(report.utterance_rows(report.select(show)))} if show else {}
        click.echo(json.dumps(report.as_dict() | rows, indent=2, ensure_ascii=False))
        return
    click.echo(report)
    if show:
        for line in listing.aligned_lines(report, show, shutil.get_terminal_size().columns):
            click.echo(line, color=color)


@click.command()
@click.argument("system", type=click.Path())
@click.argument("data", type=click.Path())
@click.argument("page", type=_FILE)
@options.lists("data")
@options.jobs
def report(system: str, data: rescore.ListSource, page: str) -> None:
    """Write an HTML page on what SYSTEM fixes and breaks in DATA, and why.

    DATA needs both lists and references.

    \b
    Example:
      rescore report exp/system data/test report.html
    """
    from rescore.wer.page import write_system_page

    click.echo(write_system_page(page, system, data), err=page == "-")


COMMANDS: list[click.Command] = [wer, report]
