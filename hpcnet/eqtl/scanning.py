"""The scan as a Dask array operation: blocks of genotypes go in, and only their peaks come out."""

import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.fit import Fit
from hpcnet.eqtl.models import Model, Setup
from hpcnet.eqtl.peaks import PEAK, chromosome_peaks, merge_loci, passing_pairs
from hpcnet.eqtl.regression import Regression
from hpcnet.eqtl.significance import explained_at

PIECE_FLOPS = 2e12  # for each core between checkpoints: about ten seconds
PIECES = 32  # at most, so that workers seldom wait for the end of one
COST = {"hk": 1, "em": 1000}


@dataclass(frozen=True)
class Search:
    """What a scan keeps."""

    setup: Setup
    genes: Array
    lod: float
    cis_lod: float
    windows: Array  # (2, gene): the rows at which `cis_lod` holds
    coordinates: Array | None = None  # of the markers, if a locus is to be one peak
    curves: Array = field(default_factory=lambda: np.empty(0, np.intp))  # genes that keep every position

    def genes_at(self, rows: range, genes: Array) -> Array:
        """Those of `genes` that could have a result in `rows`."""
        if np.isfinite(self.lod):
            return genes
        return genes[self._singled_out(rows, genes)]

    def screened(self, model: Model, design: Any, rows: range, genes: Array) -> Array:
        """`genes` without most of those that have no peak in this tile of a population."""
        if self.setup.genome.is_cross or not isinstance(model, Regression) or not np.isfinite(self.lod):
            return genes
        possible = model.may_explain(design, explained_at(self.lod, self.setup.residuals.counts))
        return genes[possible[genes] | self._singled_out(rows, genes)]

    def peaks(self, fit: Fit, rows: range, genes: Array) -> Array:
        """The peaks in one tile, numbered as in the study."""
        genome, samples = self.setup.genome, self.setup.residuals.counts[genes]
        least = explained_at(self.lod, samples) if np.isfinite(self.lod) else np.full(len(genes), np.inf)
        spans = [span for name, span in genome.chromosomes.items() if name and span.start in rows]
        if genome.is_cross and spans:
            local = [range(span.start - rows.start, span.stop - rows.start) for span in spans]
            found = chromosome_peaks(fit, local, least, samples)
        else:
            least_cis = np.where(self._overlaps(rows, genes), explained_at(self.cis_lod, samples), np.inf)
            found = passing_pairs(fit, least, least_cis, self.windows[:, genes] - rows.start)
        found["gene"] = genes[found["gene"]]
        for name in ("marker", "low", "high"):
            found[name] += rows.start
        return self.merged(found)

    def merged(self, peaks: Array) -> Array:
        return peaks if self.coordinates is None else merge_loci(peaks, self.coordinates)

    def _singled_out(self, rows: range, genes: Array) -> Array:
        return self._overlaps(rows, genes) | np.isin(genes, self.curves)

    def _overlaps(self, rows: range, genes: Array) -> Array:
        return (self.windows[0, genes] < rows.stop) & (self.windows[1, genes] > rows.start)


def run_search(search: Search, engine: Engine, stage: str) -> tuple[Array, Array]:
    """The peaks, and the variance explained along the genome for `search.curves`, NaN where not fitted."""
    genome, blocks = search.setup.genome, search.setup.blocks()
    genotypes = da.from_array(genome.stored, chunks=(tuple(map(len, blocks)), -1), name=False)
    shared = engine.share(search)
    # One element a block: the number of peaks is not known in advance.
    results = da.map_blocks(
        _scan_block,
        genotypes,
        shared,
        chunks=(1, 1),
        meta=np.empty((0, 0), object),
        name=f"peaks-{uuid.uuid4().hex}",
    )
    pieces = _pieces(search, len(blocks))
    found = []
    for number, piece in enumerate(pieces, 1):
        name = stage if len(pieces) == 1 else f"{stage}, part {number} of {len(pieces)}"
        found.append(engine.stage(name, partial(_compute, results[piece], engine, name)))
    whole = _joined(found)
    return search.merged(whole["peaks"]), whole["curves"].T


def _pieces(search: Search, blocks: int) -> list[slice]:
    """The blocks between checkpoints. They follow from the job alone, so that any workers can resume it."""
    setup = search.setup
    genes = len(search.genes) if np.isfinite(search.lod) else len(search.curves)
    flops = 2 * len(setup.genome) * len(setup.genome.samples) * genes * COST[setup.method]
    count = int(np.clip(flops // (2 * PIECE_FLOPS), 1, PIECES))
    size = 8 * -(-blocks // (8 * count))
    return [slice(start, start + size) for start in range(0, blocks, size)]


def _compute(results: da.Array, engine: Engine, stage: str) -> Arrays:
    (blocks,) = engine.compute(f"{stage}: blocks", results)
    return _joined(list(blocks[:, 0]))


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in ("peaks", "curves")}


def _scan_block(stored: Array, search: Search, block_info: dict) -> Array:
    result = np.empty((1, 1), object)
    result[0, 0] = scan_rows(search, range(*block_info[0]["array-location"][0]), stored)
    return result


def scan_rows(search: Search, rows: range, stored: Array) -> Arrays:
    """The peaks of one block, and its part of the curves as (position, gene)."""
    setup, peaks = search.setup, [np.empty(0, PEAK)]
    curves = np.full((len(rows), len(search.curves)), np.nan, np.float32)
    for model in setup.models(rows, search.genes_at(rows, search.genes)):
        for tile in setup.tiles(rows):
            if not len(wanted := search.genes_at(tile, model.genes)):
                continue
            part = slice(tile.start - rows.start, tile.stop - rows.start)
            design = model.design(tile, stored[part])
            for genes in model.batches(search.screened(model, design, tile, wanted), setup.batch_size(tile)):
                fit = model.fit(design, genes)
                peaks.append(search.peaks(fit, tile, genes))
                if len(drawn := np.flatnonzero(np.isin(genes, search.curves))):
                    curves[part, np.searchsorted(search.curves, genes[drawn])] = fit.take(drawn).explained().T
    return {"peaks": np.concatenate(peaks), "curves": curves}
