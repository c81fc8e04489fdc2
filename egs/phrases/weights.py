"""Fit the general weights of rescore/edits/evidence.py on several dev sets together.

DATA has a folder for each of the corpora below. No test set is read.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import rescore
from lm.ragged import Ragged
from rescore.costs.dev import Dev
from rescore.data.context import Context
from rescore.edits.draft import Draft
from rescore.edits.evidence import BY_SPELLING, GENERAL
from rescore.fitting.trust import examples, weigh

Own = Callable[[Sequence[str], str], Sequence[str]]  # From an utterance's phrases and reference.


def table(
    path: Path,
    count: float,
    phrases: Path | None = None,
    own: Own | None = None,
    first_only: bool = False,
) -> np.ndarray:
    """The examples of one set, each to `count` so much."""
    system, dev = rescore.built_in_system(), Dev.read(path)
    editor, lists, said = system.editor, dev.lists, dev.references
    assert editor
    if own:
        given = enumerate(lists.contexts or [Context()] * len(lists))
        made = [Context(phrases=own(x.phrases, " ".join(said[u]))) for u, x in given]
        lists = replace(lists, contexts=made)
    if first_only:
        lists = lists.select(Ragged.from_matrix(lists.firsts[:, None]))
    result = system.run(lists, edits=False)
    draft = Draft.of(editor.words, result.lists, result.totals, result.chosen, ())
    indexes = editor.indexes(lists, rescore.PhraseList.of(phrases) if phrases else None)
    found = examples(draft, indexes, editor.normaliser(said))
    found[:, -1] *= count
    return found


def tables(data: Path) -> Iterator[np.ndarray]:
    rng = random.Random(0)
    customers, terms = data / "names-en/customers.txt", data / "earnings/phrases.txt"
    contexts = rescore.read_nbest(data / "biasing/dev").contexts or ()
    rare = sorted({phrase for context in contexts for phrase in context.phrases})
    full, single = (
        rescore.PhraseList.of(x).phrases for x in (customers, data / "names-en/classes.txt")
    )
    yield table(data / "biasing/dev", 2)
    yield table(data / "biasing/dev", 3, own=lambda own, _: [*own, *rng.sample(rare, 1900)])
    yield table(data / "atis-whisper/dev", 1, data / "atis-whisper/classes.txt")
    yield table(data / "names-en/dev", 1, None, lambda _, x: [x, *rng.sample(full, 122)], True)
    # Sets where nobody speaks the list. The last is much the largest.
    unspoken = {"commonvoice-whisper": 2, "switchboard-whisper": 1, "librispeech-espnet": 0.4}
    for first_only in False, True:
        yield table(data / "names-en/dev", 1 if first_only else 2, customers, None, first_only)
        yield table(data / "earnings-whisper/dev.jsonl.gz", 1.5, terms, None, first_only)
        for name, count in unspoken.items():
            yield table(data / name / "dev", count, customers, None, first_only)
    for name, count in unspoken.items():
        yield table(
            data / name / "dev", count, own=lambda *_: rng.sample(single, rng.choice([5, 30, 123]))
        )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    weights = weigh(tables(data), GENERAL | dict.fromkeys(BY_SPELLING, 0.0), 0.1)
    weights["bias"] += weights["strength"]  # Both inputs are always 1.
    for name in BY_SPELLING:
        print(f'    "{name}": {weights[name]:.2f},')


if __name__ == "__main__":
    main()
