"""Bringing values to the scale of a network, with what its training samples taught."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hpcnet.arrays import Array


def as_calls(genotypes: Array) -> Array:
    """Calls as they are, and dosages as the nearest call, with -1 for missing."""
    if genotypes.dtype == np.int8:
        return genotypes
    return np.rint(np.nan_to_num(genotypes, nan=-1)).astype(np.int8)


def normal_scores(levels: Array, reference: Array | None = None) -> Array:
    """The normal quantile of each level's mid-rank in its row of `reference`, or among its own row."""
    ordered = np.sort(levels, axis=1) if reference is None else reference
    counts = (~np.isnan(ordered)).sum(1, keepdims=True)
    twice = np.empty(levels.shape)
    for row, (known, new) in enumerate(zip(ordered, levels, strict=True)):
        twice[row] = known.searchsorted(new, "left") + known.searchsorted(new, "right")
    return np.where(np.isnan(levels), np.nan, ndtri((twice + 1) / (2 * counts + 2))).astype(np.float32)


@dataclass(frozen=True)
class Scaling:
    """`reference` holds each gene's sorted training levels if they are ranked, and has no rows if not."""

    centre: Array
    spread: Array
    reference: Array

    @classmethod
    def learn(cls, values: Array, snps: int, rank: bool) -> "Scaling":
        reference = np.sort(values[snps:] if rank else values[:0], axis=1)
        ranked = _ranked(values, reference)
        if np.isnan(ranked).any():
            return cls(np.nanmean(ranked, 1, np.float64), np.nanstd(ranked, 1, np.float64), reference)
        return cls(ranked.mean(1, np.float64), ranked.std(1, np.float64), reference)

    def standardise(self, values: Array) -> Array:
        return (_ranked(values, self.reference) - self.centre[:, None]) / self.spread[:, None]


def _ranked(values: Array, reference: Array) -> Array:
    snps = len(values) - len(reference)
    return np.vstack([values[:snps], normal_scores(values[snps:], reference)]) if len(reference) else values
