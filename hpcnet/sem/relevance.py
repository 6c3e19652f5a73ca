"""Automatic relevance determination: a slower screen for the few equations with many terms.

Stepwise search gets lost among proxies when a gene has many parents. Here a wide pool starts in whole,
each variable under a ridge of its own that tightens where it does little, and the slackest are pruned.
"""

import numpy as np

from hpcnet.arrays import Array

WIDE_POOL = 256
RELEVANT = 24

_KEPT_SHARE = 0.8


def most_relevant(rows: Array, reach: Array, residual_squares: float, dof: int) -> Array:
    """The places of the RELEVANT variables that last longest in an equation for the first of `rows`.

    `reach` is the first variable's total effect on each, and `residual_squares` that of its equation so far.
    """
    rows = rows.astype(np.float64)
    gram, places = rows @ rows.T, np.arange(len(rows))
    ridge = np.full(len(rows), 20 * residual_squares / dof + 1e-10)
    while len(places) > RELEVANT:
        ridge[0] = 1e-10
        inverse = np.linalg.inv(gram + np.diag(ridge))
        coefficients, variances = inverse @ reach[places], np.diag(inverse)
        used = np.maximum(1 - ridge * variances, 1e-9)
        noise = coefficients @ gram @ coefficients / max(dof - used.sum(), 0.1 * dof)
        ridge = np.clip(used * noise / (coefficients**2 + 1e-200), 1e-10, 1e6)
        evidence = coefficients**2 / variances * used
        evidence[0] = np.inf
        kept = np.argsort(-evidence, kind="stable")[: max(RELEVANT, int(_KEPT_SHARE * len(places)))]
        places, ridge, gram = places[kept], ridge[kept], gram[np.ix_(kept, kept)]
    return places
