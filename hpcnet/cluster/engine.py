"""The one execution engine. It alone knows about batches, checkpoints and progress."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from hpcnet.arrays import Arrays
from hpcnet.cluster import checkpoints
from hpcnet.cluster.batches import Inbox, cut, gaps
from hpcnet.cluster.cores import one_blas_thread
from hpcnet.cluster.errors import ClusterError
from hpcnet.cluster.job_array import Step, StepDone
from hpcnet.cluster.progress import Progress, recording_notices
from hpcnet.cluster.workers import Task, Threads, Workers

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("hpcnet")


@dataclass
class Engine:
    """Runs stages on `workers`, and keeps their results in `folder`. `Engine()` is this thread and no files.

    A checkpoint is found by its stage's name. Settings that may change when a run is resumed are summed
    up in `variant`, which is added to the name of every stage that starts after the ensemble. An earlier
    stage that depends on such a setting must have it in its name or key.
    """

    workers: Workers = field(default_factory=lambda: Threads(1))
    folder: Path | None = None
    variant: str = ""
    step: Step = field(default_factory=Step)
    on_change: Callable[[], None] = lambda: None  # called as a stage starts or ends
    stages: dict[str, Progress] = field(default_factory=dict, init=False)
    ensemble: Progress | None = field(default=None, init=False)

    def stage[Value: Arrays | DataFrame](
        self, stage: str, compute: Callable[[], Value], key: str = ""
    ) -> Value:
        """The result of `compute()`, from its checkpoint if there is one under this name and `key`."""
        path, ensemble_before = self._place(stage, f"{key}.ckpt"), self.ensemble
        with self._timed(Progress(stage)) as progress:
            value = checkpoints.load(path) if path else None
            if path and value is not None:
                progress.reused = 1
                for notice in (checkpoints.load(path.with_suffix(".notices")) or {}).get("text", ()):
                    log.warning("%s", notice)
                return cast(Value, value)
            notices: list[str] = []
            with recording_notices(notices):
                computed = compute()
            # A stage around the ensemble would go stale with more seeds.
            if path and self.ensemble is ensemble_before:
                if notices:
                    checkpoints.save(path.with_suffix(".notices"), {"text": np.array(notices)})
                checkpoints.save(path, computed)
            return computed

    def share(self, value: Any) -> Any:
        """`value` as an argument for `map_blocks`. It is sent once a worker, however often it is used."""
        return self.workers.share(value)

    def compute(self, stage: str, *collections: Any) -> tuple[Any, ...]:
        """Compute Dask collections on the workers. Nothing is checkpointed: call this within `stage`."""
        with self._timed(Progress(stage)) as progress:
            return self.workers.compute(collections, progress)

    def scatter(
        self, stage: str, task: Task, shared: Any, items: int, *, batch: int = 1, ensemble: bool = False
    ) -> Iterator[Arrays]:
        """Yield `task(shared, start, stop)` over `range(items)` in order, at most `batch` items a call.

        The boundaries of the calls differ between runs, so no item's result may depend on them. Tasks
        must not change `shared`. `ensemble` marks the one scatter whose items are the run's seeds.
        """
        folder = self._place(stage, f".{items}")
        wanted = range(items)
        if ensemble:
            folder = self.folder and self.folder / checkpoints.ENSEMBLE / checkpoints.file_name(stage)
            wanted = self.step.share(items)
        saved = checkpoints.saved_batches(folder, wanted) if folder else []
        missing = gaps(saved, wanted)
        reused = sum(map(len, saved))
        progress = Progress(stage, total=items, done=items - len(wanted) + reused, reused=reused)
        if ensemble:
            self.ensemble = progress
        if ensemble and missing and self.step.name == "reduce":
            raise ClusterError(_describe_partial(stage, missing, items))
        with self._timed(progress):
            fresh = cut(missing, batch, self.workers.cores)
            results = self._in_order(task, shared, saved, fresh, folder, progress)
            if ensemble and self.step.name in ("prepare", "part"):
                for _ in results:
                    pass
                raise StepDone
            yield from results

    def _in_order(
        self,
        task: Task,
        shared: Any,
        saved: list[range],
        fresh: list[range],
        folder: Path | None,
        progress: Progress,
    ) -> Iterator[Arrays]:
        def compute_here(batch: range) -> Arrays:
            result = task(shared, batch.start, batch.stop)
            if folder:
                checkpoints.save(checkpoints.batch_path(folder, batch), result)
            return result

        with ExitStack() as stack:
            inbox = None
            if fresh and not (isinstance(self.workers, Threads) and min(self.workers.cores, len(fresh)) == 1):
                inbox = Inbox(folder)
                inbox.collect(self.workers.run(task, shared, fresh, inbox.closed), progress.advance)
                stack.callback(inbox.close)
            on_disk = set(saved)
            for batch in sorted(saved + fresh, key=lambda batch: batch.start):
                if folder and batch in on_disk:
                    result = cast(Arrays | None, checkpoints.load(checkpoints.batch_path(folder, batch)))
                    progress.reused -= len(batch) if result is None else 0
                elif inbox:
                    result = inbox.take(batch)
                else:
                    result = compute_here(batch)
                    progress.advance(len(batch))
                yield compute_here(batch) if result is None else result

    def _place(self, stage: str, suffix: str) -> Path | None:
        if self.folder is None:
            return None
        if stage in self.stages:
            raise ValueError(f"two stages are named {stage!r}, and would share a checkpoint")
        variant = f".{self.variant}" if self.ensemble else ""
        return self.folder / f"{checkpoints.file_name(stage)}{variant}{suffix}"

    @contextmanager
    def _timed(self, progress: Progress) -> Iterator[Progress]:
        self.stages[progress.stage] = progress
        progress.advance(0)
        self.on_change()
        with one_blas_thread():
            try:
                yield progress
            except GeneratorExit:  # the reader took what it needed, as zip does, and did not ask again
                progress.finish()
                raise
        progress.finish()
        self.on_change()


def _describe_partial(stage: str, missing: list[range], items: int) -> str:
    listed = ", ".join(f"{gap.start + 1}-{gap.stop}" for gap in missing[:10])
    return (
        f"{sum(map(len, missing))} of {items} {stage} are missing ({listed}), so nothing was reduced. "
        "Run or submit the same command again to compute them."
    )
