"""Which markers are worth proposing as parents."""

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import TARGET_TILE, scatter_rows
from hpcnet.bayesnet.joint.design import Design
from hpcnet.bayesnet.joint.space import CIS, TRANS, new_links
from hpcnet.cluster.engine import Engine

LOCI_A_GENE = 4
LEAST_LOCUS_Z = 2.8
DOMINANCE_COST = 2.0  # in log likelihood


def cis_links(design: Design) -> Array:
    target = np.flatnonzero(design.own_marker >= 0)
    return _marker_links(design, target, design.own_marker[target], CIS, 0.0)


def trans_links(engine: Engine, stage: str, design: Design, signal: Array) -> Array:
    """Each gene's best loci, one a chromosome. The peak marker gets its whole locus's prior mass."""
    if not design.genome_markers or not design.markers:
        return new_links(np.empty(0), np.empty(0), TRANS)
    tiles = -(-design.genes // TARGET_TILE)
    shared = signal, design.additive, design.dominance, design.chromosome_start, design.degrees_of_freedom
    loci = scatter_rows(engine, stage, _loci_task, shared, tiles, batch=4)
    return _marker_links(
        design, loci["gene"], loci["marker"], TRANS, np.log(loci["width"] / design.genome_markers)
    )


def _marker_links(
    design: Design, target: Array, marker: Array, kind: int, log_weight: Array | float
) -> Array:
    row = 2 * design.genes + marker
    curves = [-1, row + design.markers] if len(design.dominance) else [-1]
    return np.concatenate([new_links(target, row, kind, curve, log_weight) for curve in curves])


def _loci_task(shared: tuple[Array, Array, Array, Array, int], start: int, stop: int) -> Arrays:
    tiles = [_tile_loci(tile * TARGET_TILE, *shared) for tile in range(start, stop)]
    return {name: np.concatenate([tile[name] for tile in tiles]) for name in tiles[0]}


def _tile_loci(
    first: int, signal: Array, additive: Array, dominance: Array, bounds: Array, freedom: int
) -> Arrays:
    genes = signal[first : first + TARGET_TILE]
    shape = len(genes), len(bounds) - 1
    height, width, peak = np.empty(shape), np.empty(shape), np.empty(shape, np.int64)
    for chromosome in range(shape[1]):
        markers = slice(bounds[chromosome], bounds[chromosome + 1])
        explained = np.square(genes @ additive[markers].T)
        likelihood = _log_likelihood_ratio(explained, freedom)
        if len(dominance):
            explained += np.square(genes @ dominance[markers].T)
            likelihood = np.maximum(likelihood, _log_likelihood_ratio(explained, freedom) - DOMINANCE_COST)
        top = height[:, chromosome] = likelihood.max(axis=1)
        peak[:, chromosome] = markers.start + likelihood.argmax(axis=1)
        width[:, chromosome] = np.exp(likelihood - top[:, None]).sum(axis=1)
    best = np.argsort(-height, axis=1, kind="stable")[:, :LOCI_A_GENE]
    gene, place = np.nonzero(2 * np.take_along_axis(height, best, 1) > LEAST_LOCUS_Z**2)
    chosen = gene, best[gene, place]
    return {"gene": first + gene, "marker": peak[chosen], "width": width[chosen]}


def _log_likelihood_ratio(explained: Array, freedom: int) -> Array:
    return -freedom / 2 * np.log1p(-np.minimum(explained, 0.9999))
