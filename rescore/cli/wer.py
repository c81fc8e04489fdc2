"""Commands that score transcripts."""

from __future__ import annotations

import json
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

import rescore
from rescore.cli import options
from rescore.cli.command import Output, OutputFolder, command, rare

_FILE = click.Path(dir_okay=False)


@command()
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
    type=click.Choice(["kaldi", "trn", "lines", "stm", "ctm", "jsonl"]),
    help="'id words', 'words (id)', parallel lines, CTM against STM or text, or JSON lines.  "
    "[default: by each file's name, else kaldi]",
)
@rare(
    "--align",
    type=click.Choice(["kaldi", "sclite"]),
    help="sclite brings its weights, case folding, { alternatives / @ } and (optional) words.  "
    "[default: sclite for STM, else kaldi]",
)
@click.option(
    "--normalise",
    "--normalize",
    is_flag=True,
    help="Score tokens: no case, punctuation or sound tags, and numbers as they are spoken.",
)
@rare("--language", metavar="CODE", help="For --normalise, which it implies.  [default: en]")
@rare("--ignore-case", is_flag=True, help="Fold letter case.")
@rare("--ignore-punctuation", is_flag=True, help="Strip punctuation.")
@rare("--map", "word_map", type=_FILE, help="Lines of a word and what replaces it.")
@rare("--ignore", multiple=True, metavar="TEXT", help="Drop a word or phrase. Repeat for more.")
@click.option("--cer", is_flag=True, help="Add the character error rate.")
@rare("--utt2spk", type=_FILE, help="Speakers, if they are not beside REF.")
@click.option(
    "--by",
    multiple=True,
    type=click.Path(),
    metavar="TABLE",
    help="Break down by speaker, domain or any utt2* table beside REF, or at a path.",
)
@click.option(
    "--top", type=click.IntRange(0), default=0, metavar="N", help="List the commonest errors."
)
@click.option("--phrases", type=_FILE, help="Names and terms, for B-WER, recall and false alarms.")
@rare("--classes", type=_FILE, help="Class lists, for error rates on their members.")
@rare("--vocab", type=_FILE, help="A word list, for the error rate on unknown words.")
@rare("--lm", type=click.Path(), metavar="MODEL", help="The same, with a model's words.")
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
@rare("--color/--no-color", default=None, help="For --show.  [default: on a terminal]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@click.option(
    "--csv", type=OutputFolder(), help="Write the utterances to *.csv, or all tables to a folder."
)
@rare("--details", type=OutputFolder(), help="Write Kaldi's wer_details to a folder.")
@click.option("--html", type=Output(), help="Write a self-contained page.")
@options.jobs
def wer(**params: Any) -> None:
    """Print the word error rate of HYP, or compare HYP2 with it.

    The first three lines are compute-wer's. REF may be a data directory.

    \b
    Example:
      rescore wer data/test/text hyp.txt
      rescore wer data/test old.txt new.txt --by domain --top 10 --html report.html
    """
    from lm.files import is_stream
    from rescore.data.directory import data_directory
    from rescore.formats.outputs import check_outputs, output_folder
    from rescore.wer import listing
    from rescore.wer.compare import wer_report
    from rescore.wer.normalise import Normaliser, read_word_map
    from rescore.wer.summary import Rules

    take = params.pop
    show, color, as_json = take("show"), take("color"), take("as_json")
    csv, details, html = take("csv"), take("details"), take("html")
    inputs = list(params.values())  # Whatever is not a file is passed over.
    table = csv if csv and (is_stream(csv) or ".csv" in Path(csv).suffixes) else None
    if details and is_stream(details):
        raise click.UsageError("--details writes several files. Give a folder.")
    kaldis = [Path(details, name) for name in listing.DETAILS if details]
    check_outputs([html, table, *kaldis], inputs)
    if show == "changed" and not params["second"]:
        raise click.UsageError("--show changed compares two systems. Give HYP2.")
    if model := take("lm"):
        from rescore.system.models import as_model

        if params["vocab"]:
            raise click.UsageError("Give either --vocab or --lm.")
        params["vocab"] = as_model(model).vocab
    word_map = read_word_map(path) if (path := take("word_map")) else {}
    language, align = take("language"), take("align")
    rules = Rules.normalised(language or "en") if take("normalise") or language else Rules()
    switches = take("ignore_case"), take("ignore_punctuation")
    normaliser = Normaliser(*switches, word_map, take("ignore"), rules.normaliser.tokens)
    rules = Rules(align and align == "sclite", normaliser, rules.numbers)

    with ExitStack() as stack:
        names = "summary.csv", "utterances.csv"
        folder = csv and not table and stack.enter_context(output_folder(csv, "wer", inputs, names))
        report = wer_report(rules=rules, **params)
        if folder:
            listing.write_csv(folder, report)
    if html:
        from rescore.wer.page.writing import write_page

        write_page(html, report, data_directory(params["reference"]))
    if table:
        listing.write_utterances(table, report)
    if details:
        listing.write_details(details, report)
    echo = partial(click.echo, err="-" in (html, table))
    if as_json:
        rows = {"utterances": list(report.utterance_rows(report.select(show)))} if show else {}
        echo(json.dumps(report.as_dict() | rows, indent=2, ensure_ascii=False))
        return
    echo(report)
    if show:
        for line in listing.aligned_lines(report, show, shutil.get_terminal_size().columns):
            echo(line, color=color)


@command()
@click.argument("system", type=click.Path())
@click.argument("data", type=click.Path())
@click.argument("page", type=Output())
@click.option("--phrases", type=_FILE, help="Names and terms to listen for, and to score apart.")
@click.option("--no-edits", is_flag=True, help="Only choose among the hypotheses.")
@options.lists("data")
@options.jobs
def report(
    system: str, data: rescore.ListSource, page: str, phrases: str | None, no_edits: bool
) -> None:
    """Write an HTML page on what SYSTEM fixes and breaks in DATA, and why.

    DATA needs both lists and references.

    \b
    Example:
      rescore report exp/system data/test report.html
    """
    from rescore.wer.page.writing import write_system_page

    summary = write_system_page(page, system, data, edits=not no_edits, phrases=phrases)
    click.echo(summary, err=page == "-")


COMMANDS: list[click.Command] = [wer, report]
