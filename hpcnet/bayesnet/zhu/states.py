"""Expression as three states a gene, and those states as bit planes."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel

STATES = 3
SMALLEST_CLASS = 0.15  # of the samples: plain k-means would give one outlier a class of its own


def discretise(expression: Array) -> Array:
    """States 0, 1, 2 from low to high by k-means, -1 where missing. Equal values share a state."""
    bounds = np.full((len(expression), STATES - 1), np.inf, np.float32)
    values = np.ascontiguousarray(expression, np.float32)
    _class_bounds(
        np.sort(values, axis=1), np.sum(~np.isnan(values), axis=1), bounds, np.zeros(values.shape[1] + 1)
    )
    states = (values >= bounds[:, :1]).astype(np.int8) + (values >= bounds[:, 1:])
    states[np.isnan(values)] = -1
    return states


@kernel
def _class_bounds(ordered: Array, observed: Array, bounds: Array, sums: Array) -> None:
    """Move each of two cuts in turn to its best place, until neither moves."""
    for gene in range(len(ordered)):
        values = ordered[gene, : observed[gene]]
        for sample in range(len(values)):
            sums[sample + 1] = sums[sample] + (values[sample] - values[0])
        fixed = _best_cut(values, sums, len(values) // STATES)
        moved = _best_cut(values, sums, fixed)
        for _ in range(len(values)):
            cut = _best_cut(values, sums, moved)
            if cut == fixed:
                break
            fixed, moved = moved, cut
        if fixed > 0 and moved > 0:
            bounds[gene, 0], bounds[gene, 1] = values[min(fixed, moved)], values[max(fixed, moved)]
        elif len(values) > 0 and values[0] < values[-1]:
            bounds[gene, 0] = values[-1]


@kernel
def _best_cut(values: Array, sums: Array, other: int) -> int:
    """The second cut that leaves no class too small and then explains most variance; 0 if there is none."""
    size = len(values)
    enough = int(np.ceil(SMALLEST_CLASS * size))
    best, best_smallest, best_explained = 0, 0, 0.0
    for cut in range(1, size):
        low, high = min(cut, other), max(cut, other)
        smallest = min(low, high - low, size - high, enough)
        if values[cut] == values[cut - 1] or smallest < max(best_smallest, 1):
            continue
        explained = (
            sums[low] ** 2 / low
            + (sums[high] - sums[low]) ** 2 / (high - low)
            + (sums[size] - sums[high]) ** 2 / (size - high)
        )
        if smallest > best_smallest or explained > best_explained:
            best, best_smallest, best_explained = cut, smallest, explained
    return best


def bit_planes(states: Array) -> Array:
    """(state, word, gene): bit i says that sample i has this state. A missing value is in no plane.

    Genes come last so that one vector instruction counts against several of them.
    """
    padded = np.pad(np.ascontiguousarray(states), ((0, 0), (0, -states.shape[1] % 64)), constant_values=-1)
    words = [np.packbits(padded == state, axis=1).view(np.uint64).T for state in range(STATES)]
    return np.ascontiguousarray(words)
