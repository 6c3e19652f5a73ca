"""Refit a tile of equations, one after another, against the rest of the network."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel, vector_kernel
from hpcnet.sem.pools import pool_gram
from hpcnet.sem.stepwise import Whole, choose_terms


@kernel
def refit_rows(
    values: Array,
    pools: Array,
    costs: Array,
    effects: Array,
    terms: Array,
    weights: Array,
    dof: float,
    most: int,
    backward: Whole,
) -> Array:
    """Replace each row of `terms` and `weights` by the best equation for the first variable of its pool.

    `effects` is (genes, rows): the total effects of the heads before any change. Each row sees the
    changes to those before it. With no genes in `effects` the rows are plain regressions. Returns each
    row's gain in twice the penalised log-likelihood.
    """
    rows, genes = len(pools), len(effects)
    gains = np.zeros(rows)
    # The current total effects of a head are effects @ mix[row]: rank-one updates touch only `mix`.
    mix = np.zeros((rows, rows))
    for row in range(rows):
        mix[row, row] = 1
    for row in range(rows):
        pool, gram = pools[row], pool_gram(values, pools[row])
        size = len(gram)
        reach, after, first = np.zeros(size), np.zeros(size), np.int64(0)
        reach[0] = 1
        for place in range(size):
            if pool[place] < genes:
                reach[place] = dot(effects[pool[place]], mix[row], row + 1)
        before = read_row(terms[row], weights[row], pool, size, first)
        gains[row] = refit_row(gram, reach, costs[row], before, after, first, dof, most, backward)
        write_row(terms[row], weights[row], pool, after, first)
        if genes:
            _update_mix(mix, row, effects, pool, after)
    return gains


@kernel
def read_row(terms: Array, weights: Array, pool: Array, size: int, head: Whole) -> Array:
    """An equation as the coefficients of its residual on the pool: 1 at `head`, and minus each weight."""
    coefficients = np.zeros(size)
    coefficients[head] = 1
    for place in range(size):
        for term in range(len(terms)):
            if terms[term] == pool[place]:
                coefficients[place] = -weights[term]
    return coefficients


@kernel
def write_row(terms: Array, weights: Array, pool: Array, coefficients: Array, head: Whole) -> None:
    for term in range(len(terms)):
        terms[term], weights[term] = -1, 0
    filled = 0
    for place in range(len(coefficients)):
        if place != head and coefficients[place]:
            terms[filled], weights[filled] = pool[place], -coefficients[place]
            filled += 1


@kernel
def refit_row(
    gram: Array,
    reach: Array,
    costs: Array,
    before: Array,
    after: Array,
    head: Whole,
    dof: float,
    most: int,
    backward: Whole,
) -> float:
    """Fill `after` with the best coefficients that a search from `before` finds, and return its gain."""
    size = len(gram)
    chosen = np.zeros(size, np.bool_)
    for place in range(size):
        chosen[place] = before[place] != 0
    best = choose_terms(gram, reach, costs, chosen, dof, most + 1, backward)
    for place in range(size):
        after[place] = best[place] / best[head]
    jacobian = 2 * dof * np.log(abs(dot(after, reach, size)))
    gain = jacobian + _loss(gram, before, costs, dof) - _loss(gram, after, costs, dof)
    if np.isfinite(gain) and chosen.sum() <= most + 1:
        return gain
    for place in range(size):  # a gene with no variance left, or a search lost to rounding
        after[place] = before[place]
    return 0.0


@vector_kernel
def dot(first: Array, second: Array, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += first[i] * second[i]
    return total


@kernel
def _loss(gram: Array, coefficients: Array, costs: Array, dof: float) -> float:
    squares, cost = 0.0, 0.0
    for place in range(len(gram)):
        if coefficients[place]:
            squares += coefficients[place] * dot(gram[place], coefficients, len(gram))
            cost += costs[place]
    return dof * np.log(squares) + cost


@kernel
def _update_mix(mix: Array, row: int, effects: Array, pool: Array, coefficients: Array) -> None:
    """Sherman-Morrison for the heads still to come, after the equation in `row` became `coefficients`."""
    through = np.zeros(len(mix))
    for place in range(len(coefficients)):
        if coefficients[place] and pool[place] < len(effects):
            for head in range(len(mix)):
                through[head] += coefficients[place] * effects[pool[place], head]
    done = mix[row]
    pivot = dot(through, done, row + 1)
    for head in range(row + 1, len(mix)):
        later = mix[head]
        factor = (through[head] + dot(through, later, row)) / pivot
        if factor:
            for earlier in range(row + 1):
                later[earlier] -= factor * done[earlier]
