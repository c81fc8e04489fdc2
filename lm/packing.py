"""Lossless packing of stored arrays, and the rounding that makes floats pack well.

An array is deflated one byte plane at a time: first every item's lowest byte, then every second
byte. So small integers and rounded floats cost only the bits that they use, whatever their type.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from isal import isal_zlib

MAX_BYTES = 512 << 20  # Of a packed file's arrays, all unpacked.
_SMALLEST, _QUICK = 1 << 10, 4 << 20  # Arrays of up to _QUICK bytes unpack in milliseconds.
_SAMPLE = 1 << 14  # Items.


def pack(arrays: Mapping[str, np.ndarray]) -> dict[str, tuple[np.ndarray, dict[str, Any]]]:
    """For the arrays of a file that are best packed: bytes, and the other arguments of `unpack`.

    Mapping is instant, and parallel jobs share what they map. So large arrays are packed only if
    they shrink to a quarter, as those of rounded models do.
    """
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES:
        return {}
    trials = {name: _try(x) for name, x in arrays.items() if x.nbytes >= _SMALLEST}
    large = {name: arrays[name].nbytes for name in trials if arrays[name].nbytes > _QUICK}
    if sum(size * trials[name][0] for name, size in large.items()) > sum(large.values()) / 4:
        trials = {name: trial for name, trial in trials.items() if name not in large}
    chosen = {name: trial for name, trial in trials.items() if trial[0] < 0.7}
    packed = {}
    for name, (_, deltas) in chosen.items():
        array = arrays[name]
        data, planes = _deflate(array.reshape(-1), deltas)
        layout = {"dtype": array.dtype.str, "shape": array.shape, "planes": planes}
        packed[name] = np.frombuffer(data, np.uint8), layout | {"deltas": deltas}
    return packed


def unpack(
    data: np.ndarray, room: int, dtype: str, shape: list[int], planes: list[int], deltas: bool
) -> np.ndarray:
    """Raises ValueError if the bytes do not fit the layout, or need more than `room` bytes."""
    kind = np.dtype(dtype)
    if kind.kind not in "biuf" or not 0 < np.prod(shape, dtype=float) * kind.itemsize <= room:
        raise ValueError("a packed array has an impossible layout")
    array = np.zeros(shape, kind)
    items = array.reshape(-1)
    try:
        inflated = isal_zlib.decompressobj().decompress(data.data, array.nbytes + 1)
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError(error) from None
    rows = np.frombuffer(inflated, np.uint8).reshape(len(planes), len(items))
    for plane, row in zip(planes, rows, strict=True):
        _planes(items)[plane] = row
    if deltas:
        np.cumsum(items, out=items)
    return array


def round_bits(values: np.ndarray, bits: int) -> np.ndarray:
    """As float32 with this many bits after the leading one."""
    mantissas, exponents = np.frexp(values)
    return np.ldexp(round_to(mantissas, 0.5 ** (bits + 1)), exponents)


def round_to(values: np.ndarray, step: float) -> np.ndarray:
    """As float32 multiples of `step`, which should be a power of 2."""
    return (np.rint(values / step) * step + 0.0).astype(np.float32)  # Adding 0 turns -0 into 0.


def _planes(items: np.ndarray) -> np.ndarray:
    return items.view(np.uint8).reshape(len(items), -1).T


def _try(array: np.ndarray) -> tuple[float, bool]:
    """The share of its size that a sample packs into, and whether as differences."""
    sample = array.reshape(-1)[max(array.size - _SAMPLE, 0) // 2 :][:_SAMPLE]
    # Offsets and sorted keys differ little from their neighbours.
    ways = (False, True) if array.dtype.kind in "iu" else (False,)
    return min((len(_deflate(sample, deltas)[0]) / sample.nbytes, deltas) for deltas in ways)


def _deflate(items: np.ndarray, deltas: bool) -> tuple[bytes, list[int]]:
    """The planes that are not all zero, and their numbers."""
    items = np.diff(items, prepend=items.dtype.type(0)) if deltas else items
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # A search for repeats would find only noise.
    used = {i: plane for i, plane in enumerate(_planes(items)) if plane.any()}
    blocks = [deflater.compress(x.tobytes()) + deflater.flush(zlib.Z_BLOCK) for x in used.values()]
    return b"".join([*blocks, deflater.flush()]), list(used)
