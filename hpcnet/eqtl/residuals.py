"""Expression with the covariates regressed out, each gene on the samples that it has."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import vector_kernel

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

REDUNDANT = 1e-10  # a share of a sum of squares that is only rounding


@dataclass(frozen=True)
class Pattern:
    """The samples that some genes lack, and what the covariates become without them."""

    missing: Array
    # With Q the covariates' basis, the inverse of its Gram matrix on the other samples is I + V diag(g) V'.
    directions: Array  # V
    gains: Array  # g
    leverage: Array  # (direction, missing sample) float32: diag(1 + g)^(1/2) V' Q' at those samples
    rank: int


@dataclass(frozen=True)
class Residuals:
    values: Array  # (gene, sample) float32: unit norm, and 0 where missing or where nothing is left
    norms: Array
    counts: Array  # samples with a value
    ranks: Array  # of the intercept and the covariates, on those samples
    basis: Array  # (sample, k) orthonormal; the first column is the intercept
    pattern: Array  # each gene's place in `patterns`, or -1 if it has every sample
    patterns: list[Pattern]

    def given(self, covariates: Array) -> Residuals:
        """With more covariates regressed out."""
        values = self.values.copy()
        for gene in np.flatnonzero(self.pattern >= 0):
            values[gene, self.patterns[self.pattern[gene]].missing] = np.nan
        again = residuals(values, np.column_stack([self.basis[:, 1:], covariates]))
        return replace(again, norms=again.norms * self.norms)

    def basis_of(self, gene: int) -> tuple[Array | slice, Array]:
        """The samples that a gene has, and an orthonormal basis of the covariates on them."""
        if self.pattern[gene] < 0:
            return slice(None), self.basis
        pattern = self.patterns[self.pattern[gene]]
        samples = np.delete(np.arange(len(self.basis)), pattern.missing)
        stretch = pattern.directions * (np.sqrt(pattern.gains + 1) - 1) @ pattern.directions.T
        return samples, self.basis[samples] + self.basis[samples] @ stretch

    def shuffle(self, gene: int, orders: Array, out: Array) -> None:
        """Write the gene's residuals in each order, regressed again. Missing values stay where they are."""
        patterns = [self.patterns[self.pattern[gene]]] if self.pattern[gene] >= 0 else []
        present = np.ones(orders.shape[1], bool)
        for pattern in patterns:
            present[pattern.missing] = False
        _reorder(self.values[gene], present, np.flatnonzero(present), orders, out)
        if self.basis.shape[1] > 1:
            _regress_out(out, self.basis, [(pattern, np.arange(len(out))) for pattern in patterns])
            _scale(out, np.ones(len(out)))


def standardised(data: Dataset) -> Array:
    """Expression as float32 with the covariates regressed out, unit variance, and 0 where missing."""
    fitted = residuals(data.expression, data.covariates)
    values = fitted.values
    values *= np.sqrt(fitted.counts, dtype=np.float32)[:, None]
    return values


def residuals(expression: Array, covariates: Array) -> Residuals:
    basis = covariate_basis(covariates)
    values = np.empty(expression.shape, np.float32)
    counts, squares = _centre(np.ascontiguousarray(expression, np.float32), values)
    pattern, ranks = np.full(len(values), -1), np.full(len(values), basis.shape[1])
    sharing: dict[bytes, list[int]] = {}
    for gene in np.flatnonzero(counts < len(basis)).tolist():
        sharing.setdefault(np.flatnonzero(~np.isfinite(expression[gene])).tobytes(), []).append(gene)
    patterns = [_pattern(np.frombuffer(missing, np.intp), basis) for missing in sharing]
    for number, genes in enumerate(sharing.values()):
        pattern[genes], ranks[genes] = number, patterns[number].rank
    if basis.shape[1] > 1:
        _regress_out(values, basis, list(zip(patterns, map(np.array, sharing.values()), strict=True)))
    return Residuals(values, _scale(values, squares), counts, ranks, basis, pattern, patterns)


def covariate_basis(covariates: Array) -> Array:
    """An orthonormal basis of the intercept and the covariates, without those that are redundant."""
    n = len(covariates)
    varying = covariates[:, np.ptp(covariates, axis=0) > 0]
    centred = varying - varying.mean(axis=0)
    vectors, sizes, _ = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), full_matrices=False)
    return np.column_stack([np.full(n, n**-0.5), vectors[:, sizes**2 > REDUNDANT]])


def unit_rows(rows: Array) -> Array:
    """Rows scaled to length one. One that is all rounding error becomes zero."""
    length = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.divide(rows, length, out=np.zeros_like(rows), where=length > 1e-3)


def _pattern(missing: Array, basis: Array) -> Pattern:
    _, sizes, directions = np.linalg.svd(basis[missing], full_matrices=False)
    left = 1 - sizes**2
    kept = left > REDUNDANT  # a covariate may vary only among the missing samples
    gains = np.divide(1, left, out=np.zeros_like(left), where=kept) - 1
    leverage = (np.sqrt(gains + 1)[:, None] * directions @ basis[missing].T).astype(np.float32)
    return Pattern(missing, directions.T, gains, leverage, basis.shape[1] - int(np.sum(~kept)))


def _regress_out(values: Array, basis: Array, incomplete: list[tuple[Pattern, Array]]) -> None:
    single = basis.astype(np.float32)
    coefficients = values @ single
    for pattern, genes in incomplete:
        along = (values[genes] @ basis) @ pattern.directions
        coefficients[genes] += (along * pattern.gains) @ pattern.directions.T
    values -= coefficients @ single.T
    for pattern, genes in incomplete:
        values[np.ix_(genes, pattern.missing)] = 0


@vector_kernel
def _centre(expression: Array, out: Array) -> tuple[Array, Array]:
    counts = np.empty(len(out), np.int64)
    squares = np.empty(len(out))
    for gene in range(len(out)):
        row = expression[gene]
        count, total, square = 0, 0.0, 0.0
        for i in range(len(row)):
            present = abs(row[i]) < np.inf
            count += present
            total += row[i] if present else 0.0
        mean = total / max(count, 1)
        for i in range(len(row)):
            value = row[i] - mean if abs(row[i]) < np.inf else 0.0
            out[gene, i] = value
            square += value * value
        counts[gene], squares[gene] = count, square
    return counts, squares


@vector_kernel
def _reorder(values: Array, present: Array, places: Array, orders: Array, out: Array) -> None:
    """An order of all samples is also one of those that are present."""
    for number in range(len(orders)):
        row, order = out[number], orders[number]
        if len(places) == len(values):
            for i in range(len(order)):
                row[i] = values[np.uint32(order[i])]
            continue
        row.fill(0.0)
        filled = 0
        for source in order:
            if present[source]:
                row[places[filled]] = values[source]
                filled += 1


@vector_kernel
def _scale(values: Array, before: Array) -> Array:
    """Scale rows to unit norm and return the norms; clear those that are rounding beside `before`."""
    norms = np.empty(len(values))
    for gene in range(len(values)):
        row, square = values[gene], 0.0
        for i in range(len(row)):
            square += np.float64(row[i]) ** 2
        norms[gene] = np.sqrt(square) if square > REDUNDANT * before[gene] else 0.0
        factor = 1 / norms[gene] if norms[gene] > 0 else 0.0
        for i in range(len(row)):
            row[i] *= factor
    return norms
