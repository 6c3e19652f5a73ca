"""The one way that hpcnet compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL so that worker threads overlap."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them vectorise. NaN and infinity are respected."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, compile_(function))


def inner_kernel(function: Function) -> Function:
    """A vector kernel that allocates nothing. It skips counting references, and its callers inline it."""
    compile_ = numba.njit(
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract"},
        forceinline=True,
        _nrt=False,
    )
    return cast(Function, compile_(function))
