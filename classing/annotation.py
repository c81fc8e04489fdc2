"""Annotated text: a `slots` table, or words with tags inside bracketed concepts."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classing.lists import Lists
from classing.spans import Spans
from lm.corpus import MARKERS, Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath
from lm.ragged import Ragged
from lm.table import Table

GENERIC_TAG = "word"  # The paper's tag for a word that is in no class.

_SLOT = re.compile(r"([BIESLU])[-_](.+)")
_TAGGED = re.compile(r"(.+)=([^=]+)|(.+)[_.]([^_.]+)")
_CLOSING = re.compile(r"([^\[]+)\]\.?")


@dataclass(frozen=True)
class Annotation:
    text: Corpus
    entities: Spans  # By their class, such as city.
    concepts: Spans  # Each word's semantic tag, such as toloc.city or LOC.

    @classmethod
    def from_slots(cls, text: Corpus, path: StrPath) -> Self:
        """Read "id tag..." rows, with a BIO tag for each word of `text`.

        A slot is a semantic tag. If it is named "role.type", its class is the type alone.
        """
        table = Table.read(path)
        table.require_plain_keys()
        table.require_distinct_keys()
        rows = {key: row for row, key in enumerate(table.strings(table.keys))}
        names, tags = table.words(skip=1)
        parsed = [_SLOT.fullmatch(name) for name in names]
        for tag, name in enumerate(names):
            if not parsed[tag] and name.upper() != "O":
                row = tags.rows[np.argmax(tags.values == tag)]
                raise table.error(row, f"{name!r} is not a BIO tag. Use O, B-NAME or I-NAME.")
        try:
            order = np.array([rows[key] for key in text.ids or []], np.int64)
        except KeyError as missing:
            raise InputError(f"{path}: has no row for {missing}. Add one.") from None
        tags = tags.take(order)
        for row in np.flatnonzero(tags.lengths != text.sentences.lengths)[:1]:
            counts = f"{len(tags[row])} tags for {len(text[row])} words"
            raise table.error(order[row], f"has {counts}. Give one tag for each word of text.")
        slots = Labels.of(match[2] if match else "" for match in parsed).take(tags.values)
        inner = np.array([bool(match and match[1] in "IEL") for match in parsed], bool)
        continues = inner[tags.values] & (np.diff(slots.ids, prepend=-1) == 0)
        starts = np.flatnonzero(~continues | (np.diff(tags.rows, prepend=-1) > 0))
        runs = Spans(starts, np.diff(starts, append=len(continues)), slots.take(starts))
        named = np.array([bool(name) for name in slots.names], bool)
        runs = runs.take(named[runs.classes.ids])
        types = Labels.of(name.rpartition(".")[2] or name for name in slots.names)
        entities = replace(runs, classes=types.take(runs.classes.ids))
        return cls(text, entities, Spans.of_words(slots).take(named[slots.ids]))

    @classmethod
    def read(cls, path: StrPath, ids: bool | None = None) -> Self:
        """Read the paper's forms: `to_word [LOC boston_city LOC]`, or `[WHQ what=WHQ WHQ]`.

        Adjacent words with one tag inside one concept are one member.
        """
        table = Table.read(path)
        marked = Corpus.from_lines(table, bool(ids))
        words: list[str] = []
        lengths = []
        entities: list[tuple[int, int, str]] = []
        concepts: list[tuple[int, int, str]] = []
        for row in range(len(marked)):
            try:
                parsed = _parse(marked[row])
            except ValueError as error:
                raise table.error(row, str(error)) from None
            lengths.append(len(parsed))
            for word, tag, concept, continues in parsed:
                if concept:
                    concepts.append((len(words), 1, concept))
                if tag.lower() != GENERIC_TAG:
                    start, length, _ = entities.pop() if continues else (len(words), 0, tag)
                    entities.append((start, length + 1, tag))
                words.append(word)
        plain = Labels.of(words)
        text = replace(marked, words=plain.names, sentences=Ragged.from_lengths(plain.ids, lengths))
        return cls(text, Spans.of(entities), Spans.of(concepts))

    @property
    def lists(self) -> Lists:
        """The entities of each class."""
        return Lists.of(self.entities.phrases(self.text), self.text.source)


def _parse(fields: list[str]) -> list[tuple[str, str, str, bool]]:
    """Each word with its tag, its innermost concept, and whether it continues a member."""
    words = []
    concepts: list[str] = []
    last_tag = None
    for field in fields:
        tag = None
        if closing := _CLOSING.fullmatch(field):
            if concepts[-1:] != [closing[1]]:
                raise ValueError(f"{field!r} closes no concept. Open it with [{closing[1]}.")
            concepts.pop()
        elif field.startswith("[") and "]" not in field and "=" not in field:
            concepts.append(field[1:])
        elif tagged := _TAGGED.fullmatch(field):
            word, tag = filter(None, tagged.groups())
            if word in MARKERS:
                raise ValueError(f"{word} is not a word. Remove {field!r}.")
            concept = concepts[-1] if concepts else ""
            words.append((word, tag, concept, bool(concept) and tag == last_tag))
        else:
            raise ValueError(
                f"{field!r} has no tag. Write word_tag or word=TAG, pass --ids if it is an id, "
                "or give a data directory that has slots."
            )
        last_tag = tag
    if concepts:
        raise ValueError(f"[{concepts[-1]} is never closed. End it with {concepts[-1]}].")
    return words
