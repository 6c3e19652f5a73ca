"""From the share of variance explained to LOD scores, p-values and false discovery rates, and back."""

import numpy as np
from scipy import special

from hpcnet.arrays import Array

MOST_EXPLAINED = 1 - 1e-7  # float32 cannot tell more from a perfect fit


def lod_score(explained: Array, samples: Array) -> Array:
    return -samples / 2 * np.log1p(-_bounded(explained)) / np.log(10)


def explained_at(lod: float, samples: Array) -> Array:
    """The share of variance that gives this LOD score."""
    return -np.expm1(-2 * lod * np.log(10) / np.maximum(samples, 1))


def p_value(explained: Array, df: Array | int, null_df: Array) -> Array:
    """Of the F test of `df` more columns; `null_df` is what the covariates alone leave."""
    return np.where(df > 0, special.betainc((null_df - df) / 2, df / 2, 1 - _bounded(explained)), 1.0)


def t_size(explained: Array, null_df: Array) -> Array:
    """|t| of one column."""
    return np.sqrt((null_df - 1) * _bounded(explained) / (1 - _bounded(explained)))


def explained_at_p(p: Array, df: int, null_df: Array) -> Array:
    return 1 - special.betaincinv((null_df - df) / 2, df / 2, p)


def lod_at_p(p: float) -> float:
    """The LOD score of one column that has this p-value in a large sample."""
    return float(special.chdtri(1, p) / (2 * np.log(10)))


def q_values(p: Array, tests: int) -> Array:
    """Benjamini-Hochberg for the smallest p-values of `tests`; those not given count as 1."""
    order = np.argsort(p, kind="stable")
    ranked = p[order] * tests / np.arange(1, len(p) + 1)
    q = np.empty(len(p))
    q[order] = np.minimum(np.minimum.accumulate(ranked[::-1])[::-1], 1)
    return q


def _bounded(explained: Array) -> Array:
    return np.clip(np.asarray(explained, float), 0, MOST_EXPLAINED)
