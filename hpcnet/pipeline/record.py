"""What run.json says about a run."""

import functools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hpcnet import __version__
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
