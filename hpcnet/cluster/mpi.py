"""MPI ranks as workers. MPI only introduces the ranks to each other; the work travels through Dask."""

import asyncio
import atexit
import functools
import os
import socket
import sys
import threading
import traceback
from concurrent.futures import Future
from importlib.metadata import distributions
from typing import TYPE_CHECKING, Any

from hpcnet.cluster.errors import ClusterError
from hpcnet.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

LAUNCHER_SIZES = ("SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
LAUNCHER_RANKS = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")


def import_mpi(*, initialise: bool = True) -> Any:
    import mpi4py

    # With its default transport, PyPI's MPICH sends srun an overlong message, and the ranks hang.
    if "SLURM_STEP_ID" in os.environ and list(distributions(name="mpich")):
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
    mpi4py.rc.initialize = initialise
    try:
        from mpi4py import MPI
    except ImportError, RuntimeError:
        raise InputError(
            "No MPI library was found. Load your site's MPI module, or `pip install mpich`. "
            "`hpcnet submit --array N` uses several nodes without MPI."
        ) from None
    return MPI


@functools.cache
def join_ranks() -> Client:
    """The first rank gets a client of all ranks. The others work for it until it ends, and then exit."""
    ours = "mpi4py.MPI" not in sys.modules
    mpi = import_mpi()
    world = mpi.COMM_WORLD
    rank, size = world.rank, world.size
    _refuse_separate_worlds(size)
    try:
        from hpcnet.cluster import servers

        servers.quieten()
        hosts = world.gather(socket.gethostname())
        first = _FirstRank(hosts, _threads(size)) if rank == 0 else None
        address, security = world.bcast(first and (first.address, first.security))
    except BaseException as error:  # the other ranks would wait for ever
        bad_input = isinstance(error, InputError)
        print(f"Error: {error}" if bad_input else traceback.format_exc(), file=sys.stderr, flush=True)
        world.Abort(2 if bad_input else 1)
        raise
    if ours:
        mpi.Finalize()  # now, while all are alive: at exit it would wait for a rank that has died
    if first is None:
        try:
            asyncio.run(servers.work(address, security, _threads(size), f"rank {rank}"))
        except (OSError, RuntimeError) as error:
            raise ClusterError(
                f"Rank {rank} could not join the scheduler at {address} ({error}). "
                f"If the nodes have several networks, name one in {servers.INTERFACE_VARIABLE}."
            ) from None
        raise SystemExit(0)
    return first.client(size)


def _refuse_separate_worlds(size: int) -> None:
    started = max(int(os.environ.get(name, 1)) for name in LAUNCHER_SIZES)
    if size > 1 or started == 1:
        return
    if int(next((os.environ[name] for name in LAUNCHER_RANKS if name in os.environ), 0)):
        threading.Event().wait(
            2
        )  # a launcher that ends the rest with the first to fail must let rank 0 speak
        raise SystemExit(2)
    raise InputError(
        f"{started} processes were started, but MPI sees each alone, so all would do the same work. "
        "Use `srun --mpi=pmi2` (MPICH, Intel MPI) or `srun --mpi=pmix` (Open MPI), or that library's mpiexec."
    )


def _threads(size: int) -> int:
    """One, unless the ranks are the tasks of a SLURM job that gave each several cores."""
    from hpcnet.cluster.cores import usable_cores

    are_tasks = os.environ.get("SLURM_NTASKS") == str(size) and "SLURM_CPUS_PER_TASK" in os.environ
    return usable_cores() if are_tasks else 1


class _FirstRank:
    """Holds the scheduler and a worker on a thread, beside the user's own code."""

    def __init__(self, hosts: list[str], threads: int) -> None:
        from distributed import Security

        from hpcnet.cluster import servers

        self.security: Security = Security.temporary()
        peer = next((host for host in hosts if host != hosts[0]), "127.0.0.1")
        host = servers.own_address(peer, os.environ.get(servers.INTERFACE_VARIABLE))
        started: Future[str] = Future()

        async def serve() -> None:
            try:
                options: dict[str, Any] = {"host": host, "port": 0, "protocol": "tls", "dashboard": False}
                async with servers.PrivateScheduler(security=self.security, **options) as scheduler:
                    started.set_result(scheduler.address)
                    await servers.work(scheduler.address, self.security, threads, "rank 0")
                    await scheduler.finished()
            except Exception as error:
                if started.done():
                    raise
                started.set_exception(error)

        self._thread = threading.Thread(
            target=asyncio.run, args=(serve(),), name="hpcnet-scheduler", daemon=True
        )
        self._thread.start()
        self.address = started.result()

    def client(self, size: int) -> Client:
        from distributed import Client

        from hpcnet.cluster.remote import await_workers

        client = Client(self.address, security=self.security, set_as_default=False)
        atexit.register(self._close, client)
        await_workers(client, size, "the output of the other ranks")
        return client

    def _close(self, client: Client) -> None:
        client.shutdown()
        self._thread.join(timeout=30)
