"""Finding the phrases that look or sound like a span, through an index of their letter n-grams."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lm.kernel import inline, kernel
from lm.ragged import Ragged, offsets_of
from rescore.edits.sounds import LONGEST, similarity

_MOST_GRAMS = 3 * LONGEST + 3
_BUDGET = 4000  # Postings read for a span, the rarest n-grams' first. It bounds the time.


class Matches(NamedTuple):
    """The best of each span come together, in order."""

    spans: np.ndarray
    targets: np.ndarray
    letters: np.ndarray  # This and the next are similarities.
    sounds: np.ndarray

    def by_span(self, count: int) -> Ragged:
        """The numbers of each span's matches."""
        return Ragged.positions(offsets_of(np.bincount(self.spans, minlength=count)))


@dataclass(frozen=True)
class Alikes:
    letters: Ragged  # Of each target.
    sounds: Ragged
    postings: Ragged  # The targets that have each hashed n-gram.
    sizes: np.ndarray  # Each target's number of n-grams.

    @classmethod
    def of(cls, letters: Ragged, sounds: Ragged) -> Self:
        bits = min(max(len(letters.values), 1 << 11).bit_length() + 1, 17)
        values, offsets, sizes = _invert(*_arrays(letters, sounds), bits)
        return cls(letters, sounds, Ragged(values, offsets), sizes)

    def find(self, letters: Ragged, sounds: Ragged, count: int, least: float) -> Matches:
        """For each span, up to `count` targets whose two similarities add up to `least`."""
        index = self.postings.values, self.postings.offsets, self.sizes
        own = _arrays(self.letters, self.sounds)
        pairs, scores = _search(*_arrays(letters, sounds), *own, *index, count, least)
        return Matches(pairs[:, 0], pairs[:, 1], scores[:, 0], scores[:, 1])


def _arrays(
    letters: Ragged, sounds: Ragged
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return letters.values, letters.offsets, sounds.values, sounds.offsets


@inline
def _add_grams(
    text: np.ndarray, start: int, stop: int, order: int, mask: int, grams: np.ndarray, count: int
) -> int:
    """Append the hashes of a string's n-grams, those across its ends included."""
    window, stop = 1, min(stop, start + LONGEST)
    for at in range(start, stop + 1):
        window = (window << 8 | (text[at] if at < stop else 2)) & ((1 << 8 * order) - 1)
        if at - start >= order - 2:
            grams[count] = (window * 0x9E3779B1 >> 15) & mask
            count += 1
    return count


@inline
def _grams(
    letters: np.ndarray,
    ends: np.ndarray,
    sounds: np.ndarray,
    sound_ends: np.ndarray,
    row: int,
    mask: int,
    grams: np.ndarray,
) -> int:
    count = _add_grams(letters, ends[row], ends[row + 1], 3, mask, grams, 0)
    count = _add_grams(sounds, sound_ends[row], sound_ends[row + 1], 3, mask, grams, count)
    return _add_grams(sounds, sound_ends[row], sound_ends[row + 1], 2, mask, grams, count)


@kernel
def _invert(
    letters: np.ndarray, ends: np.ndarray, sounds: np.ndarray, sound_ends: np.ndarray, bits: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    grams, mask = np.empty(_MOST_GRAMS, np.int64), (1 << bits) - 1
    offsets, sizes = np.zeros(mask + 3, np.int64), np.empty(len(ends) - 1, np.int16)
    for target in range(len(sizes)):
        sizes[target] = _grams(letters, ends, sounds, sound_ends, target, mask, grams)
        for k in range(sizes[target]):
            offsets[grams[k] + 2] += 1
    for gram in range(mask + 2):
        offsets[gram + 1] += offsets[gram]
    targets = np.empty(offsets[-1], np.uint32)
    for target in range(len(sizes)):
        for k in range(_grams(letters, ends, sounds, sound_ends, target, mask, grams)):
            targets[offsets[grams[k] + 1]] = target
            offsets[grams[k] + 1] += 1
    return targets, offsets[:-1], sizes


@inline
def _insert(scores: np.ndarray, items: np.ndarray, size: int, score: float, item: int) -> int:
    """Into the best so far, which are in order. Returns their new number."""
    at = size
    while at > 0 and score > scores[at - 1]:
        if at < len(scores):
            scores[at], items[at] = scores[at - 1], items[at - 1]
        at -= 1
    if at < len(scores):
        scores[at], items[at] = score, item
    return min(size + 1, len(scores))


@kernel
def _search(
    letters: np.ndarray,
    ends: np.ndarray,
    sounds: np.ndarray,
    sound_ends: np.ndarray,
    own: np.ndarray,
    own_ends: np.ndarray,
    own_sounds: np.ndarray,
    own_sound_ends: np.ndarray,
    postings: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    count: int,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Count shared n-grams, and measure only the targets that share the most."""
    spans = len(ends) - 1
    pairs, found = np.empty((spans * count, 2), np.int64), 0
    similarities = np.empty((spans * count, 2), np.float32)
    grams, row = np.empty(_MOST_GRAMS, np.int64), np.empty(LONGEST + 1, np.int32)
    rarities, rarest = np.empty(_MOST_GRAMS), np.empty(_MOST_GRAMS, np.int64)
    shared, touched = np.zeros(len(sizes), np.int16), np.empty(len(sizes) + 1, np.uint32)
    overlaps, tried = np.empty(3 * count), np.empty(3 * count, np.int64)
    totals, best, measured = np.empty(count), np.empty(count, np.int64), np.empty((3 * count, 2))
    for span in range(spans):
        size = _grams(letters, ends, sounds, sound_ends, span, len(offsets) - 2, grams)
        for k in range(size):
            _insert(rarities, rarest, k, offsets[grams[k]] - offsets[grams[k] + 1], grams[k])
        seen = read = 0
        for k in range(size):
            read -= rarities[k]
            if read > _BUDGET and seen:
                break
            for at in range(np.uint64(offsets[rarest[k]]), np.uint64(offsets[rarest[k] + 1])):
                target = postings[at]
                touched[np.uint64(seen)] = target
                seen += shared[target] == 0
                shared[target] += 1
        near, floor = 0, 0.0
        for at in range(np.uint64(seen)):
            target = touched[at]
            if shared[target] > floor * (size + sizes[target]):
                overlap = shared[target] / (size + sizes[target])
                near = _insert(overlaps, tried, near, overlap, target)
                floor = overlaps[-1] if near == len(overlaps) else 0.0
            shared[target] = 0
        kept = 0
        for k in range(near):
            t = tried[k]
            a, b, c, d = (
                sound_ends[span],
                sound_ends[span + 1],
                own_sound_ends[t],
                own_sound_ends[t + 1],
            )
            measured[k, 1] = similarity(sounds, a, b, own_sounds, c, d, row)
            a, b, c, d = ends[span], ends[span + 1], own_ends[t], own_ends[t + 1]
            measured[k, 0] = similarity(letters, a, b, own, c, d, row)
            if measured[k, 0] + measured[k, 1] >= least:
                kept = _insert(totals, best, kept, measured[k, 0] + measured[k, 1], k)
        for k in range(kept):
            pairs[found, 0], pairs[found, 1] = span, tried[best[k]]
            similarities[found, 0], similarities[found, 1] = (
                measured[best[k], 0],
                measured[best[k], 1],
            )
            found += 1
    return pairs[:found], similarities[:found]
