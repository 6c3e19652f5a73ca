"""The one way that hpcnet compiles a kernel: on first use, once an installation, without the GIL."""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

from hpcnet import __version__
from hpcnet.files import lock

_REORDERED_SUMS = {"reassoc", "contract"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL so that worker threads overlap."""
    return _cached(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them vectorise. NaN and infinity are respected."""
    return _cached(function, fastmath=_REORDERED_SUMS)


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A vector kernel that allocates nothing, and so skips counting references."""
    return _cached(function, fastmath=_REORDERED_SUMS, _nrt=False)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A bare kernel that only kernels call. Python would run it uncompiled."""
    return _inner(function, forceinline=False)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """An inner kernel that its callers inline, for one that takes many arrays and does little."""
    return _inner(function, forceinline=True)


def _inner(function: Any, **options: Any) -> Any:
    """Most compile time would go on entry points for Python, and on a version for each width of integer."""
    dispatcher = _dispatcher(
        function, fastmath=_REORDERED_SUMS, _nrt=False, no_cpython_wrapper=True, **options
    )
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template(tuple(map(_widened, types)), named)
    function.dispatcher, function._numba_type_ = dispatcher, dispatcher._numba_type_
    return function


def _widened(kind: Any) -> Any:
    return numba.int64 if numba.types.unliteral(kind) in numba.types.signed_domain else kind


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    options["no_cfunc_wrapper"] = True
    return numba.njit(nogil=True, error_model="numpy", **options)(function)


def _cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher = _dispatcher(function, **options)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # the installation and the home folder are both read-only
        numba.config.CACHE_DIR = _private_cache()  # type: ignore[attr-defined]
        dispatcher.enable_caching()
    # numba looks at the kernel's own file only, and would keep the old code of a callee after an upgrade.
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, __version__, _callee_sources(function.__module__))
    dispatcher._cache.load_overload = functools.partial(_load, dispatcher._cache)
    dispatcher.compile = functools.partial(_compile_in_turn, dispatcher, dispatcher.compile)
    return cast(Function, dispatcher)


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """Load a compiled kernel without first setting up the compiler, which takes a third of a second."""
    import numba.cpython.hashing  # noqa: F401 (defines symbols that compiled code may refer to)

    rtsys.initialize(context)
    return cache._load_overload(signature, context)


def _compile_in_turn(dispatcher: Any, compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Of many workers that start at once, one compiles and the others then load its result."""
    with global_compiler_lock, ExitStack() as stack:
        if not dispatcher.is_compiling:
            name = f"{dispatcher.__module__}.{dispatcher.__name__}.lock"
            with suppress(OSError):  # a lock of another user's
                lock(stack.enter_context(Path(dispatcher.stats.cache_path, name).open("a")), wait=True)
        return compile_(signature)


@functools.cache
def _callee_sources(module: str) -> str:
    """A hash of every module that this one imports kernels from, directly or not."""
    owners = {
        value.__module__
        for value in vars(sys.modules[module]).values()
        if hasattr(value, "_numba_type_") or isinstance(value, _Intrinsic)
    }
    sources = hashlib.sha256()
    for owner in sorted(owners - {module}):
        sources.update(Path(sys.modules[owner].__file__ or "").read_bytes() + _callee_sources(owner).encode())
    return sources.hexdigest()


def _private_cache() -> str:
    """A folder that only this user can write to: whoever writes to the cache runs code as its reader."""
    folder = Path(tempfile.gettempdir(), f"hpcnet-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        return tempfile.mkdtemp(prefix="hpcnet-kernels-")
    return str(folder)
