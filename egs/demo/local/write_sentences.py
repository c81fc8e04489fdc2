#!/usr/bin/env python3
"""Draw the example's sentences from grammar.txt.

usage: write_sentences.py CORPUS

Writes CORPUS/classes.txt and CORPUS/{train,dev,test}/{text,slots,utt2domain}.
No sentence occurs twice, within a set or across them.
"""

import configparser
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIZES = {"train": 1200, "dev": 200, "test": 200}

grammar = configparser.ConfigParser()
grammar.read(Path(__file__).with_name("grammar.txt"))
rng = random.Random(0)


def draw(section: str, name: str, skew: float) -> str:
    """Early alternatives are likelier, so that some entities never reach the training text."""
    alternatives = grammar[section][name].split(" | ")
    return rng.choices(alternatives, [(1 + i) ** -skew for i in range(len(alternatives))])[0]


def expand(pattern: str) -> Iterator[tuple[str, str]]:
    """Yield each word with its BIO tag."""
    for part in re.sub(r"\[(.*?)\]", lambda match: rng.choice([match[1], ""]), pattern).split():
        if part.startswith("<"):
            yield from expand(draw("rules", part[1:-1], 0.5))
        elif part.startswith("{"):
            for i, word in enumerate(draw("entities", part[1:-1], 0.8).split()):
                yield word, f"{'I' if i else 'B'}-{part[1:-1]}"
        else:
            yield part, "O"


def new_sentences() -> Iterator[dict[str, str]]:
    seen = set()
    while True:
        domain = rng.choice(list(grammar["domains"]))
        words, tags = zip(*expand(draw("domains", domain, 0.3)), strict=True)
        if words not in seen:
            seen.add(words)
            yield {"text": " ".join(words), "slots": " ".join(tags), "utt2domain": domain}


def main(corpus: Path) -> None:
    source = new_sentences()
    sentences = [next(source) for _ in range(sum(SIZES.values()))]
    rng.shuffle(sentences)
    for name, size in SIZES.items():
        rows = [sentences.pop() for _ in range(size)]
        (corpus / name).mkdir(parents=True, exist_ok=True)
        for table in rows[0]:
            lines = (f"{name}-{i:04} {row[table]}\n" for i, row in enumerate(rows, 1))
            (corpus / name / table).write_text("".join(lines))
    lists = grammar["entities"].items()
    members = (f"{name}\t{member}\n" for name, row in lists for member in sorted(row.split(" | ")))
    (corpus / "classes.txt").write_text("".join(members))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
