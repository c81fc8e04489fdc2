"""Where the errors are: by group of utterances, by word, on entities and on unknown words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lm.corpus import Labels
from lm.ragged import Ragged, offsets_of
from lm.vocab import Vocabulary
from rescore.text.align import CORRECT, GAP, INSERTION, Alignment
from rescore.text.normaliser import is_spaceless
from rescore.text.words import rewrite
from rescore.wer.summary import WordErrors

if TYPE_CHECKING:
    from classing.lists import Lists

ALL_CLASSES = "(all)"


class Items(NamedTuple):
    """Things in the references: the utterance of each, and whether it was got wrong."""

    utterances: np.ndarray = np.zeros(0, np.int64)
    wrong: np.ndarray = np.zeros(0, bool)

    def take(self, chosen: np.ndarray) -> Items:
        return Items(self.utterances[chosen], self.wrong[chosen])

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.wrong), int(self.wrong.sum())


def character_errors(alignment: Alignment) -> WordErrors:
    refs, hyps, _ = alignment.pieces()
    letters = WordErrors.of(Alignment.of(rewrite(refs, list), rewrite(hyps, list)))
    words = WordErrors.of(alignment)
    return replace(letters, sentences=words.sentences, wrong_sentences=words.wrong_sentences)


def group_counts(alignment: Alignment, labels: Labels) -> dict[str, WordErrors]:
    """The counts of the utterances with each label."""
    columns = *alignment.counts, None, alignment.errors > 0
    sums = np.array([np.bincount(labels.ids, column) for column in columns], np.int64)
    groups = zip(labels.names, (WordErrors(*row) for row in sums.T.tolist()), strict=False)
    return {name: counts for name, counts in groups if counts.sentences}


def edit_counts(alignment: Alignment, kind: int) -> dict[tuple[str, str], int]:
    return {pair: len(rows) for pair, rows in edit_utterances(alignment, kind).items()}


def edit_utterances(alignment: Alignment, kind: int) -> dict[tuple[str, str], np.ndarray]:
    """Where each reference word met each hypothesis word in one kind of edit.

    The commonest come first, and "" is no word.
    """
    refs, hyps = ["", *alignment.references.words], ["", *alignment.hypotheses.words]
    chosen = alignment.edits.values == kind
    ref, hyp = alignment.pairs[:, chosen].astype(np.int64) + 1
    groups = grouped(ref * len(hyps) + hyp, alignment.edits.rows[chosen])
    pairs = (((refs[key // len(hyps)], hyps[key % len(hyps)]), rows) for key, rows in groups)
    return dict(sorted(pairs, key=lambda x: (-len(x[1]), x[0])))


def grouped(keys: np.ndarray, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, with its values in their order."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(values[order], starts[1:]), strict=False)


def entities(alignment: Alignment, lists: Lists) -> dict[str, Items]:
    """For each class, the members in the references. They are wrong with an error within them."""
    spans = lists.match(alignment.references)
    wrong = has_errors(alignment, spans.starts, spans.starts + spans.lengths, INSERTION)
    found = Items(alignment.references.sentences.rows[spans.starts], wrong)
    classes = sorted(grouped(spans.classes.ids, np.arange(len(wrong))), key=lambda x: -len(x[1]))
    return {ALL_CLASSES: found} | {spans.classes.names[i]: found.take(own) for i, own in classes}


def unknown_words(alignment: Alignment, vocab: Vocabulary) -> dict[str, Items]:
    """Known and unknown reference words. They are wrong if substituted or deleted."""
    references, edits = alignment.references, alignment.edits.values
    unknown = vocab.missing(references.words).astype(bool)[references.sentences.values]
    words = Items(references.sentences.rows, edits[edits != INSERTION] != CORRECT)
    return {"known": words.take(~unknown), "unknown": words.take(unknown)}


def script_counts(alignment: Alignment) -> dict[str, tuple[int, int]]:
    """Tokens and errors in scripts without spaces, and in others, if the references have both."""
    sides = alignment.references, alignment.hypotheses
    said, heard = (np.array([*map(is_spaceless, x.words), False]) for x in sides)
    if not said.any():
        return {}
    ref, hyp = alignment.pairs
    ours, others = split_errors(alignment, np.where(ref == GAP, heard[hyp], said[ref]))
    counts = {"characters": (ours.words, ours.errors), "words": (others.words, others.errors)}
    return counts if ours.words and others.words else {}


def split_errors(alignment: Alignment, chosen: np.ndarray) -> tuple[WordErrors, WordErrors]:
    """The counts of the edits that are chosen, and of the others."""

    def counts(edits: Ragged) -> WordErrors:
        wrong = np.count_nonzero(edits.sums(np.arange(4) != CORRECT))
        correct, substituted, inserted, deleted = np.bincount(edits.values, minlength=4).tolist()
        return WordErrors(correct, substituted, inserted, deleted, len(edits), int(wrong))

    return counts(alignment.edits.filter(chosen)), counts(alignment.edits.filter(~chosen))


def has_errors(alignment: Alignment, starts: np.ndarray, ends: np.ndarray, gap: int) -> np.ndarray:
    """Whether each span has an error within it. `gap` is the edit with no word on their side."""
    edits = alignment.edits.values
    edit_of_word, errors_before = np.flatnonzero(edits != gap), offsets_of(edits != CORRECT)
    return errors_before[edit_of_word[ends - 1] + 1] > errors_before[edit_of_word[starts]]
