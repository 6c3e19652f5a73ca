"""The BIC of a gene's family, counted on bit planes."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.zhu.states import STATES, bit_planes
from hpcnet.bits import popcount
from hpcnet.jit import inline_kernel, kernel


class Counts(NamedTuple):
    """What scoring needs of the discretised data."""

    planes: Array  # (state, word, gene)
    levels: Array  # how many states each gene shows
    entropy: Array  # of each gene over all its samples: no parents can raise its likelihood by more
    xlogx: Array  # k log k, for k up to the number of samples
    cost: float  # of one parameter


def count_states(states: Array) -> Counts:
    sizes = np.stack([np.sum(states == state, axis=1) for state in range(STATES)])
    tally = np.arange(states.shape[1] + 1)
    xlogx = tally * np.log(np.maximum(tally, 1))
    entropy = xlogx[sizes.sum(axis=0)] - xlogx[sizes].sum(axis=0)
    levels = np.maximum(np.count_nonzero(sizes, axis=0), 1).astype(np.float64)
    return Counts(bit_planes(states), levels, entropy, xlogx, float(np.log(states.shape[1]) / 2))


@kernel
def score_one_more(
    counts: Counts, child: int, parents: Array, planes: Array, levels: Array, scores: Array
) -> None:
    """Fill `scores` with the BIC of `child` given `parents` and each gene of `planes`, less its BIC alone.

    The likelihood ratio is over the samples that have the whole family, so missing values only lose evidence.
    """
    size, xlogx = len(scores), counts.xlogx
    cell = np.empty((STATES, size), np.uint64)
    margin = np.zeros((STATES, size), np.uint64)
    masks = np.empty((STATES, planes.shape[1]), np.uint64)
    rows = 1.0
    for parent in parents:
        rows *= counts.levels[parent]
    for gene in range(size):
        scores[gene] = -counts.cost * (counts.levels[child] - 1) * (rows * levels[gene] - 1)
    for configuration in range(STATES ** len(parents)):
        _select_samples(counts.planes, child, parents, configuration, masks)
        for state in range(STATES):
            _count_cells(masks, planes[state], cell)
            for gene in range(size):
                low, middle, high = cell[0, gene], cell[1, gene], cell[2, gene]
                scores[gene] += xlogx[low] + xlogx[middle] + xlogx[high] - xlogx[low + middle + high]
                margin[0, gene] += low
                margin[1, gene] += middle
                margin[2, gene] += high
    for gene in range(size):
        low, middle, high = margin[0, gene], margin[1, gene], margin[2, gene]
        scores[gene] -= xlogx[low] + xlogx[middle] + xlogx[high] - xlogx[low + middle + high]


@inline_kernel
def _select_samples(planes: Array, child: int, parents: Array, configuration: int, masks: Array) -> None:
    """For each state of the child, the samples that have it and this configuration of the parents."""
    for state in range(STATES):
        for word in range(planes.shape[1]):
            mask, rest = planes[state, word, child], configuration
            for parent in parents:
                mask &= planes[rest % STATES, word, parent]
                rest //= STATES
            masks[state, word] = mask


@inline_kernel
def _count_cells(masks: Array, plane: Array, cell: Array) -> None:
    for state in range(STATES):
        row = cell[state]
        for gene in range(len(row)):
            row[gene] = 0
        for word in range(len(plane)):
            mask, bits = masks[state, word], plane[word]
            for gene in range(len(row)):
                row[gene] += popcount(mask & bits[gene])
