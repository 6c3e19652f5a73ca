"""Checkpoint files: arrays as .npz or a table as Parquet, followed by a checksum. No pickle."""

import io
import logging
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcnet.arrays import Arrays
from hpcnet.files import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("hpcnet")

ENSEMBLE = "ensemble"  # the subfolder for the batches of seeds
_BATCH = re.compile(r"(\d+)-(\d+)\.ckpt")


def save(path: Path, value: Arrays | DataFrame) -> None:
    content = io.BytesIO()
    if isinstance(value, dict):
        np.savez(content, allow_pickle=False, **value)
    else:
        value.to_parquet(content)
    content.write(_checksum(path, content.getbuffer()))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(content.getvalue())


def load(path: Path) -> Arrays | DataFrame | None:
    """The saved value, or None if the file is missing or damaged."""
    try:
        saved = memoryview(path.read_bytes())
    except FileNotFoundError:
        return None
    content = saved[:-4]
    if saved[-4:] != _checksum(path, content):
        log.warning("The checkpoint %s is damaged, and is computed again.", path)
        path.unlink(missing_ok=True)
        return None
    if content[:2] == b"PK":
        return dict(np.load(io.BytesIO(content), allow_pickle=False))
    import pandas as pd

    return pd.read_parquet(io.BytesIO(content))


def _checksum(path: Path, content: memoryview) -> bytes:
    # The name is covered too: a good file in another batch's place is a wrong result.
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4, "little")


def file_name(stage: str) -> str:
    """A name that is safe on any file system, and still tells stages apart."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", stage.lower())[:60]
    return plain if plain == stage else f"{plain}.{zlib.crc32(stage.encode()):08x}"


def batch_path(folder: Path, batch: range) -> Path:
    return folder / f"{batch.start:07}-{batch.stop:07}.ckpt"


def saved_batches(folder: Path, items: range) -> list[range]:
    """Saved batches that lie within `items` and do not overlap, in order."""
    names = (_BATCH.fullmatch(path.name) for path in folder.glob("*.ckpt"))
    found = [range(int(name[1]), int(name[2])) for name in names if name]
    chosen, position = [], items.start
    for batch in sorted(found, key=lambda batch: (batch.start, -batch.stop)):
        if position <= batch.start < batch.stop <= items.stop:
            chosen.append(batch)
            position = batch.stop
    return chosen
