"""Genetic distances as the genotypes show them: to make a map from bp, and to check a given one."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.hmm import MAP_EXPANSION

MOST_RECOMBINATION = 0.45
CLOSE_CM = 20.0  # neighbours this close must look linked


def recombinants(calls: Array, design: str) -> tuple[Array, Array]:
    """For each pair of neighbours, the gametes that differ and those that could be compared."""
    typed = (calls >= 0) & (calls <= 2)
    both = typed[1:] & typed[:-1]
    differing = np.abs(calls[1:] - calls[:-1]) * both
    gametes = 2 if design == "f2" else 1
    return differing.sum(axis=1, dtype=np.int32), gametes * both.sum(axis=1, dtype=np.int32)


def estimated_gaps(calls: Array, design: str, bp: Array | None = None) -> Array:
    """The cM between neighbours.

    One imagined gamete recombines in proportion to `bp`. It decides where no sample is typed at both
    markers, and keeps apart markers that no sample happens to separate.
    """
    differing, compared = recombinants(calls, design)
    expected = np.full(len(differing), 0.5 / (compared + 1))
    if bp is not None:
        lengths = np.abs(np.diff(bp))
        rate = (np.nansum(differing) + 1) / max(np.nansum(lengths * compared), 1)
        expected = np.fmin(lengths * rate, 0.5)
    share = np.minimum((differing + expected) / (compared + 1), MOST_RECOMBINATION)
    if design == "f2":  # two heterozygotes hide a double recombinant
        r = 1 - np.sqrt(1 - 2 * share)
    else:
        a, b = MAP_EXPANSION.get(design, (1.0, 0.0))
        r = share / (a - b * share)
    return -50 * np.log1p(-2 * np.minimum(r, MOST_RECOMBINATION))


def contradicts(calls: Array, gaps: Array, design: str) -> bool:
    """Whether more than a quarter of the neighbours that the map puts close together look unlinked."""
    differing, compared = recombinants(calls, design)
    a, b = MAP_EXPANSION.get(design, (1.0, 0.0))
    r = -np.expm1(-gaps / 50) / 2
    expected = a * r / (1 + b * r)
    telling = (gaps < CLOSE_CM) & (compared >= 20)
    share = differing[telling] / compared[telling]
    return bool(telling.sum() >= 4 and np.mean(share > np.maximum(0.28, expected[telling] + 0.15)) > 0.25)
