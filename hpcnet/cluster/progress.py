"""How far a stage is, and what it had to say. Both travel as log records."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

log = logging.getLogger("hpcnet")


@dataclass
class Progress:
    """One stage. Each change is logged at DEBUG level, with this object as the record's `progress`."""

    stage: str
    total: int = 0  # 0 for a stage of one piece
    done: int = 0
    reused: int = 0
    finished: bool = False
    seconds: float = 0.0
    started: float = field(default_factory=time.perf_counter)

    def advance(self, items: int) -> None:
        self.done += items
        self.seconds = time.perf_counter() - self.started
        log.debug("%s: %d of %d", self.stage, self.done, self.total, extra={"progress": self})

    def finish(self) -> None:
        self.finished = True
        self.advance(self.total - self.done)


@contextmanager
def recording_notices(notices: list[str]) -> Iterator[None]:
    """Add each new warning to `notices`."""

    # A filter, because a handler would switch off Python's default printing of warnings.
    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.getMessage() not in notices:
            notices.append(record.getMessage())
        return True

    log.addFilter(keep)
    try:
        yield
    finally:
        log.removeFilter(keep)
