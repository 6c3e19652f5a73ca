"""The linear mixed model, with each gene's own heritability.

The kinship is decomposed after the covariates are projected out of it. In its eigenvectors the model is a
weighted regression with no covariates, so a tile of genes needs only matrix products, whatever their weights.
A sample that a gene lacks is one more covariate, which is exactly the same as leaving the sample out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.design import orthonormal
from hpcnet.eqtl.fit import LinearFit
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.regression import products
from hpcnet.eqtl.residuals import Residuals, covariate_basis
from hpcnet.jit import kernel

STEP = 0.25
LOG_RATIOS = np.arange(-10, 7 + STEP, STEP)  # of genetic to residual variance
BATCH_ROWS = 2048


@dataclass(frozen=True)
class Rotated:
    """A design in the kinship's eigenvectors."""

    basis: Array
    pairs: Array  # (pair of columns, position, eigenvector): their elementwise products
    triangle: Array


def mixed_models(genome: Genome, fitted: Residuals, kinship: Array, genes: Array) -> Iterator[Mixed]:
    """One model on all samples, and one for each set of missing samples that repays its own decomposition."""
    n, pattern = len(kinship), fitted.pattern[genes]
    together = np.ones(len(genes), bool)
    for number, sharing in zip(*np.unique(pattern[pattern >= 0], return_counts=True), strict=True):
        missing = fitted.patterns[number].missing
        if 10 * sharing * len(missing) ** 2 > (n - len(missing)) ** 2:
            together[pattern == number] = False
            samples = np.delete(np.arange(n), missing)
            yield Mixed(genome, fitted, kinship, genes[pattern == number], samples)
    if together.any():
        yield Mixed(genome, fitted, kinship, genes[together], np.arange(n))


