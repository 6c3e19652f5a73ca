"""The scale on which expression is modelled, and how `auto` chooses it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.store import Study, row_blocks

log = logging.getLogger("hpcnet")

TRANSFORMS = ("auto", "none", "log", "rank")
# A handful of columns, or those of a cross file, are phenotypes, which are analysed as they were measured.
MIN_GENES, MIN_GENES_OF_A_CROSS_FILE = 20, 500
LARGEST_LOGARITHM = 30


@dataclass(frozen=True)
class Scale:
    """`name` is none, log or rank. `depths` holds each sample's sequencing depth, to be divided out first."""

    name: str
    reason: str = ""
    offset: float = 0.0  # added before the logarithm
    depths: Array | None = None
    unlogged: bool = False  # as judged by `auto`

    def apply(self, block: Array, samples: Array) -> Array:
        """Transform rows that hold these samples of the study."""
        if self.name == "rank":
            return rank_normal(self._per_depth(block, samples))
        return self.comparable(block, samples)

    def comparable(self, block: Array, samples: Array) -> Array:
        """Values whose variances can be compared between genes, as those of ranks cannot."""
        if self.name != "log" and not self.unlogged:
            return block
        return np.asarray(np.log2(np.maximum(self._per_depth(block, samples), 0) + np.float32(self.offset)))

    def _per_depth(self, block: Array, samples: Array) -> Array:
        return block if self.depths is None else block / self.depths[samples]


def choose_scale(study: Study, transform: str = "auto") -> Scale:
    """Decided on the whole study, so that a gene's scale does not depend on which others were selected."""
    if transform not in TRANSFORMS:
        raise InputError(f"--transform is {transform!r}. Choose from {', '.join(TRANSFORMS)}.")
    if transform == "none":
        return Scale("none")
    genes, surveyed = study.expression.shape[0], study.survey
    enough = genes >= (MIN_GENES_OF_A_CROSS_FILE if study.attributes["are_phenotypes"] else MIN_GENES)
    unlogged = enough and _is_unlogged(surveyed, study.attributes["are_phenotypes"])
    depths = _depths(surveyed) if unlogged and _are_counts(surveyed) else None
    if transform != "auto":
        if depths is not None:
            log.warning("These look like raw counts. Only --transform auto corrects for sequencing depth.")
        offset = _offset(study, refuse_negative=transform == "log") if unlogged or transform == "log" else 0
        return Scale(transform, offset=offset, unlogged=unlogged)
    if not unlogged:
        return Scale("none", "the values do not look like counts or unlogged intensities")
    what = "the values are unlogged" if depths is None else "counts, divided by each sample's depth"
    scale = Scale("log", what, _offset(study, refuse_negative=False), depths, unlogged=True)
    logged = scale.apply(surveyed, np.arange(surveyed.shape[1]))
    if np.nanmin(surveyed) < 0 or np.mean(np.abs(_skewness(logged)) > 1.5) > 0.1:
        return replace(scale, name="rank", reason=f"{what}; logarithms would not make them near normal")
    return scale


def rank_normal(values: Array) -> Array:
    """Each row's normal scores, at the quantiles (rank - 1/2) / n. Ties share their mean rank."""
    from scipy.special import ndtri

    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    places = np.arange(values.shape[1], dtype=np.int32)
    changes = ordered[:, 1:] != ordered[:, :-1]
    edge = np.ones((len(values), 1), bool)
    first = np.maximum.accumulate(np.where(np.hstack([edge, changes]), places, 0), axis=1)
    last = np.minimum.accumulate(np.where(np.hstack([changes, edge]), places, len(places))[:, ::-1], axis=1)[
        :, ::-1
    ]
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    scores = np.empty(values.shape, np.float32)
    for count in np.unique(counts):
        # One table of quantiles serves all rows with as many values; missing ones sort last and get NaN.
        table = np.full(2 * len(places), np.nan, np.float32)
        table[: 2 * count] = ndtri(np.arange(1, 2 * count + 1) / (2 * max(count, 1)))
        rows = counts == count
        scores[rows] = table[first[rows] + last[rows]]
    result = np.empty_like(scores)
    np.put_along_axis(result, order, scores, axis=1)
    return result


def _is_unlogged(values: Array, are_phenotypes: bool) -> bool:
    """Raw abundances are large, and are counts, skewed, or spread in proportion to their level."""
    if len(values) < 2 or np.nanmax(values) <= LARGEST_LOGARITHM:
        return False
    if are_phenotypes and np.isnan(values).mean() > 0.05:
        return False  # a collection of traits, each measured in some of the lines
    if _are_counts(values):
        return True
    means, spreads = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    levels = np.log(np.abs(means) + 1e-3 * spreads)
    proportional = np.ptp(levels) > np.log(10) and np.corrcoef(levels, np.log(spreads))[0, 1] > 0.7
    skewness = float(np.median(_skewness(values)))
    if np.nanmin(values) >= 0:
        return bool(skewness > (0.05 if proportional else 0.3))
    # Old arrays subtract a background, which leaves some intensities below zero.
    return bool(not are_phenotypes and proportional and skewness > 0.2 and np.nanmax(means) > 1000)


def _are_counts(values: Array) -> bool:
    """Estimated counts (RSEM, Salmon) are whole numbers wherever a gene's reads are unambiguous."""
    positive = values[values > 0]
    return bool(np.nanmin(values) >= 0 and np.mean(positive % 1 == 0) > 0.3)


def _depths(counts: Array) -> Array:
    """The median, over well-expressed genes, of a sample's count relative to the gene's geometric mean."""
    means = np.nanmean(counts, axis=1)
    expressed = counts[means >= min(10, np.median(means))]
    logs = np.log(expressed + 0.5)
    ratios = logs - np.nanmean(logs, axis=1, keepdims=True)
    ratios[:, np.isnan(ratios).all(axis=0)] = 0
    depths = np.nanmedian(ratios, axis=0)
    return np.asarray(np.exp(depths - depths.mean()), np.float32)


def _skewness(values: Array) -> Array:
    centred = values.astype(np.float64) - np.nanmean(values, axis=1, keepdims=True)
    squares = centred * centred
    return np.asarray(np.nanmean(squares * centred, axis=1) / (np.nanmean(squares, axis=1) ** 1.5 + 1e-300))


def _offset(study: Study, refuse_negative: bool) -> float:
    """0 if every value has a logarithm, and otherwise 1."""
    offset = 0.0
    for rows, block in row_blocks(study.expression, np.arange(study.expression.shape[0])):
        if refuse_negative and len(found := np.argwhere(block < 0)):
            row, column = found[0]
            raise InputError(
                f"{study.path}: {study.genes.index[rows][row]} is {block[row, column]:g} in sample "
                f"{study.samples[column]}, which has no logarithm. Use --transform none or rank."
            )
        offset = max(offset, float((block <= 0).any()))
    return offset
