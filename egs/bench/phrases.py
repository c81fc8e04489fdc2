"""CPU time with lists of made-up names, for SYSTEM on one list of DATA at a time."""

import random
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import TypeVar

import click
import numpy as np
from rapidfuzz import fuzz, process

import rescore

T = TypeVar("T")
LONG, SHORT, HOUR = 100_000, 100, 10_000  # Phrases; and the words of an hour's speech.
CALLS, SPAN = 100, 3


def names(count: int, rng: random.Random) -> list[str]:
    def word() -> str:
        syllables = (rng.choice("bdfghklmnprstvw") + rng.choice("aeiou") for _ in range(3))
        return ("".join(syllables)[: rng.randint(4, 6)] + rng.choice("nrsly")).capitalize()

    return [f"{word()} {word()}" for _ in range(count)]


def report(name: str, call: Callable[[T], object], inputs: Sequence[T]) -> None:
    times = []
    for given in inputs:
        start = time.process_time()
        call(given)
        times.append(time.process_time() - start)
    print(f"{name:44} {1000 * median(times):9.2f} ms", flush=True)


def nearest(text: str, phrases: list[str]) -> None:
    """With rapidfuzz's quickest scorer, not its default."""
    words = text.split()
    for length in range(1, SPAN + 1):
        for start in range(len(words) - length + 1):
            process.extractOne(" ".join(words[start : start + length]), phrases, scorer=fuzz.ratio)


@click.command(help=__doc__)
@click.argument("folder", metavar="SYSTEM", type=click.Path(exists=True))
@click.argument("data", type=click.Path(exists=True))
def main(folder: str, data: str) -> None:
    rng, lists = random.Random(0), rescore.read_nbest(data)
    system, built_in = rescore.System.load(folder), rescore.built_in_system()
    singles = [lists.take(np.array([u])) for u in range(min(CALLS, len(lists)))]
    texts = [[" ".join(x.hypotheses[row]) for row in range(x.sizes[0])] for x in singles]
    for each in system, built_in:  # Loads the kernels and the word frequencies.
        for one in singles:
            each.run(one, phrases=[*names(SHORT, rng), *one.hypotheses[0]])
    long, fresh = names(LONG, rng), [(x, names(SHORT, rng)) for x in singles]
    report("no phrases", system.run, singles)
    report(f"a fresh list of {SHORT}", lambda x: system.run(x[0], phrases=x[1]), fresh)
    report(f"the first call with {LONG:,}", lambda x: built_in.best(x, phrases=long), texts[:1])
    report("built-in, the same plain list", lambda x: built_in.best(x, phrases=long), texts)
    ready = rescore.PhraseList.of(long)
    report("built-in, as a PhraseList", lambda x: built_in.best(x, phrases=ready), texts)
    report("... the first hypothesis alone", lambda x: built_in.best(x[:1], phrases=ready), texts)
    report("extractOne on its spans", lambda x: nearest(x[0], long), texts[:: CALLS // 9])
    words = [word for row in lists.firsts.tolist() for word in lists.hypotheses[row]]
    hour = " ".join((words * (HOUR // len(words) + 1))[:HOUR])
    report(f"one transcript of {HOUR:,} words", lambda x: built_in.best([x], phrases=ready), [hour])


if __name__ == "__main__":
    main()