class Mixed:
    def __init__(
        self, genome: Genome, fitted: Residuals, kinship: Array, genes: Array, samples: Array
    ) -> None:
        self.genome, self.fitted, self.genes, self.samples = genome, fitted, genes, samples
        whole = len(samples) == len(kinship)
        self.covariates = fitted.basis if whole else covariate_basis(fitted.basis[samples, 1:])
        self.spectrum, self.rotation = _decompose(kinship[np.ix_(samples, samples)], self.covariates)
        values = fitted.values[genes]
        self.values = (values if whole else values[:, samples]) @ self.rotation
        # How many covariates each gene's missing samples add.
        self.lost = len(self.spectrum) - (fitted.counts - fitted.ranks)[genes] if whole else 0 * genes
        self.gaps = {
            number: self._gap(fitted.patterns[number].missing)
            for number in np.unique(fitted.pattern[genes[self.lost > 0]])
        }
        self.ratios = np.empty(len(genes), np.float32)
        for batch in self.batches(genes, BATCH_ROWS):
            self.ratios[np.searchsorted(genes, batch)] = best_ratios(self._stack(batch), self.spectrum)

    def design(self, rows: range, stored: Array) -> Rotated:
        design = orthonormal(self.genome.columns(rows, stored).take(self.samples, axis=2), self.covariates)
        basis = design.basis @ self.rotation
        pairs = np.stack([a * b for a, b in combinations_with_replacement(basis, 2)])
        return Rotated(basis, pairs, design.triangle)

    def batches(self, genes: Array, size: int) -> Iterator[Array]:
        """Genes that lack equally many samples go together."""
        lost = self.lost[np.searchsorted(self.genes, genes)]
        for count in np.unique(lost):
            alike, step = genes[lost == count], max(size // (count + 1), 1)
            yield from (alike[start : start + step] for start in range(0, len(alike), step))

    def fit(self, design: Rotated, genes: Array, orders: Array | None = None) -> LinearFit:
        weights = 1 / (1 + self.ratios[np.searchsorted(self.genes, genes), None] * self.spectrum)
        weights /= weights.mean(axis=1, keepdims=True)
        roots = np.sqrt(weights)[:, None]
        stack = self._stack(genes) * roots
        gaps, values = stack[:, :-1], stack[:, -1:]
        width, dimensions = len(design.basis), len(self.spectrum)
        grams = np.zeros((len(genes), *design.triangle.shape), np.float32)
        grams[:, *np.triu_indices(width)] = products(weights, design.pairs)
        if gaps.size:
            gaps = np.linalg.qr(gaps.mT)[0].mT
            values -= values @ gaps.mT @ gaps
            along = products((gaps * roots).reshape(-1, dimensions), design.basis)
            along = along.reshape(*gaps.shape[:2], width, -1)
            grams -= np.einsum("gmap,gmbp->gabp", along, along)
        if orders is not None:  # weighted residuals are exchangeable, where related samples are not
            values = values[:, 0].take(orders[orders < dimensions].reshape(len(orders), -1), axis=1)
            if gaps.size:
                values -= values @ gaps.mT @ gaps
        norms = np.sqrt(np.einsum("gos,gos->go", values, values))
        values = (values * roots / norms[:, :, None]).reshape(-1, dimensions)
        kinds = np.repeat(np.arange(len(genes)), norms.shape[1])
        scales = (norms * self.fitted.norms[genes, None]).ravel()
        return LinearFit(products(values, design.basis), grams, kinds, scales, design.triangle)

    def _gap(self, missing: Array) -> Array:
        """An orthonormal basis of the missing samples' indicators; the weakest rows may be redundant."""
        return np.linalg.svd(self.rotation[missing], full_matrices=False)[2]

    def _stack(self, genes: Array) -> Array:
        """(gene, row, eigenvector): the covariates for its missing samples, and last its expression."""
        places = np.searchsorted(self.genes, genes)
        values, lost = self.values[places, None], self.lost[places[0]]
        if not lost:
            return values
        return np.hstack(
            [np.stack([self.gaps[number][:lost] for number in self.fitted.pattern[genes]]), values]
        )


def best_ratios(stack: Array, spectrum: Array) -> Array:
    """Each gene's genetic over residual variance by REML: the best of a grid, refined by a parabola."""
    weights, stack = 1 / (1 + np.exp(LOG_RATIOS)[:, None] * spectrum), stack.astype(float)
    lost = stack.shape[1] - 1
    if lost:
        factors = (np.linalg.cholesky((stack * weight) @ stack.mT) for weight in weights)
        log_pivots = 2 * np.log(np.stack([factor.diagonal(axis1=1, axis2=2) for factor in factors], axis=2))
    else:
        log_pivots = np.log(stack[:, 0] ** 2 @ weights.T)[:, None]
    deviance = (len(spectrum) - lost) * log_pivots[:, -1] + log_pivots[:, :-1].sum(axis=1)
    deviance -= np.log(weights).sum(axis=1)
    best = deviance.argmin(axis=1)
    middle = np.clip(best, 1, len(LOG_RATIOS) - 2)
    before, at, after = np.take_along_axis(deviance, middle[:, None] + np.arange(-1, 2), axis=1).T
    bend = before - 2 * at + after
    shift = np.divide(before - after, 2 * bend, out=np.zeros(len(bend)), where=(best == middle) & (bend > 0))
    return np.exp(LOG_RATIOS[best] + STEP * shift)


def _decompose(kinship: Array, covariates: Array) -> tuple[Array, Array]:
    """Eigenvalues, scaled to mean 1, and eigenvectors of the kinship beside the covariates."""
    basis = covariates.astype(np.float32)
    kinship = kinship - basis @ (basis.T @ kinship)
    kinship -= (kinship @ basis) @ basis.T
    kinship /= max(np.trace(kinship) / (len(basis) - basis.shape[1]), 1e-6)
    # The covariates' own directions get the eigenvalue -1, so they come first.
    values, vectors = _eigenvectors(kinship - basis @ basis.T)
    return np.maximum(values[basis.shape[1] :], 0), vectors[:, basis.shape[1] :]


@kernel
def _eigenvectors(matrix: Array) -> tuple[Array, Array]:
    """In float32 and without the GIL: numpy's works in float64, and scipy's stops the other threads."""
    return np.linalg.eigh(matrix)
