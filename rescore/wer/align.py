"""Aligning hypotheses with references."""

import numpy as np

from lm.corpus import Corpus, Labels
from lm.kernel import kernel
from lm.ragged import Ragged

CORRECT, SUBSTITUTION, INSERTION, DELETION = range(4)


def align(references: Corpus, hypotheses: Corpus, owners: np.ndarray) -> Ragged:
    """The edits that turn reference `owners[i]` into hypothesis i, with compute-wer's ties."""
    numbers = Labels.of([*references.words, *hypotheses.words]).ids
    refs = references.sentences.map(numbers[: len(references.words)])
    hyps = hypotheses.sentences.map(numbers[len(references.words) :])
    return Ragged(*_align(refs.values, refs.offsets, hyps.values, hyps.offsets, owners))


def count_errors(references: Corpus, hypotheses: Corpus, owners: np.ndarray) -> np.ndarray:
    """The word errors of each hypothesis."""
    return align(references, hypotheses, owners).sums(np.arange(4) != CORRECT)


@kernel
def _align(
    refs: np.ndarray,
    ref_ends: np.ndarray,
    hyps: np.ndarray,
    hyp_ends: np.ndarray,
    owners: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    size = cells = longest = 0
    for pair, owner in enumerate(owners):
        n, m = ref_ends[owner + 1] - ref_ends[owner], hyp_ends[pair + 1] - hyp_ends[pair]
        size, cells, longest = size + n + m, max(cells, (n + 1) * (m + 1)), max(longest, m)
    edits, ends = np.empty(size, np.uint8), np.zeros(len(owners) + 1, np.int64)
    steps, row = np.empty(cells, np.uint8), np.empty(longest + 1, np.int32)
    for pair, owner in enumerate(owners):
        ref, hyp = ref_ends[owner], hyp_ends[pair]
        n, m = ref_ends[owner + 1] - ref, hyp_ends[pair + 1] - hyp
        for j in range(m + 1):
            row[j], steps[j] = j, INSERTION
        for i in range(1, n + 1):
            diagonal, row[0], steps[i * (m + 1)] = row[0], i, DELETION
            for j in range(1, m + 1):
                step = SUBSTITUTION if refs[ref + i - 1] != hyps[hyp + j - 1] else CORRECT
                cost = diagonal + step
                if row[j] + 1 <= cost:
                    cost, step = row[j] + 1, DELETION
                if row[j - 1] + 1 <= cost:
                    cost, step = row[j - 1] + 1, INSERTION
                diagonal, row[j], steps[i * (m + 1) + j] = row[j], cost, step
        start = at = ends[pair]
        i, j = n, m
        while i or j:
            edits[at] = step = steps[i * (m + 1) + j]
            i, j, at = i - (step != INSERTION), j - (step != DELETION), at + 1
        for k in range((at - start) // 2):
            edits[start + k], edits[at - 1 - k] = edits[at - 1 - k], edits[start + k]
        ends[pair + 1] = at
    return edits[: ends[-1]], ends
