"""The workers of a Dask scheduler, however they were started."""

import logging
import os
import pkgutil
import queue
import re
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, WorkerPlugin, futures_of
from distributed.comm import CommClosedError

from hpcnet.cluster import plugins
from hpcnet.cluster.errors import ClusterError
from hpcnet.cluster.progress import Progress
from hpcnet.cluster.workers import POLL_SECONDS, Check, Results, Task
from hpcnet.errors import InputError

log = logging.getLogger("hpcnet")

CONNECT_SECONDS = 15
TIMEOUT_VARIABLE = "HPCNET_WORKER_TIMEOUT"
IN_FLIGHT = 256  # batches, at least; an elastic cluster grows by the backlog that it sees


def worker_timeout(client: Client) -> float:
    """Seconds to wait for workers. Those of dask-jobqueue wait in a queue, which takes longer."""
    value = os.environ.get(TIMEOUT_VARIABLE, "3600" if hasattr(client.cluster, "job_cls") else "120")
    try:
        return float(value)
    except ValueError:
        raise InputError(f"{TIMEOUT_VARIABLE} is {value!r}. Set it to a number of seconds.") from None


def await_workers(client: Client, expected: int, where: str) -> None:
    timeout = worker_timeout(client)
    deadline = time.monotonic() + timeout
    while (arrived := len(client.nthreads())) < expected:
        if time.monotonic() > deadline:
            raise ClusterError(
                f"{arrived} workers reached the scheduler at {client.scheduler.address} in {timeout:g} s, "
                f"of at least {expected} needed. Look in {where}. {TIMEOUT_VARIABLE} sets the wait."
            )
        time.sleep(POLL_SECONDS)


@contextmanager
def remote_workers(check: Check, client: Client | None, scheduler: str | None) -> Iterator[Remote]:
    """Use `client`, or else connect to `scheduler`, once its workers are known to be fit for the run."""
    with ExitStack() as stack:
        if client is None:
            # A client that loses its scheduler logs tracebacks, where one message says it all.
            client_log = logging.getLogger("distributed.client")
            stack.callback(client_log.setLevel, client_log.level)
            client_log.setLevel(logging.CRITICAL)
            client = stack.enter_context(_connect(scheduler or ""))
        remote = Remote(client)
        remote.verify(check)
        stack.enter_context(remote.on_every_worker(plugins.Guard(check), remote.guard))
        yield remote


def _connect(scheduler: str) -> Client:
    is_address = not Path(scheduler).is_file() and re.fullmatch(r"\w+://.+|[^/]+:\d+", scheduler)
    deadline = time.monotonic() + CONNECT_SECONDS  # a job script may have started the scheduler just now
    while not is_address and not Path(scheduler).is_file():
        if time.monotonic() > deadline:
            raise InputError(
                f"--scheduler {scheduler} is neither a file nor an address such as tls://host:8786."
            )
        time.sleep(POLL_SECONDS)
    place: dict[str, Any] = {"address" if is_address else "scheduler_file": scheduler}
    try:
        return Client(**place, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to the scheduler at {scheduler} ({error}). Check that it runs and, for tls://, "
            "that Dask's configuration names your certificates."
        ) from None


def _same(value: Any) -> Any:
    return value


