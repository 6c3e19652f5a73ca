"""SLURM jobs as workers of a Python session, more or fewer as the work asks."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Client

from hpcnet.cluster import servers, slurm
from hpcnet.cluster.profile import Profile, read_profile
from hpcnet.cluster.remote import await_workers
from hpcnet.cluster.script import preamble, python


class _WorkerJob(SLURMJob):
    """dask-jobqueue's own script quotes no path, and starts a worker that serves web pages."""

    def __init__(self, *args: Any, profile: Profile, key_file: Path, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._profile, self._key_file = profile, key_file

    def job_script(self) -> str:
        arguments = [self.scheduler, str(self._key_file), str(self._profile.cores), str(self.name)]
        start = preamble("hpcnet-worker", self._profile, [])
        return f"{start}\nexec {python(self._profile)} -m {servers.__name__} {shlex.join(arguments)}\n"

    async def _submit_job(self, script_filename: str) -> str:
        log = slurm.log_option(self._key_file.parent, "%j.log")
        return await self._call(["sbatch", "--parsable", log, script_filename])


@contextmanager
def slurm_cluster(
    jobs: int = 4,
    *,
    cores: int | None = None,
    memory: str | None = None,
    time: str | None = None,
    profile: str | PathLike[str] | None = None,
) -> Iterator[Client]:
    """A client whose workers are between one and `jobs` SLURM jobs of `cores` cores and `memory` each.

    Computing functions called inside the block use it. Jobs that end are replaced. Their logs are in a
    new folder hpcnet-workers-* in the current directory, which the nodes must see.
    """
    slurm.require()
    site = read_profile(profile, nodes=1, cores=cores, memory=memory, time=time)
    site = slurm.fitted(site, lambda cores: 2048 + 512 * cores)
    # Dask would try a bad request again and again.
    slurm.submit(preamble("hpcnet-worker", site, []), "--test-only", slurm.log_option(Path.cwd(), "%j.log"))
    host = servers.own_address(slurm.controller(), site.interface)
    folder = Path(tempfile.mkdtemp(prefix="hpcnet-workers-", dir=Path.cwd()))
    key_file = servers.new_key_file(folder)
    try:
        with (
            SLURMCluster(
                job_cls=_WorkerJob,  # type: ignore[arg-type]
                scheduler_cls=servers.PrivateScheduler,
                scheduler_options={"host": host, "port": 0, "dashboard": False},
                security=servers.security_from(key_file),
                cores=site.cores,
                memory=f"{site.memory or 1024} MiB",
                processes=1,
                profile=site,
                key_file=key_file,
            ) as cluster,
            Client(cluster) as client,
        ):
            cluster.where_to_look = (
                f"`squeue` and {folder}; if the nodes cannot reach {host}, set `interface`"
            )
            # A job is slow to come back, so it stays through a minute without work.
            cluster.adapt(minimum_jobs=1, maximum_jobs=jobs, target_duration="1s", wait_count=60)
            await_workers(client, 1, cluster.where_to_look)
            yield client
    finally:
        key_file.unlink()
