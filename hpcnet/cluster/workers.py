"""What the engine asks of its workers, and the workers of one machine: threads of this process."""

import queue
import threading
import uuid
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, Protocol

from hpcnet.arrays import Arrays
from hpcnet.cluster.progress import Progress

Task = Callable[[Any, int, int], Arrays]
Check = Callable[[], str | None]  # runs on a remote worker, and says what is wrong there
Results = Generator[tuple[range, Arrays]]

POLL_SECONDS = 0.1  # how soon a wait notices that nobody wants its result any more


class Workers(Protocol):
    @property
    def cores(self) -> int: ...

    def run(self, task: Task, shared: Any, batches: list[range], stop: threading.Event) -> Results:
        """Yield each batch with its result as soon as it is done, until all are or `stop` is set."""

    def share(self, value: Any) -> Any:
        """Something that stands for `value` in a Dask graph."""

    def compute(self, collections: tuple[Any, ...], progress: Progress) -> tuple[Any, ...]:
        """Compute Dask collections."""


class Threads:
    """Kernels and BLAS release the GIL, so threads use every core with one copy of the data and no port."""

    def __init__(self, cores: int) -> None:
        self.cores = cores

    def run(self, task: Task, shared: Any, batches: list[range], stop: threading.Event) -> Results:
        pool = ThreadPoolExecutor(self.cores, thread_name_prefix="hpcnet-worker")
        finished: queue.SimpleQueue[Future[Arrays]] = queue.SimpleQueue()
        running: dict[Future[Arrays], range] = {}
        waiting = iter(batches)
        try:
            while not stop.is_set():
                for batch in islice(waiting, 2 * self.cores - len(running)):
                    future = pool.submit(task, shared, batch.start, batch.stop)
                    running[future] = batch
                    future.add_done_callback(finished.put)
                if not running:
                    return
                try:
                    future = finished.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                yield running.pop(future), future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def share(self, value: Any) -> Any:
        import dask

        return dask.delayed(value, name=f"shared-{uuid.uuid4().hex}", traverse=False)

    def compute(self, collections: tuple[Any, ...], progress: Progress) -> tuple[Any, ...]:
        import dask.local
        import dask.threaded
        from dask.callbacks import Callback

        def count(graph: Any, state: dict[str, Any]) -> None:
            progress.total = len(state["ready"]) + len(state["waiting"])

        with Callback(start_state=count, posttask=lambda *_: progress.advance(1)):
            # Given a scheduler's name in place of its function, Dask imports distributed.
            scheduler = dask.threaded.get if self.cores > 1 else dask.local.get_sync
            return dask.compute(*collections, scheduler=scheduler, num_workers=self.cores)
