"""How hot loops are compiled.

Kernels are free functions over arrays. They check no index, so their callers validate whatever
came from a file. They release the GIL: `lm.jobs` runs them side by side on plain threads.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from lm.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable)


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the machine code on disk."""
    return _compiled(function)


def simd_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise. Infinities stay safe."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inline(function: F) -> F:
    """A step that is compiled into the kernels that call it."""
    return numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)


def _compiled(function: F, **options: Any) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher
