"""Screen every SNP and gene for every training set, in one pass over the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.jit import kernel
from hpcnet.phenotype.bayes_factors import multinomial_lbf, normal_gamma_lbf, shift_lbf
from hpcnet.phenotype.moments import call_moments, cell_masks, level_moments, rank_moments
from hpcnet.phenotype.scaling import as_calls
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.splits import Splits

BLOCK_VALUES = 1 << 23  # of a task, rounded to whole chunks of the store
TILE_MOMENTS = 1 << 16  # of a step within it, so that they stay in the cache
MOST_IN_A_TILE = 320  # variables; not a power of two, whose rows would compete for the same cache lines


@dataclass(frozen=True)
class Matrices:
    """(variable, sample) arrays, in a store or in memory. The SNPs are numbered first."""

    genotypes: Any
    expression: Any
    samples: Array  # the columns that are the cohort, in rising order
    genes: Array | None = None  # the rows of `expression` to use, if not all
    states: int = 3  # of a genotype
    transform: Callable[[Array], Array] | None = None  # of expression, value by value

    @property
    def snps(self) -> int:
        return 0 if self.genotypes is None else self.genotypes.shape[0]


def screen(data: Matrices, splits: Splits, settings: Settings, engine: Engine) -> Arrays:
    """Score all variables, and keep the best of each training set with their values.

    `lbf` (the paper's score) and `shift_lbf` are of every variable, in the whole cohort. `variables` are the
    kept ones, in order, with their `scores` (fit x part, variable), and their `calls` or `levels`.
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
        split_every=32,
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
        scores, lbf, shift = self._score(block)
        kept = _best(scores, self.settings.shortlist)
        values = (
            block[kept] if len(self.samples) == block.shape[1] else block[kept].take(self.samples, axis=1)
        )
        none = values[:0]
        return _box(
            {
                "lbf": lbf,
                "shift_lbf": shift,
                "variables": self.first + block_info[0]["array-location"][0][0] + kept,
                "scores": scores.take(kept, axis=1),
                "calls": values if self.snps else none.astype(np.int8),
                "levels": none.astype(np.float32) if self.snps else values,
            }
        )

    def _score(self, block: Array) -> tuple[Array, Array, Array]:
        """The method's score in every training set, and both scores in the whole cohort."""
        splits = self.splits
        sets = len(splits.cells) * splits.parts
        paper_lbf = partial(multinomial_lbf, states=self.states) if self.snps else normal_gamma_lbf
        lbf, threshold = paper_lbf if self.settings.paper else shift_lbf, self.settings.threshold(self.snps)
        scores, whole = np.empty((sets, len(block)), np.float32), np.empty((1, splits.classes, 3, len(block)))
        tally = self._tally(block.shape[1])
        height = min(max(64, TILE_MOMENTS // (sets * splits.classes * 3) // 64 * 64), MOST_IN_A_TILE)
        for start in range(0, len(block), height):
            tile = slice(start, start + height)
            moments = tally(block[tile]).reshape(sets, splits.classes, 3, -1)
            _keep_above(lbf(moments), float(threshold), scores, start)
            whole[..., tile] = moments[:1]
        return scores, paper_lbf(whole)[0], shift_lbf(whole)[0]

    def _tally(self, width: int) -> Callable[[Array], Array]:
        """Samples outside the cohort are left out of every fit, which spares copying the block's columns."""
        splits = self.splits
        cells, labels = np.zeros((len(splits.cells), width), np.int8), np.zeros(width, int)
        cells[:, self.samples], labels[self.samples] = splits.cells, splits.labels
        if self.snps:
            return partial(call_moments, masks=cell_masks(cells, labels, splits.classes), parts=splits.parts)
        moments = rank_moments if self.settings.rank else level_moments
        return partial(moments, cells=cells, labels=labels, classes=splits.classes, parts=splits.parts)


@kernel
def _keep_above(lbf: Array, threshold: float, scores: Array, start: int) -> None:
    for training_set in range(len(lbf)):
        given, kept = lbf[training_set], scores[training_set, start:]
        for v in range(len(given)):
            kept[v] = given[v] if given[v] > threshold else -np.inf


def _best(scores: Array, count: int) -> Array:
    """The variables that are among the `count` best of any training set, with any that tie for last."""
    passed = np.flatnonzero(scores.max(0, initial=-np.inf) > -np.inf)
    if len(passed) <= count:
        return passed
    kept = np.zeros(scores.shape[1], bool)
    for row in scores:
        above = row[row > -np.inf]
        kept |= row >= np.partition(above, -count)[-count] if len(above) > count else row > -np.inf
    return np.flatnonzero(kept)


def _merge(count: int, boxes: Array, axis: Any = None, keepdims: bool = True) -> Array:
    if boxes.size <= 1:
        return boxes
    lists = boxes.ravel()
    scores = np.hstack([found["scores"] for found in lists])
    kept = np.zeros(scores.shape[1], bool)
    kept[_best(scores, count)] = True
    masks = np.split(kept, np.cumsum([len(found["variables"]) for found in lists[:-1]]))
    pieces = [
        {
            "lbf": found["lbf"],
            "shift_lbf": found["shift_lbf"],
            "variables": found["variables"][mask],
            "calls": found["calls"][mask[: len(found["calls"])]],
            "levels": found["levels"][mask[len(found["calls"]) :]],
        }
        for found, mask in zip(lists, masks, strict=True)
    ]
    merged = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return _box(merged | {"scores": scores.compress(kept, axis=1)})


def _box(content: Arrays) -> Array:
    return np.full((1, 1), content, object)
