"""Which markers the equations may use, and which of them may be each gene's own eQTL."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl import placement
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import residuals
from hpcnet.sem.pools import gather_pools
from hpcnet.sem.screen import unique_parts
from hpcnet.sem.tiles import TILE, scatter_tiles

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

MOST_MARKERS = 10_000  # up to this many, every marker is open to every gene

_CHI_SQUARE = 6.63  # p = 0.01; a window of m variants adds 2 log m
_PROMISING = 4.0  # a variant this far short of that may still pass once the gene's parents are in
_FEW_VARIANTS = 5
_BLOCK = 2048  # variants read at once


@dataclass(frozen=True)
class Instruments:
    """Rows of the genome. `own` and `own_cost` are as in `System`; `shared` are open to all genes."""

    own: Array
    own_cost: Array
    shared: Array

    def one_each(self, chosen: Array) -> Instruments:
        """One marker a gene and none besides, as in the paper: the `chosen` one, or else the first."""
        own = np.where(chosen >= 0, chosen, self.own[:, 0])
        return Instruments(own[:, None], self.own_cost, self.shared[:0])


def find_instruments(data: Dataset, genome: Genome, given: Array, engine: Engine) -> Instruments:
    """`given` is (genes, any) marker rows, padded with -1. Genes with none get those at their position."""
    listed = (given >= 0).any(axis=1)
    placed = placement.is_placed(genome.markers, data.genes) & ~listed
    near, tests = np.full((len(given), 3), -1), np.ones(len(given))
    if placed.any() and genome.is_cross:
        near[placed], tests[placed] = _flanking(genome, genome.nearest(data.genes[placed])), 2
    elif placed.any():
        near, tests = _best_in_cis(data, genome, placed, engine)
    own = gather_pools([given, near], len(genome), max(3, given.shape[1]))
    own_cost = np.select([listed, placed], [0, _CHI_SQUARE + 2 * np.log(tests)], np.inf)
    return Instruments(own, own_cost, _shared(data, genome, np.isinf(own_cost), engine))


def _shared(data: Dataset, genome: Genome, unplaced: Array, engine: Engine) -> Array:
    """Markers for hotspots, and for the genes that have no position."""
    if len(genome) <= MOST_MARKERS or genome.is_cross:
        return np.arange(0, len(genome), -(-len(genome) // MOST_MARKERS))
    if unplaced.mean() < 0.5:
        return np.arange(0)
    from hpcnet.eqtl.mapping import map_eqtls

    strongest = map_eqtls(data, genome, engine).drop_duplicates("gene")
    return np.unique(genome.markers.index.get_indexer(strongest["marker"]))


def _flanking(genome: Genome, nearest: Array) -> Array:
    rows = np.clip(nearest[:, None] + [0, -1, 1], 0, len(genome) - 1)
    chrom = genome.markers["chrom"].to_numpy()
    return np.where((nearest >= 0)[:, None] & (chrom[rows] == chrom[nearest, None]), rows, -1)


@dataclass(frozen=True)
class _CisSearch:
    genome: Genome
    covariates: Array
    views: Array  # (2, gene, sample)
    bounds: Array  # (2, gene) rows of the genome
    nearest: Array
    order: Array  # the genes to search, along the genome


def _best_in_cis(data: Dataset, genome: Genome, wanted: Array, engine: Engine) -> tuple[Array, Array]:
    """Up to three variants near each wanted gene, likeliest first, and how many its window holds.

    A gene's own variant can drown in what the gene inherits from upstream, so the window is searched
    twice: for what the other genes do not explain of the gene, and for the gene as it is.
    """
    window = placement.cis_window(None, is_cross=False)
    bounds = placement.cis_rows(genome.markers, genome.chromosomes, data.genes, window)
    tests = np.maximum(bounds[1] - bounds[0], 1)
    nearest = np.where(wanted & (bounds[1] > bounds[0]), genome.nearest(data.genes), -1)
    near = np.full((len(wanted), 3), -1)
    near[:, 2] = np.where((tests <= _FEW_VARIANTS) | (len(genome) <= MOST_MARKERS), nearest, -1)
    order = np.flatnonzero((nearest >= 0) & (tests > 1))
    if len(order):
        order = order[np.argsort(bounds[0, order], kind="stable")]
        plain = residuals(data.expression, data.covariates).values
        search = _CisSearch(
            genome, data.covariates, np.stack([unique_parts(plain), plain]), bounds, nearest, order
        )
        best = scatter_tiles(engine, "own eQTLs", _search_tile, search, len(order))
        promising = best["evidence"] > _CHI_SQUARE + 2 * np.log(tests[order, None]) - _PROMISING
        near[order, :2] = np.where(promising, best["row"], -1)
    return near, tests


def _search_tile(search: _CisSearch, tile: int) -> Arrays:
    genes = search.order[tile * TILE : (tile + 1) * TILE]
    low, high = search.bounds[:, genes]
    covered = np.unique(np.concatenate([np.arange(*span) for span in zip(low, high, strict=True)]))
    best, best_row = np.zeros((2, len(genes))), np.full((2, len(genes)), -1)
    for start in range(0, len(covered), _BLOCK):
        rows = covered[start : start + _BLOCK]
        here = np.flatnonzero((low <= rows[-1]) & (high > rows[0]))
        variants = residuals(search.genome.additive(rows), search.covariates).values
        evidence = variants.shape[1] * (search.views[:, genes[here]] @ variants.T) ** 2
        # Beforehand, the variant at the gene is taken to be as likely as all the others together.
        evidence += (rows == search.nearest[genes[here], None]) * 2 * np.log(high - low)[here, None]
        evidence *= (rows >= low[here, None]) & (rows < high[here, None])
        strongest = evidence.max(axis=2)
        best_row[:, here] = np.where(
            strongest > best[:, here], rows[evidence.argmax(axis=2)], best_row[:, here]
        )
        best[:, here] = np.maximum(best[:, here], strongest)
    return {"evidence": best.T, "row": best_row.T}
