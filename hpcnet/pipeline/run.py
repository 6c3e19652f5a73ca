"""One run of a computing command, from taking its folder to publishing its results."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpcnet.cluster.connect import connect
from hpcnet.cluster.cores import one_blas_thread
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.job_array import StepDone, current_step
from hpcnet.cluster.progress import recording_notices
from hpcnet.errors import InputError
from hpcnet.files import write_json
from hpcnet.pipeline.folder import REPORT, Record, RunFolder, now
from hpcnet.pipeline.options import Options, checked
from hpcnet.pipeline.outputs import column_types, digest, plain_json, plain_table, write_tsv
from hpcnet.pipeline.record import new_record
from hpcnet.pipeline.result import RESULTS, Result
from hpcnet.pipeline.resuming import holding
from hpcnet.study.store import Study, open_study

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")


class Run:
    """What `start_run` yields. Results reach the folder together, in `finish`."""

    def __init__(self, study: Study, options: Options, record: Record, free: dict[str, Any]) -> None:
        self.study = study
        self.options = options
        self.record = record
        self.seed: int = record["seed"]
        out = options.get("out")
        self.folder = None if out is None else RunFolder(Path(out).absolute())
        self.engine = Engine(
            folder=self.folder.work / record["checkpoints"] if self.folder else None,
            variant=digest(free),
            step=current_step(),
            on_change=self.save,
        )
        self._outputs: dict[str, Any] = {}
        self._files: list[str] = []
        self._started = time.perf_counter()

    def dataset(self) -> Dataset:
        """The selected genes and samples, transformed and in memory."""
        from hpcnet.study.dataset import prepare

        started = time.perf_counter()
        data = prepare(
            self.study,
            only_genes=self.options.get("only_genes"),
            only_samples=self.options.get("only_samples"),
            top_genes=self.options.get("top_genes"),
            transform=self.options.get("transform", "auto"),
        )
        self.record["seconds"]["load"] = round(time.perf_counter() - started, 3)
        self.note(transform=data.transform, samples=len(data.samples), genes=len(data.genes))
        self.write("dropped", data.dropped)
        return data

    def note(self, **facts: Any) -> None:
        """Add to run.json."""
        self.record.update(plain_json(facts))

    def write(self, name: str, content: pd.DataFrame | dict[str, Any]) -> None:
        """Add a result: a table as `name`.tsv, or a dictionary as `name`.json."""
        if isinstance(content, pd.DataFrame):
            self._outputs[name], file = plain_table(content), f"{name}.tsv"
            self.record["tables"][name] = column_types(self._outputs[name])
        else:
            self._outputs[name], file = plain_json(content), f"{name}.json"
        self._claim(file)

    def finish[Kind: Result](self, kind: type[Kind]) -> Kind:
        """Write the results, the report and run.json."""
        if self.engine.step.name == "part":  # of a command that has no ensemble to share out
            raise StepDone
        if self.folder:
            _keep_background(self)
            self._claim(REPORT)
            self._publish(self.folder)
        self.record.update(state="done", finished=now(), files=self._files)
        self._update()
        result = kind(self.record, self.folder.path if self.folder else None, self._outputs, self.study)
        if self.folder:
            started = time.perf_counter()
            _write_report(result)
            self.record["seconds"]["report"] = round(time.perf_counter() - started, 3)
        self.save()
        return result

    def _claim(self, file: str) -> None:
        ours = file in self.record["files"] or self.options.get("force")
        if self.folder and not ours and (self.folder.path / file).exists():
            raise InputError(
                f"{self.folder.path / file} is not from an hpcnet run, and would be overwritten. "
                "Move it away, or choose another --out."
            )
        if file not in self._files:
            self._files.append(file)

    def _publish(self, folder: RunFolder) -> None:
        started = time.perf_counter()
        folder.staging.mkdir(parents=True, exist_ok=True)
        staged = [file for file in self._files if file != REPORT]
        for file in staged:
            write = write_tsv if file.endswith(".tsv") else write_json
            write(folder.staging / file, self._outputs[Path(file).stem])
        # Recorded first, so that after a kill the files are known to be this run's.
        self.record["files"] = sorted({*self.record["files"], *self._files})
        self.save()
        folder.publish(staged, self.record["files"], folder.work / self.record["checkpoints"])
        self.record["seconds"]["write"] = round(time.perf_counter() - started, 3)

    def _update(self) -> None:
        for name, stage in self.engine.stages.items():
            whole = stage.reused >= max(stage.total, 1)
            self.record["stages"][name] = "running" if not stage.finished else "reused" if whole else "done"
            self.record["seconds"][name] = round(stage.seconds, 3)
        if ensemble := self.engine.ensemble:
            self.record.update(seeds_total=ensemble.total, seeds_reused=ensemble.reused)
        self.record["workers"] = max(self.record["workers"], self.engine.workers.cores)  # some are elastic
        self.record["total_seconds"] = round(time.perf_counter() - self._started, 3)

    def save(self) -> None:
        """Bring run.json up to date."""
        self._update()
        if self.folder and self.engine.step.name != "part":
            self.folder.write(self.record)


@contextmanager
def start_run(
    command: str,
    study: Study | str | os.PathLike[str],
    options: Options,
    model: dict[str, Any] | None = None,
    free: dict[str, Any] | None = None,
) -> Iterator[Run]:
    """Start or resume a run. The `model` settings must match on resume; the `free` ones may change.

    Give a user's table as the DataFrame that was read from it: its content is compared, not its path.
    """
    options = checked(options)
    if options.get("mpi"):
        from hpcnet.cluster.mpi import join_ranks

        join_ranks()  # only the first rank goes on
    study = open_study(study)
    run = Run(study, options, new_record(command, study, options, model or {}, free or {}), free or {})
    with ExitStack() as stack:
        if run.folder:
            stack.enter_context(holding(run.folder, run.record, run.engine.step, run.save))
        stack.enter_context(recording_notices(run.record["notices"]))
        stack.enter_context(one_blas_thread())
        scheduler = options.get("scheduler")
        run.engine.workers = stack.enter_context(
            connect(
                partial(_check_study, run.record["study"], study.fingerprint),
                options.get("workers"),
                os.fspath(scheduler) if scheduler else None,
                options.get("mpi", False),
                options.get("client"),
            )
        )
        yield run


@contextmanager
def _sparing_the_run(lost: str) -> Iterator[None]:
    """Hours of results must not fail over their report."""
    try:
        yield
    except Exception as error:
        log.warning("The results are whole, but %s (%s: %s).", lost, type(error).__name__, error)


def _keep_background(run: Run) -> None:
    with _sparing_the_run("`hpcnet report` will need the study"):
        from hpcnet.pipeline.report import keep_background

        if run.record["command"] in RESULTS:
            keep_background(run)


def _write_report(result: Result) -> None:
    with _sparing_the_run("report.html was not written; `hpcnet report` tries again"):
        from hpcnet.pipeline.report import report

        if result.record["command"] in RESULTS:
            report(result)


def _check_study(path: str, fingerprint: str) -> str | None:
    with suppress(InputError, OSError):
        if open_study(path).fingerprint == fingerprint:
            return None
    return f"does not see the study {path}. Put it on a file system that every worker sees, under this path"
