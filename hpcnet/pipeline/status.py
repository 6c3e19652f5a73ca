"""How far a run has come, read from its folder while it runs or after it has stopped."""

from os import PathLike
from pathlib import Path
from typing import Any

from hpcnet.cluster import slurm
from hpcnet.cluster.checkpoints import ENSEMBLE, saved_batches
from hpcnet.errors import InputError
from hpcnet.pipeline.folder import ERROR_LOG, RECORD, Record, RunFolder


def status(folder: str | PathLike[str]) -> dict[str, Any]:
    """The state (queued, running, interrupted, failed or done), stages, seeds, jobs and log of a run."""
    place = RunFolder(Path(folder).absolute())
    in_use = place.in_use()  # first: a run that ends between the two looks must not seem interrupted
    record, submitted = place.read(), place.read_jobs()
    if record is None and not submitted:
        raise InputError(f"{folder} has no {RECORD}. Give the folder that is the --out of a run.")
    record = record or {}
    jobs = [task for job in submitted for task in _tasks(job)]
    ids = [job["id"] for job in submitted]
    if (
        submitted
        and record.get("started", "") > submitted[0]["submitted"]
        and record["slurm_job_id"] not in ids
    ):
        jobs = [job for job in jobs if job["state"] == "PENDING"]  # the run has been resumed some other way
    failures = [job for job in jobs if job["failed"]]
    if in_use or any(job["state"] == "RUNNING" for job in jobs):
        state = "running"
    elif any(job["state"] in ("PENDING", "REQUEUED") for job in jobs):
        state = "queued"
    elif failures or not record:
        state = "failed"
    else:
        state = record["state"] if record["state"] in ("done", "failed") else "interrupted"
    logs = [job["log"] for job in failures + jobs[::-1]]
    if record.get("state") == "failed" and not failures:
        logs.insert(0, str(place.path / ERROR_LOG))
    return {
        "state": state,
        "command": record.get("command"),
        "seeds_done": _seeds_done(place, record),
        "seeds_total": record.get("seeds_total", 0),
        "stages": record.get("stages", {}),
        "seconds": record.get("seconds", {}),
        "slurm_job_id": record.get("slurm_job_id"),
        "jobs": jobs,
        "error": record.get("error"),
        "log": next((log for log in logs if Path(log).is_file()), None),
    }


def _tasks(job: dict[str, str]) -> list[dict[str, Any]]:
    """A submitted job, or each task of an array, with its log. SLURM forgets jobs soon; their logs stay."""
    before, _, after = job["log"].rpartition("*")
    found = slurm.states(job["id"]) if slurm.is_present() else None
    if found:
        return [
            {"id": task.id, "state": task.state, "failed": task.failed, "log": f"{before}{task.id}{after}"}
            for task in sorted(found, key=lambda task: (len(task.id), task.id))
        ]
    start = Path(before + job["id"])
    logs = [*start.parent.glob(start.name + after), *sorted(start.parent.glob(f"{start.name}_*{after}"))]
    return [
        {"id": job["id"], "state": "UNKNOWN", "failed": False, "log": str(log)}
        for log in logs or [Path(f"{start}{after}")]
    ]


def _seeds_done(place: RunFolder, record: Record) -> int:
    if not record or record["state"] == "done":
        return record.get("seeds_total", 0)
    folders = (place.work / record["checkpoints"] / ENSEMBLE).glob("*/")
    return sum(
        len(batch) for folder in folders for batch in saved_batches(folder, range(record["seeds_total"]))
    )
