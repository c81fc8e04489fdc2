"""OpenFst's binary vector format, which holds Kaldi's lattices and G.fst."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lm.errors import InputError
from lm.files import StrPath, open_input, read_bytes
from lm.kernel import inline, kernel
from lm.ragged import Ragged, offsets_of
from rescore.data.lattice import FINAL, NO_START, Lattices, make_arcs

MAGIC = struct.pack("<i", 2125659606)
MAX_BYTES = 1 << 32  # Of one FST.

_FIELDS = struct.Struct("<iiQqqq")  # Version, flags, properties, start, states, arcs.
_CUT_SHORT, _DAMAGED = -1, -2
_INFINITY = 0x7F800000  # The bits of a float32.


class Layout(NamedTuple):
    """What a weight is made of."""

    floats: int
    size: int  # Of a float.
    compact: bool  # Whether transition ids follow.


_LAYOUTS = {
    b"compactlattice44": Layout(2, 4, True),
    b"compactlattice84": Layout(2, 8, True),
    b"lattice4": Layout(2, 4, False),
    b"lattice8": Layout(2, 8, False),
    b"standard": Layout(1, 4, False),
}


@dataclass(slots=True)
class BinaryFst:
    """An FST whose states are known to fit in `body`, and are not yet parsed."""

    layout: Layout
    start: int
    states: int
    body: memoryview


def unaligned(data: bytes | np.ndarray) -> np.ndarray:
    """A view whose item i is the int32 that starts at byte i."""
    return np.ndarray(max(len(data) - 3, 0), "<i4", data, strides=(1,))


def cut_fst(data: bytes, at: int) -> tuple[BinaryFst, int] | None:
    """The FST at `at` and where it ends, or None if `data` ends first. Damage is a ValueError."""
    try:
        kind, at = _string(data, at + len(MAGIC))
        arc_type, at = _string(data, at)
        _, flags, _, start, states, _ = _FIELDS.unpack_from(data, at)
        at += _FIELDS.size
        if kind != b"vector" or arc_type not in _LAYOUTS:
            names = (kind + b" " + arc_type).decode(errors="replace")
            raise ValueError(f"is a {names!r} FST. Convert it to a vector FST")
        for _ in range((flags & 3).bit_count()):  # Symbol tables.
            at = _string(data, at + 4)[1] + 16
            for _ in range(struct.unpack_from("<q", data, at - 8)[0]):
                at = _string(data, at)[1] + 8
    except struct.error:
        return None
    layout = _LAYOUTS[arc_type]
    if not NO_START <= start < states <= MAX_BYTES // 16:
        raise ValueError(f"claims {states:,} states and starts in {start:,}. Make it again")
    end = _measure(unaligned(data), at, states, layout.floats * layout.size, layout.compact)
    if end == _DAMAGED:
        raise ValueError(f"is damaged, or larger than {MAX_BYTES >> 30} GiB. Make it again")
    if end == _CUT_SHORT:
        return None
    return BinaryFst(layout, start, states, memoryview(data)[at:end]), end


def parse_fsts(source: str, keys: list[str], fsts: Sequence[BinaryFst]) -> Lattices:
    """FSTs of one layout. A lone weight becomes the graph cost."""
    layout = fsts[0].layout
    data = b"".join([*(fst.body for fst in fsts), bytes(8)])
    states, starts = offsets_of([fst.states for fst in fsts]), np.array([f.start for f in fsts])
    offsets, targets, labels, bits, ids, ends = _parse(unaligned(data), states, *layout)
    costs = bits.view(f"f{layout.size}")
    acoustic = costs[:, 1] if layout.floats > 1 else np.zeros(len(costs))
    arcs = make_arcs(labels, costs[:, 0], acoustic, np.arange(len(labels)))
    starts = np.where(starts == NO_START, NO_START, starts + states[:-1])
    alignments = Ragged(ids, ends)
    made = Lattices(
        source, keys, states, starts, offsets, targets, arcs, alignments, layout.compact
    )
    made.check_costs()
    return made


def encode_fsts(lattices: Lattices) -> Ragged:
    """The entries of a binary archive."""
    names = b"vector", b"compactlattice44" if lattices.compact else b"lattice4"
    kind = b" " + MAGIC + b"".join(struct.pack("<i", len(name)) + name for name in names)
    starts = np.where(lattices.starts == NO_START, NO_START, lattices.starts - lattices.states[:-1])
    rows = zip(lattices.keys, starts.tolist(), np.diff(lattices.states).tolist(), strict=True)
    # The properties claim only what is true of every vector FST.
    heads = [key.encode() + kind + _FIELDS.pack(2, 0, 3, start, n, 0) for key, start, n in rows]
    alignments = lattices.alignments
    size = sum(map(len, heads)) + 20 * len(lattices.owners) + 24 * len(lattices.arcs)
    if len(alignments.values):
        size += 4 * alignments.lengths[lattices.arcs["alignment"]].sum()
    data = np.empty(size, np.uint8)
    ends = _encode(
        unaligned(data),
        np.array([len(head) for head in heads]),
        lattices.states,
        lattices.offsets,
        lattices.targets,
        lattices.arcs.view(np.int32).reshape(-1, 4),
        alignments.values,
        alignments.offsets,
        lattices.compact,
    )
    view = data.data
    for at, head in zip(ends.tolist(), heads, strict=False):
        view[at : at + len(head)] = head
    return Ragged(data[: ends[-1]], ends)


def is_fst(path: StrPath) -> bool:
    if not Path(path).is_file():
        return False  # A pipe can be read only once.
    with open_input(path) as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_fst(path: StrPath) -> Lattices:
    """A file of one FST, with its output labels."""
    try:
        found = cut_fst(read_bytes(path), 0)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None
    if not found:
        raise InputError(f"{path}: is cut short. Copy or make it again.")
    return parse_fsts(str(path), [Path(path).name], [found[0]])


def _string(data: bytes, at: int) -> tuple[bytes, int]:
    (size,) = struct.unpack_from("<I", data, at)
    if size > 4096:
        raise ValueError("has a damaged header. Make it again")
    return data[at + 4 : at + 4 + size], at + 4 + size


@kernel
def _measure(ints: np.ndarray, at: int, states: int, floats: int, compact: bool) -> int:
    """Where the states end, having checked every count, label and target. `floats` is in bytes."""
    size, limit = len(ints) + 3, at + MAX_BYTES
    for _ in range(states):
        arc, arcs = -1, 0  # First the final weight and the number of arcs, then those arcs.
        while arc < arcs:
            start = at
            at += (8 if arc >= 0 else 0) + floats + 4 * compact
            if compact and at <= size:
                if ints[at - 4] < 0:
                    return _DAMAGED
                at += 4 * ints[at - 4]
            at += 4 if arc >= 0 else 8
            if at > size:
                return _DAMAGED if at > limit else _CUT_SHORT
            if arc < 0:
                arcs = ints[at - 8]
                if ints[at - 4] or not 0 <= arcs < MAX_BYTES // 16:
                    return _DAMAGED
            elif ints[start] < 0 or ints[start + 4] < 0 or not 0 <= ints[at - 4] < states:
                return _DAMAGED
            arc += 1
    return at


@kernel
def _parse(
    ints: np.ndarray, states: np.ndarray, floats: int, size: int, compact: bool
) -> tuple[np.ndarray, ...]:
    most = len(ints) // 12 + 1
    offsets, ends = np.zeros(states[-1] + 1, np.int64), np.empty(most + 1, np.int64)
    targets, labels = np.empty(most, np.int32), np.empty(most, np.int32)
    bits, ids = np.empty((most, floats * size // 4), np.int32), np.empty(3 * most, np.int32)
    at = count = used = ends[0] = 0
    for fst in range(len(states) - 1):
        for state in range(states[fst], states[fst + 1]):
            arc, arcs = -1, 0
            while arc < arcs:
                labels[count], targets[count] = 0, FINAL
                if arc >= 0:
                    if not compact and ints[at]:
                        ids[used] = ints[at]
                        used += 1
                    labels[count] = ints[at + 4]
                    at += 8
                counts = arc >= 0 or ints[at + size - 4] != (_INFINITY if size == 4 else 0x7FF00000)
                for i in range(bits.shape[1]):
                    bits[count, i] = ints[at]
                    at += 4
                if compact:
                    for i in range(ints[at] * counts):
                        ids[used] = ints[at + 4 + 4 * i]
                        used += 1
                    at += 4 + 4 * ints[at]
                if arc >= 0:
                    targets[count] = states[fst] + ints[at]
                    at += 4
                else:
                    arcs = ints[at]
                    at += 8
                count += counts
                ends[count] = used
                arc += 1
            offsets[state + 1] = count
    return offsets, targets[:count], labels[:count], bits[:count], ids[:used], ends[: count + 1]


@inline
def _put(ints: np.ndarray, at: int, value: int) -> int:
    ints[np.uint64(at)] = value
    return at + 4


@kernel
def _encode(
    ints: np.ndarray,
    gaps: np.ndarray,
    states: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    arcs: np.ndarray,
    ids: np.ndarray,
    rows: np.ndarray,
    compact: bool,
) -> np.ndarray:
    """Write each lattice's states after a gap for its header, and return where each one ends."""
    ends = np.zeros(len(states), np.int64)
    for fst in range(len(gaps)):
        at = ends[fst] + gaps[fst]
        for state in range(states[fst], states[fst + 1]):
            first, stop, final = offsets[state], offsets[state + 1], -1
            for arc in range(first, stop):
                if targets[arc] == FINAL:
                    final = arc
            if final < 0:
                at = _put(ints, _put(ints, at, _INFINITY), _INFINITY)
                at = _put(ints, at, 0) if compact else at
            else:
                at = _put(ints, _put(ints, at, arcs[final, 1]), arcs[final, 2])
                if compact:
                    at = _put(ints, at, rows[arcs[final, 3] + 1] - rows[arcs[final, 3]])
                    for i in range(rows[arcs[final, 3]], rows[arcs[final, 3] + 1]):
                        at = _put(ints, at, ids[i])
            at = _put(ints, _put(ints, at, stop - first - (final >= 0)), 0)
            for arc in range(first, stop):
                if arc != final:
                    low, high = rows[arcs[arc, 3]], rows[arcs[arc, 3] + 1]
                    at = _put(ints, at, arcs[arc, 0] if compact else ids[low] if high > low else 0)
                    for i in range(3):
                        at = _put(ints, at, arcs[arc, i])
                    if compact:
                        at = _put(ints, at, high - low)
                        for i in range(low, high):
                            at = _put(ints, at, ids[i])
                    at = _put(ints, at, targets[arc] - states[fst])
        ends[fst + 1] = at
    return ends
