"""Machine code on disk: a file for each kernel, types of arguments and processor.

A file is stamped with all that was compiled into it, so that an edit to a step or a constant in
another source file is noticed.
"""

import hashlib
import numbers
import os
import pickle
import sys
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from lm.machine_code import NUMBA, MachineCode

_OWN_FILES = "kernel.py", "intrinsics.py", "machine_code.py"


class Compiled:
    """What kernels may call."""

    __wrapped__: Any = None  # Its Python function, if it has one.
    for_numba: Any

    def uses(self) -> list[tuple[str, Any]]:
        """The globals that the function names, and what it names in the modules among them."""
        names = sorted(set(_names(self.__wrapped__.__code__)))
        scopes = [self.__wrapped__.__globals__]
        scopes += [vars(x) for x in map(scopes[0].get, names) if isinstance(x, ModuleType)]
        return [(name, scope[name]) for scope in scopes for name in names if name in scope]

    @cached_property
    def ingredients(self) -> set[str]:
        """Its file and constants, and those of all that it calls."""
        found = {_digest(self.__wrapped__.__code__.co_filename)}
        for name, value in self.uses():
            if isinstance(value, np.ndarray):
                found.add(f"{name} {value.dtype} {value.shape} {_hash(value.tobytes())}")
            elif isinstance(value, numbers.Number | np.generic | str | bytes | tuple | np.dtype):
                found.add(f"{name} {value!r}")
            elif isinstance(value, type):
                found.add(f"{name} {value!r} {getattr(value, '_fields', '')}")
            elif isinstance(value, Compiled) and value.__wrapped__:
                found |= value.ingredients
        return found


class KernelCache:
    """In NUMBA_CACHE_DIR if that is set; else beside the source, or in the user's cache."""

    def __init__(self, kernel: Compiled, types: Hashable) -> None:
        source = Path(kernel.__wrapped__.__code__.co_filename).absolute()
        variant = _hash(repr((types, _machine())).encode())
        name = f"{source.stem}.{kernel.__wrapped__.__name__}.{variant}.nbc"
        own = f"rescore-{_hash(os.fsencode(source.parent))}"
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        self._files = [source.parent / "__pycache__" / name, Path(home, "numba", own, name)]
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            self._files.insert(0, Path(chosen, own, name))
        self._stamp = kernel.ingredients | _toolchain()

    def read(self) -> MachineCode | None:
        for file in self._files:
            with suppress(Exception):  # A damaged pickle may raise anything. It is compiled again.
                data = file.read_bytes()
                if data[:16] == _hash(data[16:]).encode():
                    stamp, code = pickle.loads(data[16:])
                    if stamp == self._stamp:
                        return code
        return None

    def write(self, code: MachineCode) -> None:
        data = pickle.dumps((self._stamp, code))
        for file in self._files:
            with suppress(OSError):  # A full disk only costs the next run some time.
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(_hash(data).encode() + data)  # Readers skip half a file.
                return


@cache
def _machine() -> tuple:
    settings = [item for item in os.environ.items() if item[0].startswith("NUMBA_")]
    settings = sorted(x for x in settings if x[0] not in ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS"))
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return sys.implementation.cache_tag, processor, settings


@cache
def _toolchain() -> set[str]:
    files = [NUMBA / "_version.py", *(Path(__file__).with_name(name) for name in _OWN_FILES)]
    return {np.__version__, *map(_digest, files)}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _digest(path: str | Path) -> str:
    return _hash(Path(path).read_bytes())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
