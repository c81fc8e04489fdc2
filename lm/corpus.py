"""Sentences as word ids."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.columns import require_one_column
from lm.errors import InputError
from lm.files import StrPath
from lm.ragged import Ragged
from lm.table import Table

log = logging.getLogger(__name__)

MARKERS = ("<s>", "</s>", "<S>", "</S>")

_OTHER_SPACE = re.compile(r"[^\S\n]")  # Such as a no-break space.


@dataclass(frozen=True)
class Labels:
    """One label for each sentence, such as its speaker, domain or dialog state."""

    names: list[str]
    ids: np.ndarray

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        numbers: dict[str, int] = {}
        ids = np.fromiter((numbers.setdefault(x, len(numbers)) for x in labels), np.int32)
        return cls(list(numbers), ids)

    def among(self, names: Sequence[str]) -> np.ndarray:
        """Each label's place in `names`, or -1."""
        places = {name: i for i, name in enumerate(names)}
        return np.array([places.get(name, -1) for name in self.names], np.int32)[self.ids]

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.names, self.ids[rows])


@dataclass(frozen=True)
class Corpus:
    """Sentences, without `<s>` and `</s>`, as int32 ids into their own list of `words`."""

    words: list[str]
    sentences: Ragged
    ids: list[str] | None = None  # Utterance ids, if the text had them.
    states: Labels | None = None  # The dialog state that each sentence was said in.
    source: str = "text"  # For error messages.

    @classmethod
    def read(cls, path: StrPath, ids: bool | None = None) -> Self:
        """Read one sentence a line. `ids` says if lines start with one; None checks they do not."""
        corpus = cls.from_lines(Table.read(path), ids)
        if spaced := _OTHER_SPACE.search("\n".join(corpus.words)):
            log.warning(
                "%s: U+%04X does not separate words. Replace it by a plain space if it should.",
                path,
                ord(spaced[0]),
            )
        return corpus

    @classmethod
    def from_lines(cls, table: Table, ids: bool | None) -> Self:
        """As `read`, of a file that has been split."""
        table.require_text()
        if not ids:
            require_one_column(table, strict=ids is None)
            corpus = cls.from_table(table)
            if ids is None and _starts_with_ids(table):
                raise table.error(
                    0,
                    f"{table.row(0)[0]!r} looks like an utterance id, as in Kaldi's text files. "
                    "Pass --ids, or the data directory; pass --no-ids if these are words.",
                )
            return corpus
        table.require_plain_keys()
        table.require_distinct_keys("Each line must start with an id of its own.")
        return replace(cls.from_table(table, skip=1), ids=table.strings(table.keys))

    @classmethod
    def from_table(cls, table: Table, skip: int = 0) -> Self:
        """A sentence for each row, less its first `skip` fields."""
        words, sentences = table.words(skip)
        if any(marker in words for marker in MARKERS):
            words, sentences = _strip_markers(table, words, sentences)
        return cls(words, sentences, source=table.source)

    @classmethod
    def of(cls, sentences: Sequence[str]) -> Self:
        """Sentences given as strings. An empty string is an empty sentence."""
        if not sentences:
            return cls([], Ragged.from_rows([]))
        # A dummy key keeps the empty ones.
        table = Table.parse(("- " + "\n- ".join(sentences)).encode(), "sentences")
        if table.lines[-1] != len(sentences):
            return cls.of([" ".join(re.split("[\r\n]", sentence)) for sentence in sentences])
        return cls.from_table(table, skip=1)

    @classmethod
    def concatenate(cls, parts: Sequence["Corpus"]) -> Self:
        """The parts' sentences, in order. Ids and states are kept if every part has them."""
        words = Labels.of(word for part in parts for word in part.words)
        renumbered = Ragged.from_lengths(words.ids, [len(part.words) for part in parts])
        sentences = Ragged.concatenate(p.sentences.map(renumbered[i]) for i, p in enumerate(parts))
        ids = [key for part in parts for key in part.ids or ()]
        states = [p.states.names[i] for p in parts if p.states for i in p.states.ids.tolist()]
        return cls(
            words.names,
            sentences,
            ids if len(ids) == len(sentences) else None,
            Labels.of(states) if len(states) == len(sentences) else None,
            parts[0].source,
        )

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, row: int) -> list[str]:
        return [self.words[word] for word in self.sentences[row].tolist()]

    def take(self, rows: np.ndarray) -> "Corpus":
        """Those sentences, still over the whole list of words."""
        ids = self.ids and [self.ids[row] for row in rows.tolist()]
        states = self.states and self.states.take(rows)
        return Corpus(self.words, self.sentences.take(rows), ids, states, self.source)

    def compact(self) -> "Corpus":
        """Without the words that no sentence uses."""
        used, ids = np.unique(self.sentences.values, return_inverse=True)
        words = [self.words[word] for word in used.tolist()]
        return replace(
            self, words=words, sentences=Ragged(ids.astype(np.int32), self.sentences.offsets)
        )

    def reversed(self) -> "Corpus":
        """Each sentence from its last word to its first."""
        ends, values = self.sentences.offsets, self.sentences.values
        mirrors = np.repeat(ends[:-1] + ends[1:] - 1, self.sentences.lengths)
        return replace(self, sentences=Ragged(values[mirrors - np.arange(len(values))], ends))

    def word_counts(self) -> np.ndarray:
        return np.bincount(self.sentences.values, minlength=len(self.words))

    def require_words(self) -> None:
        if not len(self.sentences.values):
            raise InputError(f"{self.source}: has no words. Give text of one sentence a line.")


def _strip_markers(table: Table, words: list[str], sentences: Ragged) -> tuple[list[str], Ragged]:
    is_word = np.array([word not in MARKERS for word in words])
    keep = is_word[sentences.values]
    stripped = sentences.filter(keep)
    rows, words_before = sentences.rows[~keep], np.cumsum(keep)[~keep]
    inside = (stripped.offsets[rows] < words_before) & (words_before < stripped.offsets[rows + 1])
    if inside.any():
        message = "<s> or </s> stands inside the sentence. Put one sentence on each line."
        raise table.error(rows[inside.argmax()], message)
    renumbered = np.cumsum(is_word, dtype=np.int32) - 1
    return [word for word in words if word not in MARKERS], stripped.map(renumbered)


def _starts_with_ids(table: Table) -> bool:
    """Ids hardly repeat, and have digits, hyphens or underscores; few sentences start so."""
    firsts = table.strings(table.keys[:1000])
    if not firsts or table.widths.max() == 1 or len(set(firsts)) < 0.9 * len(firsts):
        return False
    marked = sum(bool(re.search(r"[\d_-]", word)) for word in firsts)
    return marked >= 0.9 * len(firsts) or (len(firsts) >= 100 and len(set(firsts)) == len(firsts))


def match_ids(wanted: Sequence[str], available: Sequence[str]) -> np.ndarray:
    """The position of each wanted id among those available, or -1."""
    if wanted == available:
        return np.arange(len(wanted))
    places = {key: i for i, key in enumerate(available)}
    return np.array([places.get(key, -1) for key in wanted], np.int64)
