"""How hot loops are compiled.

Kernels are free functions over arrays, numbers and tuples of these. They check no index, so their
callers validate whatever came from a file. They release the GIL: `lm.jobs` runs them side by side
on plain threads. Importing numba takes longer than a small job, so only compiling does it.
"""

import logging
import threading
from collections.abc import Callable, Hashable
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from lm.kernel_cache import Compiled, KernelCache
from lm.machine_code import MachineCode

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable)

LANES = 32  # How many float32 the intrinsics take at once.

_SCALARS = int, float, np.number, np.bool_, type(None)
_ORDERS, _WRITEABLE = "ACFC", 0x400  # By numpy's flags, which are quicker to read as one number.
_loading = threading.Lock()


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the machine code on disk."""
    return cast(F, _Kernel(function, nogil=True))


def simd_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise. Infinities stay safe."""
    return cast(F, _Kernel(function, nogil=True, fastmath={"reassoc", "contract", "nsz"}))


def inline(function: F) -> F:
    """A step that is compiled into the kernels that call it."""
    return cast(F, _Kernel(function, forceinline=True, no_cpython_wrapper=True))


class _Kernel(Compiled):
    def __init__(self, function: Any, **options: Any) -> None:
        update_wrapper(self, function)
        self._options = options
        self._entries: dict[Hashable, Callable] = {}

    def __call__(self, *args: Any) -> Any:
        types = _types(args)
        if not (entry := self._entries.get(types)):
            with _loading:
                entry = self._entries[types] = self._entries.get(types) or self._load(types, args)
        return entry(*args)

    @cached_property
    def for_numba(self) -> Any:
        import numba

        source = self.__wrapped__
        scope = source.__globals__.copy()
        for name, value in self.uses():
            if isinstance(value, Compiled) and scope.get(name) is value:
                scope[name] = value.for_numba
        function = FunctionType(source.__code__, scope, closure=source.__closure__)
        return numba.njit(error_model="numpy", **self._options)(function)

    def _load(self, types: Hashable, args: tuple) -> Callable:
        disk = KernelCache(self, types)
        if (code := disk.read()) and (entry := code.link(self.__wrapped__.__name__)):
            return entry
        import numba

        _announce()
        signature = tuple(map(numba.typeof, args))
        entry = self.for_numba.compile(signature)
        disk.write(MachineCode.of(self.for_numba.overloads[signature]))
        return entry


class _Intrinsic(Compiled):
    """Stands for the function of this name in `lm.intrinsics`, which imports numba."""

    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def for_numba(self) -> Any:
        return getattr(import_module("lm.intrinsics"), self._name)


prefetch: Any = _Intrinsic("prefetch")
trailing_zeros: Any = _Intrinsic("trailing_zeros")
copy_bytes: Any = _Intrinsic("copy_bytes")
fill_lanes: Any = _Intrinsic("fill_lanes")
multiply_lanes: Any = _Intrinsic("multiply_lanes")
sum_lanes: Any = _Intrinsic("sum_lanes")


def _types(values: tuple) -> tuple:
    """All that machine code assumes of its arguments."""
    types: list[object] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags.num
            types += value.dtype, value.ndim, _ORDERS[flags & 3], flags & _WRITEABLE
        elif isinstance(value, tuple):
            types.append(_types(value))
        elif isinstance(value, _SCALARS):
            types.append(type(value))
        else:
            raise TypeError(f"A kernel cannot take a {type(value).__name__}.")
    return tuple(types)


@cache
def _announce() -> None:
    log.info("Compiling for this machine. It takes some seconds, and happens only once.")
