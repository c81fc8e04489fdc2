"""Where the errors are: by group of utterances and by word."""

import numpy as np

from lm.corpus import Labels
from rescore.wer.align import Alignment
from rescore.wer.summary import WordErrors


def group_counts(alignment: Alignment, labels: Labels) -> dict[str, WordErrors]:
    """The counts of the utterances with each label."""
    columns = *alignment.counts, None, alignment.errors > 0
    sums = np.array([np.bincount(labels.ids, column) for column in columns], np.int64)
    groups = zip(labels.names, (WordErrors(*row) for row in sums.T.tolist()), strict=False)
    return {name: counts for name, counts in groups if counts.sentences}


def edit_counts(alignment: Alignment, kind: int) -> list[tuple[str, str, int]]:
    """Reference word, hypothesis word and count for one kind of edit, commonest first."""
    refs, hyps = ["", *alignment.references.words], ["", *alignment.hypotheses.words]
    ref, hyp = alignment.pairs[:, alignment.edits.values == kind].astype(np.int64) + 1
    keys, counts = np.unique(ref * len(hyps) + hyp, return_counts=True)
    found = zip(keys.tolist(), counts.tolist(), strict=True)
    rows = [(refs[key // len(hyps)], hyps[key % len(hyps)], count) for key, count in found]
    return sorted(rows, key=lambda row: (-row[2], row))
