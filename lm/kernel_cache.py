"""numba's disk cache, with three changes that a command-line tool needs.

- Loading does not set up the compiler, which takes longer than a small job does.
- Each signature has a file of its own. numba numbers them through an index, so jobs that start
  together on a cold cache can give two signatures one number.
- An edit to a kernel that is called from another file, or another bounds setting, is noticed.
"""

import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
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
        stamp = [_digest(path) for path in sorted(_sources(self._function))]
        disk._cache_file = _Files(disk.cache_path, disk._impl.filename_base, stamp)
        return disk


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name(key), (self._source_stamp, data))

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            stamp, data = self._load_data(self._name(key))
            return data if stamp == self._source_stamp else None

    def _name(self, key: Any) -> str:
        described = repr((key, numba.__version__, numba.config.BOUNDSCHECK))
        return f"{self._index_name[:-4]}.{hashlib.sha256(described.encode()).hexdigest()[:16]}.nbc"


def _sources(function: Callable) -> set[str]:
    """The files of a kernel and of all that it calls."""
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    called = {getattr(callee, "py_func", function) for callee in named} - {function}
    return {inspect.getfile(function)}.union(*map(_sources, called))


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


@cache
def _announce() -> None:
    log.info("Compiling for this machine. It takes some seconds, and happens only once.")
