"""Taking a folder over from the run that was there, and recording how the new one ends."""

import logging
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hpcnet.cluster.job_array import Step, StepDone
from hpcnet.errors import InputError
from hpcnet.pipeline.folder import ERROR_LOG, RECORD, Record, RunFolder

log = logging.getLogger("hpcnet")


@contextmanager
def holding(folder: RunFolder, record: Record, step: Step, save: Callable[[], None]) -> Iterator[None]:
    """Lock `folder` for the run of `record`, which `save` brings up to date and writes."""
    existed, is_part = folder.path.exists(), step.name == "part"
    with folder.locked(shared=is_part):
        previous = folder.read()
        record["files"] = list(previous["files"]) if previous else []
        if _starts_afresh(previous, record, step):
            shutil.rmtree(folder.work / record["checkpoints"], ignore_errors=True)
        elif previous:
            _refuse_differences(folder.path, previous, record)
            log.info("Resuming the run in %s.", folder.path)
        if is_part:  # the parts of an array run side by side, and add checkpoints only
            yield
            return
        folder.clear_leftovers()
        try:
            save()
            yield
        except StepDone:
            record["state"] = "prepared"
            save()
            raise
        except InputError:
            if record["state"] != "done":
                _withdraw(folder, previous, existed)
            raise
        except Exception as error:
            with suppress(OSError):  # the disk may be full
                record.update(state="failed", error=f"{type(error).__name__}: {error}")
                save()
                (folder.path / ERROR_LOG).write_text(traceback.format_exc())
            raise


def _starts_afresh(previous: Record | None, record: Record, step: Step) -> bool:
    """--force counts once: requeued jobs, later jobs of an array and users after a kill all repeat it."""
    if not record["forced"] or step.name in ("part", "reduce"):
        return False
    if previous is None or previous["checkpoints"] != record["checkpoints"]:
        return True
    return previous["state"] == "done" or not previous["forced"]


def _withdraw(folder: RunFolder, previous: Record | None, existed: bool) -> None:
    """After bad input the folder is as it was, so that the corrected command is not refused."""
    if previous:
        folder.write(previous)
        return
    (folder.path / RECORD).unlink(missing_ok=True)
    if not existed:
        folder.remove_if_unused()


def _refuse_differences(folder: Path, old: Record, new: Record) -> None:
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
