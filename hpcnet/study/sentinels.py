"""Numbers such as -999 that stand for missing measurements."""

import logging

import numpy as np

from hpcnet.arrays import Array
from hpcnet.study.matrix import Matrix

log = logging.getLogger("hpcnet")

SENTINELS = (-9, -99, -999, -9999)


def blank_sentinel(values: Array, name: str) -> Array:
    lowest = _lowest(values)
    if lowest in SENTINELS and _stands_apart(lowest, _lowest(values[values > lowest]), name):
        return np.where(values == lowest, np.nan, values)
    return values


def without_sentinel(matrix: Matrix) -> Matrix:
    lowest = min(_lowest(matrix.read(rows)) for rows in matrix.blocks())
    if lowest not in SENTINELS:
        return matrix
    blanked = matrix.converted(lambda block, _: np.where(block == lowest, np.float32(np.nan), block))
    following = min(_lowest(blanked.read(rows)) for rows in matrix.blocks())
    return blanked if _stands_apart(lowest, following, matrix.name) else matrix


def _lowest(values: Array) -> float:
    return float(np.fmin.reduce(values, axis=None, initial=np.inf))


def _stands_apart(lowest: float, following: float, name: str) -> bool:
    """A real measurement that is exactly -9, and the lowest, would have others near it.

    Among whole numbers, exactly -9 is less of a coincidence, so the gap must be wider.
    """
    nearest = lowest * (0.5 if following.is_integer() else 0.9)
    if not nearest < following < np.inf:
        return False
    log.warning("%s: %g is taken as missing, since no other value is below %g.", name, lowest, following)
    return True
