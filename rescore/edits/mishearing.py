"""An edit distance in which the slips that change a word's sound little cost little."""

from itertools import permutations

import numpy as np

from lm.kernel import inline, kernel
from lm.ragged import Ragged
from rescore.edits.sounds import LONGEST

# Letters are in lower case, and Metaphone's sounds in capitals. Any other slip costs 1.
_SWAPS = {
    0.2: "iy ckq sz",
    0.45: "aeiouy cs gj uw xz SX JX TD",
    0.65: "bp dt fv fp gk gc mn vw bv xk xs BP FB FP MN T0 F0 S0 KJ FW AH AW AY LR",
}
_GAPS = {0.4: "eh", 0.6: "aiouywAHWY", 0.8: "dtsrglcTSR"}
_DOUBLED = 0.15


def _costs() -> np.ndarray:
    """Of each symbol for each other. Symbol 0 is none."""
    costs = 1 - np.eye(128, dtype=np.float32)
    for cost, groups in reversed(_SWAPS.items()):
        for a, b in (pair for group in groups.split() for pair in permutations(group.encode(), 2)):
            costs[a, b] = cost
    for cost, symbols in _GAPS.items():
        costs[0, list(symbols.encode())] = cost
    return costs


_COSTS = _costs()


def mishearing(a: Ragged, b: Ragged) -> np.ndarray:
    """From each row of one to the same row of the other. Both are in ASCII."""
    return _distances(a.values, a.offsets, b.values, b.offsets, _COSTS)


@inline
def _gap(text: np.ndarray, start: int, at: int, costs: np.ndarray) -> float:
    return _DOUBLED if at > start and text[at] == text[at - 1] else costs[0, text[at]]


@kernel
def _distances(
    a: np.ndarray, ends: np.ndarray, b: np.ndarray, others: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    found, row, gaps = np.empty(len(ends) - 1), np.empty(LONGEST + 1), np.empty(LONGEST)
    for p in range(len(found)):
        i, j, m, n = ends[p], others[p], ends[p + 1] - ends[p], others[p + 1] - others[p]
        width, row[0] = min(n, LONGEST), 0
        for k in range(width):
            gaps[k] = _gap(b, j, j + k, costs)
            row[k + 1] = row[k] + gaps[k]
        for at in range(i, i + min(m, LONGEST)):
            gap, diagonal = _gap(a, i, at, costs), row[0]
            row[0] += gap
            for k in range(width):
                swapped, diagonal = diagonal + costs[a[at], b[j + k]], row[k + 1]
                row[k + 1] = min(swapped, diagonal + gap, row[k] + gaps[k])
        found[p] = row[width] + max(m, n, LONGEST) - LONGEST
    return found
