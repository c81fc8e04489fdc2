"""Steps that numba lacks. Kernels import them from `lm.kernel`.

Those on lanes serve rows that are too short for the compiler's own vector loops. Their arrays must
be contiguous float32, with room for the last whole vector.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from lm.kernel import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, i)` starts to load an item that will be needed soon. Any i is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data.

    return numba.void(array, numba.intp), generate


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return bits(bits), generate


@intrinsic
def copy_bytes(typing: Any, target: Any, index: Any, source: Any, start: Any, count: Any) -> Any:
    """`copy_bytes(target, i, source, j, count)` is memcpy, between contiguous arrays."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        to = _address(context, builder, target, *args[:2])
        cgutils.raw_memcpy(builder, to, _address(context, builder, source, *args[2:4]), args[4], 1)

    if target.layout == source.layout == "C":
        return numba.void(target, numba.intp, source, numba.intp, numba.intp), generate


@intrinsic
def fill_lanes(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`fill_lanes(array, i, count)` writes 1 to the first `count` lanes, and 0 to the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(cgutils.int32_t, LANES)
        first = builder.insert_element(lanes(None), args[2], cgutils.int32_t(0))
        counts = builder.shuffle_vector(first, first, lanes(None))
        used = builder.icmp_signed("<", lanes(list(range(LANES))), counts)
        target = _address(context, builder, array, *args[:2])
        builder.store(builder.uitofp(used, _VECTOR), target, align=4)

    return numba.void(array, numba.intp, numba.int32), generate


@intrinsic
def multiply_lanes(typing: Any, array: Any, index: Any, factors: Any, start: Any) -> Any:
    """`multiply_lanes(array, i, factors, j)` multiplies those from i by those from j."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = _address(context, builder, array, *args[:2])
        source = _address(context, builder, factors, *args[2:])
        product = builder.fmul(builder.load(target, align=4), builder.load(source, align=4))
        builder.store(product, target, align=4)

    return numba.void(array, numba.intp, factors, numba.intp), generate


@intrinsic
def sum_lanes(typing: Any, array: Any, start: Any, stop: Any) -> Any:
    """`sum_lanes(array, start, stop)` adds up the whole vectors in that range."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range_slice(builder, *args[1:], cgutils.intp_t(LANES)) as (i, _):
            vector = builder.load(_address(context, builder, array, args[0], i), align=4)
            builder.store(builder.fadd(builder.load(sums), vector), sums)
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd")
        return builder.call(add, [ir.FloatType()(0), builder.load(sums)], fastmath=["reassoc"])

    return numba.float32(array, numba.intp, numba.intp), generate
