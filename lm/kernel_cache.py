"""numba's disk cache, with three changes that a command-line tool needs.

- Loading does not set up the compiler, which takes longer than a small job does.
- Each signature has a file of its own. numba numbers them through an index, so jobs that start
  together on a cold cache can give two signatures one number.
- An edit to a kernel or a constant in another file, or another bounds setting, is noticed.

These rest on numba's private interfaces, which is why pyproject.toml caps its version.
"""

import hashlib
import inspect
import logging
import numbers
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)


class KernelCache(NullCache):
    """Finds its folder on first use: beside the source, or else in the user's cache."""

    def __init__(self, function: Callable) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        compiled = self._disk and self._disk._load_overload(signature, context)
        if not compiled:
            context.refresh()
            _announce()
        return compiled or None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk only costs the next run some time.
            if self._disk:
                self._disk.save_overload(signature, compiled)

    @cached_property
    def _disk(self) -> FunctionCache | None:
        try:
            disk = FunctionCache(self._function)
        except RuntimeError:
            return None  # No folder can be written.
        stamp = sorted(_ingredients(self._function))
        disk._cache_file = _Files(disk.cache_path, disk._impl.filename_base, stamp)
        return disk


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name(key), (self._source_stamp, data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle may raise anything. It is compiled again.
            stamp, data = self._load_data(self._name(key))
            return data if stamp == self._source_stamp else None

    def _name(self, key: Any) -> str:
        described = repr((key, numba.__version__, numba.config.BOUNDSCHECK))
        return f"{self._index_name[:-4]}.{_hash(described.encode())[:16]}.nbc"


@cache
def _ingredients(function: Callable) -> frozenset[str]:
    """What is compiled into a kernel: its file and constants, and those of all that it calls."""
    names = sorted(set(_names(function.__code__)))
    scopes = [function.__globals__]
    scopes += [vars(x) for x in map(scopes[0].get, names) if isinstance(x, ModuleType)]
    used = [(name, scope[name]) for scope in scopes for name in names if name in scope]
    found = {_digest(inspect.getfile(function)), repr(function.__defaults__)}
    for name, value in used:
        if isinstance(value, np.ndarray):
            found.add(f"{name} {value.dtype} {value.shape} {_hash(value.tobytes())}")
        elif isinstance(value, numbers.Number | np.generic | str | bytes | tuple | np.dtype):
            found.add(f"{name} {value!r}")
        elif isinstance(value, type):
            found.add(f"{name} {value!r} {getattr(value, '_fields', '')}")
        elif type(value).__module__.startswith("numba") and hasattr(value, "__wrapped__"):
            found |= _ingredients(value.__wrapped__) if value.__wrapped__ is not function else set()
    return frozenset(found)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _digest(path: str) -> str:
    return _hash(Path(path).read_bytes())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@cache
def _announce() -> None:
    log.info("Compiling for this machine. It takes some seconds, and happens only once.")
