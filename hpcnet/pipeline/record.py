"""What run.json says about a run, and whether a command continues that run."""

import functools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hpcnet import __version__
from hpcnet.errors import InputError
from hpcnet.pipeline.folder import FORMAT, Record, now
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.outputs import digest, plain_json
from hpcnet.study.store import Study
from hpcnet.study.tables import read_ids

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "zarr", "dask")


def new_record(
    command: str, study: Study, options: Options, model: dict[str, Any], free: dict[str, Any]
) -> Record:
    selection = {name: _list_fingerprint(options.get(name)) for name in ("only_genes", "only_samples")}
    shared = {
        "seed": options.get("seed", 0),
        **selection,
        "top_genes": options.get("top_genes"),
        "transform": options.get("transform", "auto"),
        "factors": options.get("factors"),
    }
    settings = plain_json(shared | model | free)
    fixed = {name: value for name, value in settings.items() if name not in free}
    return {
        "hpcnet_run_format": FORMAT,
        "command": command,
        "state": "running",
        "forced": bool(options.get("force")),
        "study": str(Path(study.path).absolute()),
        "fingerprints": {"study": study.fingerprint},
        "seed": settings["seed"],
        "settings": settings,
        "free_settings": list(free),
        # Checkpoints are kept under this name, so those of other data, settings or code are never read.
        "checkpoints": digest([FORMAT, __version__, command, study.fingerprint, fixed]),
        "versions": dict(_versions()),
        "host": platform.node(),
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "started": now(),
        "workers": 1,
        "seeds_total": settings.get("seeds") or 0,
        "seeds_reused": 0,
        "stages": {},
        "seconds": {},
        "notices": [],
        "files": [],
        "tables": {},
    }


@functools.cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"hpcnet": __version__, "python": platform.python_version(), **libraries}


def _list_fingerprint(source: Any) -> str | None:
    if source is None:
        return None
    ids = sorted(set(read_ids(source)))
    return f"{len(ids)} IDs, fingerprint {digest(ids)}"


def refuse_differences(folder: Path, old: Record, new: Record) -> None:
    """Stop a command that would mix its work with that of another run."""
    if old["command"] != new["command"]:
        differences = [f"it is a run of `{old['command']}`, not of `{new['command']}`"]
    elif old["fingerprints"] != new["fingerprints"]:
        differences = [
            f"its data differ (the study {new['study']} does not hold what {old['study']} held then)"
        ]
    else:
        before, after = old["settings"], new["settings"]
        differences = [
            f"--{name.replace('_', '-')} was {_shown(before.get(name))} and is now {_shown(after.get(name))}"
            for name in before | after
            if name not in old["free_settings"] + new["free_settings"] and before.get(name) != after.get(name)
        ]
    if differences:
        raise InputError(
            f"{folder} holds another run: {'; '.join(differences)}. "
            "Choose another --out, or add --force to replace that run."
        )


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    return "not given" if value is None or value == [] else str(value)
