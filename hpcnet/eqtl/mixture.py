"""Interval mapping proper: a mixture of normals over the unknown genotype, fitted by EM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.eqtl.cross import Cross
from hpcnet.eqtl.design import LEAST_SQUARES
from hpcnet.eqtl.fit import named_effects
from hpcnet.eqtl.regression import Regression
from hpcnet.jit import vector_kernel

MOST_ROUNDS = 1000
SETTLED = 1e-5  # gain in log-likelihood

Parts = list[tuple[slice, Array, Array]]


@dataclass(frozen=True)
class MixtureFit:
    shares: Array  # (row, position): the variance explained that would give the same LOD score
    coefficients: Array  # (row, position, column)

    def explained(self) -> Array:
        return self.shares

    def strongest(self) -> Array:
        return self.shares.max(axis=1)

    def take(self, rows: Array) -> MixtureFit:
        return MixtureFit(self.shares[rows], self.coefficients[rows])

    def effects(self, rows: Array, positions: Array) -> Arrays:
        return named_effects(self.coefficients[rows, positions].T)


@dataclass(frozen=True)
class Mixture:
    linear: Regression

    @property
    def genes(self) -> Array:
        return self.linear.genes

    def design(self, rows: range, stored: Array) -> Parts:
        return list(cast(Cross, self.linear.genome).mixtures(rows, stored))

    def batches(self, genes: Array, size: int) -> Iterator[Array]:
        return self.linear.batches(genes, size)

    def fit(self, design: Parts, genes: Array, orders: Array | None = None) -> MixtureFit:
        values, genes = self.linear.responses(genes, orders)
        positions, width = design[-1][0].stop, len(design[0][2])
        shares, coefficients = np.empty((len(genes), positions)), np.empty((len(genes), positions, width))
        for row, gene in enumerate(genes):
            samples, covariates = self.linear.residuals.basis_of(gene)
            for part, *arrays in design:
                priors, codes = (np.ascontiguousarray(array[:, :, samples]) for array in arrays)
                response = values[row, samples].astype(float)
                _fit_positions(
                    response, covariates.T.copy(), priors, codes, shares[row, part], coefficients[row, part]
                )
        return MixtureFit(shares, coefficients * self.linear.residuals.norms[genes, None, None])


@vector_kernel
def _fit_positions(
    y: Array, basis: Array, priors: Array, codes: Array, shares: Array, effects: Array
) -> None:
    """`y` has unit norm and is orthogonal to `basis`, the covariates."""
    n = len(y)
    weights = np.empty((priors.shape[1], n))
    residuals = np.empty((priors.shape[1], n))
    null = -n / 2 * (np.log(1 / n) + 1)
    for position in range(len(priors)):
        for state in range(len(weights)):
            for i in range(n):
                weights[state, i] = priors[position, state, i]
        likelihood = -np.inf
        for _ in range(MOST_ROUNDS):
            variance = _maximise(y, basis, codes, weights, effects[position], residuals)
            previous, likelihood = likelihood, _expect(priors[position], residuals, variance, weights)
            if likelihood - previous < SETTLED:
                break
        shares[position] = max(1 - np.exp(-2 * (likelihood - null) / n), 0.0)


@vector_kernel
def _maximise(
    y: Array, basis: Array, codes: Array, weights: Array, effects: Array, residuals: Array
) -> float:
    """Weighted least squares over every sample and genotype. Fills `effects` and `residuals`."""
    width, states, n = codes.shape
    system = np.zeros((width, width + 1))
    shared = np.zeros((width, len(basis)))
    for a in range(width):
        for state in range(states):
            code, weight = codes[a, state], weights[state]
            system[a, width] += _triple(weight, code, y)
            for j in range(len(basis)):
                shared[a, j] += _triple(weight, code, basis[j])
            for b in range(a, width):
                system[a, b] += _triple(weight, code, codes[b, state])
    for a in range(width):
        for b in range(a, width):
            for j in range(len(basis)):
                system[a, b] -= shared[a, j] * shared[b, j]
    explained = _solve(system, effects)
    for state in range(states):
        residual = residuals[state]
        for i in range(n):
            residual[i] = y[i]
    for a in range(width):
        effect = 0.0 if np.isnan(effects[a]) else effects[a]
        for state in range(states):
            for i in range(n):
                residuals[state, i] -= effect * codes[a, state, i]
            for j in range(len(basis)):
                pull = effect * shared[a, j]
                for i in range(n):
                    residuals[state, i] += pull * basis[j, i]
    return max(1 - explained, 1e-7) / n


@vector_kernel
def _solve(system: Array, effects: Array) -> float:
    """Solve from the upper triangle and the last column. A column that tells nothing gets NaN."""
    width, explained = len(system), 0.0
    for a in range(width):
        if system[a, a] > LEAST_SQUARES:
            explained += system[a, width] ** 2 / system[a, a]
            for b in range(a + 1, width):
                for c in range(b, width + 1):
                    system[b, c] -= system[a, b] * system[a, c] / system[a, a]
    for a in range(width - 1, -1, -1):
        rest = system[a, width]
        for b in range(a + 1, width):
            rest -= 0.0 if np.isnan(effects[b]) else system[a, b] * effects[b]
        effects[a] = rest / system[a, a] if system[a, a] > LEAST_SQUARES else np.nan
    return explained


@vector_kernel
def _expect(priors: Array, residuals: Array, variance: float, weights: Array) -> float:
    """Fill `weights` with each genotype's posterior; return the log-likelihood but for its constant."""
    states, n = weights.shape
    likelihood, product, precision = -n / 2 * np.log(variance), 1.0, 0.5 / variance
    for i in range(n):
        least, total = np.inf, 1e-100
        for state in range(states):
            least = min(least, precision * residuals[state, i] ** 2)
        for state in range(states):
            excess = precision * residuals[state, i] ** 2 - least
            weights[state, i] = priors[state, i] * (np.exp(-excess) if excess > 1e-12 else 1.0)
            total += weights[state, i]
        for state in range(states):
            weights[state, i] /= total
        likelihood -= least
        product *= total
        if product < 1e-150:  # one logarithm for many samples
            likelihood += np.log(product)
            product = 1.0
    return likelihood + np.log(product)


@vector_kernel
def _triple(a: Array, b: Array, c: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i] * c[i]
    return total
