"""Aligning hypotheses with references, as Kaldi's compute-wer does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from lm.corpus import Corpus, match_ids
from lm.jobs import parallel, progress
from lm.kernel import inline, kernel
from lm.ragged import Ragged, offsets_of

CORRECT, SUBSTITUTION, INSERTION, DELETION = range(4)
EDIT_NAMES = "correct", "substitution", "insertion", "deletion"
GAP = -1  # In place of the word that an insertion or a deletion lacks.
PIECE = 512  # About how many words a piece of a long line has.

_MARGIN = 3  # Correct words on either side of a cut.
_KEPT = 64  # One border in this many is kept for tracing back.
_BATCH = 1 << 16  # Pairs in one task.
_LETTERS = bytes.maketrans(bytes(range(4)), b"CSID")
_ONE = np.uint64(1)

R = TypeVar("R")


@dataclass(frozen=True)
class Alignment:
    """Row i of `edits` turns reference i into hypothesis i. Every figure is counted from it."""

    references: Corpus
    hypotheses: Corpus
    edits: Ragged

    @classmethod
    def of(cls, references: Corpus, hypotheses: Corpus) -> "Alignment":
        return cls(
            references, hypotheses, align(references, hypotheses, np.arange(len(references)))
        )

    @cached_property
    def counts(self) -> np.ndarray:
        """`counts[kind, utterance]`, for the four kinds of edit."""
        edits = self.edits.lengths
        substitutions = self.edits.sums(np.arange(4) == SUBSTITUTION).astype(np.int64)
        insertions, deletions = edits - self.words, edits - self.hypotheses.sentences.lengths
        correct = self.words - substitutions - deletions
        return np.array([correct, substitutions, insertions, deletions])

    @cached_property
    def errors(self) -> np.ndarray:
        return self.counts[SUBSTITUTION:].sum(0)

    @cached_property
    def words(self) -> np.ndarray:
        return self.references.sentences.lengths

    @cached_property
    def pairs(self) -> np.ndarray:
        """The reference words and the hypothesis words of all edits, with GAP for none."""
        pairs = np.full((2, len(self.edits.values)), GAP, np.int32)
        pairs[0, self.edits.values != INSERTION] = self.references.sentences.values
        pairs[1, self.edits.values != DELETION] = self.hypotheses.sentences.values
        return pairs

    def take(self, rows: np.ndarray) -> "Alignment":
        refs, hyps = self.references.take(rows), self.hypotheses.take(rows)
        return Alignment(refs, hyps, self.edits.take(rows))

    def letters(self, row: int) -> str:
        """One utterance's edits, as C, S, I and D."""
        return self.edits[row].tobytes().translate(_LETTERS).decode()

    def pieces(self) -> tuple[Corpus, Corpus, np.ndarray]:
        """Both sides, with long lines cut, and the bounds that join their rows again.

        A finer alignment, by letters or with other weights, can then take time in proportion to
        length. Lines are cut only where the alignment is beyond doubt.
        """
        edits = self.edits
        cuts = [edits.offsets]
        for row in np.flatnonzero(edits.lengths > PIECE).tolist():
            safe = _landmarks(edits[row], self.references.sentences[row])
            cuts.append(edits.offsets[row] + safe[np.diff(safe // PIECE, prepend=0) > 0])
        places = np.sort(np.concatenate(cuts))
        bounds = np.arange(len(edits) + 1)
        bounds += np.searchsorted(np.concatenate([[], *cuts[1:]]), edits.offsets)
        refs, hyps = (
            Corpus(x.words, Ragged(x.sentences.values, offsets_of(edits.values != gap)[places]))
            for x, gap in ((self.references, INSERTION), (self.hypotheses, DELETION))
        )
        return refs, hyps, bounds


def _landmarks(edits: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The places amid correct words where every stretch that starts or ends is mostly correct.

    No better path has reason to avoid them. A common word counts less, as it may match by chance.
    """
    _, kinds, counts = np.unique(reference, return_inverse=True, return_counts=True)
    credit = np.zeros(len(edits))
    credit[edits != INSERTION] = np.maximum(1 - 4 * counts / len(reference), 0.1)[kinds]
    lead = np.r_[0, np.cumsum(np.where(edits == CORRECT, credit, -1))]
    clear = np.maximum.accumulate(lead) == np.minimum.accumulate(lead[::-1])[::-1]
    clear_before = offsets_of(clear)
    run = 2 * _MARGIN + 1
    return np.flatnonzero(clear_before[run:] - clear_before[:-run] == run) + _MARGIN


def align(references: Corpus, hypotheses: Corpus, owners: np.ndarray) -> Ragged:
    """The edits that turn reference `owners[i]` into hypothesis i, with compute-wer's ties."""
    parts = in_batches(_levenshtein, references, hypotheses, owners, True)
    return Ragged.concatenate(Ragged(edits, ends) for _, edits, ends in parts)


def count_errors(references: Corpus, hypotheses: Corpus, owners: np.ndarray) -> np.ndarray:
    """The word errors of each hypothesis i against reference `owners[i]`, as float64."""
    parts = in_batches(_levenshtein, references, hypotheses, owners, False)
    return np.concatenate([errors for errors, _, _ in parts])


def in_batches(
    aligner: Callable[..., R],
    references: Corpus,
    hypotheses: Corpus,
    owners: np.ndarray,
    *options: object,
) -> list[R]:
    """Run a kernel over all pairs, with both sides in the hypotheses' word ids."""
    refs, hyps, unseen = references.sentences, hypotheses.sentences, len(hypotheses.words)
    if references.words != hypotheses.words:
        numbers = match_ids(references.words, hypotheses.words)
        refs = refs.map(np.where(numbers < 0, unseen, numbers).astype(np.int32))

    def run(start: int) -> R:
        ends = hyps.offsets[start : start + _BATCH + 1]
        batch = np.ascontiguousarray(owners[start : start + _BATCH], np.int64)
        return aligner(refs.values, refs.offsets, hyps.values, ends, batch, unseen + 1, *options)

    if len(owners) <= _BATCH:
        return [run(0)]
    starts = range(0, len(owners), _BATCH)
    return list(progress(parallel(run, starts), "aligning", len(starts)))


@inline
def measure(ref_ends: np.ndarray, hyp_ends: np.ndarray, owners: np.ndarray) -> tuple[int, int, int]:
    """The words of all pairs together, and of the longest reference and hypothesis."""
    words = rows = columns = 0
    for pair, owner in enumerate(owners):
        n, m = ref_ends[owner + 1] - ref_ends[owner], hyp_ends[pair + 1] - hyp_ends[pair]
        words, rows, columns = words + n + m, max(rows, n), max(columns, m)
    return words, rows, columns


@inline
def reverse(edits: np.ndarray, start: int, end: int) -> None:
    for k in range((end - start) // 2):
        edits[start + k], edits[end - 1 - k] = edits[end - 1 - k], edits[start + k]


@kernel
def _levenshtein(
    refs: np.ndarray,
    ref_ends: np.ndarray,
    hyps: np.ndarray,
    hyp_ends: np.ndarray,
    owners: np.ndarray,
    vocab_size: int,
    trace: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Myers' bit-parallel edit distance, on strips of 64 reference words.

    Only some borders between strips are kept, and strips are filled again to trace back through
    them: two lines of 50,000 words need 5 MB.
    """
    words, rows, columns = measure(ref_ends, hyp_ends, owners)
    errors = np.empty(len(owners))
    edits, ends = np.empty(words * trace, np.uint8), np.zeros(len(owners) + 1, np.int64)
    places = np.zeros(vocab_size, np.uint64)
    borders = np.ones((min(rows // 64 + 2, _KEPT + rows // (64 * _KEPT) + 1), columns), np.int8)
    steps = np.empty((columns, 2), np.uint64)
    at = 0
    for pair, owner in enumerate(owners):
        ref, hyp = ref_ends[owner], hyp_ends[pair]
        i, j = ref_ends[owner + 1] - ref, hyp_ends[pair + 1] - hyp
        strips, growth = (i + 63) >> 6, j
        for strip in range(strips):
            growth = _fill(refs, ref, i, hyps, hyp, j, strip, places, borders, steps)
        errors[pair] = i + growth
        while trace and (i or j):
            step = INSERTION if j else DELETION
            if i and j:
                if (i - 1) >> 6 < strips - 1:
                    strips -= 1
                    for strip in range(strips - (1 if strips % _KEPT else _KEPT), strips):
                        _fill(refs, ref, i, hyps, hyp, j, strip, places, borders, steps)
                bit = _ONE << np.uint64((i - 1) & 63)
                if steps[j - 1, 0] & bit:
                    step = INSERTION
                elif steps[j - 1, 1] & bit:
                    step = DELETION
                else:
                    step = CORRECT if refs[ref + i - 1] == hyps[hyp + j - 1] else SUBSTITUTION
            edits[at] = step
            i, j, at = i - (step != INSERTION), j - (step != DELETION), at + 1
        reverse(edits, ends[pair], at)
        ends[pair + 1] = at
    return errors, edits[:at], ends


@inline
def _slot(border: int) -> int:
    """Where a border is stored. Those that are not kept share their places."""
    return border % _KEPT if border % _KEPT or not border else _KEPT - 1 + border // _KEPT


@inline
def _fill(
    refs: np.ndarray,
    ref: int,
    n: int,
    hyps: np.ndarray,
    hyp: int,
    m: int,
    strip: int,
    places: np.ndarray,
    borders: np.ndarray,
    steps: np.ndarray,
) -> int:
    """Fill one strip of the edit table, and return how much its last row grows from end to end.

    A border has the change from cell to cell along the row above a strip. `steps[j]` gets a bit
    for each cell of column j where an insertion is a best last step, and the same for deletions.
    """
    first, height = np.uint64(ref + 64 * strip), np.uint64(min(n - 64 * strip, 64))
    for i in range(height):
        places[np.uint32(refs[first + i])] |= _ONE << i
    rises, falls, growth = ~np.uint64(0), np.uint64(0), 0  # Changes down the current column.
    above, below = np.uint64(_slot(strip)), np.uint64(_slot(strip + 1))
    for j in range(np.uint64(m)):
        gain, loss = np.uint64(borders[above, j] > 0), np.uint64(borders[above, j] < 0)
        equal = places[np.uint32(hyps[np.uint64(hyp) + j])] | loss
        level = (((equal & rises) + rises) ^ rises) | equal | falls  # As low as on the diagonal.
        gains, losses = falls | ~(level | rises), rises & level  # Changes from the last column.
        change = np.int64((gains >> (height - _ONE)) & _ONE)
        change -= np.int64((losses >> (height - _ONE)) & _ONE)
        borders[below, j], steps[j, 0] = change, gains
        growth += int(change)
        gains, losses = (gains << _ONE) | gain, (losses << _ONE) | loss
        rises, falls = losses | ~(level | gains), gains & level
        steps[j, 1] = rises
    for i in range(height):
        places[np.uint32(refs[first + i])] = 0
    return growth
