"""Which samples each fit may see."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array
from hpcnet.cluster.streams import stream


@dataclass(frozen=True)
class Splits:
    """Fit 0 is the whole cohort, and fit f leaves out fold f.

    `cells[fit, sample]` is 0 for a sample that is left out, else its inner fold, from 1. A fit has
    `parts` training sets: part 0 is all of its samples, and part p lacks inner fold p.
    """

    labels: Array
    classes: int
    cells: Array
    parts: int

    def training(self, fit: int, part: int = 0) -> Array:
        return np.flatnonzero((self.cells[fit] != 0) & (self.cells[fit] != part))

    def held_out(self, fit: int, part: int = 0) -> Array:
        return np.flatnonzero(self.cells[fit] == part)


def split(labels: Array, folds: int, inner_folds: int, seed: int) -> Splits:
    """With as many folds as samples, this is leave-one-out; with none, there is only fit 0."""
    outer = _deal(labels, folds, stream(seed, "folds")) if folds else np.ones(len(labels), int)
    cells = np.zeros((folds + 1, len(labels)), np.int8)
    for fit in range(folds + 1):
        # The same stream for each, so that a fold's fit is the fit of a study with only its samples.
        cells[fit, outer != fit] = _deal(labels[outer != fit], inner_folds or 1, stream(seed, "inner folds"))
    return Splits(labels, int(labels.max()) + 1, cells, inner_folds + 1)


def _deal(labels: Array, folds: int, rng: np.random.Generator) -> Array:
    """Stratified folds, numbered from 1: each class is shuffled and dealt round like cards."""
    fold = np.empty(len(labels), int)
    fold[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds + 1
    return fold
