"""A finished run, the same from memory and from its folder."""

import json
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.pipeline.folder import RECORD, Record, RunFolder
from hpcnet.pipeline.outputs import read_tsv

# Each lives in the module of its command.
RESULTS = {
    "network": "NetworkResult",
    "phenotype": "PhenotypeResult",
    "scan": "ScanResult",
    "sem": "SemResult",
}


class Result:
    """`record` is the content of run.json, and `folder` is None for a run without `out`."""

    def __init__(self, record: Record, folder: Path | None, outputs: dict[str, Any] | None = None) -> None:
        self.record = record
        self.folder = folder
        self._outputs = outputs or {}

    def has(self, name: str) -> bool:
        return f"{name}.tsv" in self.record["files"] or f"{name}.json" in self.record["files"]

    def table(self, name: str) -> pd.DataFrame:
        """The table that is written as `name`.tsv."""
        if name not in self._outputs:
            self._outputs[name] = read_tsv(self._file(f"{name}.tsv"), self.record["tables"][name])
        return self._outputs[name]

    def document(self, name: str) -> dict[str, Any]:
        """The dictionary that is written as `name`.json."""
        if name not in self._outputs:
            self._outputs[name] = json.loads(self._file(f"{name}.json").read_bytes())
        return self._outputs[name]

    def _file(self, name: str) -> Path:
        command, files = self.record["command"], self.record["files"]
        if self.folder is None or name not in files:
            raise InputError(f"This run of `{command}` has no {name}. It has {', '.join(files)}.")
        if not (self.folder / name).is_file():
            raise InputError(f"{self.folder / name} is missing. Run `hpcnet {command}` again to write it.")
        return self.folder / name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self.folder or 'memory'}: {', '.join(self.record['files'])}>"


def open_run(folder: str | PathLike[str] | Result) -> Any:
    """Open the result that a command left in `folder`, as the class that its function returns."""
    if isinstance(folder, Result):
        return folder
    path = Path(folder)
    record = RunFolder(path).read()
    if record is None:
        raise InputError(f"{path} has no {RECORD}. Give the folder that was the --out of a run.")
    command = record["command"]
    if record["state"] != "done":
        raise InputError(
            f"The run in {path} has not finished. If it has stopped, run `hpcnet {command}` again."
        )
    kind = (
        getattr(import_module(f"hpcnet.pipeline.{command}"), RESULTS[command])
        if command in RESULTS
        else Result
    )
    return kind(record, path.absolute())
