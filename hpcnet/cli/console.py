"""Messages and progress on standard error: bars on a terminal, plain lines in a batch job."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from hpcnet.cluster.progress import Progress

LINE_SECONDS = 30  # between two lines about one stage
BRIEF_SECONDS = 1  # a stage that ends sooner is not worth a line


class Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._last_line: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        progress: Progress | None = getattr(record, "progress", None)
        if progress is None:
            if record.levelno >= logging.INFO:
                self.say(("Notice: " if record.levelno >= logging.WARNING else "") + record.getMessage())
            return
        self.show(progress)
        if progress.finished and (progress.seconds >= BRIEF_SECONDS or progress.reused > 1):
            reused = (
                f", {progress.reused} of {progress.total} reused"
                if progress.reused and progress.total
                else ""
            )
            self.say(f"{progress.stage}: done in {progress.seconds:.1f} s{reused}")

    def say(self, text: str) -> None:
        click.echo(text, err=True)

    def show(self, progress: Progress) -> None:
        if (
            not progress.finished
            and progress.seconds - self._last_line.get(progress.stage, 0) >= LINE_SECONDS
        ):
            self._last_line[progress.stage] = progress.seconds
            self.say(f"{time.strftime('%H:%M:%S')} {progress.stage}: {progress.done} of {progress.total}")


class Bars(Lines):
    def __init__(self) -> None:
        super().__init__()
        # On screen only while a stage runs, so that they never cover a command's output.
        self._bars: Any = None
        self._rows: dict[str, Any] = {}

    def say(self, text: str) -> None:
        if self._bars:
            self._bars.console.out(text, highlight=False)
        else:
            super().say(text)

    def show(self, progress: Progress) -> None:
        if self._bars is None:
            self._bars = _start_bars()
        if progress.stage not in self._rows:
            self._rows[progress.stage] = self._bars.add_task(
                progress.stage, total=None, completed=progress.done
            )
        self._bars.update(self._rows[progress.stage], completed=progress.done, total=progress.total or None)
        if progress.finished:
            self._bars.remove_task(self._rows.pop(progress.stage))
        if not self._rows:
            self.close()

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars = None


def _start_bars() -> Any:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    bars.start()
    return bars


@contextmanager
def showing_messages() -> Iterator[None]:
    log = logging.getLogger("hpcnet")
    handler, level = Bars() if sys.stderr.isatty() else Lines(), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        handler.close()
