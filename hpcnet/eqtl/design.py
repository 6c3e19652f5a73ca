"""The genotype columns of each position, made orthonormal once for all genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import vector_kernel

# One carrier gives a column a sum of squares near 1. Far less is the error rate's trace of other markers.
LEAST_SQUARES = 1e-3
COLLINEAR = 1e-6  # share of a column that the covariates and the earlier columns must leave


@dataclass(frozen=True)
class Design:
    basis: Array  # (column, position, sample) float32; a column that tells nothing is zero
    triangle: Array  # (column, column, position): the original columns in terms of the basis

    @cached_property
    def by_sample(self) -> Array:
        """The basis as (sample, column, position)."""
        return np.ascontiguousarray(self.basis.transpose(2, 0, 1))


def orthonormal(columns: Array, covariates: Array) -> Design:
    """`columns` is overwritten. `covariates` is an orthonormal basis that starts with the intercept."""
    flat = columns.reshape(-1, columns.shape[2])
    squares = _centre(flat).reshape(columns.shape[:2])
    if covariates.shape[1] > 1:
        others = covariates[:, 1:].astype(np.float32)
        flat -= (flat @ others) @ others.T
    return Design(columns, _gram_schmidt(columns, squares))


@vector_kernel
def _centre(rows: Array) -> Array:
    squares = np.empty(len(rows), np.float32)
    for number in range(len(rows)):
        row, total, square = rows[number], np.float32(0), np.float32(0)
        for i in range(len(row)):
            total += row[i]
        mean = total / np.float32(len(row))
        for i in range(len(row)):
            row[i] -= mean
            square += row[i] * row[i]
        squares[number] = square
    return squares


@vector_kernel
def _gram_schmidt(columns: Array, squares: Array) -> Array:
    width, positions, n = columns.shape
    triangle = np.zeros((width, width, positions), np.float32)
    for position in range(positions):
        for a in range(width):
            column = columns[a, position]
            for b in range(a):
                earlier = columns[b, position]
                along = triangle[b, a, position] = _dot(column, earlier)
                for i in range(n):
                    column[i] -= along * earlier[i]
            square, factor = _dot(column, column), np.float32(0)
            if square > max(LEAST_SQUARES, COLLINEAR * squares[a, position]):
                triangle[a, a, position] = np.sqrt(square)
                factor = np.float32(1) / np.sqrt(square)
            for i in range(n):
                column[i] *= factor
    return triangle


@vector_kernel
def _dot(left: Array, right: Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
