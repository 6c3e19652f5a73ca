"""A tile of least-squares fits, held as the products that they are solved from."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.jit import kernel

LEAST_PIVOT = 1e-4  # of a unit column; below it, a gene's own samples do not vary there


class Fit(Protocol):
    """Rows are genes, or their permutations; columns are positions."""

    def explained(self) -> Array:
        """1 - RSS1 / RSS0, from which the LOD score follows."""

    def strongest(self) -> Array:
        """The largest of `explained` in each row."""

    def take(self, rows: Array) -> Fit: ...

    def effects(self, rows: Array, positions: Array) -> Arrays:
        """`effect`, `dominance` (the second coefficient) and `df` of the given fits."""


@dataclass(frozen=True)
class LinearFit:
    products: Array  # (row, column, position): unit residuals times the design's basis
    grams: Array  # (kind, column, column, position): the basis as a row with other samples or weights sees it
    kinds: Array  # each row's place in `grams`, or -1 where the basis is orthonormal as it stands
    norms: Array  # of each row's residuals
    triangle: Array

    def explained(self) -> Array:
        explained = np.einsum("rcp,rcp->rp", self.products, self.products)
        if len(rows := np.flatnonzero(self.kinds >= 0)):
            grams = self.grams[self.kinds[rows]].transpose(1, 2, 0, 3)
            products = self.products[rows].transpose(1, 0, 2)
            explained[rows] = np.sum(_eliminate(grams, products) * products**2, axis=0)
        return explained

    def strongest(self) -> Array:
        if self.products.shape[1] > 1:
            return self.explained().max(axis=1)
        strongest = _largest_size(self.products[:, 0].view(np.int32)).view(np.float32) ** 2
        if len(rows := np.flatnonzero(self.kinds >= 0)):
            strongest[rows] = _largest_ratio(
                self.products[:, 0], self.grams[:, 0, 0].copy(), rows, self.kinds
            ).view(np.float32)
        return strongest

    def take(self, rows: Array) -> LinearFit:
        return replace(self, products=self.products[rows], kinds=self.kinds[rows], norms=self.norms[rows])

    def effects(self, rows: Array, positions: Array) -> Arrays:
        triangle = self.triangle[:, :, positions].astype(float)
        grams = np.repeat(np.eye(len(triangle))[:, :, None], len(rows), axis=2)
        special = self.kinds[rows] >= 0
        grams[:, :, special] = self.grams[self.kinds[rows[special]], :, :, positions[special]].transpose(
            1, 2, 0
        )
        grams *= (triangle.diagonal().T > 0)[:, None]  # a column that no sample varies in
        products = self.products[rows, :, positions].T * self.norms[rows]
        inverse_pivots = _eliminate(grams, products)
        # Both factors are upper triangular, so their product takes the fit straight to the original columns.
        factor = np.einsum("abp,bcp->acp", grams * np.triu(np.ones(grams.shape[:2]))[:, :, None], triangle)
        coefficients = np.zeros_like(products)
        for a in reversed(range(len(products))):
            rest = products[a] - np.sum(factor[a] * coefficients, axis=0)
            np.divide(rest, factor[a, a], out=coefficients[a], where=inverse_pivots[a] > 0)
        return named_effects(np.where(inverse_pivots > 0, coefficients, np.nan))


def named_effects(coefficients: Array) -> Arrays:
    """From (column, fit), with NaN for a column that told nothing."""
    second = coefficients[1] if len(coefficients) > 1 else np.full(coefficients.shape[1], np.nan)
    return {"effect": coefficients[0], "dominance": second, "df": np.isfinite(coefficients).sum(axis=0)}


def _eliminate(grams: Array, products: Array) -> Array:
    """Gaussian elimination in place along the leading axes. Returns 1 / pivot, or 0 for a lost column."""
    inverse_pivots = np.zeros_like(products)
    for a in range(len(products)):
        np.divide(1, grams[a, a], out=inverse_pivots[a], where=grams[a, a] > LEAST_PIVOT)
        for b in range(a + 1, len(products)):
            ratio = grams[a, b] * inverse_pivots[a]
            products[b] -= ratio * products[a]
            grams[b, b:] -= ratio * grams[a, b:]
    return inverse_pivots


# The bits of floats that are not negative sort as the floats do, and an integer maximum vectorises.
@kernel
def _largest_size(bits: Array) -> Array:
    largest = np.empty(len(bits), np.int32)
    for row in range(len(bits)):
        best = np.int32(0)
        for position in range(bits.shape[1]):
            best = max(best, np.int32(bits[row, position] & 0x7FFFFFFF))
        largest[row] = best
    return largest


@kernel
def _largest_ratio(products: Array, grams: Array, rows: Array, kinds: Array) -> Array:
    largest = np.empty(len(rows), np.int32)
    for number in range(len(rows)):
        product, gram, best = products[rows[number]], grams[kinds[rows[number]]], np.int32(0)
        for position in range(len(product)):
            inverse = np.float32(1) / gram[position] if gram[position] > LEAST_PIVOT else np.float32(0)
            best = max(best, np.float32(inverse * (product[position] * product[position])).view(np.int32))
        largest[number] = best
    return largest
