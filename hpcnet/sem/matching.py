"""Decide which gene each equation is the equation of.

Where a marker's gene is not known, a loop and its reverse have the same likelihood. The matching with
the largest product of coefficients picks the reading in which every loop damps a disturbance.
"""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.sem.equations import Equations, System

_UNMATCHED = 4.0  # the price, in log ratio to its largest coefficient, of leaving an equation out


def match_genes(terms: Array, coefficients: Array, genes: int, unmatched: float = _UNMATCHED) -> Array:
    """A distinct gene for each row, among its terms with a coefficient, or -1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    count = len(terms)
    size = np.abs(coefficients)
    rows, places = np.nonzero(size)
    # Whole numbers above zero: the solver drops zeros, and can cycle on rounding errors.
    prices = np.append(np.log(size.max(axis=1)[rows] / size[rows, places]), np.full(count, unmatched))
    cells = np.append(rows, np.arange(count)), np.append(terms[rows, places], genes + np.arange(count))
    indices = tuple(index.astype(np.int32) for index in cells)
    graph = csr_array((1 + np.round(1000 * prices), indices), shape=(count, genes + count))
    matched = min_weight_full_bipartite_matching(graph)[1]
    return np.where(matched < genes, matched, -1)


def reverse_unstable_loops(equations: Equations, movable: Array) -> Equations:
    """The same equations, each solved for the gene that the best matching among `movable` genes gives it."""
    genes = len(equations.terms)
    rows = np.flatnonzero(movable)
    if not len(rows):
        return equations
    open_terms = equations.gene_mask()[rows] & np.isin(equations.terms[rows], rows)
    terms = np.column_stack([rows, equations.terms[rows]])
    coefficients = np.column_stack([np.ones(len(rows)), equations.weights[rows] * open_terms])
    matched = match_genes(terms, coefficients, genes, unmatched=1e4)
    result = equations.copy()
    for old, new in zip(rows[matched != rows], matched[matched != rows], strict=True):
        swapped = equations.terms[old] == new
        result.terms[new] = np.where(swapped, old, equations.terms[old])
        result.weights[new] = np.where(swapped, 1, -equations.weights[old]) / equations.weights[old, swapped]
    return result


def own_markers(system: System, equations: Equations) -> Array:
    """Each gene's strongest marker among those that may be its own, or -1."""
    genes = np.arange(system.genes)
    anywhere = system.unplaced[:, None] & (equations.terms >= system.genes)
    strength = np.abs(equations.weights) * (anywhere | system.is_own(genes, equations.terms))
    return np.where(strength.any(axis=1), equations.terms[genes, strength.argmax(axis=1)], -1)
