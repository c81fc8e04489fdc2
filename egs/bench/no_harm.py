"""Test WER when there is little to go on: a tiny DEV, or text from the wrong corpus."""

import shutil
import tempfile
from pathlib import Path

import click
import numpy as np

import rescore
from rescore.costs.dev import Dev
from rescore.data.directory import text_lines
from rescore.formats.kaldi_nbest import write_tables

SIZE = 50


def write_sample(source: Path, folder: Path) -> None:
    dev = Dev.read(source)
    dev = dev.take(np.sort(np.random.default_rng(0).choice(len(dev.lists), SIZE, replace=False)))
    write_tables([dev.lists], folder / "nbest")
    (folder / "text").write_bytes(text_lines(dev.references))
    for table in source.glob("utt2*"):
        shutil.copyfile(table, folder / table.name)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.argument("other", type=click.Path(exists=True, path_type=Path))
def main(corpus: Path, other: Path) -> None:
    test, wrong = Dev.read(corpus / "test"), rescore.Corpus.read(other / "train/text", ids=True)

    def report(name: str, system: rescore.System) -> None:
        errors = test.errors_of(system.run(test.lists).transcripts)
        print(f"{name}: {test.rate(errors):.2f}", flush=True)

    print(f"first pass: {test.wer(test.lists.firsts):.2f}")
    with tempfile.TemporaryDirectory() as tiny:
        write_sample(corpus / "dev", Path(tiny))
        report(f"fit, DEV of {SIZE}", rescore.fit(corpus / "train", tiny).system)
    report("fit, wrong text", rescore.fit(wrong, corpus / "dev").system)
    report("tune, wrong model", rescore.tune(corpus / "dev", [rescore.train_model(wrong)]).system)


if __name__ == "__main__":
    main()
