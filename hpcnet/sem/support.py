"""The final weight, standard error and bootstrap support of each term and of its closest rivals.

A resample selects each equation again, Jacobian term included, with the other equations held at their fit.
"""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.jit import kernel, vector_kernel
from hpcnet.sem.equations import System
from hpcnet.sem.likelihood import Fit
from hpcnet.sem.pools import gather_pools, lists_of, pool_gram, reach_of, steepest
from hpcnet.sem.stepwise import COLLINEAR, choose_terms, swept
from hpcnet.sem.tiles import TILE, scatter_tiles

_POOL = 32
_RIVALS = 5  # of the steepest variables; each term also brings its nearest genes


@dataclass(frozen=True)
class _Bootstrap:
    system: System
    fit: Fit
    counts: Array  # (resample, sample)


def support_terms(system: System, fit: Fit, resamples: int, seed: int, engine: Engine) -> Arrays:
    """One entry a term: source, target, support, whether it is `fitted`, weight and se.

    The weight of a term outside the fit is the one that it would have if it alone were added.
    """
    samples = system.values.shape[1]
    shares = np.full(samples, 1 / samples)
    counts = [
        stream(seed, "sem resample", number).multinomial(samples, shares) for number in range(resamples)
    ]
    fit.effects.invert()
    shared = _Bootstrap(system, fit, np.array(counts, float))
    return scatter_tiles(engine, f"{resamples} resamples", _support_tile, shared, system.genes, ensemble=True)


def _support_tile(shared: _Bootstrap, tile: int) -> Arrays:
    system = shared.system
    genes = np.arange(tile * TILE, min((tile + 1) * TILE, system.genes), dtype=np.int32)
    part, effects = shared.fit.equations.rows(genes), shared.fit.effects.columns(genes)
    neighbours = shared.fit.nearest[: system.genes, :3]
    rivals = [steepest(system, genes, part, effects)[:, :_RIVALS], lists_of(part.terms, neighbours)]
    pools = gather_pools([genes, part.terms, system.own[genes], *rivals], len(system.values), _POOL)
    reach = reach_of(effects, pools, np.arange(len(genes))[:, None])
    fitted = np.arange(_POOL) <= (part.terms >= 0).sum(axis=1, keepdims=True)
    costs = system.costs(genes, pools)
    dof, most, _ = system.limits
    support = _resample(system.values, pools, reach, costs, fitted, shared.counts, dof, most)
    weight, se = _estimate(system.values, pools, reach, fitted, dof)
    kept = (fitted | (support > 0) | system.is_own(genes, pools)) & np.isfinite(se)
    return {
        "source": pools[kept],
        "target": genes[np.nonzero(kept)[0]],
        "support": support[kept],
        "fitted": fitted[kept],
        "weight": weight[kept],
        "se": se[kept],
    }


@kernel
def _estimate(values: Array, pools: Array, reach: Array, fitted: Array, dof: float) -> tuple[Array, Array]:
    """Weights, and standard errors from the curvature of each equation's own profile likelihood."""
    weight, se = np.full(pools.shape, np.nan), np.full(pools.shape, np.nan)
    for row in range(len(pools)):
        gram = pool_gram(values, pools[row])
        for j in range(1, len(gram)):
            chosen = fitted[row, : len(gram)].copy()
            chosen[j] = True
            table = swept(gram, reach[row], chosen)
            if chosen[j] and -1 / table[j, j] > COLLINEAR:
                ratio = table[j, -1] / table[0, -1]
                spread = 2 * ratio * table[0, j] - table[j, j] - ratio**2 * table[0, 0]
                left = dof - fitted[row].sum() + fitted[row, j]
                weight[row, j], se[row, j] = (
                    -ratio,
                    np.sqrt(spread * -table[-1, -1] / left) / abs(table[0, -1]),
                )
    return weight, se


@kernel
def _resample(
    values: Array,
    pools: Array,
    reach: Array,
    costs: Array,
    fitted: Array,
    counts: Array,
    dof: float,
    most: int,
) -> Array:
    """The share of resamples that choose each variable of each pool."""
    wins = np.zeros(pools.shape)
    for row in range(len(pools)):
        size = 0
        while size < pools.shape[1] and pools[row, size] >= 0:
            size += 1
        # One product gives every resample's sums and cross-products.
        moments = np.dot(counts, _products(values, pools[row, :size]).T)
        gram = np.zeros((size, size))
        for sums in moments:
            cell = size
            for i in range(size):
                for j in range(i + 1):
                    gram[i, j] = gram[j, i] = sums[cell] - sums[i] * sums[j] / values.shape[1]
                    cell += 1
            chosen = fitted[row, :size].copy()
            choose_terms(gram, reach[row], costs[row], chosen, dof, most + 1, np.int64(0))
            for j in range(size):
                wins[row, j] += chosen[j]
    return wins / len(counts)


@vector_kernel
def _products(values: Array, pool: Array) -> Array:
    """The pool's variables, then the product of each pair, sample by sample."""
    size = len(pool)
    products = np.empty((size + size * (size + 1) // 2, values.shape[1]))
    cell = size
    for i in range(size):
        for sample in range(values.shape[1]):
            products[i, sample] = values[pool[i], sample]
        for j in range(i + 1):
            for sample in range(values.shape[1]):
                products[cell, sample] = products[i, sample] * products[j, sample]
            cell += 1
    return products
