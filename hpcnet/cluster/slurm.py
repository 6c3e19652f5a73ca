"""Talking to SLURM through its own commands."""

import logging
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hpcnet.cluster.errors import ClusterError
from hpcnet.cluster.profile import Profile
from hpcnet.errors import InputError

log = logging.getLogger("hpcnet")

DEFAULT_CORES = 8
ENDED = (
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "DEADLINE",
    "PREEMPTED",
)


@dataclass(frozen=True)
class JobState:
    id: str  # 12, or 12_3 for a task of an array
    state: str
    reason: str
    status: int  # as a shell would give it

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def failed(self) -> bool:
        return self.ended and self.state != "COMPLETED"


def is_present() -> bool:
    return shutil.which("sbatch") is not None


def require() -> None:
    if not is_present():
        raise InputError("SLURM's sbatch is not on the PATH. Log in to the cluster, or use --dry-run.")


def _call(*command: str, script: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, capture_output=True, text=True, errors="surrogateescape")


def log_option(folder: Path, pattern: str) -> str:
    """SLURM expands % in the whole of a log's path, that of the working directory included."""
    if "\\" in str(folder) or not os.access(folder, os.W_OK):
        raise InputError(
            f"SLURM cannot write a log in {folder}, which is read-only or has a backslash in its path. "
            "Start from another folder."
        )
    return f"--output={str(folder).replace('%', '%%')}/{pattern}"


def submit(script: str, *options: str, after: str | None = None) -> str:
    """Queue a script, to start once the job `after` has succeeded. Returns the job's ID."""
    # Without the second option, a job whose dependency failed stays in the queue for ever.
    dependency = [f"--dependency=afterok:{after}", "--kill-on-invalid-dep=yes"] if after else []
    answer = _call("sbatch", "--parsable", *options, *dependency, script=script)
    if answer.returncode:
        reason = "; ".join(line.removeprefix("sbatch: error: ") for line in answer.stderr.splitlines())
        raise InputError(
            f"SLURM refused the job: {reason}. Compare the resource options and the profile "
            "with what `sinfo` offers; --dry-run shows the request."
        )
    return answer.stdout.strip().rpartition("\n")[2].partition(";")[0]


def cancel(job_ids: list[str]) -> None:
    if job_ids:
        _call("scancel", *job_ids)


def states(job_id: str) -> list[JobState] | None:
    """A job, or the tasks of an array. Empty once SLURM has forgotten it; None if SLURM does not answer."""
    answer = _call("scontrol", "--oneliner", "show", "job", job_id)
    if answer.returncode:
        return [] if "Invalid job id" in answer.stderr else None
    found = []
    for line in answer.stdout.splitlines():
        if facts := re.match(r"JobId=.*? JobState=(\S+) Reason=(\S+).*? ExitCode=(\d+):(\d+)", line):
            state, reason, code, signal = facts.groups()
            task = re.search(r" ArrayTaskId=(\S+)", facts[0])
            status = int(code) or (128 + int(signal) if int(signal) else int(state != "COMPLETED"))
            found.append(JobState(f"{job_id}_{task[1]}" if task else job_id, state, reason, status))
    return found


def wait(job_id: str) -> JobState | None:
    """Wait for a job to end, through any requeue. Returns it, or its first task, if that failed."""
    pause, answered = 0.2, time.monotonic()
    while True:
        found = states(job_id)
        if found is not None:
            answered = time.monotonic()
            if not found:
                raise ClusterError(f"SLURM no longer knows job {job_id}. See its log, or `hpcnet status`.")
            if all(task.ended for task in found):
                return next((task for task in found if task.failed), None)
        elif time.monotonic() - answered > 600:
            raise ClusterError(f"SLURM has not answered for ten minutes. Job {job_id} may still be running.")
        time.sleep(pause)
        pause = min(pause * 1.1, 10)


def fitted(profile: Profile, megabytes: Callable[[int], int]) -> Profile:
    """Fill in the cores and the memory for that many cores, within what the partition's nodes have."""
    most_cores, most_memory = _largest_node(profile.partition) or (DEFAULT_CORES, None)
    cores = profile.cores or min(DEFAULT_CORES, most_cores)
    if profile.memory is not None:
        return replace(profile, cores=cores)
    memory: int | None = megabytes(cores)
    if most_memory == 1:  # SLURM's default on a site that does not schedule memory
        memory = None
    elif memory and most_memory and memory > most_memory:
        log.warning("The job may need %d MB, and the largest node has %d MB.", memory, most_memory)
        memory = most_memory
    return replace(profile, cores=cores, memory=memory)


def _largest_node(partition: str | None) -> tuple[int, int] | None:
    """The cores and megabytes of the largest node of a partition, or of the default one."""
    if not is_present():
        return None
    chosen = [f"--partition={partition}"] if partition else []
    rows = [
        line.split()
        for line in _call("sinfo", "-h", "--exact", "-o", "%P %c %m", *chosen).stdout.splitlines()
    ]
    sizes = [(int(cores), int(memory)) for name, cores, memory in rows if partition or name.endswith("*")]
    return max(sizes, default=None)


def controller() -> str:
    """The host of the controller, which every node can reach."""
    found = re.search(
        r"SlurmctldHost\S*\s*=\s*([^\s(]+)(?:\((\S+)\))?", _call("scontrol", "show", "config").stdout
    )
    if not found:
        raise ClusterError("SLURM's controller does not answer. See `scontrol ping`.")
    return found[2] or found[1]
