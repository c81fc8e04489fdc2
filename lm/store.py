"""Model files: a tree of dataclasses as one safetensors file, with JSON for all but the arrays.

Loading maps the arrays into memory, so parallel jobs share them, unless they are packed. It builds
only classes that have declared a kind, and runs no code from the file.
"""

import dataclasses
import importlib
import json
import mmap
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from isal.isal_zlib import crc32

from lm.errors import InputError
from lm.files import StrPath, replacing
from lm.packing import MAX_BYTES, pack, unpack

FORMAT_VERSION = 2

S = TypeVar("S", bound="Stored")

_KINDS: dict[str, type["Stored"]] = {}
_HOMES: dict[str, str] = {}
_MIGRATIONS: dict[str, Callable[..., "Stored"]] = {}


def declare_homes(homes: dict[str, str]) -> None:
    """Name the module to import when a file needs a kind "FAMILY" or "FAMILY/PART"."""
    _HOMES.update(homes)


def migrates(kind: str) -> Callable[[Callable[..., S]], Callable[..., S]]:
    """Declare a function that makes today's object from the fields that format 1 gave `kind`."""
    return lambda function: _MIGRATIONS.setdefault(kind, function)  # type: ignore[return-value]


class Stored:
    """Base of the dataclasses that can be saved, each under a `kind` that files record.

    Fields hold arrays, JSON scalars, other `Stored` objects, and lists and dicts of these.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls.kind = kind
            _KINDS[kind] = cls

    def __getstate__(self) -> dict[str, Any]:
        """Caches are not pickled, as for another process."""
        return {name: getattr(self, name) for name in getattr(self, "__dataclass_fields__", ())}

    def validate(self) -> None:
        """`require` all that kernels assume. Called on loading, after the fields' own checks."""


def require(condition: object) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")


def within(ids: np.ndarray, low: int, high: int) -> bool:
    """Whether `ids` are integers in `range(low, high)`."""
    return ids.dtype.kind in "iu" and (not ids.size or low <= ids.min() <= ids.max() < high)


def size(root: object, beside: object = None) -> int:
    """About how many bytes `save` would write, less what is shared with `beside`."""
    header, arrays = _encode(root, beside)
    return len(header) + sum(array.nbytes for array in arrays.values())


def _encode(root: object, beside: object = None) -> tuple[str, dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}
    seen: dict[int, int] = {}  # What several parts share, such as a vocabulary, is stored once.

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if isinstance(value, Stored) and dataclasses.is_dataclass(value):
            if id(value) in seen:
                return {"same": seen[id(value)]}
            fields = {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
            seen[id(value)] = len(seen)
            return {"kind": value.kind, "fields": fields}
        if isinstance(value, dict):
            return {"items": {key: encode(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    encode(beside)
    arrays.clear()
    tree, layouts = encode(root), {}
    for name, packed in pack(arrays).items():
        arrays[name], layouts[name] = packed
    return json.dumps({"version": FORMAT_VERSION, "root": tree, "packed": layouts}), arrays


def save(root: Stored, path: StrPath) -> None:
    header, arrays = _encode(root)
    checksum = _checksum(header, arrays)  # Not metadata, whose order would vary from run to run.
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays | {"crc32": checksum}, scratch, {"rescore": header})
        except safetensors.SafetensorError as error:
            raise OSError(f"{path}: cannot be written: {error}") from error
        scratch.chmod(mode)  # safetensors makes files that only their owner can read.


def is_stored(path: StrPath) -> bool:
    """Whether the file starts as a safetensors file does: a length, then a JSON object."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(9)[5:] == b"\0\0\0{"


def load(path: StrPath, expected: type[S], name: str) -> S:
    """Read what `save` wrote. `name` is what to call `expected` if the file is something else."""
    if not is_stored(path):
        problem = f"not a {name} made by rescore" if Path(path).exists() else "no such file"
        raise InputError(f"{path}: {problem}.")
    try:
        root = _read(path)
    except InputError:
        raise
    except (
        safetensors.SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(
            f"{path}: damaged or cut short ({error}). Copy or make it again."
        ) from None
    if not isinstance(root, expected):
        raise InputError(f"{path}: holds a {getattr(root, 'kind', 'value')}, not a {name}.")
    return root


def _read(path: StrPath) -> object:
    with safetensors.safe_open(path, "np") as checked:
        metadata = checked.metadata() or {}
    if "rescore" not in metadata:
        raise InputError(f"{path}: a safetensors file, but not one made by rescore.")
    header = json.loads(metadata["rescore"])
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {header['version']}, newer than this release's "
            f"{FORMAT_VERSION}. Upgrade rescore."
        )
    arrays = _map_arrays(path)
    if not np.array_equal(arrays.pop("crc32"), _checksum(metadata["rescore"], arrays)):
        raise ValueError("its checksum is wrong")
    room = MAX_BYTES
    for name, layout in header.get("packed", {}).items():
        arrays[name] = unpack(arrays[name], room, **layout)
        room -= arrays[name].nbytes
    built: list[Stored] = []
    migrations = _MIGRATIONS if header["version"] < FORMAT_VERSION else {}

    def decode(value: Any) -> Any:
        match value:
            case {"array": name}:
                return arrays[name]
            case {"same": number}:
                return built[number]
            case {"kind": kind, "fields": fields}:
                if home := _HOMES.get(kind.partition("/")[0]):
                    importlib.import_module(home)
                if not (make := migrations.get(kind) or _KINDS.get(kind)):
                    raise InputError(f"{path}: holds a {kind!r}, which cannot be used here.")
                built.append(make(**{key: decode(item) for key, item in fields.items()}))
                built[-1].validate()
                return built[-1]
            case {"items": items}:
                return {key: decode(item) for key, item in items.items()}
            case list():
                return [decode(item) for item in value]
        return value

    return decode(header["root"])


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Notices damage that would only change the numbers. `validate` is what keeps kernels safe."""
    crc = crc32(header.encode())
    for name, array in sorted(arrays.items()):
        crc = crc32(
            array.reshape(-1).view(np.uint8),
            crc32(f"{name}{array.dtype}{array.shape}".encode(), crc),
        )
    return np.array([crc], np.uint32)


def _map_arrays(path: StrPath) -> dict[str, np.ndarray]:
    """safetensors' own numpy loader copies. Copy-on-write, as numba compiles read-only apart."""
    with Path(path).open("rb") as stream:
        data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
    start = 8 + int.from_bytes(data[:8], "little")
    arrays = {}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            code = entry["dtype"]  # Such as F32 or I64.
            dtype = "?" if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}"
            arrays[name] = np.ndarray(entry["shape"], dtype, data, start + entry["data_offsets"][0])
    return arrays
