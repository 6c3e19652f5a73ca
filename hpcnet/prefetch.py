"""Asking for memory before a kernel needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64


def _define_prefetch(_: Any, array: Any, start: Any, stop: Any) -> Any:
    """Start loading array[start:stop], of a contiguous array, into the cache."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        word, index = cgutils.int32_t, cgutils.intp_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = word(0), word(3), word(1)
        values = context.make_array(array)(context, builder, arguments[0])
        first, last = (builder.mul(row, builder.extract_value(values.strides, 0)) for row in arguments[1:])
        with cgutils.for_range_slice(builder, first, last, index(CACHE_LINE)) as (offset, _):
            address = cgutils.pointer_add(builder, values.data, offset, cgutils.voidptr_t)
            builder.call(fetch, [address, read, keep, data])

    return types.void(array, types.intp, types.intp), generate


prefetch: Any = intrinsic(_define_prefetch)
