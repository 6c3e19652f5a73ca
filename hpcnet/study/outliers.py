"""Taming wild samples and wild values, which would otherwise correlate the genes that they touch."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.study.transforms import rank_normal

WIDEST_SAMPLE = 1.4  # times the median sample's scatter
FEWEST_GENES, SURVEYED_GENES = 30, 2000
FLAT_KURTOSIS = 2.2  # a normal distribution has 3
FARTHEST = 3.3  # standard deviations that a value may lie from its gene's mean


def calm_samples(values: Array) -> Array:
    """Pull a sample that scatters in most genes, as a spoilt array does, towards each gene's median."""
    if len(values) < FEWEST_GENES:
        return values
    surveyed = values[:: -(-len(values) // SURVEYED_GENES)]
    distance = np.abs(surveyed - _medians(surveyed))
    typical = _medians(distance)
    scatter = _medians((distance / np.where(typical > 0, typical, np.nan)).T)[:, 0]
    limit = WIDEST_SAMPLE * _medians(scatter[None])[0, 0]
    wild = scatter > limit
    if not wild.any():
        return values
    calmed, centre = values.copy(), _medians(values)
    calmed[:, wild] = centre + (values[:, wild] - centre) * (limit / scatter[wild])
    return calmed


def tamed(values: Array) -> Array:
    """Normal scores, but for genes with light tails: ranks would blur one that an allele turns off."""
    squares = np.square(values - np.nanmean(values, axis=1, keepdims=True))
    squares /= np.nanmean(squares, axis=1, keepdims=True)
    flat = np.nanmean(np.square(squares), axis=1, keepdims=True) < FLAT_KURTOSIS
    return np.where(flat, values, rank_normal(values))


def winsorised(values: Array) -> Array:
    for _ in range(3):  # an outlier inflates the very deviation that it is judged by
        centre, deviation = (moment(values, axis=1, keepdims=True) for moment in (np.nanmean, np.nanstd))
        values = np.clip(values, centre - FARTHEST * deviation, centre + FARTHEST * deviation)
    return values


def _medians(rows: Array) -> Array:
    """As a column; NaN for a row without values. Several times as fast as `np.nanmedian`."""
    middle = np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(rows, axis=1), middle, axis=1)
