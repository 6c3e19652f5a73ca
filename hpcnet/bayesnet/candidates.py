"""Each gene's strongest partners, found tile by tile so that no genes x genes matrix is ever whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.jit import kernel, vector_kernel

# Fixed, because a product's last bits change with its shape.
TARGET_TILE = 256
SOURCE_TILE = 1024

Task = Callable[[Any, int, int], Arrays]


@kernel
def keep_best(values: Array, offset: int, best: Array, partners: Array) -> None:
    """Merge `values`, numbered from `offset`, into the descending list `best`. The earlier one wins a tie."""
    last = len(best) - 1
    worst = best[last]
    for column in range(len(values)):
        value = values[column]
        if value > worst:
            place = last
            while place > 0 and best[place - 1] < value:
                best[place] = best[place - 1]
                partners[place] = partners[place - 1]
                place -= 1
            best[place] = value
            partners[place] = offset + column
            worst = best[last]


@kernel
def _keep_best_by_row(values: Array, offset: int, best: Array, partners: Array) -> None:
    for row in range(len(values)):
        keep_best(values[row], offset, best[row], partners[row])


@dataclass(frozen=True)
class _Search:
    targets: Array
    sources: Array
    count: int
    exclude_self: bool
    combine: np.ufunc


def _tile_partners(search: _Search, first: int) -> tuple[Array, Array]:
    targets = search.targets[first : first + TARGET_TILE]
    rows = np.arange(len(targets))
    best = np.zeros((len(targets), search.count), np.float32)
    partners = np.full(best.shape, -1, np.int32)
    for offset in range(0, search.sources.shape[1], SOURCE_TILE):
        first_term, *other_terms = search.sources[:, offset : offset + SOURCE_TILE]
        strength = np.square(targets @ first_term.T)
        for term in other_terms:
            search.combine(strength, np.square(targets @ term.T), out=strength)
        if search.exclude_self:
            own = rows + first - offset
            inside = (own >= 0) & (own < strength.shape[1])
            strength[rows[inside], own[inside]] = 0
        _keep_best_by_row(strength, offset, best, partners)
    return partners, best


def _partners_task(search: _Search, start: int, stop: int) -> Arrays:
    tiles = [_tile_partners(search, tile * TARGET_TILE) for tile in range(start, stop)]
    partners, strength = zip(*tiles, strict=True)
    return {"partners": np.concatenate(partners), "strength": np.concatenate(strength)}


def top_partners(
    engine: Engine,
    stage: str,
    targets: Array,
    sources: Array,
    count: int,
    *,
    exclude_self: bool = True,
    combine: np.ufunc = np.add,
) -> tuple[Array, Array]:
    """For each row of `targets`, the `count` rows of `sources` with the largest squared product, best first.

    `sources` is (source, sample), or (term, source, sample) to add up several terms' squares: with rows of
    unit length and orthogonal terms, such as a gene and its square, the strength is the regression's R².
    `combine=np.multiply` asks for partners that are strong in every term instead.
    `exclude_self` leaves out source i for target i. Returns partners (-1 if too few) and strengths.
    """
    terms = sources if sources.ndim == 3 else sources[None]
    search = _Search(
        np.ascontiguousarray(targets, np.float32),
        np.ascontiguousarray(terms, np.float32),
        count,
        exclude_self,
        combine,
    )
    found = scatter_rows(engine, stage, _partners_task, search, -(-len(targets) // TARGET_TILE), batch=4)
    return found["partners"], found["strength"]


def scatter_rows(engine: Engine, stage: str, task: Task, shared: object, items: int, *, batch: int) -> Arrays:
    """Scatter a task that returns rows for its items, and stack them."""
    parts = list(engine.scatter(stage, task, shared, items, batch=batch))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def pair_correlations(rows: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Pearson's r of rows[first[i]] and rows[second[i]] over the samples that have both, and their number."""
    correlations, sizes = np.zeros((2, len(first)))
    _correlate(
        np.ascontiguousarray(rows, np.float32),
        first.astype(np.int64),
        second.astype(np.int64),
        correlations,
        sizes,
    )
    return np.clip(correlations, -1, 1), sizes


@vector_kernel
def _correlate(rows: Array, first: Array, second: Array, correlations: Array, sizes: Array) -> None:
    for pair in range(len(first)):
        size = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
        xs, ys = rows[first[pair]], rows[second[pair]]
        for sample in range(len(xs)):
            both = not np.isnan(xs[sample] * ys[sample])
            x, y = np.float64(xs[sample] if both else 0), np.float64(ys[sample] if both else 0)
            size, sum_x, sum_y = size + both, sum_x + x, sum_y + y
            sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
        spread = (size * sum_xx - sum_x**2) * (size * sum_yy - sum_y**2)
        sizes[pair] = size
        if spread > 0:
            correlations[pair] = (size * sum_xy - sum_x * sum_y) / np.sqrt(spread)
