"""Choose the terms of one equation.

With the other equations fixed, the equation of a gene on the variables T has the profile log-likelihood
(n/2) log(c' S^-1 c), where S is the Gram matrix of T and c holds the gene's total effects on T. With c the
first unit vector that is ordinary regression of the first variable on the rest.

The search works on [[S, c], [c', 0]] with the sweep operator. Once T is swept in, the corner is -c' S^-1 c,
and adding or dropping variable j changes it by table[j, -1]**2 / table[j, j].
"""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel, vector_kernel

# Kernels pass each other constants as numpy scalars: for a literal, numba would compile the callee again.
Whole = int | np.int64

COLLINEAR = 1e-11  # a variable with less of its unit variance left is a copy of those already in
OVERSHOOT = 4  # terms added on trust, because two parents can be useless apart


@kernel
def choose_terms(
    gram: Array, effects: Array, costs: Array, chosen: Array, dof: float, most: int, backward: Whole
) -> Array:
    """Maximise dof * log(c' S^-1 c) minus the costs of the terms, and return the coefficients S^-1 c.

    `chosen` is the start and receives the result, of at most `most` terms. Terms that cost nothing are
    always in. A second search starts from the first `backward` variables together.
    """
    for j in range(len(chosen)):
        chosen[j] |= costs[j] == 0
    table = swept(gram, effects, chosen)
    best = _climb(table, costs, chosen, dof, most)
    if backward:
        trial = chosen.copy()
        for j in range(min(int(backward), len(trial))):
            if not trial[j] and table[j, j] > COLLINEAR:
                _sweep(table, trial, j)
        if _climb(table, costs, trial, dof, most) > best + 1e-6:
            for j in range(len(trial)):
                chosen[j] = trial[j]
        table = swept(gram, effects, chosen)
    coefficients = np.zeros(len(chosen))
    for j in range(len(chosen)):
        if chosen[j]:
            coefficients[j] = table[j, -1]
    return coefficients


@kernel
def swept(gram: Array, effects: Array, chosen: Array) -> Array:
    """The table with `chosen` swept in; those of them that are copies of earlier ones are unchosen."""
    size = len(chosen)
    table = np.zeros((size + 1, size + 1))
    for i in range(size):
        table[i, size] = table[size, i] = effects[i]
        for j in range(size):
            table[i, j] = gram[i, j]
    for j in range(size):
        if chosen[j]:
            chosen[j] = False
            if table[j, j] > COLLINEAR:
                _sweep(table, chosen, j)
    return table


@vector_kernel
def _sweep(table: Array, chosen: Array, j: int) -> None:
    """Put variable j in, or take it out if it is in."""
    pivot = table[j].copy()
    inverse = 1 / pivot[j]
    for i in range(len(table)):
        factor = pivot[i] * inverse
        row = table[i]
        for k in range(len(row)):
            row[k] -= factor * pivot[k]
    sign = -inverse if chosen[j] else inverse
    for i in range(len(table)):
        table[i, j] = table[j, i] = sign * pivot[i]
    table[j, j] = -inverse
    chosen[j] = not chosen[j]


@kernel
def _best_move(table: Array, costs: Array, chosen: Array, dof: float, adding: np.bool_) -> tuple[int, float]:
    """The best variable to add, or to drop, and what that gains. Ties go to the first; -1 is none."""
    best, best_gain = -1, -np.inf
    for j in range(len(chosen)):
        if chosen[j] == adding or costs[j] == 0 or (adding and table[j, j] <= COLLINEAR):
            continue
        change = table[j, -1] ** 2 / (table[j, j] * -table[-1, -1])
        gain = dof * np.log1p(change) + (-costs[j] if adding else costs[j])
        if gain > best_gain + 1e-7:
            best, best_gain = j, gain
    return best, best_gain


@kernel
def _climb(table: Array, costs: Array, chosen: Array, dof: float, most: int) -> float:
    """Add what gains and a few terms more, drop what does not pay, and repeat. Returns the best score."""
    best, best_chosen = -np.inf, chosen.copy()
    while True:
        size = 0
        for j in range(len(chosen)):
            size += chosen[j]
        while True:
            j, gain = _best_move(table, costs, chosen, dof, np.bool_(False))
            if j < 0 or (gain <= 0 and size <= most):
                break
            _sweep(table, chosen, j)
            size -= 1
        score = dof * np.log(-table[-1, -1])
        for j in range(len(chosen)):
            score -= costs[j] * chosen[j]
        if not score > best + 1e-6:
            break
        best, best_chosen = score, chosen.copy()
        spare = OVERSHOOT
        while spare and size < most + OVERSHOOT:
            j, gain = _best_move(table, costs, chosen, dof, np.bool_(True))
            if j < 0:
                break
            _sweep(table, chosen, j)
            size += 1
            spare -= gain <= 0
    for j in range(len(chosen)):
        if chosen[j] and not best_chosen[j]:
            _sweep(table, chosen, j)
    for j in range(len(chosen)):
        if best_chosen[j] and not chosen[j]:
            _sweep(table, chosen, j)
    return best
