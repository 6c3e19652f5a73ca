"""The schedulers and workers that hpcnet starts itself: TLS with the run's own key, and no web pages.

`python -m hpcnet.cluster.servers ADDRESS KEY_FILE THREADS NAME` is a worker in a job of its own.
"""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Any

from distributed import Scheduler, Security, Worker
from distributed.comm import get_address_host
from distributed.utils import get_ip, get_ip_interface

from hpcnet.cluster.script import INTERFACE_VARIABLE
from hpcnet.errors import InputError

SCHEDULER_SECONDS = 120  # a worker gives up on a scheduler after this long


class _NoPages:
    """TLS does not cover Dask's HTTP pages, and no setting closes their port."""

    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass


class PrivateScheduler(_NoPages, Scheduler):
    pass


class PrivateWorker(_NoPages, Worker):
    pass


def own_address(towards: str, interface: str | None) -> str:
    """This machine's address on `interface`, or else the one by which it reaches the host `towards`."""
    try:
        return get_ip_interface(interface) if interface else get_ip(towards)
    except ValueError as error:
        raise InputError(f"{error}. Correct `interface` in the profile, or {INTERFACE_VARIABLE}.") from None


def new_key_file(folder: Path) -> Path:
    """Write a fresh key and its certificate to a file that only this user can read."""
    keys, path = Security.temporary(), folder / "key.pem"
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(keys.tls_worker_key + keys.tls_ca_file)
    return path


def security_from(key_file: Path) -> Security:
    roles = {f"tls_{role}_cert": str(key_file) for role in ("client", "scheduler", "worker")}
    no_keys = {f"tls_{role}_key": None for role in ("client", "scheduler", "worker")}  # the file holds it
    return Security(require_encryption=True, tls_ca_file=str(key_file), **roles, **no_keys)


async def work(scheduler: str, security: Security, threads: int, name: str) -> None:
    """Be a worker until the scheduler closes."""
    host = own_address(get_address_host(scheduler), os.environ.get(INTERFACE_VARIABLE))
    # No memory limit: it is the batch system's, and a worker that pauses near it would never go on.
    async with PrivateWorker(
        scheduler,
        security=security,
        host=host,
        protocol="tls",
        nthreads=threads,
        name=name,
        memory_limit=0,
        death_timeout=SCHEDULER_SECONDS,
    ) as worker:
        await worker.finished()


def quieten() -> None:
    """Dask reports every connection; in a process of our own, only its errors are news."""
    logging.getLogger("distributed").setLevel(logging.ERROR)


if __name__ == "__main__":
    address, key_file, threads, name = sys.argv[1:]
    asyncio.run(work(address, security_from(Path(key_file)), int(threads), name))
