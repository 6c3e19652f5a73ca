"""Scatter work in tiles of a fixed size, so that no result depends on the workers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hpcnet.arrays import Arrays
from hpcnet.cluster.engine import Engine

TILE = 320  # rows of one matrix product

TileTask = Callable[[Any, int], Arrays]


def tile_count(rows: int) -> int:
    return -(-rows // TILE)


def scatter_tiles(
    engine: Engine, stage: str, task: TileTask, shared: Any, rows: int, *, ensemble: bool = False
) -> Arrays:
    """Call `task(shared, tile)` for each tile of `rows`, and join the results in order."""
    return join(engine.scatter(stage, _run_tiles, (task, shared), tile_count(rows), ensemble=ensemble))


def join(parts: Iterable[Arrays]) -> Arrays:
    listed = list(parts)
    return {name: np.concatenate([part[name] for part in listed]) for name in listed[0]}


def _run_tiles(work: tuple[TileTask, Any], start: int, stop: int) -> Arrays:
    task, shared = work
    return join(task(shared, tile) for tile in range(start, stop))
