"""Splitting utterances for cross-validation."""

import numpy as np

from lm.corpus import Labels


def assign_folds(size: int, count: int, speakers: Labels | None = None) -> np.ndarray:
    """Each utterance's fold. A speaker stays in one; or, if one says most, neighbours do."""
    if speakers is None or np.bincount(speakers.ids).max() > size / 2:
        return np.arange(size) * min(count, size) // size
    sizes, loads = np.bincount(speakers.ids), np.zeros(count, np.int64)
    fold_of = np.empty(len(sizes), np.int64)
    for speaker in np.argsort(-sizes, kind="stable"):
        fold_of[speaker] = loads.argmin()
        loads[fold_of[speaker]] += sizes[speaker]
    return fold_of[speakers.ids]
