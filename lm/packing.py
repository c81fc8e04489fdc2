"""Lossless packing of stored arrays, and the rounding that makes floats pack well.

An array is deflated one byte plane at a time: first every item's lowest byte, then every second
byte. So small integers and rounded floats cost only the bits that they use, whatever their type.
"""

import zlib
from typing import Any

import numpy as np
from isal import isal_zlib

# In bytes. Larger arrays are worth mapping, as that is instant and parallel jobs share them.
_SMALLEST, _LARGEST = 1 << 10, 12 << 20
_WORTHWHILE = 0.7


def pack(array: np.ndarray) -> tuple[np.ndarray, dict[str, Any]] | None:
    """Bytes, and the other arguments of `unpack`; or None if the array is best kept as it is."""
    if not _SMALLEST <= array.nbytes <= _LARGEST:
        return None
    items = array.reshape(-1)
    ways = [(*_deflate(items), False)]
    if array.dtype.kind in "iu":  # Offsets and sorted keys differ little from their neighbours.
        ways.append((*_deflate(np.diff(items, prepend=items.dtype.type(0))), True))
    data, planes, deltas = min(ways, key=lambda way: len(way[0]))
    if len(data) > _WORTHWHILE * array.nbytes:
        return None
    layout = {"dtype": array.dtype.str, "shape": array.shape, "planes": planes, "deltas": deltas}
    return np.frombuffer(data, np.uint8), layout


def unpack(
    data: np.ndarray, dtype: str, shape: list[int], planes: list[int], deltas: bool
) -> np.ndarray:
    """Raises ValueError if the bytes do not fit the layout."""
    kind = np.dtype(dtype)
    if kind.kind not in "biuf" or not 0 < np.prod(shape, dtype=float) * kind.itemsize <= _LARGEST:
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


def _deflate(items: np.ndarray) -> tuple[bytes, list[int]]:
    """The planes that are not all zero, and their numbers."""
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # A search for repeats would find only noise.
    used = {i: plane for i, plane in enumerate(_planes(items)) if plane.any()}
    blocks = [deflater.compress(x.tobytes()) + deflater.flush(zlib.Z_BLOCK) for x in used.values()]
    return b"".join([*blocks, deflater.flush()]), list(used)
