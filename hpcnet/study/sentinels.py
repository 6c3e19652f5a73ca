"""Numbers such as -999 that stand for missing measurements."""

import logging
from collections.abc import Iterable

import numpy as np

from hpcnet.arrays import Array
from hpcnet.study.matrix import Matrix

log = logging.getLogger("hpcnet")

SENTINELS = (-9, -99, -999, -9999)


def blank_sentinel(values: Array, name: str) -> Array:
    lowest = _lowest(values)
    if lowest in SENTINELS and _stands_apart(lowest, [values], name):
        return blank_sentinel(np.where(values == lowest, np.nan, values), name)
    return values


def without_sentinel(matrix: Matrix) -> Matrix:
    lowest = min(_lowest(matrix.read(rows)) for rows in matrix.blocks())
    if lowest in SENTINELS and _stands_apart(lowest, map(matrix.read, matrix.blocks()), matrix.name):
        blanked = matrix.converted(lambda block, _: np.where(block == lowest, np.float32(np.nan), block))
        return without_sentinel(blanked)
    return matrix


def _lowest(values: Array) -> float:
    return float(np.fmin.reduce(values, axis=None, initial=np.inf))


def _stands_apart(lowest: float, blocks: Iterable[Array], name: str) -> bool:
    """A real measurement of exactly -9 would have others near it, and would not recur among fractions."""
    count, following = 0, np.inf
    for block in blocks:
        count += int(np.count_nonzero(block == lowest))
        following = min(following, _lowest(block[block > lowest]))
    nearest = lowest * (0.9 if count >= 3 and not following.is_integer() else 0.5)
    if not nearest < following < np.inf:
        return False
    log.warning("%s: %g is taken as missing, since no other value is below %g.", name, lowest, following)
    return True
