"""Test WER of `rescore fit` beside the peers, which get our tuner and our length columns.

CORPUS has the data directories train, dev and test, and perhaps classes.txt. Finished steps are
kept in WORK, and not run again.
"""

import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
from inputs import write_plain

import rescore
from lm.table import Table
from rescore.costs.columns import LetterCount, ModelCost
from rescore.costs.dev import Dev
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import weigh
from rescore.data.directory import find_table
from rescore.fitting.tuning import base_columns
from rescore.text.align import CORRECT, DELETION, Alignment
from rescore.wer.routing import calibration_error

PLAIN_LSTM = sys.executable, Path(__file__).with_name("peers") / "plain_lstm.py"


def make(path: Path, *command: object, to_stdout: bool = False) -> Path:
    if not path.exists():
        done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
        if to_stdout:
            path.write_bytes(done.stdout)
    return path


def peer_costs(corpus: Path, work: Path, name: str, dev: Dev) -> dict[str, np.ndarray]:
    """Every peer column for the set `name`, whose tables must be in the lists' order."""
    write_plain(work / "train.txt", rescore.read_corpus(corpus / "train"))
    lmplz = "lmplz", "-o", 4, "-S", "200M", "--discount_fallback", "--text", work / "train.txt"
    kenlm = rescore.load_model(make(work / "kenlm.arpa", *lmplz, to_stdout=True))
    texts = corpus / "train/text", corpus / "dev/text"
    lstm = make(work / "lstm", *PLAIN_LSTM, "train", *texts, work / "lstm")
    words = find_table(corpus / name / "nbest", "words_text")
    table = Table.read(
        make(work / f"{name}.lstm", *PLAIN_LSTM, "score", lstm, words, to_stdout=True)
    )
    columns = base_columns(dev.lists) | {"letters": LetterCount(), "kenlm": ModelCost(kenlm)}
    costs = {key: column.costs(dev.lists) for key, column in columns.items()}
    return costs | {"lstm": table.numbers(table.keys + 1)}


def calibration(system: rescore.System, test: Dev) -> str:
    """Expected calibration error, over 15 bins of equal size."""
    sure = system.confidences(test.lists)
    edits = Alignment.of(test.references, sure.transcripts)
    right = edits.edits.values[edits.edits.values != DELETION] == CORRECT
    words = calibration_error(sure.words.values, right)
    whole = calibration_error(sure.utterances, edits.errors == 0)
    return f"{words:.3f} for words, {whole:.3f} for utterances"


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--neural", is_flag=True, help="Also run fit --neural.")
def main(corpus: Path, work: Path, neural: bool) -> None:
    work.mkdir(parents=True, exist_ok=True)
    dev, test = Dev.read(corpus / "dev"), Dev.read(corpus / "test")
    lists, lengths = test.lists, test.references.sentences.lengths
    tuning, costs = peer_costs(corpus, work, "dev", dev), peer_costs(corpus, work, "test", test)
    print(f"first pass: {test.wer(lists.firsts):.2f}")
    print(f"oracle: {test.wer(lists.cheapest(test.errors)):.2f}")
    for name, left_out in ("KenLM 4-gram", "lstm"), ("LSTM + KenLM", None):
        kept = [key for key in costs if key != left_out]
        weights = tune_weights(dev, {key: tuning[key] for key in kept})
        peer = lists.cheapest(weigh(lists, {key: costs[key] for key in kept}, weights))
        print(f"{name}: {test.wer(peer):.2f}")
    predefined = ["--predefined", corpus / "classes.txt"] * (corpus / "classes.txt").exists()
    for name, options in [("fit", []), ("fit-neural", ["--neural"])][: 1 + neural]:
        log, start = work / f"{name}.log", time.perf_counter()
        if not log.exists():
            sets = corpus / "train", corpus / "dev"
            make(log, "rescore", "fit", *sets, work / name, *predefined, *options, to_stdout=True)
            print(f"{name} took {time.perf_counter() - start:.0f} s")
        system = rescore.System.load(work / name)
        ours = test.errors_of(system.run(lists).transcripts)
        gap = rescore.paired_difference(test.errors[peer], ours, lengths)
        print(f"{name}: {test.rate(ours):.2f}; against LSTM + KenLM, {gap}", flush=True)
        if not options:
            print(f"{name}: confidences are off by {calibration(system, test)}")


if __name__ == "__main__":
    main()
