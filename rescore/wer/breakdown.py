"""Where the errors are: by group of utterances, by word, on entities and on unknown words."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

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
    """How often each reference word met each hypothesis word in one kind of edit.

    The commonest come first, and "" is no word.
    """
    refs, hyps = ["", *alignment.references.words], ["", *alignment.hypotheses.words]
    ref, hyp = alignment.pairs[:, alignment.edits.values == kind].astype(np.int64) + 1
    keys, counts = np.unique(ref * len(hyps) + hyp, return_counts=True)
    pairs = ((refs[key // len(hyps)], hyps[key % len(hyps)]) for key in keys.tolist())
    return dict(sorted(zip(pairs, counts.tolist(), strict=True), key=lambda x: (-x[1], x[0])))


def entity_counts(alignment: Alignment, lists: Lists) -> dict[str, tuple[int, int]]:
    """For each class, the members in the references, and how many have an error within them."""
    spans = lists.match(alignment.references)
    wrong = has_errors(alignment, spans.starts, spans.starts + spans.lengths, INSERTION)
    return {ALL_CLASSES: (len(wrong), int(wrong.sum())), **_tally(spans.classes, wrong)}


def unknown_counts(alignment: Alignment, vocab: Vocabulary) -> dict[str, tuple[int, int]]:
    """Known and unknown reference words, and how many of each are substituted or deleted."""
    references, edits = alignment.references, alignment.edits.values
    unknown = vocab.missing(references.words).astype(np.int32)[references.sentences.values]
    labels = Labels(["known", "unknown"], unknown)
    return dict.fromkeys(labels.names, (0, 0)) | _tally(
        labels, edits[edits != INSERTION] != CORRECT
    )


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


def _tally(labels: Labels, wrong: np.ndarray) -> dict[str, tuple[int, int]]:
    totals, errors = np.bincount(labels.ids), np.bincount(labels.ids, wrong)
    commonest = np.argsort(-totals, kind="stable")
    return {labels.names[i]: (int(totals[i]), int(errors[i])) for i in commonest if totals[i]}
