"""Cutting items into batches, and handing their results back in order."""

import math
import tempfile
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import cast

from hpcnet.arrays import Arrays
from hpcnet.cluster import checkpoints

FEW_CORES = 64
FINEST_CUT = 64  # a smaller share of a full batch takes less time than handing it out
HELD_BYTES = 256 * 2**20  # results that wait for their turn beyond this wait on disk


def gaps(saved: list[range], items: range) -> list[range]:
    """The stretches of `items` that no saved batch covers."""
    starts = [items.start, *(batch.stop for batch in saved)]
    stops = [*(batch.start for batch in saved), items.stop]
    return [range(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


def cut(stretches: list[range], most: int, cores: int) -> list[range]:
    """Batches of at most `most` items, sized so that all cores finish together.

    On a few cores the last batches shrink. On many, the driver would spend longer on all those small
    tasks than they save, so each core gets the same number of equal batches.
    """
    left = sum(map(len, stretches))
    rounds = max(1, math.ceil(left / (most * cores)))
    even, least = math.ceil(left / (rounds * cores)), max(1, most // FINEST_CUT)
    batches = []
    for stretch in stretches:
        while stretch:
            size = most if cores == 1 else left // (2 * cores) if cores <= FEW_CORES else even
            batch = stretch[: min(most, max(size, least))]
            batches.append(batch)
            stretch, left = stretch[len(batch) :], left - len(batch)
    return batches


class Inbox:
    """Collects results on a thread of its own, so that no worker waits for a slow batch or a slow reader."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._spill: tempfile.TemporaryDirectory[str] | None = None
        self._arrived: dict[range, Arrays | Path] = {}
        self._held = 0
        self._error: BaseException | None = None
        self._changed = threading.Condition()
        self.closed = threading.Event()

    def collect(self, results: Generator[tuple[range, Arrays]], arrived: Callable[[int], None]) -> None:
        def work() -> None:
            try:
                with closing(results):
                    for batch, result in results:
                        self._put(batch, result)
                        arrived(len(batch))
            except BaseException as error:
                with self._changed:
                    self._error = error
                    self._changed.notify()

        self._collector = threading.Thread(target=work, name="hpcnet-collector", daemon=True)
        self._collector.start()

    def _put(self, batch: range, result: Arrays) -> None:
        fits = self._held + _size(result) <= HELD_BYTES
        if not fits and self._folder is None:
            self._spill = self._spill or tempfile.TemporaryDirectory(prefix="hpcnet-")
        folder = Path(self._spill.name) if self._spill and not fits else self._folder
        entry: Arrays | Path = result
        if folder is not None:
            path = checkpoints.batch_path(folder, batch)
            checkpoints.save(path, result)
            entry = result if fits else path
        with self._changed:
            self._arrived[batch] = entry
            self._held += _size(result) if fits else 0
            self._changed.notify()

    def take(self, batch: range) -> Arrays | None:
        """Wait for a batch. None if it waited on disk and was damaged there."""
        with self._changed:
            self._changed.wait_for(lambda: batch in self._arrived or self._error)
            if self._error:
                raise self._error
            entry = self._arrived.pop(batch)
            if not isinstance(entry, Path):
                self._held -= _size(entry)
                return entry
        result = checkpoints.load(entry)
        if self._folder is None:
            entry.unlink(missing_ok=True)
        return cast(Arrays | None, result)

    def close(self) -> None:
        self.closed.set()
        self._collector.join(timeout=10)  # it may be waiting on a dead scheduler
        if self._spill:
            self._spill.cleanup()


def _size(result: Arrays) -> int:
    return sum(getattr(array, "nbytes", 0) for array in result.values())
