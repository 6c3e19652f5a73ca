"""A run's folder: its record, its lock, and which of the files in it are hpcnet's."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hpcnet.errors import InputError
from hpcnet.files import PARTIAL, lock, write_json

FORMAT = 1
RECORD = "run.json"
REPORT = "report.html"
ERROR_LOG = "hpcnet-error.log"
_BUSY = "Another run is using {}. Wait for it (see `hpcnet status`), or choose another --out."

Record = dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def work(self) -> Path:
        """Holds the checkpoints, and results until all of them are written."""
        return self.path / "hpcnet-checkpoints"

    @property
    def staging(self) -> Path:
        return self.work / "staging"

    @property
    def _lock(self) -> Path:
        return self.path / ".hpcnet-lock"

    def read(self) -> Record | None:
        """The record of the run here, or None if there is none."""
        path = self.path / RECORD
        if not path.is_file():
            return None
        try:
            record = json.loads(path.read_bytes())
            newer = record["hpcnet_run_format"] > FORMAT
        except ValueError, KeyError, TypeError:
            raise InputError(
                f"{path} is damaged, or is not hpcnet's. Move it away and run the command again with --force."
            ) from None
        if newer:
            raise InputError(
                f"{path} has format {record['hpcnet_run_format']}; this hpcnet reads up to {FORMAT}. "
                "Upgrade hpcnet, or choose another folder."
            )
        return record

    def write(self, record: Record) -> None:
        write_json(self.path / RECORD, record)

    def read_jobs(self) -> list[dict[str, str]]:
        """The SLURM jobs last submitted for this folder: their IDs, and logs with * in place of the ID."""
        try:
            return json.loads((self.work / "jobs.json").read_bytes())["jobs"]
        except OSError, ValueError:
            return []

    def write_jobs(self, jobs: list[dict[str, str]]) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        write_json(self.work / "jobs.json", {"hpcnet_run_format": FORMAT, "jobs": jobs})

    def refuse_if_busy(self) -> None:
        if self.in_use():
            raise InputError(_BUSY.format(self.path))

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        """Hold the folder. The parts of a job array share it; the lock dies with its holder."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            file = self._lock.open("a+")
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"Cannot write to the folder {self.path}: {error.strerror}. Choose another --out."
            ) from None
        with file:
            deadline = time.monotonic() + 1  # `hpcnet status` holds the lock for an instant
            while not lock(file, shared=shared):
                if time.monotonic() > deadline:
                    raise InputError(_BUSY.format(self.path))
                time.sleep(0.05)
            yield

    def in_use(self) -> bool:
        try:
            with self._lock.open("r+") as file:
                return not lock(file)
        except PermissionError:  # somebody else's run
            with self._lock.open() as file:
                return not lock(file, shared=True)
        except FileNotFoundError, NotADirectoryError:
            return False

    def clear_leftovers(self) -> None:
        """Remove the half-written files of a killed run."""
        shutil.rmtree(self.staging, ignore_errors=True)
        for partial in [*self.work.rglob(PARTIAL), *self.path.glob(f".{RECORD}.*.partial")]:
            partial.unlink()

    def publish(self, files: list[str], stale: list[str], checkpoints: Path) -> None:
        """Move the staged `files` into place, and remove what an earlier run left."""
        for name in files:
            (self.staging / name).replace(self.path / name)
        for name in {*stale, ERROR_LOG} - {*files}:
            (self.path / Path(name).name).unlink(missing_ok=True)
        for other in set(self.work.glob("*/")) - {checkpoints}:
            shutil.rmtree(other)

    def remove_if_unused(self) -> None:
        """Leave no trace of a run that was refused before it saved anything."""
        for folder in (self.staging, self.work):
            with suppress(OSError):
                folder.rmdir()
        if list(self.path.iterdir()) == [self._lock]:
            self._lock.unlink()
            with suppress(OSError):
                self.path.rmdir()
