"""Test WER of `rescore fit` on today's recognisers, beside the lists' oracle and KenLM.

SETS are names of corpora in CORPORA or CORPORA/real, by default those of the README. Each has the
data directories train, dev and test, and perhaps classes.txt. Finished steps are kept in WORK, and
not run again. KenLM's lmplz must be on PATH.
"""

import json
import re
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np

import rescore
from lm.files import write_text
from rescore.costs.columns import LetterCount, ModelCost
from rescore.costs.dev import Dev
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum
from rescore.fitting.tuning import base_columns

TITLES = {
    "atis-whisper": "ATIS, Whisper",
    "earnings": "Earnings-21, five recognisers",
    "names-en": "Callers' names (EVI)",
    "dstc2": "DSTC2",
    "commonvoice-whisper": "Common Voice, Whisper",
    "switchboard-whisper": "Switchboard, Whisper",
    "librispeech-espnet": "LibriSpeech, ESPnet",
    "earnings-whisper": "Earnings-21, synthetic speech, Whisper",
    "atis": "ATIS, synthetic speech, Kaldi",
    "slurp": "SLURP, synthetic speech, Kaldi",
}
FIRST, ORACLE, KENLM = "First pass", "List oracle", "KenLM"
CHOICE, FIT, NEURAL = "`--no-edits`", "`fit`", "`fit --neural`"


def plain_sentences(text: rescore.Corpus) -> list[str]:
    """Without case and punctuation, by a rule that owes nothing to a system's normaliser."""
    return [re.sub(r"[^\w' ]+", " ", " ".join(text[i]).lower()) for i in range(len(text))]


def plain(text: rescore.Corpus) -> rescore.Corpus:
    return replace(rescore.Corpus.of(plain_sentences(text)), ids=text.ids)


def read_plain(data: Path) -> Dev:
    source = rescore.ListSource(data)
    lists = source.read()
    return Dev.of(replace(lists, hypotheses=plain(lists.hypotheses)), plain(source.references()))


def cpu_seconds(*args: object) -> float:
    """Run a command of rescore."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = sys.executable, "-m", "rescore", *map(str, args)
    subprocess.run(command, stdout=sys.stderr, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@dataclass(frozen=True)
class Experiment:
    corpus: Path
    work: Path

    def data(self, name: str) -> Path:
        if name == "train" and self.corpus.name == "earnings-whisper":
            return self.corpus.with_name("earnings") / name
        lines = self.corpus / f"{name}.jsonl.gz"
        return lines if lines.exists() else self.corpus / name

    @cached_property
    def test(self) -> Dev:
        return read_plain(self.data("test"))

    def results(self, neural: bool) -> dict:
        """The errors of each test utterance by each method, and what each `fit` cost."""
        found = self._kept("lists", self._lists) | self._kept("kenlm", self._kenlm)
        found |= self._kept("fit", lambda: self._fit(FIT, "fit"))
        if neural:
            found |= self._kept("neural", lambda: self._fit(NEURAL, "neural", "--neural"))
        return found

    def _kept(self, name: str, step: Callable[[], dict]) -> dict:
        path = self.work / f"{name}.json"
        if not path.exists():
            click.echo(f"{self.corpus.name}: {name}", err=True)
            self.work.mkdir(parents=True, exist_ok=True)
            write_text(path, json.dumps(step(), default=np.ndarray.tolist))
        return json.loads(path.read_text())

    def _lists(self) -> dict:
        lists, errors = self.test.lists, self.test.errors
        words = self.test.references.sentences.lengths
        return {"words": words, FIRST: errors[lists.firsts], ORACLE: errors[lists.cheapest(errors)]}

    def _kenlm(self) -> dict:
        """A 4-gram, weighed on dev against the recogniser's costs and word and letter counts."""
        text = "\n".join(plain_sentences(rescore.read_corpus(self.data("train")))) + "\n"
        arpa = self.work / "kenlm.arpa"
        lmplz = "lmplz", "-o", "4", "-S", "200M", "--discount_fallback", "--arpa", arpa
        subprocess.run(lmplz, input=text.encode(), capture_output=True, check=True)
        dev, lists = read_plain(self.data("dev")), self.test.lists
        own = {"letters": LetterCount(), "kenlm": ModelCost(rescore.load_model(arpa))}
        columns = base_columns(dev.lists) | own
        weights = tune_weights(dev, {name: x.costs(dev.lists) for name, x in columns.items()})
        return {
            KENLM: self.test.errors[lists.cheapest(WeightedSum(columns, weights).totals(lists))]
        }

    def _fit(self, method: str, name: str, *options: object) -> dict:
        system, classes = self.work / name, self.corpus / "classes.txt"
        options += ("--predefined", classes) * classes.exists()
        seconds = cpu_seconds("fit", self.data("train"), self.data("dev"), system, *options)
        megabytes = (system / "system.safetensors").stat().st_size / 1e6
        found = {method: self._errors(system, edits=True), f"{method} cost": [seconds, megabytes]}
        # Edits are learned last, so without them the system is that of `fit --no-edits`.
        return found if method == NEURAL else found | {CHOICE: self._errors(system, edits=False)}

    def _errors(self, system: Path, edits: bool) -> np.ndarray:
        transcripts = rescore.rescore_nbest(system, self.data("test"), edits=edits)
        assert transcripts.ids == self.test.lists.utterances
        return self.test.errors_of(plain(transcripts))


def rates(found: dict) -> dict[str, str]:
    methods = (x for x in (FIRST, ORACLE, KENLM, CHOICE, FIT, NEURAL) if x in found)
    return {x: f"{100 * sum(found[x]) / sum(found['words']):.2f}" for x in methods}


def details(found: dict, method: str) -> dict[str, str]:
    errors, was_right = np.array(found[method]), np.array(found[FIRST]) == 0
    gap = rescore.paired_difference(found[KENLM], errors, found["words"])
    seconds, megabytes = found[f"{method} cost"]
    return {
        "Against KenLM": f"{gap.value:+.2f} [{gap.low:+.2f}, {gap.high:+.2f}]",
        "Broken, %": f"{100 * (errors[was_right] > 0).mean():.1f}",
        "CPU s": f"{seconds:.0f}",
        "MB": f"{megabytes:.1f}",
    }


def table(corner: str, rows: dict[str, dict[str, str]]) -> str:
    """In Markdown."""
    header = [*next(iter(rows.values()))]
    lines = [[corner, *header], ["---"] + ["--:"] * len(header)]
    lines += [[name, *cells.values()] for name, cells in rows.items()]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.argument("sets", nargs=-1)
@click.option("--neural", is_flag=True, help="Also run fit --neural.")
def main(corpora: Path, work: Path, sets: tuple[str, ...], neural: bool) -> None:
    experiments = {}
    for name in sets or TITLES:
        folders = [x for x in (corpora / name, corpora / "real" / name) if x.is_dir()]
        if not folders:
            raise click.UsageError(f"{corpora} has no {name}. See docs/results.md for its source.")
        experiments[TITLES.get(name, name)] = Experiment(folders[0], work / name)
    found = {title: experiment.results(neural) for title, experiment in experiments.items()}
    click.echo(table("Test WER", {title: rates(x) for title, x in found.items()}))
    for method in (FIT, NEURAL)[: 1 + neural]:
        click.echo(table(method, {title: details(x, method) for title, x in found.items()}))


if __name__ == "__main__":
    try:
        main()
    except rescore.InputError as error:
        sys.exit(f"Error: {error}")
