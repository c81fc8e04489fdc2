"""How much nearer to each hypothesis of its list a proposal would bring the text.

Only a window around the span is compared, out to words that the hypothesis shares, so the work
does not grow with the length of the utterance.
"""

import numpy as np

from lm.kernel import inline, kernel
from rescore.edits.draft import Draft
from rescore.edits.proposals import Proposals
from rescore.edits.sounds import LONGEST, distance
from rescore.text.align import CORRECT, DELETION, INSERTION

_SLOTS = 5  # Voters that get a column of their own.
_REACH = 5  # Tokens that a window may go past its span.
_MEASURES = "by posterior", "by rank", "mean", "before", "nearest after"
VOTES = (
    *(f"{unit} {measure}" for unit in ("words", "letters", "sounds") for measure in _MEASURES),
    *("posterior for old", "posterior for new", "share for old", "share for new"),
    *("voters", "doubt"),
    *(f"voter {slot + 1}" for slot in range(_SLOTS)),
)
_MEAN = VOTES.index("words mean")
_SUPPORT = 3 * len(_MEASURES)


def votes(draft: Draft, proposals: Proposals) -> np.ndarray:
    voters, text, new, words = draft.voters, draft.text, proposals.new, draft.words
    places, ends = _places(draft.steps.values, draft.steps.offsets)
    return _votes(
        (text.values, text.offsets, voters.text.values, voters.text.offsets, places, ends),
        (voters.rows.offsets, voters.shares, voters.ranks, voters.slots),
        (proposals.owners, proposals.starts, proposals.stops, new.values, new.offsets),
        (words.letters.values, words.letters.offsets, words.sounds.values, words.sounds.offsets),
    )


@kernel
def _places(steps: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each voter and each token of its draft: where that is in the voter, and if it matches."""
    places, ends = np.empty((len(steps), 2), np.int32), np.zeros(len(offsets), np.int64)
    for voter in range(len(offsets) - 1):
        at, j = ends[voter], 0
        for k in range(offsets[voter], offsets[voter + 1]):
            if steps[k] != INSERTION:
                places[at, 0], places[at, 1] = j, steps[k] == CORRECT
                at += 1
            j += steps[k] != DELETION
        ends[voter + 1] = at
    return places, ends


@inline
def _copy(source: np.ndarray, start: int, stop: int, into: np.ndarray, size: int) -> int:
    for at in range(start, min(stop, start + LONGEST - size)):
        into[size + at - start] = source[at]
    return min(size + stop - start, LONGEST)


@inline
def _spell(
    ids: np.ndarray, size: int, values: np.ndarray, ends: np.ndarray, into: np.ndarray
) -> int:
    length = 0
    for k in range(size):
        length = _copy(values, ends[ids[k]], ends[ids[k] + 1], into, length)
    return length


@kernel
def _votes(draft: tuple, voters: tuple, proposals: tuple, spellings: tuple) -> np.ndarray:
    text, offsets, heard, heard_ends, places, place_ends = draft
    groups, shares, ranks, slots = voters
    owners, starts, stops, new, new_ends = proposals
    letters, letter_ends, sounds, sound_ends = spellings
    found = np.zeros((len(owners), len(VOTES)), np.float32)
    old, edited, other = (
        np.empty(LONGEST, np.int32),
        np.empty(LONGEST, np.int32),
        np.empty(LONGEST, np.int32),
    )
    a, b, c = np.empty(LONGEST, np.uint8), np.empty(LONGEST, np.uint8), np.empty(LONGEST, np.uint8)
    row, gaps, alone = np.empty(LONGEST + 1, np.int32), np.zeros((3, 2)), np.zeros((3, 2))
    for p, u in enumerate(owners):
        base, size, i, j = offsets[u], offsets[u + 1] - offsets[u], starts[p], stops[p]
        count, by_rank, alone[0, 1] = groups[u + 1] - groups[u], 0.0, -1
        for voter in range(groups[u], groups[u + 1]):
            by_rank += 1 / (1 + ranks[voter])
        for slot in range(_SLOTS):
            found[p, len(VOTES) - _SLOTS + slot] = np.inf
        for voter in range(groups[u], groups[u + 1]):
            at, low, high = place_ends[voter], i, j
            while low > max(i - _REACH, 0) and not places[at + low - 1, 1]:
                low -= 1
            while high < min(j + _REACH, size) and not places[at + high, 1]:
                high += 1
            first, last = heard_ends[voter], heard_ends[voter + 1]
            last = first + places[at + high, 0] if high < size else last
            first = min(first + places[at + low - 1, 0] + 1, last) if low else first
            agrees = distance(text, base + low, base + high, heard, first, last, row) == 0
            if agrees and alone[0, 1] >= 0:  # As for any other voter that has the old words.
                for unit in range(3):
                    gaps[unit, 0], gaps[unit, 1] = 0, alone[unit, 1]
            else:
                m, k = (
                    _copy(text, base + low, base + high, old, 0),
                    _copy(heard, first, last, other, 0),
                )
                n = _copy(text, base + low, base + i, edited, 0)
                n = _copy(new, new_ends[p], new_ends[p + 1], edited, n)
                n = _copy(text, base + j, base + high, edited, n)
                gaps[0, 0] = distance(old, 0, m, other, 0, k, row)
                gaps[0, 1] = distance(edited, 0, n, other, 0, k, row)
                for unit in range(1, 3):
                    values, ends = (letters, letter_ends) if unit == 1 else (sounds, sound_ends)
                    z = _spell(other, k, values, ends, c)
                    gaps[unit, 0] = distance(a, 0, _spell(old, m, values, ends, a), c, 0, z, row)
                    gaps[unit, 1] = distance(b, 0, _spell(edited, n, values, ends, b), c, 0, z, row)
                for unit in range(3 * agrees):
                    alone[unit, 1] = gaps[unit, 1]
            for unit in range(3):
                at, change = unit * len(_MEASURES), gaps[unit, 1] - gaps[unit, 0]
                found[p, at] += change * shares[voter]
                found[p, at + 1] += change / (1 + ranks[voter]) / by_rank
                found[p, at + 2] += change / count
                found[p, at + 3] += gaps[unit, 0] / count
                nearest = found[p, at + 4] if voter > groups[u] else np.inf
                found[p, at + 4] = min(nearest, gaps[unit, 1])
            for side in range(2):
                found[p, _SUPPORT + side] += (gaps[0, side] == 0) * shares[voter]
                found[p, _SUPPORT + 2 + side] += (gaps[0, side] == 0) / count
            found[p, _SUPPORT + 4] = count
            found[p, _SUPPORT + 5] += shares[voter] * (1 - shares[voter])
            if 0 <= slots[voter] < _SLOTS:
                found[p, len(VOTES) - _SLOTS + slots[voter]] = gaps[0, 1] - gaps[0, 0]
        for at in range(len(VOTES) - _SLOTS, len(VOTES)):
            if found[p, at] == np.inf:  # One that is absent goes with the rest.
                found[p, at] = found[p, _MEAN]
    return found
