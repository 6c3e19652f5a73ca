"""The scores, slowly and from their definitions."""

from collections import Counter

import numpy as np
from scipy import stats


def urn_score(states, configurations, count, arity=3):
    """BDeu as the probability of each sample given those before it."""
    cells, rows, score = Counter(), Counter(), 0.0
    for state, row in zip(states, configurations, strict=True):
        score += np.log((cells[row, state] + 10 / count / arity) / (rows[row] + 10 / count))
        cells[row, state] += 1
        rows[row] += 1
    return score


def student_score(y, design, nu=10.0, precision=1.0):
    """A Normal-Gamma regression's marginal likelihood is one multivariate t."""
    if not len(y):
        return 0.0
    return stats.multivariate_t(shape=np.eye(len(y)) + design / precision @ design.T, df=nu).logpdf(y)


def snp_lbf(calls, labels, classes, arity=3):
    known = (calls >= 0) & (calls <= 2)
    calls, labels = calls[known], labels[known]
    return urn_score(calls, labels, classes, arity) - urn_score(calls, 0 * labels, 1, arity)


def standardised(levels, labels):
    known = ~np.isnan(levels)
    return stats.zscore(levels[known].astype(float)), labels[known]


def gene_lbf(levels, labels, classes):
    z, labels = standardised(levels, labels)
    parts = [z[labels == label] for label in range(classes)]
    apart = sum(student_score(part, np.ones((len(part), 1)), 10 / classes) for part in parts)
    return apart - student_score(z, np.ones((len(z), 1)))


def shift_lbf(levels, labels, classes):
    z, labels = standardised(levels, labels)
    return student_score(z, np.eye(classes)[labels]) - student_score(z, np.ones((len(z), 1)))


def family(data, child, parents, used=None):
    """For each configuration of a gene's splitting parents: its samples, design, prior size and precision."""
    used = data.observed[child] if used is None else used
    discrete = child < len(data.arity)
    splitters = [p for p in parents if discrete or p < data.splitting]
    shape = [data.arity[p] for p in splitters]
    index = np.ravel_multi_index(data.states[splitters], shape) if splitters else np.zeros(len(used), int)
    count = int(np.prod(shape))
    if discrete:
        return data.states[child][used], index[used], count, data.arity[child]
    by_class = 0 in parents and not data.splitting
    means = np.eye(data.arity[0])[data.states[0]] if by_class else np.ones((len(used), 1))
    sloped = [p for p in parents if p and p not in splitters]
    design = np.hstack([means, data.levels[sloped].T])
    precision = np.array([1.0] * means.shape[1] + [data.ridge] * len(sloped))
    groups = [used & (index == group) for group in range(count)]
    return [(data.levels[child][inside], design[inside], 10 / count, precision) for inside in groups]


def family_score(data, child, parents):
    parts = family(data, child, parents)
    return urn_score(*parts) if child < len(data.arity) else sum(student_score(*part) for part in parts)
