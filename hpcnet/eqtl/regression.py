"""Regression on expected genotypes: Haley-Knott in a cross, and the linear model in a population."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl import screen
from hpcnet.eqtl.design import Design, orthonormal
from hpcnet.eqtl.fit import LinearFit
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import Residuals
from hpcnet.jit import vector_kernel


@dataclass
class Regression:
    genome: Genome
    residuals: Residuals
    genes: Array  # those that this model is for, rising
    _rounded: screen.Rounded | None = field(default=None, init=False)

    def design(self, rows: range, stored: Array) -> Design:
        return orthonormal(self.genome.columns(rows, stored), self.residuals.basis)

    def batches(self, genes: Array, size: int) -> Iterator[Array]:
        """`genes` in the groups that `fit` takes."""
        return (genes[start : start + size] for start in range(0, len(genes), size))

    def may_explain(self, design: Design, least: Array) -> Array:
        """For each gene of the study, False if no position of one column can explain as much as `least`."""
        # Without some samples the basis is no longer of unit norm, and the screen's bound does not hold.
        values, incomplete = self.residuals.values, self.residuals.pattern >= 0
        repaid = np.sum(~incomplete) >= max(screen.LEAST_GENES, len(values) / 3)
        if not (repaid and values.shape[1] <= screen.MOST_SAMPLES and screen.AVAILABLE):
            return np.ones(len(values), bool)
        self._rounded = self._rounded or screen.Rounded.of(values, screen.GENES)
        return screen.may_reach(self._rounded, design.basis[0], np.sqrt(least)) | incomplete

    def responses(self, genes: Array, orders: Array | None) -> tuple[Array, Array]:
        """A row for each gene, or for each gene and order; and the gene of each row."""
        if orders is not None:
            shuffled = np.empty((len(genes), *orders.shape), np.float32)
            for gene, out in zip(genes, shuffled, strict=True):
                self.residuals.shuffle(gene, orders, out)
            return shuffled.reshape(-1, orders.shape[1]), np.repeat(genes, len(orders))
        if genes[-1] - genes[0] + 1 == len(genes):
            return self.residuals.values[genes[0] : genes[-1] + 1], genes
        return self.residuals.values[genes], genes

    def fit(self, design: Design, genes: Array, orders: Array | None = None) -> LinearFit:
        values, genes = self.responses(genes, orders)
        pattern = self.residuals.pattern[genes]
        patterns = np.unique(pattern[pattern >= 0])
        kinds = np.where(pattern >= 0, np.searchsorted(patterns, pattern), -1)
        grams = np.empty((len(patterns), *design.triangle.shape), np.float32)
        for gram, number in zip(grams, patterns, strict=True):
            lacking = self.residuals.patterns[number]
            _gram_without(design.by_sample, lacking.missing, lacking.leverage, gram)
        return LinearFit(
            products(values, design.basis), grams, kinds, self.residuals.norms[genes], design.triangle
        )


def products(rows: Array, basis: Array) -> Array:
    """(row, column, position), as one float32 matrix product."""
    return (rows @ basis.reshape(-1, basis.shape[2]).T).reshape(len(rows), *basis.shape[:2])


@vector_kernel
def _gram_without(by_sample: Array, missing: Array, leverage: Array, gram: Array) -> None:
    """The upper triangle of the basis' Gram matrix, once it is regressed again without some samples.

    A residual that is zero at those samples needs no other correction, so missing values are exact.
    """
    _, width, positions = by_sample.shape
    pulled = np.empty((width, positions), np.float32)
    for a in range(width):
        for b in range(width):
            gram[a, b].fill(1.0 if a == b else 0.0)
    for sample in missing:
        _subtract_outer(gram, by_sample[sample])
    for direction in range(len(leverage)):
        pulled.fill(0.0)
        for number in range(len(missing)):
            weight, lost = leverage[direction, number], by_sample[missing[number]]
            for a in range(width):
                for position in range(positions):
                    pulled[a, position] += weight * lost[a, position]
        _subtract_outer(gram, pulled)


@vector_kernel
def _subtract_outer(gram: Array, columns: Array) -> None:
    for a in range(len(columns)):
        for b in range(a, len(columns)):
            for position in range(columns.shape[1]):
                gram[a, b, position] -= columns[a, position] * columns[b, position]
