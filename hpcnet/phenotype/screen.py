"""Screen every SNP and gene for every training set, in one pass over the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.phenotype.bayes_factors import multinomial_lbf, normal_gamma_lbf, shift_lbf
from hpcnet.phenotype.moments import call_moments, cell_masks, level_moments, rank_moments
from hpcnet.phenotype.scaling import as_calls
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.splits import Splits

BLOCK_VALUES = 1 << 23  # of a task, rounded to whole chunks of the store
TILE_MOMENTS = 1 << 16  # of a step within it, so that they stay in the cache


@dataclass(frozen=True)
class Matrices:
    """(variable, sample) arrays, in a store or in memory. Variables are numbered SNPs first, then genes."""

    genotypes: Any
    expression: Any
    samples: Array  # the columns that are the cohort
    genes: Array | None = None  # the rows of `expression` to use, if not all
    states: int = 3  # of a genotype
    transform: Callable[[Array], Array] | None = None  # of expression, value by value

    @property
    def snps(self) -> int:
        return 0 if self.genotypes is None else self.genotypes.shape[0]


def screen(data: Matrices, splits: Splits, settings: Settings, engine: Engine) -> Arrays:
    """Score all variables, and keep the best of each training set with their values.

    `lbf` (the paper's score) and `shift_lbf` are of every variable, in the whole cohort. `variables` are the
    kept ones, in order; `scores` (fit x part, variable) and `values` (variable, sample) belong to them.
    """
    import dask.array as da

    lists, first = [], 0
    for matrix, rows, snps in ((data.genotypes, None, True), (data.expression, data.genes, False)):
        if matrix is None:
            continue
        chunk = getattr(matrix, "chunks", (1,))[0]
        height = chunk * max(1, BLOCK_VALUES // (chunk * matrix.shape[1]))
        array = da.from_array(matrix, (height, -1), name=False, inline_array=True, meta=np.empty((0, 0)))
        array = array if rows is None else array[rows]
        task = _Block(snps, first, data.samples, data.states, data.transform, splits, settings)
        boxes = (1,) * array.numblocks[0], (1,)
        lists.append(array.map_blocks(task, chunks=boxes, meta=np.empty((0, 0), object), token="screen"))
        first += len(array)
    merge = partial(_merge, settings.shortlist)
    whole = da.reduction(
        da.concatenate(lists),
        merge,
        merge,
        axis=0,
        keepdims=True,
        dtype=object,
        split_every=8,
        meta=np.empty((0, 0), object),
    )
    return engine.compute("screen blocks", whole)[0].item()


@dataclass(frozen=True)
class _Block:
    """Turns a block of a matrix into its shortlist, in a box that Dask takes for one element."""

    snps: bool
    first: int
    samples: Array
    states: int
    transform: Callable[[Array], Array] | None
    splits: Splits
    settings: Settings

    def __call__(self, block: Array, block_info: Any = None) -> Array:
        block = as_calls(block) if self.snps else self.transform(block) if self.transform else block
        found = self._score(block)
        kept = _best(found["scores"], self.settings.shortlist)
        values = block[kept][:, self.samples].astype(np.float32)
        if self.snps:
            values[(values < 0) | (values > 2)] = np.nan
        start = self.first + block_info[0]["array-location"][0][0]
        return _box(found | {"variables": start + kept, "scores": found["scores"][:, kept], "values": values})

    def _score(self, block: Array) -> Arrays:
        splits, paper = self.splits, self.settings.paper
        sets = len(splits.cells) * splits.parts
        scores = np.empty((sets, len(block)), np.float32)
        lbf, shift = np.empty((2, len(block)))
        paper_lbf = partial(multinomial_lbf, states=self.states) if self.snps else normal_gamma_lbf
        tally = self._tally(block.shape[1])
        height = max(64, TILE_MOMENTS // (sets * splits.classes * 3) // 64 * 64)
        for start in range(0, len(block), height):
            tile = slice(start, start + height)
            moments = tally(block[tile]).reshape(sets, splits.classes, 3, -1)
            by_paper = paper_lbf(moments if paper else moments[:1])
            by_shift = shift_lbf(moments[:1] if paper else moments)
            scores[:, tile], lbf[tile], shift[tile] = (
                by_paper if paper else by_shift,
                by_paper[0],
                by_shift[0],
            )
        np.copyto(scores, -np.inf, where=~(scores > self.settings.threshold(self.snps)))
        return {"lbf": lbf, "shift_lbf": shift, "scores": scores}

    def _tally(self, width: int) -> Callable[[Array], Array]:
        """Samples outside the cohort are left out of every fit, which spares copying the block's columns."""
        splits = self.splits
        cells, labels = np.zeros((len(splits.cells), width), np.int8), np.zeros(width, int)
        cells[:, self.samples], labels[self.samples] = splits.cells, splits.labels
        if self.snps:
            return partial(call_moments, masks=cell_masks(cells, labels, splits.classes), parts=splits.parts)
        moments = rank_moments if self.settings.rank else level_moments
        return partial(moments, cells=cells, labels=labels, classes=splits.classes, parts=splits.parts)


def _best(scores: Array, count: int) -> Array:
    """The variables that are among the `count` best of any training set, with any that tie for last."""
    passed = np.flatnonzero(scores.max(0, initial=-np.inf) > -np.inf)
    if len(passed) <= count:
        return passed
    scores = scores[:, passed]
    last = np.partition(scores, -count, axis=1)[:, -count, None]
    return passed[((scores >= last) & (scores > -np.inf)).any(0)]


def _merge(count: int, boxes: Array, axis: Any = None, keepdims: bool = True) -> Array:
    if boxes.size <= 1:
        return boxes
    lists = boxes.ravel()
    scores = np.hstack([found["scores"] for found in lists])
    kept = _best(scores, count)
    merged = {name: np.concatenate([found[name] for found in lists]) for name in lists[0] if name != "scores"}
    return _box(
        merged | {name: merged[name][kept] for name in ("variables", "values")} | {"scores": scores[:, kept]}
    )


def _box(content: Arrays) -> Array:
    return np.full((1, 1), content, object)
