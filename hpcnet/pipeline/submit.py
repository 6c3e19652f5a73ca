"""Turning a command into SLURM jobs, and following them."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from hpcnet.cluster import slurm
from hpcnet.cluster.mpi import import_mpi
from hpcnet.cluster.profile import Profile
from hpcnet.cluster.script import Job
from hpcnet.pipeline.folder import RunFolder, now

log = logging.getLogger("hpcnet")

# Megabytes: Python with its libraries and the compiler, and the blocks that one task holds.
BASE_MEMORY, CORE_MEMORY = 1024, 256


def estimate_memory(study_path: Path | None, inputs: list[Path], cores: int, top_genes: int | None) -> int:
    """Megabytes for one node, rounded up generously: asking for too little costs the job."""
    if study_path is None:
        # An import streams genotypes, but holds a table of expression, which may be compressed.
        data = min(4 * sum(path.stat().st_size for path in inputs), 16 * 2**30)
    else:
        from hpcnet.study.store import open_study

        study = open_study(study_path)
        samples = len(study.samples)
        markers = 0 if study.genotypes is None else study.genotypes.shape[0]
        genes = 0 if study.expression is None else study.expression.shape[0]
        genes = min(genes, top_genes or genes)
        data = 48 * genes * samples  # the expression and its working copies
        data += 50_000 * genes + 1000 * markers  # candidate edges, and tables of labels
        if study.cross != "population":
            data += 32 * markers * samples  # genotype probabilities; a population's stay in the store
    return math.ceil((BASE_MEMORY + CORE_MEMORY * cores + data / 2**20) / 512) * 512


def plan_jobs(arguments: list[str], profile: Profile, out: Path | None, array: int | None) -> list[Job]:
    """The jobs for a command, each to start after the one before. `out` is the folder of a computing one."""
    if out is None:
        if array or profile.nodes > 1:
            log.warning("`%s` runs in one process, so it gets one job on one node.", arguments[0])
        return [Job(arguments, replace(profile, nodes=1))]
    checkpoints = RunFolder(out.absolute()).work
    if array:
        node = replace(profile, nodes=1)
        return [Job(arguments, node, checkpoints, step, array) for step in ("prepare", "part", "reduce")]
    if profile.nodes > 1:
        arguments = [arguments[0], "--mpi", *arguments[1:]]
        profile = replace(profile, mpi=profile.mpi or _srun_plugin(profile))
    return [Job(arguments, profile, checkpoints)]


def _srun_plugin(profile: Profile) -> str:
    """How srun must introduce the ranks of the MPI library that the job will load."""
    if profile.modules or profile.setup or profile.python:  # the job's library may not be the one here
        return "pmix" if "openmpi" in "".join(profile.modules).lower() else "pmi2"
    return "pmix" if import_mpi(initialise=False).get_vendor()[0] == "Open MPI" else "pmi2"


def queue_jobs(jobs: list[Job], out: Path | None) -> list[str]:
    """Submit all the jobs or none, and leave their IDs where `status` finds them."""
    slurm.require()
    folder = out and RunFolder(out)
    if folder:
        folder.refuse_if_busy()
    ids: list[str] = []
    submitted = now()
    try:
        for job in jobs:
            log_option = slurm.log_option(Path.cwd(), job.log())
            ids.append(slurm.submit(job.script(), log_option, after=ids[-1] if ids else None))
        if folder:
            folder.write_jobs(
                [
                    {"id": job_id, "log": str(Path(job.log("*")).absolute()), "submitted": submitted}
                    for job, job_id in zip(jobs, ids, strict=True)
                ]
            )
    except BaseException:
        slurm.cancel(ids)
        raise
    return ids
