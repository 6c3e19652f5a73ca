"""Counting bits inside kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits of a uint64, by LLVM's own instruction, which vectorises."""
    return types.uint64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])
