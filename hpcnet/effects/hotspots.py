"""Loci that more genes map to in trans than chance allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from hpcnet.arrays import Array
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import unit_rows

# Peaks are counted from each height, so that few strong targets can make a hotspot as many weak ones do.
HEIGHTS = np.array([4.0, 7.0, 12.0])
MOST_Q = 0.05
ALPHA = 0.05
FEWEST_TARGETS = 5
WINDOW = 0.8  # the genotype correlation with a hotspot's marker that bounds its window
# A peak beside the window is the same hotspot's, mapped less well, if it would lose little by moving there.
SHOULDER, SHOULDER_LOD_DROP = 0.5, 4.0
REACH = 500  # markers to either side that are looked at
MOST_WINDOWS = 3000  # a genome counts as no more windows than this, which keeps a population's test cautious


@dataclass(frozen=True)
class Hotspot:
    marker: int  # rows of the genome
    window: range
    targets: Array  # nodes
    p: float = 1.0  # corrected for the number of windows


def find_hotspots(eqtls: pd.DataFrame, nodes: pd.Index, genome: Genome) -> list[Hotspot]:
    """Cluster the trans peaks, and test each cluster against the Poisson rate outside all hotspots."""
    trans = eqtls[~eqtls["cis"].fillna(False) & (eqtls["lod"] >= HEIGHTS[0]) & (eqtls["q"] <= MOST_Q)]
    marker, gene = genome.markers.index.get_indexer(trans["marker"]), nodes.get_indexer(trans["gene"])
    lod = trans["lod"].to_numpy()
    clusters: list[tuple[Hotspot, Array, Array]] = []
    for rows in genome.chromosomes.values():
        here = (marker >= rows.start) & (marker < rows.stop)
        clusters += _clusters(genome, rows, marker[here], gene[here], lod[here])
    if not clusters:
        return []
    spots, inside, members = zip(*clusters, strict=True)
    counts, widths = np.array(inside), np.array([len(spot.window) for spot in spots])
    # Where markers are sparse a window has few of them, but it is no shorter on the genetic map.
    share = np.maximum(np.maximum(widths, np.median(widths)) / len(genome), 1 / MOST_WINDOWS)
    called = np.zeros(len(clusters), np.bool_)
    while True:
        elsewhere = _by_height(lod) - np.array(members)[called].sum(axis=0)
        background = np.maximum(elsewhere, 1) / max(1 - share[called].sum(), 0.5)
        tails = np.where(counts >= FEWEST_TARGETS, pdtrc(counts - 1, np.outer(share, background)), 1)
        p = np.minimum(tails.min(axis=1) * len(HEIGHTS) / share, 1)
        if not np.any((p <= ALPHA) & ~called):
            break
        called |= p <= ALPHA
    found = [replace(spots[place], p=float(p[place])) for place in np.flatnonzero(called)]
    return sorted(found, key=lambda hotspot: (-len(hotspot.targets), hotspot.marker))


def _clusters(
    genome: Genome, chromosome: range, marker: Array, gene: Array, lod: Array
) -> Iterator[tuple[Hotspot, Array, Array]]:
    """Take the window with most peaks, set its shoulders aside with it, and repeat.

    With each comes the number of peaks at each height, in the window and with the shoulders.
    """
    if len(marker) < FEWEST_TARGETS:
        return
    peaks, peak = np.unique(marker, return_inverse=True)
    genotypes = centred_genotypes(genome, peaks)
    linkage = np.abs(genotypes @ genotypes.T)
    # Weighing peaks by their linkage finds the middle of a cluster, and not its edge.
    weights = np.where(linkage >= WINDOW, linkage**4, 0)
    left = np.ones(len(marker), bool)
    while left.any():
        centre = int(np.argmax(weights @ np.bincount(peak[left], minlength=len(peaks)).astype(np.float32)))
        linked = np.where(left, linkage[centre, peak], 0)
        inside = _by_height(lod[linked >= WINDOW])
        if inside[0] < FEWEST_TARGETS:
            return
        members = (linked >= WINDOW) | ((linked >= SHOULDER) & (lod * (1 - linked**2) <= SHOULDER_LOD_DROP))
        window = _window(genome, chromosome, int(peaks[centre]))
        yield Hotspot(int(peaks[centre]), window, np.unique(gene[members])), inside, _by_height(lod[members])
        left &= ~members


def _by_height(lod: Array) -> Array:
    return np.asarray(np.sum(lod[:, None] >= HEIGHTS, axis=0))


def centred_genotypes(genome: Genome, rows: Array | range) -> Array:
    genotypes = genome.additive(rows)
    return unit_rows(genotypes - genotypes.mean(axis=1, keepdims=True))


def _window(genome: Genome, chromosome: range, marker: int) -> range:
    near = range(max(marker - REACH, chromosome.start), min(marker + REACH + 1, chromosome.stop))
    genotypes = centred_genotypes(genome, near)
    linked = np.flatnonzero(np.abs(genotypes @ genotypes[marker - near.start]) >= WINDOW)
    return range(near.start + linked[0], near.start + linked[-1] + 1)
