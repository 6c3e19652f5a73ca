"""A finished run, the same from memory and from its folder."""

import json
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.pipeline.folder import RECORD, Record, RunFolder
from hpcnet.pipeline.outputs import read_tsv

if TYPE_CHECKING:
    import networkx
    from matplotlib.figure import Figure

    from hpcnet.report.source import Source
    from hpcnet.study.store import Study

# Each lives in the module of its command.
RESULTS = {
    "network": "NetworkResult",
    "phenotype": "PhenotypeResult",
    "scan": "ScanResult",
    "sem": "SemResult",
}


class Result:
    """`record` is the content of run.json, and `folder` is None for a run without `out`."""

    def __init__(
        self,
        record: Record,
        folder: Path | None,
        outputs: dict[str, Any] | None = None,
        study: Study | None = None,
    ) -> None:
        self.record = record
        self.folder = folder
        self.study = study  # None once the run is opened from its folder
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

    def plot(self, name: str, figure: Any = None, **choices: Any) -> Figure:
        """One of the report's plots as a matplotlib figure: a new one, or the (sub)figure that is given.

        "network" takes `gene`, `steps` and `threshold`. "lod_curves" takes `gene`, one or several.
        """
        from hpcnet.pipeline.report import draw

        return draw(self._source(), name, figure, **choices)

    def figures(self) -> dict[str, Figure]:
        """All the report's plots as matplotlib figures, by name."""
        from hpcnet.pipeline.report import draw_all

        return draw_all(self._source())

    def to_networkx(self, threshold: float | None = None) -> networkx.DiGraph:
        """All nodes, and the consensus or else the edges that score `threshold`, with their attributes."""
        from hpcnet.report.graph import to_networkx

        return to_networkx(self._source(), threshold)

    def export(self, file: str | PathLike[str], threshold: float | None = None) -> Path:
        """Write the network for Cytoscape, to a file that ends in .graphml or .sif."""
        from hpcnet.pipeline.report import export

        return export(self, file, threshold=threshold)

    def _source(self) -> Source:
        from hpcnet.pipeline.report import read_run

        return read_run(self)

    def _repr_html_(self) -> str:
        from hpcnet.report.page import notebook_view

        return notebook_view(self._source())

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
