"""The marginal likelihood of one node given its parents.

Node 0 is the class, the SNPs follow, and then the genes. A SNP has a table for each configuration of its
parents. In the paper's form, so has a gene a regression for each configuration of its discrete parents.
In the default's form it has one regression, with a mean for each class and a slope for each SNP's dosage.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel, vector_kernel
from hpcnet.phenotype.settings import ALPHA, NU


class Training(NamedTuple):
    """Rows are nodes. A missing level is the mean, and a missing state the commonest."""

    levels: Array  # standardised; the class's row is not used
    states: Array  # of the discrete nodes
    observed: Array
    arity: Array  # a discrete node's number of states
    splitting: int  # the nodes below this give a gene separate regressions; 0 in the default's form
    ridge: float  # the prior precision of a slope, in units of the residual's


class Regression(NamedTuple):
    """Gram-Schmidt on a design that has a row added for each coefficient's prior, a configuration a row.

    Past the samples, `basis` then holds the inverse Cholesky factor and `residual` the coefficients.
    """

    basis: Array  # (configuration, column, sample + column)
    residual: Array
    member: Array  # 1 for the configuration's samples
    precision: Array  # of each column's prior
    fixed: Array  # the part of a configuration's score that a further column does not change
    power: Array  # half its posterior degrees of freedom
    squares: Array  # its prior and residual sum of squares


@kernel
def configurations(data: Training, parents: Array, below: int) -> tuple[Array, int]:
    """Each sample's configuration of the parents numbered below `below`, the first being most significant."""
    index, count = np.zeros(data.states.shape[1], np.int32), 1
    for parent in parents:
        if parent < below:
            arity, states = np.int32(data.arity[parent]), data.states[parent]
            count *= data.arity[parent]
            for sample in range(len(index)):
                index[sample] = index[sample] * arity + states[sample]
    return index, count


@kernel
def count_table(data: Training, child: int, parents: Array, used: Array) -> Array:
    index, count = configurations(data, parents, len(data.arity))
    arity, states = np.int32(data.arity[child]), data.states[child]
    for sample in range(len(index)):
        # Samples take turns among four copies of a cell, so that no addition waits for the one before.
        index[sample] = (index[sample] * arity + states[sample]) * 4 + (sample & 3)
    copies, table = np.zeros(4 * count * arity, np.int32), np.empty((count, arity), np.int32)
    for sample in range(len(index)):
        copies[np.uint32(index[sample])] += used[sample]
    for cell in range(table.size):
        table.flat[cell] = (
            copies[4 * cell] + copies[4 * cell + 1] + copies[4 * cell + 2] + copies[4 * cell + 3]
        )
    return table


@kernel
def bdeu(table: Array) -> float:
    row, cell = ALPHA / len(table), ALPHA / table.size
    empty_row, empty_cell, score = math.lgamma(row), math.lgamma(cell), 0.0
    for counts in table:
        total = 0
        for count in counts:
            total += count
            score += math.lgamma(cell + count) - empty_cell if count else 0.0
        score -= math.lgamma(row + total) - empty_row if total else 0.0
    return score


@vector_kernel
def dot(a: Array, b: Array) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _remove(unit: Array, vector: Array) -> None:
    share = dot(unit, vector)
    for i in range(len(vector)):
        vector[i] -= share * unit[i]


@kernel
def regress(data: Training, child: int, parents: Array, used: Array) -> Regression:
    """The columns are the intercept, or one for each class, and then the parents that have a slope."""
    samples = len(used)
    index, count = configurations(data, parents, data.splitting)
    means, width = 1, 0
    sloped = np.empty(len(parents), np.int64)
    for parent in parents:
        if parent == 0 and not data.splitting:
            means = data.arity[0]
        elif parent >= data.splitting:
            sloped[width] = parent
            width += 1
    width += means
    length, nu = samples + width, NU / count
    basis, residual = np.zeros((count, width, length)), np.zeros((count, length))
    member, precision, terms = np.zeros((count, samples)), np.ones(width), np.zeros((3, count))
    precision[means:] = data.ridge
    for group in range(count):
        inside, rest, level = member[group], residual[group], data.levels[child]
        for sample in range(samples):
            inside[sample] = used[sample] & (index[sample] == group)
            rest[sample] = inside[sample] * level[sample]
        size = dot(inside, inside)
        fixed = math.lgamma((nu + size) / 2) - math.lgamma(nu / 2)
        fixed += nu / 2 * math.log(nu) - size / 2 * math.log(math.pi)
        for column in range(width):
            unit = basis[group, column]
            if column < means:
                for sample in range(samples):
                    unit[sample] = inside[sample] * ((means == 1) | (data.states[0, sample] == column))
            else:
                level = data.levels[sloped[column - means]]
                for sample in range(samples):
                    unit[sample] = inside[sample] * level[sample]
            unit[samples + column] = math.sqrt(precision[column])
            for earlier in range(column if column >= means else 0):
                _remove(basis[group, earlier], unit)
            norm = dot(unit, unit)
            fixed -= math.log(norm / precision[column]) / 2
            shrink = 1 / math.sqrt(norm)
            for i in range(length):
                unit[i] *= shrink
            _remove(unit, rest)
        terms[0, group], terms[1, group], terms[2, group] = fixed, (nu + size) / 2, nu + dot(rest, rest)
    return Regression(basis, residual, member, precision, terms[0], terms[1], terms[2])


@vector_kernel
def score_with_slope(fit: Regression, level: Array, ridge: float) -> float:
    """The score if `level` were a further column, without fitting again."""
    score = 0.0
    for group in range(len(fit.member)):
        inside, norm = fit.member[group], ridge
        for sample in range(len(level)):
            norm += inside[sample] * level[sample] * level[sample]
        for column in range(fit.basis.shape[1]):
            norm -= dot(level, fit.basis[group, column]) ** 2
        squares = fit.squares[group] - dot(level, fit.residual[group]) ** 2 / norm
        score += fit.fixed[group] - math.log(norm / ridge) / 2 - fit.power[group] * math.log(squares)
    return score


@kernel
def family_score(data: Training, child: int, parents: Array) -> float:
    """The log marginal likelihood, over the samples in which the child was measured."""
    if child < len(data.arity):
        return bdeu(count_table(data, child, parents, data.observed[child]))
    fit, score = regress(data, child, parents, data.observed[child]), 0.0
    for group in range(len(fit.member)):
        score += fit.fixed[group] - fit.power[group] * math.log(fit.squares[group])
    return score