class Remote:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.cores = 0
        self.guard = self._plugin_name()
        self._counted = 0.0

    def verify(self, check: Check) -> None:
        if not self.client.nthreads():
            log.info("Waiting for workers at %s.", self.client.scheduler.address)
            demand = self.client.submit(int, pure=False)  # an adaptive cluster starts none without work
            self._count_cores()
            demand.release()
        self._count_cores()
        # The standard library asks for the version, because it is there even where hpcnet is not.
        ask = partial(pkgutil.resolve_name, "hpcnet:__version__")
        try:
            versions = {"scheduler": self.client.run_on_scheduler(ask)}
        except ImportError as error:
            versions = {"scheduler": error}
        versions |= {
            f"worker at {at}": found for at, found in self.client.run(ask, on_error="return").items()
        }
        for place, found in versions.items():
            if problem := plugins.version_problem(found):
                raise InputError(f"The {place} {problem}.")
        for address, problem in self.client.run(check, on_error="ignore").items():
            if problem:
                raise InputError(f"The worker at {address} {problem}.")
        for name in self.client.run_on_scheduler(plugins.abandoned_plugins):
            self._remove(name)

    def run(self, task: Task, shared: Any, batches: list[range], stop: threading.Event) -> Results:
        work = self._plugin_name()
        prefix = f"{getattr(task, '__name__', 'task').strip('_')}-{uuid.uuid4().hex}"
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        running: dict[Future, range] = {}
        waiting = iter(batches)
        with self._explaining_failures(), self.on_every_worker(plugins.Work(task, shared), work):
            try:
                while not stop.is_set():
                    window = max(IN_FLIGHT, 4 * self.cores)
                    # Submitting costs far less a task when many go together.
                    if len(running) <= window * 3 // 4 and (
                        new := list(islice(waiting, window - len(running)))
                    ):
                        futures = self.client.map(
                            partial(plugins.run_batch, self.guard, work),
                            [batch.start for batch in new],
                            [batch.stop for batch in new],
                            key=[(prefix, batch.start) for batch in new],
                        )
                        running.update(zip(futures, new, strict=True))
                        for future in futures:
                            future.add_done_callback(finished.put)
                    if not running:
                        return
                    done = self._take(finished)
                    for future, result in zip(done, self.client.gather(done) if done else [], strict=True):
                        future.release()
                        yield running.pop(future), result
            finally:
                for future in running:
                    future.release()

    def share(self, value: Any) -> Any:
        # As a task, it can be computed again when a worker dies; scattered data would be lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the graph's size
            return self.client.submit(partial(_same, value), key=f"shared-{uuid.uuid4().hex}")

    def compute(self, collections: tuple[Any, ...], progress: Progress) -> tuple[Any, ...]:
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        with self._explaining_failures():
            persisted = dask.persist(*collections, scheduler=self.client)
            chunks = futures_of(persisted)
            progress.total = len(chunks)
            for chunk in chunks:
                chunk.add_done_callback(finished.put)
            while progress.done < progress.total:
                progress.advance(len(self._take(finished)))
            return dask.compute(*persisted, scheduler=self.client)

    def _take(self, finished: queue.SimpleQueue[Future]) -> list[Future]:
        """The futures that have finished, after a short wait. A failure among them is raised."""
        done = []
        with suppress(queue.Empty):
            done.append(finished.get(timeout=POLL_SECONDS))
        done += [finished.get() for _ in range(finished.qsize())]
        for future in done:
            if future.status in ("error", "cancelled"):
                future.result()
        if time.monotonic() - self._counted > 2:
            self._count_cores()
        return done

    def _count_cores(self) -> None:
        while not (cores := sum(self.client.nthreads().values())):
            await_workers(self.client, 1, getattr(self.client.cluster, "where_to_look", "the workers' logs"))
        self.cores, self._counted = cores, time.monotonic()

    def _plugin_name(self) -> str:
        return f"hpcnet {self.client.id} {uuid.uuid4().hex}"

    @contextmanager
    def on_every_worker(self, plugin: WorkerPlugin, name: str) -> Iterator[None]:
        try:
            # If a worker dies meanwhile this raises, but the others have the plugin all the same.
            with suppress(OSError):
                self.client.register_plugin(plugin, name=name)
            yield
        finally:
            self._remove(name)

    def _remove(self, plugin: str) -> None:
        if self.client.status == "running":
            with suppress(OSError, ValueError):
                self.client.unregister_worker_plugin(plugin)

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                f"A task killed {error.allowed_failures + 1} workers, most likely for want of memory. "
                f"Look in the log of {error.last_worker.address}, and give each core more memory."
            ) from None
        except (Exception, CancelledError) as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise ClusterError(
                "The Dask scheduler went away. Run the same command again to resume."
            ) from None
