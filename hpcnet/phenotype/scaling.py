"""Bringing values to the scale of a network, with what its training samples taught."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from hpcnet.arrays import Array
from hpcnet.jit import kernel

STEPS = 1 << 14


def as_calls(genotypes: Array) -> Array:
    """Calls as they are, and dosages as the nearest call, with -1 for missing."""
    if genotypes.dtype == np.int8:
        return genotypes
    return np.rint(np.nan_to_num(genotypes, nan=-1)).astype(np.int8)


@cache
def normal_quantiles() -> Array:
    """At even steps from 0 to 1. The infinite ends are moved in by half a step."""
    return ndtri(np.linspace(0, 1, STEPS + 1).clip(0.5 / STEPS, 1 - 0.5 / STEPS))


@kernel
def normal_score(twice_below: int, count: int, quantiles: Array) -> float:
    """Of a value with half of `twice_below` of `count` values below it, ties counting half."""
    place = min(max(twice_below, 1), 2 * count - 1) * (STEPS / 2 / count)
    step = int(place)
    return quantiles[step] + (place - step) * (quantiles[step + 1] - quantiles[step])


@kernel
def _normal_scores(levels: Array, reference: Array, quantiles: Array) -> None:
    """Replace each level by its score among its sorted row of `reference`."""
    for row in range(len(levels)):
        known = reference[row, : np.searchsorted(reference[row], np.inf)]
        for sample in range(levels.shape[1]):
            level = levels[row, sample]
            if level == level:
                twice_below = np.searchsorted(known, level) + np.searchsorted(known, level, "right")
                levels[row, sample] = normal_score(twice_below, len(known), quantiles)


@dataclass(frozen=True)
class Scaling:
    """`reference` holds each gene's sorted training levels if they are ranked, and has no rows if not."""

    centre: Array
    spread: Array
    reference: Array
    calls: Array  # (SNP, call): how many training samples had it

    @classmethod
    def learn(cls, values: Array, snps: int, rank: bool) -> Scaling:
        reference = np.sort(values[snps:] if rank else values[:0], axis=1)
        ranked = _ranked(values, reference)
        calls = np.transpose([np.count_nonzero(values[:snps] == call, axis=1) for call in range(3)])
        # NumPy's forms that skip NaN are several times slower.
        mean, std = (np.nanmean, np.nanstd) if np.isnan(ranked).any() else (np.mean, np.std)
        centre, spread = (np.asarray(summary(ranked, axis=1, dtype=np.float64)) for summary in (mean, std))
        return cls(centre, spread, reference, calls)

    def seen_calls(self, calls: Array) -> Array:
        """A call that no training sample had becomes missing: the prior alone favours the rarest class."""
        seen = np.zeros(calls.shape, bool)
        for call, counts in enumerate(self.calls.T):
            seen |= (calls == call) & (counts[:, None] > 0)
        return np.where(seen, calls, np.nan)

    def standardise(self, values: Array) -> Array:
        return (_ranked(values, self.reference) - self.centre[:, None]) / self.spread[:, None]


def _ranked(values: Array, reference: Array) -> Array:
    if not len(reference):
        return values
    ranked = values.astype(np.float32, order="C")
    _normal_scores(ranked[len(values) - len(reference) :], reference.astype(np.float32), normal_quantiles())
    return ranked
