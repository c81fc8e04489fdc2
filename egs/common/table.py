"""Train, tune and test every row of a recipe's table, in one process."""

import contextlib
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import click

import rescore
from classing.lists import Lists
from lm.files import open_output, write_text
from lm.vocab import Vocabulary
from rescore.cli import cli
from rescore.costs.dev import Dev
from rescore.data.directory import text_lines
from rescore.wer.compare import wer_report

FIRST_PASS, ORACLE = "First pass", "N-best oracle"


class Row(NamedTuple):
    name: str
    paper: str  # The paper's WER.
    options: list[str]  # Of `rescore train`. The first pass and the oracle have none.
    folder: Path


def read_rows(path: Path, exp: Path, lists: str | None) -> list[Row]:
    """Lines are "name | paper's WER | options", where LISTS stands for the class lists."""
    rows = []
    for line in path.read_text().splitlines():
        if line and not line.startswith("#"):
            name, paper, options = (cell.strip() for cell in line.split("|"))
            words = [str(lists) if word == "LISTS" else word for word in shlex.split(options)]
            rows.append(Row(name, paper, words, exp / "_".join(re.findall(r"\w+", name.lower()))))
    return rows


def write_vocabulary(train: str, lists: str | None, path: Path) -> None:
    """Perplexities can be compared only on one vocabulary."""
    corpus = rescore.read_corpus(train)
    members = Lists.read(lists).spelled_like(corpus).members if lists else []
    vocab = Vocabulary.from_corpus(corpus, (w for _, phrase in members for w in phrase.split(" ")))
    write_text(path, "\n".join(vocab.words) + "\n")


def train_models(rows: list[Row], train: str, vocab: Path, jobs: int) -> None:
    for row in (row for row in rows if row.options):
        command = ["train", train, str(row.folder / "model"), *row.options]
        command += ["--vocab", str(vocab), "--jobs", str(jobs)]
        click.echo(f"rescore {shlex.join(command)}", err=True)
        row.folder.mkdir(parents=True, exist_ok=True)
        with (row.folder / "train.log").open("w") as log, contextlib.redirect_stdout(log):
            cli.main(command, standalone_mode=False)


def rescore_lists(rows: list[Row], dev: Dev, test: Dev) -> None:
    """Each model is weighed against the recogniser's costs and a word count, and nothing else."""
    for row in rows:
        click.echo(f"Rescoring: {row.name}", err=True)
        system = rescore.tune(dev, [row.folder / "model"]).system if row.options else None
        for name, data in ("dev", dev), ("test", test):
            if system:
                chosen = system.choose(data.lists)
            else:
                chosen = data.lists.cheapest(
                    data.errors if row.name == ORACLE else data.lists.ranks
                )
            with open_output(row.folder / f"{name}.txt") as stream:
                stream.write(text_lines(data.lists.transcripts(chosen)))


def word_error_rates(row: Row, baseline: Row, dev: str, test: str) -> list[str]:
    on_dev = rescore.word_error_rate(dev, row.folder / "dev.txt")
    pair = wer_report(test, baseline.folder / "test.txt", row.folder / "test.txt")
    change = pair.difference
    assert change
    versus = f"{change.value:+.2f} [{change.low:+.2f}, {change.high:+.2f}]"
    versus = "" if row is baseline else versus + " *" * change.significant
    return [f"{on_dev.wer:.2f}", f"{pair.scored.summaries[1].wer:.2f}", versus, row.paper]


def table(rows: list[Row], dev: str, test: str, with_lists: bool) -> str:
    """In Markdown. The first model is the baseline, and * marks a significant difference."""
    baseline = next(row for row in rows if row.options)
    texts = [rescore.read_corpus(text) for text in (dev, test)]
    header = ["Model", "Dev perplexity", "Test perplexity"]
    header += ["Dev WER", "Test WER", f"Against {baseline.name.lower()}", "Paper"] * with_lists
    lines = [header, ["---"] + ["--:"] * (len(header) - 1)]
    for row in rows:
        cells = ["", ""]
        if row.options:
            model = rescore.load_model(row.folder / "model")
            cells = [f"{model.perplexity(text).perplexity:.2f}" for text in texts]
        if with_lists:
            cells += word_error_rates(row, baseline, dev, test)
        lines.append([row.name, *cells])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


@click.command(help=__doc__)
@click.argument("rows_file", type=Path)
@click.argument("exp", type=Path)
@click.argument("train")
@click.argument("dev")
@click.argument("test")
@click.option("--lists")
@click.option("--stage", default=0)
@click.option("--jobs", default=1)
def main(
    rows_file: Path,
    exp: Path,
    train: str,
    dev: str,
    test: str,
    lists: str | None,
    stage: int,
    jobs: int,
) -> None:
    rescore.set_jobs(jobs)
    rows, with_lists = read_rows(rows_file, exp, lists), Path(dev, "nbest").is_dir()
    if stage <= 0:
        write_vocabulary(train, lists, exp / "vocab.txt")
    if stage <= 1:
        train_models(rows, train, exp / "vocab.txt", jobs)
    if stage <= 2 and with_lists:
        rescore_lists(rows, Dev.read(dev), Dev.read(test))
    results = table(rows, dev, test, with_lists)
    write_text(exp / "results.md", results)
    click.echo(results, nl=False)


if __name__ == "__main__":
    try:
        main()
    except rescore.InputError as error:
        sys.exit(f"Error: {error}")
