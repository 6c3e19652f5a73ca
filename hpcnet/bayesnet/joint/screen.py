"""Which parents are worth proposing. `signal` is the genes themselves, or what their parents leave unexplained."""

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import TARGET_TILE, scatter_rows, top_partners
from hpcnet.bayesnet.joint.design import Design, unit_rows
from hpcnet.bayesnet.joint.space import CIS, GENE, TRANS, new_links, pair_keys
from hpcnet.cluster.engine import Engine
from hpcnet.jit import vector_kernel

SMALL_NETWORK = 24  # up to this many genes, every pair is a candidate
LEAST_Z = 2.5
LEAST_CURVE_Z = 2.0
LOCI_A_GENE = 4
LEAST_LOCUS_Z = 2.8
DOMINANCE_COST = 2.0  # in log likelihood


def gene_pairs(
    engine: Engine,
    stage: str,
    design: Design,
    signal: Array,
    sources: Array,
    count: int,
    least_z: float = LEAST_Z,
) -> Array:
    """Rows of (target, source): for each target, the `count` best rows of `sources` that pass a lenient test."""
    if design.genes <= SMALL_NETWORK:
        return np.argwhere(~np.eye(design.genes, dtype=bool))
    partners, strength = top_partners(engine, stage, signal, sources, count)
    target, place = np.nonzero(strength * design.degrees_of_freedom > least_z**2)
    return np.column_stack([target, partners[target, place]])


def gene_links(design: Design, signal: Array, pairs: Array) -> Array:
    """Both directions of each pair, so that edges can turn, and a curved form where the square may matter."""
    both = np.concatenate([pairs, pairs[:, ::-1]])
    target, source = both[np.unique(pair_keys(*both.T), return_index=True)[1]].T
    curve = pair_products(signal, target, design.squares, source)
    curved = curve**2 * design.degrees_of_freedom > LEAST_CURVE_Z**2
    return np.concatenate(
        [
            new_links(target, source, GENE),
            new_links(target[curved], source[curved], GENE, design.genes + source[curved]),
        ]
    )


def cis_links(design: Design) -> Array:
    target = np.flatnonzero(design.own_marker >= 0)
    return _marker_links(design, target, design.own_marker[target], CIS, 0.0)


def trans_links(engine: Engine, stage: str, design: Design, signal: Array) -> Array:
    """Each gene's best loci, one a chromosome. The peak marker stands for its locus, and gets its prior mass."""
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
    signal, *genome = shared
    tiles = [_tile_loci(signal, tile * TARGET_TILE, *genome) for tile in range(start, stop)]
    return {name: np.concatenate([tile[name] for tile in tiles]) for name in tiles[0]}


def _tile_loci(
    signal: Array, first: int, additive: Array, dominance: Array, bounds: Array, freedom: int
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


def blended(design: Design, angle: Array | float) -> Array:
    """Each gene's activity at this angle between its transcript and its own genotype."""
    angle = np.where(design.own_marker >= 0, angle, 0).astype(np.float32)[:, None]
    return unit_rows(np.cos(angle) * design.expression + np.sin(angle) * design.columns[design.own_row])


@vector_kernel
def pair_products(rows: Array, chosen: Array, other_rows: Array, others: Array) -> Array:
    """The dot product of rows[chosen[i]] and other_rows[others[i]]."""
    products = np.zeros(len(chosen))
    for pair in range(len(chosen)):
        one, other, total = rows[chosen[pair]], other_rows[others[pair]], 0.0
        for sample in range(len(one)):
            total += one[sample] * other[sample]
        products[pair] = total
    return products
