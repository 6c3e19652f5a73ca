"""A conditional Gaussian network, and fitting one to chosen variables."""

import math
from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel
from hpcnet.phenotype.families import Training, count_table, regress
from hpcnet.phenotype.scaling import Scaling
from hpcnet.phenotype.settings import ALPHA

# The default's priors, in samples: that a slope is 0, and that a class has the genotype frequencies of all.
SLOPE_PRIOR, FREQUENCY_PRIOR = 25.0, 20.0


class Network(NamedTuple):
    """Posterior predictives. A node has a row for each configuration of the parents that split it.

    All of a SNP's parents split it, and those of a gene's that are numbered below `splitting`.
    """

    parents: Array  # (node, parent) in rising order, padded with -1
    arity: Array  # of the discrete nodes: the class, then the SNPs
    splitting: int
    first_row: Array  # of each node: in `table` if it is discrete, else in the arrays after that
    table: Array  # (row, state) log probabilities
    coefficients: Array  # (row, 1 + parent): the intercept, then the slopes of the other parents
    covariance: Array  # of the coefficients, in units of the variance
    variance: Array
    freedom: Array  # of Student's t


def training_data(values: Array, labels: Array, arity: Array, scaling: Scaling, paper: bool) -> Training:
    """`values` (variable, sample) are the nodes from 1 on, with NaN for missing."""
    levels = np.zeros((len(values) + 1, len(labels)))
    levels[1:] = scaling.standardise(values)
    missing = np.isnan(levels)
    calls = values[: len(arity) - 1]
    if missing.any():
        levels[missing] = 0
        calls = np.where(np.isnan(calls), scaling.calls.argmax(1, keepdims=True), calls)
    states = np.vstack([labels, calls], dtype=np.int8, casting="unsafe")
    ridge = 1.0 if paper else min(SLOPE_PRIOR, len(labels) / 4)
    return Training(levels, np.ascontiguousarray(states), ~missing, arity, len(arity) if paper else 0, ridge)


def fit_network(data: Training, parents: Array) -> Network:
    discrete, splitting = len(data.arity), max(data.splitting, 1)
    splits = (parents >= 0) & (parents < splitting)
    splits[:discrete] = parents[:discrete] >= 0
    rows = np.where(splits, data.arity[np.where(splits, parents, 0)], 1).prod(1)
    first_row = np.concatenate([np.cumsum(part) - part for part in (rows[:discrete], rows[discrete:])])
    regressions, width = rows[discrete:].sum(), parents.shape[1] + 1
    network = Network(
        parents,
        data.arity,
        splitting,
        first_row,
        np.zeros((rows[:discrete].sum(), data.arity.max())),
        np.zeros((regressions, width)),
        np.zeros((regressions, width, width)),
        np.zeros(regressions),
        np.zeros(regressions),
    )
    _estimate(data, network)
    return network


@kernel
def _estimate(data: Training, network: Network) -> None:
    """Each family is fitted to the samples in which all of it was measured."""
    for node in range(len(network.parents)):
        complete, count = data.observed[node].copy(), 0
        for parent in network.parents[node]:
            if parent >= 0:
                count += 1
                for sample in range(len(complete)):
                    complete[sample] &= data.observed[parent, sample]
        parents = network.parents[node, :count]
        if node >= len(data.arity):
            _estimate_gene(data, node, parents, complete, network)
            continue
        counts, table = count_table(data, node, parents, complete), network.table[network.first_row[node] :]
        shared = count > 0 and parents[0] == 0 and not data.splitting
        _estimate_table(counts, data.arity[0] if shared else 0, table)


@kernel
def _estimate_table(counts: Array, classes: int, table: Array) -> None:
    """With `classes`, each class is drawn towards the frequencies of all; without, towards equal ones."""
    rows, states = counts.shape
    prior = np.empty(states)
    for row in range(rows):
        prior[:] = ALPHA / counts.size
        if classes:
            pooled = 0.0
            for state in range(states):
                prior[state] = 0.5
                for other in range(row % (rows // classes), rows, rows // classes):
                    prior[state] += counts[other, state]
                pooled += prior[state]
            for state in range(states):
                prior[state] *= FREQUENCY_PRIOR / pooled
        total = 0.0
        for state in range(states):
            total += counts[row, state] + prior[state]
        for state in range(states):
            table[row, state] = math.log((counts[row, state] + prior[state]) / total)


@kernel
def _estimate_gene(data: Training, node: int, parents: Array, used: Array, network: Network) -> None:
    fit, samples = regress(data, node, parents, used), len(used)
    means = data.arity[0] if len(parents) and parents[0] == 0 and not data.splitting else 1
    width = len(fit.precision)
    for group in range(len(fit.member)):
        factor = fit.basis[group]
        for mean in range(means):
            row = network.first_row[node] + group + mean  # there is only one group, or only one mean
            network.freedom[row] = 2 * fit.power[group]
            network.variance[row] = fit.squares[group] / network.freedom[row]
            for i in range(width - means + 1):
                a = means + i - 1 if i else mean
                network.coefficients[row, i] = -fit.residual[group, samples + a] / math.sqrt(fit.precision[a])
                for j in range(width - means + 1):
                    b = means + j - 1 if j else mean
                    scale = math.sqrt(fit.precision[a] * fit.precision[b])
                    for k in range(width):
                        network.covariance[row, i, j] += (
                            factor[k, samples + a] * factor[k, samples + b] / scale
                        )


@kernel
def taper(network: Network, shares: Array) -> None:
    """Keep only a share of each node's differences between the classes, which scales its evidence."""
    classes = network.arity[0]
    for node in range(1, len(shares)):
        first = network.first_row[node]
        if network.parents[node, 0] != 0:
            continue
        if node >= len(network.arity):
            _draw_together(network.coefficients[first : first + classes, 0], shares[node])
            for i in range(network.covariance.shape[1]):
                for j in range(network.covariance.shape[1]):
                    _draw_together(network.covariance[first : first + classes, i, j], shares[node])
            continue
        last = network.first_row[node + 1] if node + 1 < len(network.arity) else len(network.table)
        table, others = network.table[first:last, : network.arity[node]], (last - first) // classes
        for other in range(others):
            for state in range(table.shape[1]):
                _draw_together(table[other::others, state], shares[node])
        for row in table:
            total = 0.0
            for state in range(len(row)):
                total += math.exp(row[state])
            for state in range(len(row)):
                row[state] -= math.log(total)


@kernel
def _draw_together(values: Array, share: float) -> None:
    middle = 0.0
    for value in values:
        middle += value / len(values)
    for i in range(len(values)):
        values[i] = middle + share * (values[i] - middle)
