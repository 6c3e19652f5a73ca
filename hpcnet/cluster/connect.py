"""Choosing the workers of a run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hpcnet.cluster.cores import usable_cores
from hpcnet.cluster.workers import Check, Threads, Workers


@contextmanager
def connect(
    check: Check,
    workers: int | None = None,
    scheduler: str | None = None,
    mpi: bool = False,
    client: Any = None,
) -> Iterator[Workers]:
    """The workers that were asked for; else those of the current Dask client; else this machine's cores."""
    if mpi:
        from hpcnet.cluster.mpi import join_ranks

        client = join_ranks()
    elif not (workers or scheduler or client):
        client = _current_client()
    if not (scheduler or client):
        yield Threads(workers or usable_cores())
        return
    from hpcnet.cluster.remote import remote_workers

    with remote_workers(check, client, scheduler) as remote:
        yield remote


def _current_client() -> Any:
    # Whoever has a client has imported distributed; nobody else should pay for the import.
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None
