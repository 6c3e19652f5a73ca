"""How many cores this process may use, and keeping BLAS to one of them a task."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def usable_cores() -> int:
    """The least of the CPU affinity, the container's quota and the SLURM allocation."""
    from dask.system import cpu_count

    allocated = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cpu_count(), int(allocated)) if allocated else cpu_count()


@functools.cache
def _thread_pools() -> ThreadpoolController:
    from threadpoolctl import ThreadpoolController

    # SciPy brings a BLAS of its own, and only a loaded library can be limited.
    if any(os.environ.get(name) != "1" for name in ONE_THREAD):
        import scipy.linalg  # noqa: F401
    return ThreadpoolController()


_guard = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The last bits of a product change with BLAS's thread count, so results need it fixed.

    The limit holds for the whole process, and is lifted when the last of its users leaves.
    """
    global _users
    with _guard:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _guard:
            _users -= 1
            if not _users:
                _limit.close()
