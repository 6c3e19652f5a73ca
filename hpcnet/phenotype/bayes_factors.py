"""Log Bayes factors for "this variable depends on the class", from moments (set, class, 3, variable).

Each gives (set, variable). Expression is standardised within its training set, and a variable that is
constant there has no score: NaN.
"""

import numpy as np
from scipy.special import gammaln

from hpcnet.arrays import Array
from hpcnet.jit import kernel
from hpcnet.phenotype.settings import ALPHA, NU

CONSTANT = 1e-11  # a variance below this share of the mean square is rounding error


def multinomial_lbf(moments: Array, states: int) -> Array:
    """The paper's score of a SNP: BDeu with the class as its parent against BDeu with none."""
    count, total, squares = np.moveaxis(moments.astype(np.intp), 2, 0)
    twos = (squares - total) >> 1
    calls = np.stack([count - total + twos, total - 2 * twos, twos][:states])
    pooled = calls.sum(2, keepdims=True)
    return np.where(pooled.max(0)[:, 0] < count.sum(1), _bdeu(calls) - _bdeu(pooled), np.nan)


def _bdeu(calls: Array) -> Array:
    """Of counts (state, set, configuration, variable)."""
    totals = calls.sum(0)
    counts = np.arange(totals.max(initial=0) + 1)
    row, cell = ALPHA / calls.shape[2], ALPHA / calls.shape[2] / len(calls)
    by_row, by_cell = gammaln(row + counts) - gammaln(row), gammaln(cell + counts) - gammaln(cell)
    return (by_cell[calls].sum(0) - by_row[totals]).sum(1)


def normal_gamma_lbf(moments: Array) -> Array:
    """The paper's score of a gene: a mean and a variance for each class, against one of each."""
    count, total, squares = np.moveaxis(moments, 2, 0)
    samples = count.sum(1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, power = total.sum(1, keepdims=True) / samples, squares.sum(1, keepdims=True) / samples
        variance = np.where(power - mean**2 > CONSTANT * power, power - mean**2, np.nan)
        spread = squares - 2 * mean * total + count * mean**2 - (total - count * mean) ** 2 / (count + 1)
        return _normal_gamma(count, spread / variance) - _normal_gamma(samples, samples)


def _normal_gamma(count: Array, residual: Array) -> Array:
    """Of (set, configuration, variable), but for a term in pi that cancels."""
    nu = NU / count.shape[1]
    prior = nu / 2 * np.log(nu) - gammaln(nu / 2)
    posterior = (nu + count) / 2 * np.log(nu + residual) - gammaln((nu + count) / 2)
    return (prior - posterior - np.log1p(count) / 2).sum(1)


def shift_lbf(moments: Array) -> Array:
    """The default's score of a gene or of a SNP's dosage: a mean for each class and one variance.

    The paper's score also rewards a difference of variances, which a few outliers are enough to give.
    """
    explained, weight, cost = np.empty((3, len(moments), moments.shape[3]))
    _explain(moments, explained, weight, cost)
    # NumPy's logarithms are vectorised, and a kernel's are not.
    return -0.5 * (weight * np.log(1 - explained) + np.log(cost))


@kernel
def _explain(moments: Array, explained: Array, weight: Array, cost: Array) -> None:
    """The share of the variance that the class means take, the samples behind it, and the means' price."""
    sets, classes, _, variables = moments.shape
    pooled, between = np.empty((3, variables)), np.empty(variables)
    samples, means, powers = pooled[0], pooled[1], pooled[2]
    for s in range(sets):
        pooled[:], between[:] = 0.0, 0.0
        for label in range(classes):
            for order in range(3):
                for v in range(variables):
                    pooled[order, v] += moments[s, label, order, v]
        for v in range(variables):
            means[v] /= samples[v]
            powers[v] /= samples[v]
            cost[s, v] = 1 / (samples[v] + 1)
        for label in range(classes):
            count, total = moments[s, label, 0], moments[s, label, 1]
            for v in range(variables):
                between[v] += (total[v] - count[v] * means[v]) ** 2 / (count[v] + 1)
                cost[s, v] *= count[v] + 1
        for v in range(variables):
            variance = powers[v] - means[v] ** 2
            weight[s, v] = NU + samples[v]
            share = between[v] / (variance * weight[s, v])
            explained[s, v] = share if variance > CONSTANT * powers[v] else np.nan
