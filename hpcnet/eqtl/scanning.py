"""The scan as a Dask array operation: blocks of genotypes go in, and only their peaks come out."""

import hashlib
import math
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

PIECE_FLOPS = 2e12  # between checkpoints: a few seconds of one core
PIECES = 64  # at most
BLOCKS_A_CORE = 4  # handed out at a time, so that workers seldom wait for the last one
COST = {"hk": 1, "kinship": 8, "em": 5000}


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

    def digest(self) -> str:
        """Of every setting that a resumed run may change. Checkpoints are found by it."""
        thresholds = np.array([self.lod, self.cis_lod, self.coordinates is None], float)
        windows = self.windows if self.lod != self.cis_lod else self.windows[:0]
        settings = thresholds.tobytes() + windows.tobytes() + self.curves.tobytes()
        return hashlib.sha256(settings).hexdigest()[:12]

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

    def peaks(self, fit: Fit, rows: range, genes: Array, tested: Array) -> Array:
        """The peaks in one tile, numbered as in the study."""
        genome, samples = self.setup.genome, self.setup.residuals.counts[genes]
        least = explained_at(self.lod, samples) if np.isfinite(self.lod) else np.full(len(genes), np.inf)
        if genome.is_cross and genome.chromosome_at(rows):
            found = chromosome_peaks(fit, [part for _, part in genome.parts(rows)], least, samples)
        else:
            least_cis = np.where(self._overlaps(rows, genes), explained_at(self.cis_lod, samples), np.inf)
            found = passing_pairs(fit, least, least_cis, self.windows[:, genes] - rows.start)
            found = found[tested[found["marker"]]]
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


def run_search(search: Search, engine: Engine, stage: str) -> Arrays:
    """The `peaks`, the `curves` as variance explained (position, gene), and which positions were `tested`."""
    genome, blocks = search.setup.genome, search.setup.blocks()
    genotypes = da.from_array(genome.stored, chunks=(tuple(map(len, blocks)), -1), name=False)
    # One element a block: the number of peaks is not known in advance.
    results = da.map_blocks(
        _scan_block,
        genotypes,
        engine.share(search),
        chunks=(1, 1),
        meta=np.empty((0, 0), object),
        name=f"peaks-{uuid.uuid4().hex}",
    )
    size = math.ceil(len(blocks) / _piece_count(search))
    pieces = [results[start : start + size] for start in range(0, len(blocks), size)]
    labels = [f" {number + 1} of {len(pieces)}" if len(pieces) > 1 else "" for number in range(len(pieces))]
    ready: dict[int, Array] = {}

    def compute(number: int) -> Arrays:
        # Pieces follow from the job alone, so any workers can resume it. Many workers take several at once.
        if number not in ready:
            together = pieces[number : number + math.ceil(BLOCKS_A_CORE * engine.workers.cores / size)]
            ready.update(enumerate(engine.compute(stage + labels[number], *together), number))
        return _joined(list(ready.pop(number)[:, 0]))

    name, key = f"{stage} peaks", search.digest()
    whole = _joined(
        [engine.stage(name + label, partial(compute, number), key) for number, label in enumerate(labels)]
    )
    return whole | {"peaks": search.merged(whole["peaks"])}


def _piece_count(search: Search) -> int:
    setup = search.setup
    genes = len(search.genes) if np.isfinite(search.lod) else len(search.curves)
    cost = COST["kinship" if setup.kinship else setup.method]
    flops = 2 * len(setup.genome) * len(setup.genome.samples) * genes * cost
    return int(np.clip(flops // PIECE_FLOPS, 1, PIECES))


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _scan_block(stored: Array, search: Search, block_info: dict) -> Array:
    result = np.empty((1, 1), object)
    result[0, 0] = scan_rows(search, range(*block_info[0]["array-location"][0]), stored)
    return result


def scan_rows(search: Search, rows: range, stored: Array) -> Arrays:
    """One block's part of what `run_search` returns."""
    setup, peaks = search.setup, [np.empty(0, PEAK)]
    curves = np.full((len(rows), len(search.curves)), np.nan, np.float32)
    tested = setup.tested(stored)
    for model in setup.models(rows, search.genes_at(rows, search.genes)):
        for tile in setup.tiles(rows):
            if not len(wanted := search.genes_at(tile, model.genes)):
                continue
            part = slice(tile.start - rows.start, tile.stop - rows.start)
            design = model.design(tile, stored[part])
            for genes in model.batches(search.screened(model, design, tile, wanted), setup.batch_size(tile)):
                fit = model.fit(design, genes)
                peaks.append(search.peaks(fit, tile, genes, tested[part]))
                if len(drawn := np.flatnonzero(np.isin(genes, search.curves))):
                    curves[part, np.searchsorted(search.curves, genes[drawn])] = fit.take(drawn).explained().T
    return {"peaks": np.concatenate(peaks), "curves": curves, "tested": tested}
