"""The pool of variables among which one equation is searched."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel, vector_kernel
from hpcnet.sem.equations import Equations, System
from hpcnet.sem.relevance import RELEVANT, WIDE_POOL, most_relevant
from hpcnet.sem.screen import largest

POOL = 64

_STEEPEST_GENES, _STEEPEST_MARKERS = 14, 4
_CROWDED = 7  # terms from which an equation earns the slower screen
_MOST_CROWDED = 24  # such equations in a tile


def likelihood_pools(
    system: System, nearest: Array, network: Equations, genes: Array, effects: Array
) -> Array:
    """For each of `genes`: itself, its terms, and the likeliest others. `effects` is (all genes, `genes`)."""
    part, neighbours = network.rows(genes), nearest[: system.genes]
    needed = [genes, system.own[genes], part.terms]
    likely = [
        steepest(system, genes, part, effects),
        nearest[genes, :12],
        lists_of(part.terms, network.terms[:, :5]),
        lists_of(part.terms, neighbours[:, :4]),
        nearest[genes],
        lists_of(part.terms, neighbours[:, :16]),
    ]
    wide = gather_pools(needed + likely, len(system.values), WIDE_POOL)
    sizes = (part.terms >= 0).sum(axis=1)
    crowded = np.argsort(-sizes, kind="stable")[: min(_MOST_CROWDED, (sizes >= _CROWDED).sum())]
    squares = residual_squares(system.values, genes[crowded], part.rows(crowded))
    relevant = np.full((len(genes), RELEVANT), -1)
    for row, row_squares in zip(crowded, squares, strict=True):
        pool = wide[row, wide[row] >= 0]
        if len(pool) > POOL:
            reach = reach_of(effects, pool, row)
            relevant[row] = pool[most_relevant(system.values[pool], reach, row_squares, system.dof)]
    return gather_pools([*needed, relevant, wide], len(system.values))


def reach_of(effects: Array, variables: Array, columns: Array) -> Array:
    """effects[variables, columns], with 0 for markers and padding."""
    is_gene = (variables >= 0) & (variables < len(effects))
    return np.where(is_gene, effects[np.where(is_gene, variables, 0), columns], 0)


def steepest(system: System, heads: Array, equations: Equations, effects: Array | None) -> Array:
    """For the equation of each head, the variables along which the likelihood rises fastest.

    `effects` is (genes, heads). The Jacobian term cancels the part of a residual that a gene's own
    descendants inherit, so that they do not crowd the list.
    """
    left = residuals(system.values, heads, equations.terms, equations.weights)
    gradient = left @ system.values[: system.genes].T
    if effects is not None:
        inherited = np.einsum("ij,ij->i", left, left)
        gradient -= (effects * inherited).T
    # Markers are ranked apart: a block of linked ones would fill the list.
    markers = largest(left @ system.values[system.genes :][: system.shared_markers].T, _STEEPEST_MARKERS)
    markers[markers >= 0] += system.genes
    genes = largest(gradient, _STEEPEST_GENES)
    return np.column_stack([markers[:, :1], genes, markers[:, 1:]])


def residual_squares(values: Array, heads: Array, equations: Equations) -> Array:
    left = residuals(values, heads, equations.terms, equations.weights)
    return np.einsum("ij,ij->i", left, left, dtype=np.float64)


@vector_kernel
def residuals(values: Array, heads: Array, terms: Array, weights: Array) -> Array:
    """What each row of `terms` and `weights` leaves of the variable in `heads`."""
    left = np.zeros((len(heads), values.shape[1]), np.float32)
    for row in range(len(heads)):
        explained = np.zeros(values.shape[1])
        for place in range(terms.shape[1]):
            if terms[row, place] >= 0:
                weight, term = weights[row, place], values[terms[row, place]]
                for sample in range(len(term)):
                    explained[sample] += weight * term[sample]
        for sample in range(len(explained)):
            left[row, sample] = values[heads[row], sample] - explained[sample]
    return left


def gather_pools(wishes: list[Array], variables: int, size: int = POOL) -> Array:
    """Each row's first `size` distinct variables from the lists in `wishes`, padded with -1."""
    joined = np.concatenate([wish.reshape(len(wish), -1) for wish in wishes], axis=1, dtype=np.int32)
    return _first_distinct(joined, variables, size)


def lists_of(members: Array, table: Array) -> Array:
    """The rows of `table` for each row's `members`, with the first entry of every member first."""
    known = (members >= 0) & (members < len(table))
    return np.where(known[..., None], table[np.where(known, members, 0)], -1).transpose(0, 2, 1)


@kernel
def _first_distinct(wishes: Array, variables: int, size: int) -> Array:
    pools = np.full((len(wishes), size), -1, np.int32)
    last_row = np.full(variables, -1)
    for row in range(len(wishes)):
        filled = 0
        for variable in wishes[row]:
            if filled < size and variable >= 0 and last_row[variable] != row:
                pools[row, filled], last_row[variable] = variable, row
                filled += 1
    return pools


@kernel
def pool_gram(values: Array, pool: Array) -> Array:
    """The Gram matrix of a pool without its padding, in double precision: a residual can be tiny."""
    size = 0
    while size < len(pool) and pool[size] >= 0:
        size += 1
    rows = np.empty((size, values.shape[1]))
    for place in range(size):
        row, source = rows[place], values[pool[place]]
        for sample in range(len(row)):
            row[sample] = source[sample]
    return np.dot(rows, rows.T)
