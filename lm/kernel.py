"""How hot loops are compiled.

Kernels are free functions over arrays. They check no index, so their callers validate whatever
came from a file. They release the GIL: `lm.jobs` runs them side by side on plain threads.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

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


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, i)` starts to load an item that will be needed soon. Any i is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        offset = context.cast(builder, args[1], index, numba.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data.
        return context.get_dummy_value()

    return numba.void(array, index), generate


def _compiled(function: F, **options: Any) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher
