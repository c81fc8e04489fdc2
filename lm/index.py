"""Dense ids for 64-bit keys: the hash table behind words, n-grams, contexts and arcs.

Whatever does not fit in a key is given a 64-bit fingerprint, as in KenLM.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.kernel import inline, kernel, prefetch
from lm.store import Stored, migrates, require, within

ABSENT = -1  # As a key it is never stored; as an id it means "not found".
_STORED_FROM = 1 << 20  # Keys. A smaller table is built in milliseconds, so files go without.
BLOCK = 256  # Items that a kernel takes through each of its steps together, in the fastest cache.
_AHEAD = 12  # Look-ups in flight: large tables are bound by the wait for memory.


@dataclass(frozen=True)
class Index(Stored, kind="index"):
    """Distinct keys, and where to find each: `slots` holds positions in `keys`."""

    keys: np.ndarray
    stored_slots: np.ndarray | None = None

    @classmethod
    def of(cls, keys: np.ndarray) -> Self:
        """Index int64 keys that are already distinct."""
        index = cls(np.ascontiguousarray(keys))
        return index if len(keys) < _STORED_FROM else cls(index.keys, index.slots)

    @cached_property
    def slots(self) -> np.ndarray:
        if self.stored_slots is not None:
            return self.stored_slots
        room = 3 if len(self.keys) >= _STORED_FROM else 6  # Fewer collisions, where it is cheap.
        return _place(self.keys, len(self.keys), room * len(self.keys) + 1)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The position of each key, or ABSENT, in the shape of `keys`."""
        return _find_all(self.keys, self.slots, keys.ravel()).reshape(keys.shape)

    def validate(self) -> None:
        require(self.keys.dtype == np.int64 and self.keys.ndim == 1)
        if (slots := self.stored_slots) is not None:
            require(within(slots, ABSENT, len(self.keys)) and slots.min() == ABSENT)
            require(slots.ndim == 1)


@migrates("index")
def _with_slots(keys: np.ndarray, slots: np.ndarray) -> Index:
    return Index(keys, slots)


def intern(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct int64 keys in order of appearance.

    Returns each key's id, in the shape of `keys`, and the flat position where each id first stood.
    """
    ids, firsts = _intern(keys.ravel())
    return ids.reshape(keys.shape), firsts


@inline
def mix(key: int, value: int) -> int:
    """Extend a fingerprint by any 64 bits."""
    x = np.uint64(key) ^ np.uint64(value)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(x ^ (x >> np.uint64(32)))  # type: ignore[return-value]


@inline
def fold(key: int, symbol: int) -> int:
    """Extend a fingerprint by a small integer: a polynomial hash, cheaper than `mix`."""
    x = np.uint64(key) * np.uint64(0xD1342543DE82EF95) + np.uint64(symbol)
    return np.int64(x)  # type: ignore[return-value]


@inline
def _home(slots: np.ndarray, key: int) -> np.uint64:
    spread = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return (spread * np.uint64(len(slots))) >> np.uint64(32)


@inline
def _look_ahead(keys: np.ndarray, slots: np.ndarray, queue: np.ndarray, i: int) -> None:
    """Fetch the slot of a key further down the queue, and what the slot of a nearer one holds."""
    if len(slots) > 1 << 19 and i + 2 * _AHEAD < len(queue):
        prefetch(slots, _home(slots, queue[i + 2 * _AHEAD]))
        prefetch(keys, slots[_home(slots, queue[i + _AHEAD])])


@inline
def probe(keys: np.ndarray, slots: np.ndarray, key: int) -> np.uint64:
    """The slot that holds `key`, or the empty one where it would go."""
    size, slot = np.uint64(len(slots)), _home(slots, key)
    while slots[slot] != ABSENT and keys[np.uint32(slots[slot])] != key:
        slot += np.uint64(1)
        if slot == size:
            slot = np.uint64(0)
    return slot


@inline
def _is_another(keys: np.ndarray, found: int, wanted: int) -> bool:
    return (found != ABSENT) & (keys[np.uint32(max(found, 0))] != wanted)


@inline
def find_all(keys: np.ndarray, slots: np.ndarray, wanted: np.ndarray, ids: np.ndarray) -> None:
    """Set `ids` to the position of each wanted key, or ABSENT. Meant for a few thousand at most.

    All take one step at a time. No branch depends on the data, so the waits for memory overlap.
    """
    if not len(keys):
        ids[:] = ABSENT
        return
    count, size = len(wanted), np.uint32(len(slots))
    places, pending = np.empty(count, np.uint32), np.empty(count, np.uint32)
    unsettled = np.empty(count, np.bool_)
    for i in range(count):
        places[i], pending[i] = _home(slots, wanted[i]), i
    for i in range(count):
        found = slots[places[i]]
        ids[i] = found if wanted[i] != ABSENT else ABSENT
    for i in range(count):
        unsettled[i] = _is_another(keys, ids[i], wanted[i])
    while count:
        left = 0
        for j in range(count):
            pending[np.uint32(left)] = pending[j]
            left += unsettled[j]
        count = left
        for j in range(count):
            place = places[pending[j]] + np.uint32(1)
            places[pending[j]] = place = np.uint32(place if place < size else 0)
            ids[pending[j]] = slots[place]
        for j in range(count):
            unsettled[j] = _is_another(keys, ids[pending[j]], wanted[pending[j]])


@kernel
def _place(keys: np.ndarray, count: int, size: int) -> np.ndarray:
    slots = np.full(size, ABSENT, np.int32)
    for i in range(count):
        _look_ahead(keys, slots, keys, i)
        slots[probe(keys, slots, keys[i])] = i
    return slots


@kernel
def _find_all(keys: np.ndarray, slots: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    ids = np.empty(len(wanted), np.int32)
    for i in range(0, len(wanted), 4 * BLOCK):
        find_all(keys, slots, wanted[i : i + 4 * BLOCK], ids[i : i + 4 * BLOCK])
    return ids


@kernel
def _intern(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ids = np.empty(len(items), np.int32)
    keys = np.empty(len(items), np.int64)
    firsts = np.empty(len(items), np.int64)
    done = count = 0
    while done < len(items):
        # Grow in steps, so that a table of few distinct keys stays in the processor's cache.
        room = min(max(4 * count, 8192), count + len(items) - done)
        slots = _place(keys, count, 3 * room)
        while done < len(items) and count < room:
            _look_ahead(keys, slots, items, done)
            key, new = items[np.uint64(done)], np.uint64(count)
            slot = probe(keys, slots, key)
            if slots[slot] == ABSENT and key != ABSENT:
                slots[slot], keys[new], firsts[new] = new, key, done
                count += 1
            ids[np.uint64(done)] = slots[slot]
            done += 1
    return ids, firsts[:count]
