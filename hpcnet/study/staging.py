"""A study is built beside its destination and renamed into place when it is whole."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path

from hpcnet.errors import InputError
from hpcnet.files import lock
from hpcnet.study.store import stored_attributes
from hpcnet.study.text import examples


@contextmanager
def staging(destination: Path) -> Iterator[Path]:
    """A scratch folder on the destination's file system, removed whatever happens."""
    check_destination(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    for leftover in destination.parent.glob(f".{escape(destination.name)}.*.partial/lock"):
        with leftover.open("a") as file:
            if lock(file):  # its import was killed
                shutil.rmtree(leftover.parent, ignore_errors=True)
    folder = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}.partial")
    folder.mkdir()
    try:
        with (folder / "lock").open("w") as file:
            lock(file)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_destination(destination: Path) -> None:
    """Only nothing, an empty folder or a study can be replaced, and a study only if it holds nothing else."""
    if not destination.exists():
        return
    attributes = stored_attributes(destination)
    if attributes is None and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(
            f"{destination} exists and is not an hpcnet study. Choose another path for the study."
        )
    ours = {"zarr.json", *(attributes or {}).get("arrays", ())}
    if others := sorted(entry.name for entry in destination.iterdir() if entry.name not in ours):
        raise InputError(
            f"{destination} also holds {examples(others)}. Move that away, or choose another path."
        )


def move_into_place(store: Path, destination: Path, force: bool) -> None:
    """Importing the same data again is harmless, so a job script can be run twice."""
    check_destination(destination)
    old, new = stored_attributes(destination), stored_attributes(store)
    assert new is not None
    if old is not None:
        if old.get("fingerprint") != new["fingerprint"] and not force:
            raise InputError(
                f"{destination} exists and holds other data. Give --force to replace it, or another path."
            )
        if (old.get("fingerprint"), old.get("chunk_size")) == (
            new["fingerprint"],
            new["chunk_size"],
        ) and not force:
            return  # a run may be reading it
        destination.rename(store.with_name("replaced"))
    store.rename(destination)
