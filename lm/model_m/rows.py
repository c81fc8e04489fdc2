"""Rows of outcomes, one for each context. A row that lists every outcome is applied with SIMD."""

import numpy as np

from lm.ragged import Ragged


def fill_rows(rows: Ragged, sizes: np.ndarray, share: float) -> tuple[Ragged, np.ndarray]:
    """List all `sizes` outcomes in each sorted row that has at least that share of them.

    Returns the new rows, and where each old entry now is.
    """
    lengths = rows.lengths
    full = (lengths > 2) & (lengths >= share * sizes)
    starts = np.zeros(len(rows), np.int64)
    counting = np.arange(sizes.max(initial=0), dtype=np.uint32)
    filled = Ragged.from_spans(counting, starts, np.where(full, sizes, lengths))
    in_row = np.arange(len(rows.values)) - np.repeat(rows.offsets[:-1], lengths)
    np.copyto(in_row, rows.values, where=np.repeat(full, lengths))
    places = np.repeat(filled.offsets[:-1], lengths) + in_row
    filled.values[places] = rows.values
    return filled, places
