"""Treebanks in CoNLL-U, read as if they had been spoken."""

import re
from typing import TypeAlias

from lm.errors import InputError
from lm.files import StrPath, read_text

TaggedSentence: TypeAlias = list[tuple[str, str]]

_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")


def read_conllu(path: StrPath, xpos: bool = False) -> list[TaggedSentence]:
    """Lower-case words with their UPOS or XPOS tags, less punctuation.

    A contraction stays whole, with the tag of its first part.
    """
    sentences: list[TaggedSentence] = []
    whole, last_part = None, 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = line.split("\t") if "\t" in line else line.split()
        place = _ID.fullmatch(cells[0].strip())
        if not place or len(cells) < 5:
            raise InputError(
                f"{path}:{number}: not CoNLL-U. Expected ID, FORM, LEMMA, UPOS, XPOS... with tabs."
            )
        first, tag = int(place[1]), cells[4 if xpos else 3].strip()
        if not sentences or (first == 1 and not whole and place[2] != "."):
            sentences.append([])
            last_part = 0
        if place[2] == "-":
            whole, last_part = cells[1], int(place[3])
        elif not place[2] and (whole or first > last_part):
            if tag in ("_", ""):
                column = "XPOS" if xpos else "UPOS"
                raise InputError(f"{path}:{number}: has no {column} tag. Is it the other column?")
            if cells[3] != "PUNCT":
                sentences[-1] += [(word, tag) for word in (whole or cells[1]).lower().split()]
            whole = None
    if not any(sentences):
        raise InputError(f"{path}: has no tagged words. Give a treebank in CoNLL-U.")
    return [sentence for sentence in sentences if sentence]
