"""Linear regression with Bayesian inference (Dong, Song and Yuan 2013), one regression a gene.

With W the other genes and the gene's own marker, A = (I + WW')^-1 and a = A (m + Wy), a step draws
1/psi ~ Gamma(a0 + n/2, b0 + (y'y - a'A^-1 a + m'm) / 2) and weights ~ N(a, psi A), and the draw becomes the
prior mean m. In the eigenvectors of WW' every matrix here is diagonal, so a step costs one pass over them.
"""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.jit import vector_kernel
from hpcnet.sem.equations import System
from hpcnet.sem.screen import nearest_genes
from hpcnet.sem.tiles import join

PRIOR_SHAPE, PRIOR_RATE = 1.0, 0.01
MOST_DRAWS = 200
TOLERANCE = 1e-5  # of the squared distance between successive draws
MOST_UNSCREENED = 500  # genes
MOST_SCREENED = 100  # regressors of one gene; also at most half the samples


@dataclass(frozen=True)
class _Regressions:
    """Either `gram` holds all cross-products, or `regressors` lists each gene's and `values` gives them."""

    lengths: Array
    own: Array
    dof: int
    seed: int
    gram: Array | None = None
    values: Array | None = None
    regressors: Array | None = None


def fit_lrbi(system: System, lengths: Array, seed: int, engine: Engine) -> Arrays:
    """One entry a term: source, target, weight and se, for variables of unit length.

    The prior is not free of scale, so `lengths` gives the sampler the centred data in their own units.
    """
    fixed = (lengths, system.own[:, 0], system.dof, seed)
    if system.genes <= MOST_UNSCREENED:
        rows = system.values.astype(float)
        shared = _Regressions(*fixed, gram=rows @ rows.T)
    else:
        count = min(MOST_SCREENED, system.dof // 2) + 1  # the gene itself is among them
        nearest = nearest_genes(system.values[: system.genes], system.genes, count, engine, "lrbi screen")
        shared = _Regressions(*fixed, values=system.values, regressors=nearest)
    batch = 256 if system.genes < 100 or shared.gram is None else 16
    return join(engine.scatter("regressions", _regress, shared, system.genes, batch=batch, ensemble=True))


def _regress(shared: _Regressions, start: int, stop: int) -> Arrays:
    return join(_regress_gene(shared, gene) for gene in range(start, stop))


def _regress_gene(shared: _Regressions, gene: int) -> Arrays:
    others = np.arange(len(shared.own)) if shared.regressors is None else shared.regressors[gene]
    marker = shared.own[gene : gene + 1]
    pool = np.concatenate([[gene], others[others != gene], marker[marker >= 0]])
    pool = pool[shared.lengths[pool] > 0] if shared.lengths[gene] > 0 else pool[:1]
    if shared.gram is not None:
        gram = shared.gram[pool[:, None], pool]
    else:
        assert shared.values is not None
        rows = shared.values[pool].astype(float)
        gram = rows @ rows.T
    lengths = shared.lengths[pool]
    start = (pool[1:] >= len(shared.own)).astype(float)
    rng = stream(shared.seed, "lrbi", gene)
    weight, se = sample_weights(gram * np.outer(lengths, lengths), start, shared.dof, rng)
    to_unit = lengths[1:] / lengths[0]
    return {
        "source": pool[1:],
        "target": np.full(len(start), gene),
        "weight": weight * to_unit,
        "se": se * to_unit,
    }


def sample_weights(gram: Array, start: Array, dof: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The mean of the second half of the draws, and the standard deviation of one draw given the last.

    `gram` is that of the gene followed by its regressors, and `start` the first prior mean.
    """
    eigenvalues, vectors = np.linalg.eigh(gram[1:, 1:])
    shrinkage = 1 / (1 + np.maximum(eigenvalues, 0))
    gammas = rng.standard_gamma(PRIOR_SHAPE + dof / 2, MOST_DRAWS)
    normals = rng.standard_normal((MOST_DRAWS, len(start)))
    mean, noise = _iterate(shrinkage, gram[0, 1:] @ vectors, gram[0, 0], start @ vectors, gammas, normals)
    return vectors @ mean, np.sqrt(noise * (vectors**2 @ shrinkage))


@vector_kernel
def _iterate(
    shrinkage: Array, products: Array, squares: float, prior: Array, gammas: Array, draws: Array
) -> tuple[Array, float]:
    """Turn the standard normal `draws` into the chain. Returns its second half's mean weights and psi."""
    size, count = len(prior), 0
    noises, spread = np.zeros(len(gammas)), np.sqrt(shrinkage)
    while count < len(gammas):
        left = squares
        for j in range(size):
            left += prior[j] ** 2 - (prior[j] + products[j]) ** 2 * shrinkage[j]
        noises[count] = (PRIOR_RATE + max(left, 0.0) / 2) / gammas[count]
        draw, deviation, moved = draws[count], np.sqrt(noises[count]), 0.0
        for j in range(size):
            draw[j] = (prior[j] + products[j]) * shrinkage[j] + deviation * spread[j] * draw[j]
            moved += (draw[j] - prior[j]) ** 2
        prior = draw
        count += 1
        if moved < TOLERANCE:
            break
    mean = np.zeros(size)
    for step in range(count // 2, count):
        for j in range(size):
            mean[j] += draws[step, j] / (count - count // 2)
    return mean, noises[count // 2 : count].mean()
