"""Count, sum and sum of squares of each variable in each class of each training set.

Moments are (fit, part, class, 3, variable). Only the cells of `Splits` are tallied; the training sets follow
from them by subtraction. The variable comes last so that the loops vectorise across variables, and a
variable's result does not depend on its neighbours.
"""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bits import popcount
from hpcnet.jit import kernel
from hpcnet.phenotype.scaling import normal_quantiles, normal_score


def cell_masks(cells: Array, labels: Array, classes: int) -> Array:
    """(fit, cell - 1, class, word): the samples of each cell and class, packed as calls are."""

    def packed(flags: Array) -> Array:
        words = _bit_planes(flags.reshape(-1, len(labels)).astype(np.int8))[1]
        return words.T.reshape(*flags.shape[:-1], -1)

    in_cell = packed(cells[:, None, :] == np.arange(1, cells.max() + 1)[:, None])
    return np.ascontiguousarray(in_cell[:, :, None, :] & packed(labels == np.arange(classes)[:, None]))


def call_moments(calls: Array, masks: Array, parts: int) -> Array:
    """Of (variable, sample) genotype calls. Anything but 0, 1 and 2 is missing."""
    moments = np.zeros((len(masks), parts, masks.shape[2], 3, len(calls)))
    _tally_calls(_bit_planes(np.ascontiguousarray(calls)), masks, moments)
    _cells_to_sets(moments.reshape(len(masks), parts, -1))
    return moments


def level_moments(levels: Array, cells: Array, labels: Array, classes: int, parts: int) -> Array:
    """Of (variable, sample) expression levels, with NaN for missing."""
    moments = np.zeros((len(cells), parts, classes, 3, len(levels)))
    _tally_levels(np.ascontiguousarray(levels.T, np.float32), cells, labels, moments)
    _cells_to_sets(moments.reshape(len(cells), parts, -1))
    return moments


def rank_moments(levels: Array, cells: Array, labels: Array, classes: int, parts: int) -> Array:
    """Of the normal scores of expression levels, ranked within each training set. A row is sorted once."""
    moments = np.zeros((len(cells), parts, classes, 3, len(levels)))
    order = np.argsort(levels, axis=1)
    _tally_ranks(np.take_along_axis(levels, order, 1), order, cells, labels, normal_quantiles(), moments)
    return moments


@kernel
def _tally_ranks(
    ordered: Array, order: Array, cells: Array, labels: Array, quantiles: Array, moments: Array
) -> None:
    samples = order.shape[1]
    first, past, below = (
        np.empty(samples, np.int64),
        np.empty(samples, np.int64),
        np.zeros(samples + 1, np.int64),
    )
    sums = np.empty((moments.shape[2], 3))
    for v in range(len(order)):
        row, known = ordered[v], 0
        while known < samples and row[known] == row[known]:  # missing values sort last
            first[known] = first[known - 1] if known and row[known] == row[known - 1] else known
            known += 1
        for i in range(known - 1, -1, -1):
            past[i] = past[i + 1] if i + 1 < known and row[i] == row[i + 1] else i + 1
        for fit in range(len(cells)):
            for part in range(moments.shape[1]):
                for i in range(known):
                    cell = cells[fit, order[v, i]]
                    below[i + 1] = below[i] + ((cell != 0) & (cell != part))
                sums[:] = 0.0
                for i in range(known if below[known] else 0):
                    member, label = below[i + 1] - below[i], labels[order[v, i]]
                    score = member * normal_score(below[first[i]] + below[past[i]], below[known], quantiles)
                    sums[label, 0] += member
                    sums[label, 1] += score
                    sums[label, 2] += score * score
                for label in range(len(sums)):
                    for power in range(3):
                        moments[fit, part, label, power, v] = sums[label, power]


