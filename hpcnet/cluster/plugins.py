"""What a run puts on each Dask worker, those that join later included."""

from contextlib import ExitStack
from typing import Any

from distributed import WorkerPlugin, get_worker

from hpcnet import __version__
from hpcnet.arrays import Arrays
from hpcnet.cluster.cores import one_blas_thread
from hpcnet.cluster.workers import Check, Task
from hpcnet.errors import InputError


class Guard(WorkerPlugin):
    """Holds a worker's BLAS to one thread during a run, and checks workers that join late."""

    def __init__(self, check: Check) -> None:
        self.check, self.version = check, __version__

    def setup(self, worker: Any) -> None:
        self.limit = ExitStack()
        self.limit.enter_context(one_blas_thread())
        self.problem = version_problem(__version__, self.version) or self.check()

    def teardown(self, worker: Any) -> None:
        self.limit.close()


class Work(WorkerPlugin):
    """A task and its shared value. Unlike scattered data, a plugin outlives any worker's death."""

    def __init__(self, task: Task, shared: Any) -> None:
        self.task, self.shared = task, shared


def run_batch(guard: str, work: str, start: int, stop: int) -> Arrays:
    worker: Any = get_worker()
    if problem := worker.plugins[guard].problem:
        raise InputError(f"The worker at {worker.address} {problem}.")
    return worker.plugins[work].task(worker.plugins[work].shared, start, stop)


def version_problem(found: Any, wanted: str = __version__) -> str | None:
    if found == wanted:
        return None
    state = f"runs hpcnet {found}" if isinstance(found, str) else "cannot import hpcnet"
    return f"{state}, and this process runs {wanted}. Install the same version everywhere"


def abandoned_plugins(dask_scheduler: Any) -> list[str]:
    """Those of drivers that were killed. They would hold their data on the workers for ever."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith("hpcnet ")]
    return [name for name in ours if name.split()[1] not in dask_scheduler.clients]
