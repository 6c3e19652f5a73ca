"""Counting bits inside kernels."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic


def _ctpop(_: Any, word: Any) -> Any:
    """The number of set bits of a uint64, by LLVM's own instruction, which vectorises."""
    return types.uint64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


popcount = cast(Callable[[Any], Any], intrinsic(_ctpop))
