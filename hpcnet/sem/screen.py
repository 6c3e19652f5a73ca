"""Short lists of the variables that may belong in an equation."""

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.jit import kernel
from hpcnet.sem.tiles import TILE, scatter_tiles

_RANK_SHARE = 0.55  # the share of all directions that whitening levels
_RESCALINGS = 3


def nearest_genes(values: Array, genes: int, count: int, engine: Engine, stage: str) -> Array:
    """For each variable, the genes with the largest regularised partial correlation, largest first.

    In a well-connected network plain correlation mostly shows the few directions that all genes share.
    """
    shared = (values, unique_parts(values[:genes]), min(count, genes))
    return scatter_tiles(engine, stage, _nearest_tile, shared, len(values))["nearest"]


def _nearest_tile(shared: tuple[Array, Array, int], tile: int) -> Arrays:
    values, parts, count = shared
    return {"nearest": largest(values[tile * TILE : (tile + 1) * TILE] @ parts.T, count)}


def unique_parts(expression: Array) -> Array:
    """What a ridge regression on the other genes leaves of each gene, at unit length.

    The genes are rescaled until they have about equal leverage. Otherwise the ridge would swamp a gene
    whose variance comes almost wholly from upstream.
    """
    scaled = expression.astype(np.float64)
    for remaining in reversed(range(_RESCALINGS + 1)):
        parts, leverage = _ridge(scaled)
        if remaining:
            leverage = np.clip(leverage, 1e-6, 1 - 1e-6)
            scaled *= np.sqrt((1 - leverage) / leverage)[:, None]
    parts /= np.maximum(np.sqrt(np.einsum("ij,ij->i", parts, parts)), 1e-300)[:, None]
    return parts.astype(np.float32)


def _ridge(rows: Array) -> tuple[Array, Array]:
    """Y (Y'Y + ridge)^-1 and the leverages, working on the shorter side of Y."""
    wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    eigenvalues = np.linalg.eigvalsh(gram)
    ridge = max(0.3 * np.quantile(eigenvalues, 1 - _RANK_SHARE), 1e-13 * eigenvalues[-1])
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    parts = inverse @ rows if wide else rows @ inverse
    return parts, np.einsum("ij,ij->i", parts, rows)


@kernel
def largest(scores: Array, count: int) -> Array:
    """In each row, the columns of the `count` largest absolute values, largest first."""
    columns = np.full((len(scores), count), -1, np.int32)
    for row in range(len(scores)):
        kept, line = np.full(count, -1.0, np.float32), scores[row]
        floor = kept[-1]
        for column in range(len(line)):
            score = abs(line[column])
            if score > floor:
                place = count - 1
                while place and kept[place - 1] < score:
                    kept[place], columns[row, place] = kept[place - 1], columns[row, place - 1]
                    place -= 1
                kept[place], columns[row, place] = score, column
                floor = kept[-1]
    return columns