@kernel
def _bit_planes(calls: Array) -> Array:
    """(call, word, variable): which samples have no call, and which the calls 1 and 2.

    Eight calls are taken at a time, so the samples' bits are shuffled, but alike in every row.
    """
    words = (calls.shape[1] + 63) // 64
    planes = np.empty((3, words, len(calls)), np.uint64)
    padded = np.zeros(64 * words, np.int8)
    eights = padded.view(np.uint64)
    low, middle, high = np.empty(words, np.uint64), np.empty(words, np.uint64), np.empty(words, np.uint64)
    lowest, one, two = np.uint64(0x0101010101010101), np.uint64(1), np.uint64(2)
    for v in range(len(calls)):
        row = calls[v]
        for sample in range(len(row)):
            padded[sample] = row[sample]
        for word in range(words):
            low[word] = middle[word] = high[word] = 0
        for shift in range(8):
            stripe, by = eights[shift * words :], np.uint64(shift)
            for word in range(words):
                low[word] |= (stripe[word] & lowest) << by
                middle[word] |= (stripe[word] >> one & lowest) << by
                high[word] |= (stripe[word] >> two & lowest) << by
        for word in range(words):
            planes[0, word, v] = (low[word] & middle[word]) | (high[word] & ~(low[word] | middle[word]))
            planes[1, word, v] = low[word] & ~middle[word]
            planes[2, word, v] = middle[word] & ~low[word]
    return planes


@kernel
def _tally_calls(planes: Array, masks: Array, moments: Array) -> None:
    variables = planes.shape[2]
    # One word holds three sums of 21 bits, which is room for a million samples.
    sums = np.empty(variables, np.int64)
    # A set's calls are its samples less the missing ones, which most words of most tiles lack.
    gaps = np.array([word.any() for word in planes[0]])
    for fit in range(masks.shape[0]):
        for cell in range(masks.shape[1]):
            for label in range(masks.shape[2]):
                sums[:], samples = 0, 0
                for word in range(masks.shape[3]):
                    mask = masks[fit, cell, label, word]
                    if mask == 0:
                        continue
                    missing, ones, twos = planes[0, word], planes[1, word], planes[2, word]
                    samples += int(np.int64(popcount(mask)))
                    for v in range(variables):
                        sums[v] += np.int64(popcount(ones[v] & mask) << 21 | popcount(twos[v] & mask) << 42)
                    for v in range(variables if gaps[word] else 0):
                        sums[v] += np.int64(popcount(missing[v] & mask))
                out = moments[fit, min(cell + 1, moments.shape[1] - 1), label]
                count, total, squares = out[0], out[1], out[2]
                for v in range(variables):
                    lacking, one, two = sums[v] & 0x1FFFFF, (sums[v] >> 21) & 0x1FFFFF, sums[v] >> 42
                    count[v] = samples - lacking
                    total[v] = one + 2 * two
                    squares[v] = one + 4 * two


@kernel
def _tally_levels(levels: Array, cells: Array, labels: Array, moments: Array) -> None:
    for fit in range(cells.shape[0]):
        for sample in range(cells.shape[1]):
            if cells[fit, sample] == 0:
                continue
            out = moments[fit, min(cells[fit, sample], moments.shape[1] - 1), labels[sample]]
            count, total, squares, row = out[0], out[1], out[2], levels[sample]
            for v in range(len(row)):
                seen = row[v] == row[v]
                level = np.float64(row[v]) if seen else 0.0
                count[v] += 1.0 if seen else 0.0
                total[v] += level
                squares[v] += level * level


@kernel
def _cells_to_sets(moments: Array) -> None:
    """Without inner folds, the one cell was tallied straight into part 0."""
    for fit in range(moments.shape[0]):
        whole = moments[fit, 0]
        for part in range(1, moments.shape[1]):
            cell = moments[fit, part]
            for i in range(len(whole)):
                whole[i] += cell[i]
        for part in range(1, moments.shape[1]):
            cell = moments[fit, part]
            for i in range(len(whole)):
                cell[i] = whole[i] - cell[i]
