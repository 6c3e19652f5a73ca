"""Turn edges round, refitting the equations at both ends.

A gene with no eQTL is easily fitted with its children for parents, and no change to one equation undoes
that. Reversals that gain nothing are taken too: they cross the level ground between equivalent networks.
"""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.jit import kernel
from hpcnet.sem.equations import Equations, System
from hpcnet.sem.pools import pool_gram
from hpcnet.sem.rows import dot, read_row, refit_row, write_row
from hpcnet.sem.tiles import TILE, scatter_tiles
from hpcnet.sem.total_effects import TotalEffects

_SWEEPS = 12
_LEVEL = 1e-3  # a loss this small is rounding
_BANNED = 1e9


@dataclass(frozen=True)
class _Reversal:
    system: System
    equations: Equations
    effects: TotalEffects
    order: Array
    number: int


def reverse_edges(
    system: System, equations: Equations, effects: TotalEffects, number: int, engine: Engine, stage: str
) -> Equations:
    """Try the edges that have both ends in one tile. Each `number` cuts the network into other tiles."""
    order = _depth_first(equations, stream(0, "sem walk", number))
    shared = _Reversal(system, equations, effects.invert(), order, number)
    rows = scatter_tiles(engine, stage, _reverse_tile, shared, system.genes)
    return Equations(rows["terms"], rows["weights"]).rows(np.argsort(order))


def _depth_first(equations: Equations, rng: np.random.Generator) -> Array:
    """The genes in an order that keeps neighbours together."""
    neighbours: list[list[int]] = [[] for _ in equations.terms]
    for source, target in rng.permutation(np.column_stack(equations.edges())).tolist():
        neighbours[source].append(target)
        neighbours[target].append(source)
    stack, visited = rng.permutation(len(neighbours)).tolist(), dict[int, None]()
    while stack:
        if (gene := stack.pop()) not in visited:
            visited[gene] = None
            stack += neighbours[gene]
    return np.array(list(visited), np.int32)


def _reverse_tile(shared: _Reversal, tile: int) -> Arrays:
    system, genes = shared.system, shared.order[tile * TILE : (tile + 1) * TILE]
    part = shared.equations.rows(genes)
    # The tile's genes come first among the variables that its equations can trade.
    involved = np.append(part.terms, system.own[genes])
    variables = np.append(genes, np.setdiff1d(involved[involved >= 0], genes))
    local = np.full(len(system.values) + 1, -1, np.int32)
    local[variables] = np.arange(len(variables))
    effects = shared.effects.columns(genes)[variables[variables < system.genes]]
    terms, own = local[part.terms], local[system.own[genes]]
    costs = system.costs(genes, np.broadcast_to(variables, (len(genes), len(variables))))
    rng = stream(shared.number, "sem sweeps", tile)
    visits = rng.permuted(np.tile(np.arange(len(genes)), (_SWEEPS, 1)), axis=1).ravel()
    dof, most, _ = system.limits
    _sweep_edges(system.values[variables], effects, terms, part.weights, visits, own, costs, dof, most)
    return {"terms": np.where(terms >= 0, variables[terms], -1), "weights": part.weights}


@kernel
def _sweep_edges(
    values: Array,
    effects: Array,
    terms: Array,
    weights: Array,
    visits: Array,
    own: Array,
    costs: Array,
    dof: float,
    most: int,
) -> None:
    """At each visit to a gene, try to reverse the edges into it, unless neither end has changed since."""
    genes = len(terms)
    changed, tried = np.zeros(genes, np.int64), np.full(genes, -1)
    for time in range(len(visits)):
        target = visits[time]
        for source in terms[target].copy():
            if not 0 <= source < genes or max(changed[source], changed[target]) < tried[target]:
                continue
            pool = _joint_pool(terms, own, target, source)
            pair_costs = np.zeros((2, len(pool)))
            for end in range(2):
                for place in range(len(pool)):
                    pair_costs[end, place] = costs[pool[end], pool[place]]
            if _try_reversal(pool_gram(values, pool), pool, pair_costs, effects, terms, weights, dof, most):
                changed[source] = changed[target] = time
        tried[target] = time


@kernel
def _joint_pool(terms: Array, own: Array, target: int, source: int) -> Array:
    """The two genes, then the terms and own markers of either."""
    pool = np.full(2 + 2 * (terms.shape[1] + own.shape[1]), -1, np.int32)
    pool[0], pool[1], size = target, source, 2
    for listed in (terms[target], terms[source], own[target], own[source]):
        for variable in listed:
            fresh = variable >= 0
            for place in range(size):
                fresh &= pool[place] != variable
            if fresh:
                pool[size] = variable
                size += 1
    return pool[:size]


@kernel
def _try_reversal(
    gram: Array,
    pool: Array,
    costs: Array,
    effects: Array,
    terms: Array,
    weights: Array,
    dof: float,
    most: int,
) -> bool:
    """Refit pool[0] without pool[1], then pool[1] freely, and keep both if nothing is lost."""
    size = len(pool)
    reach, after = np.zeros((2, size)), np.zeros((2, size))
    for end in range(2):
        for place in range(size):
            if pool[place] < len(effects):
                reach[end, place] = effects[pool[place], pool[end]]
    gain, costs[0, 1] = costs[0, 1] - _BANNED, _BANNED  # the ban's price is refunded
    for end in range(2):
        before = read_row(terms[pool[end]], weights[pool[end]], pool, size, end)
        gain += refit_row(gram, reach[end], costs[end], before, after[end], end, dof, most, np.int64(0))
        if end == 0:
            factor = dot(after[0], reach[1], size) / dot(after[0], reach[0], size)
            for place in range(size):
                reach[1, place] -= factor * reach[0, place]
    if not gain > -_LEVEL:
        return False
    for end in range(2):
        write_row(terms[pool[end]], weights[pool[end]], pool, after[end], end)
        _update_effects(effects, pool, after[end], pool[end])
    return True


@kernel
def _update_effects(effects: Array, pool: Array, coefficients: Array, gene: int) -> None:
    """Sherman-Morrison, after the equation of `gene` became `coefficients`."""
    through = np.zeros(effects.shape[1])
    for place in range(len(pool)):
        if coefficients[place] and pool[place] < len(effects):
            for column in range(len(through)):
                through[column] += coefficients[place] * effects[pool[place], column]
    pivot = through[gene]
    through[gene] -= 1
    for row in effects:
        factor = row[gene] / pivot
        if factor:
            for column in range(len(row)):
                row[column] -= factor * through[column]
