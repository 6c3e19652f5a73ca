"""Reducing a tile of fits to its peaks. Genes and markers are numbered within the tile."""

from collections.abc import Iterable

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.eqtl.fit import Fit
from hpcnet.eqtl.significance import explained_at

SUPPORT_DROP = 1.5  # LOD
LOCUS_GAP = 1e6  # bp; in a population, significant variants this close are one locus

# `low` and `high` are the markers at the ends of the support interval.
PEAK = np.dtype(
    [(name, np.int64) for name in ("gene", "marker", "low", "high", "df")]
    + [(name, np.float64) for name in ("explained", "effect", "dominance")]
)


def chromosome_peaks(fit: Fit, chromosomes: Iterable[slice], least: Array, samples: Array) -> Array:
    """The highest point of each gene on each chromosome, if it explains at least `least`."""
    explained, found = fit.explained(), []
    for span in chromosomes:
        curves = explained[:, span]
        genes = np.flatnonzero(curves.max(axis=1) >= least)
        curves = curves[genes]
        top = curves.max(axis=1)
        inside = (1 - curves) * (1 - explained_at(SUPPORT_DROP, samples[genes]))[:, None] <= (1 - top)[
            :, None
        ]
        inside |= curves == top[:, None]
        # As in R/qtl, the interval reaches to the first marker on each side that is outside the drop.
        low = np.maximum(inside.argmax(axis=1) - 1, 0)
        high = curves.shape[1] - np.maximum(inside[:, ::-1].argmax(axis=1), 1)
        found.append(np.stack([genes, *(span.start + at for at in (curves.argmax(axis=1), low, high))]))
    genes, markers, low, high = np.hstack(found)
    return _described(fit, explained, genes, markers, low=low, high=high)


def passing_pairs(fit: Fit, least: Array, least_cis: Array, windows: Array) -> Array:
    """Every gene and marker that pass, by gene and then marker. `windows` is (2, gene), in columns."""
    candidates = np.flatnonzero(fit.strongest() >= np.minimum(least, least_cis))
    if not len(candidates):
        return np.empty(0, PEAK)
    fit = fit.take(candidates)
    explained = fit.explained()
    lenient = np.minimum(least, least_cis)[candidates, None].astype(explained.dtype)
    genes, markers = np.divmod(np.flatnonzero(explained >= lenient), explained.shape[1])
    start, stop = windows[:, candidates[genes]]
    needed = np.where(
        (start <= markers) & (markers < stop), *(cut[candidates[genes]] for cut in (least_cis, least))
    )
    kept = explained[genes, markers] >= needed
    pairs = _described(fit, explained, genes[kept], markers[kept], low=markers[kept], high=markers[kept])
    pairs["gene"] = candidates[pairs["gene"]]
    return pairs


def merge_loci(peaks: Array, coordinates: Array) -> Array:
    """Keep the strongest of each run of a gene's peaks. Merging tiles first gives the same result."""
    if not len(peaks):
        return peaks
    peaks = peaks[np.lexsort((peaks["low"], peaks["gene"]))]
    apart = ~(np.abs(coordinates[peaks["low"][1:]] - coordinates[peaks["high"][:-1]]) <= LOCUS_GAP)
    first = np.concatenate([[True], apart | (np.diff(peaks["gene"]) != 0)])
    starts = np.flatnonzero(first)
    leads = peaks[np.lexsort((-peaks["explained"], np.cumsum(first)))[starts]]
    leads["low"], leads["high"] = peaks["low"][starts], np.maximum.reduceat(peaks["high"], starts)
    return leads


def _described(fit: Fit, explained: Array, genes: Array, markers: Array, **interval: Array) -> Array:
    values: Arrays = {"gene": genes, "marker": markers, "explained": explained[genes, markers], **interval}
    peaks = np.empty(len(genes), PEAK)
    for name, column in (values | fit.effects(genes, markers)).items():
        peaks[name] = column
    return peaks[peaks["df"] > 0]
