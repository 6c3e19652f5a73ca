"""Hidden factors, such as unrecorded batches: patterns that move most genes at once.

A hub or a hotspot also makes a principal component, but it moves its targets only. So the components are
rotated until those with few genes stand apart, and a factor counts only if the median gene follows it.
"""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import betaincc

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.residuals import covariate_basis, residuals, unit_rows
from hpcnet.errors import InputError
from hpcnet.study.transforms import rank_normal

if TYPE_CHECKING:
    from hpcnet.eqtl.genome import Genome
    from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")

MOST_FACTORS = 30
FEWEST_GENES = 30  # with fewer, a batch cannot be told from a network
MANY_GENES = 500  # with fewer, one connected network may move the median gene too
LEAST_DENSITY = 2.5  # the median gene's share of variance, relative to that of the top component of noise
CHI2_MEDIAN = 0.455
HUB_MARGIN = 2.0  # how many times less of a hub the factors leave unexplained than of any other gene
PROTECTED_LOD, PROTECTED_LOCI, MOST_MARKERS = 3.5, 3, 4000
HOTSPOT_P, MOST_HOTSPOTS = 2e-4, 20  # about 5% over a cross's genome
PARTNERS = 3
TILE = 1024


def remove_factors(
    data: Dataset, genome: Genome | None, engine: Engine, factors: int | Literal["auto"]
) -> tuple[Dataset, int]:
    """The dataset with its hidden factors as covariates, and their number. A cross keeps its hotspots."""
    if factors == 0:
        return data, 0

    def estimate() -> dict[str, Array]:
        markers = None
        if genome is not None and genome.is_cross:
            markers = genome.additive(np.arange(0, len(genome), -(-len(genome) // MOST_MARKERS)))
        return {"scores": hidden_factors(data.expression, data.covariates, markers, factors)}

    scores = engine.stage("hidden factors", estimate)["scores"]
    log.info("Hidden factors removed: %d.", scores.shape[1])
    return replace(data, covariates=np.column_stack([data.covariates, scores])), scores.shape[1]


def hidden_factors(
    expression: Array, covariates: Array, markers: Array | None, count: int | Literal["auto"]
) -> Array:
    """The factors' scores, as (sample, factor), the one that moves most genes first."""
    genes, samples = expression.shape
    freedom = samples - covariate_basis(covariates).shape[1]
    if count != "auto" and count > (most := min(genes - 1, freedom - 4)):
        raise InputError(f"--factors is {count}, but these genes and samples allow at most {max(most, 0)}.")
    components = max(min(MOST_FACTORS, genes // 4, freedom // 4), 0 if count == "auto" else count)
    if components == 0 or (count == "auto" and genes < FEWEST_GENES):
        return np.empty((samples, 0))

    values = residuals(rank_normal(expression), covariates).values
    if markers is not None:
        markers = residuals(markers, covariates).values
        values = unit_rows(_without_loci(values, markers))
    scores, density = _densest_first(values, _rotated_components(values, components), freedom)
    if count == "auto":
        scores = scores[np.cumprod(density > LEAST_DENSITY).astype(bool)]
        scores = _without_hubs(values, scores)
        if len(scores) and genes < MANY_GENES and not _outlasts_partners(values, len(scores), freedom):
            scores = scores[:0]
    else:
        scores = scores[:count]
    if markers is not None and len(scores):
        scores = _without_hotspots(scores, markers, freedom)
    return scores.T.astype(np.float64)


def _without_hotspots(scores: Array, markers: Array, freedom: int) -> Array:
    """Free the factors of each locus that they predict together, its targets too weak to show it singly."""
    count = len(scores)
    for protected in range(min(MOST_HOTSPOTS, freedom - count - 2)):
        explained = np.square(markers @ scores.T).sum(axis=1)
        locus = markers[explained.argmax()]
        if betaincc(count / 2, (freedom - protected - count) / 2, min(explained.max(), 1)) > HOTSPOT_P:
            break
        scores = np.linalg.qr((scores - np.outer(scores @ locus, locus)).T)[0].T
        markers = _orthogonal(markers, np.broadcast_to(locus, markers.shape))
    return scores


def _without_loci(values: Array, markers: Array) -> Array:
    """Rows less their strongest markers, where those are significant."""
    values = values.copy()
    least = 1 - 10 ** (-2 * PROTECTED_LOD / values.shape[1])
    for first in range(0, len(values), TILE):
        rows = np.arange(first, min(first + TILE, len(values)))
        for _ in range(PROTECTED_LOCI):
            products = values[rows] @ markers.T
            best = np.abs(products).argmax(axis=1)
            slope = products[np.arange(len(rows)), best]
            linked = slope**2 > least * np.square(values[rows]).sum(axis=1)
            rows = rows[linked]
            values[rows] -= slope[linked, None] * markers[best[linked]]
    return values


def _rotated_components(values: Array, count: int) -> Array:
    """Orthonormal rows that span the leading principal components, turned by varimax."""
    basis = np.random.default_rng(0).standard_normal((values.shape[1], 2 * count), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(values.T @ (values @ basis))[0]
    loadings = values @ basis
    leading = np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1][:, :count]
    loadings = loadings @ leading
    rotation = np.eye(count, dtype=np.float32)
    for _ in range(40):
        turned = loadings @ rotation
        squares = turned * turned
        left, _, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(axis=0))))
        rotation = left @ right
    return (basis @ leading @ rotation).T


def _densest_first(values: Array, scores: Array, freedom: int) -> tuple[Array, Array]:
    """Order the factors by the median share that each explains of what the earlier ones leave."""
    explained = np.square(scores @ values.T)
    noise = CHI2_MEDIAN * (1 + np.sqrt(freedom / len(values))) ** 2
    left, waiting = np.ones(len(values), np.float32), list(range(len(scores)))
    order: list[int] = []
    density = []
    while waiting:
        shares = np.median(explained[waiting] / np.maximum(left, 1e-6), axis=1)
        density.append(shares.max() * (freedom - len(order)) / noise)
        order.append(waiting.pop(int(shares.argmax())))
        left -= explained[order[-1]]
    return scores[order], np.array(density)


def _without_hubs(values: Array, scores: Array) -> Array:
    """A gene that is made of the factors far more than any other is a hub: leave its direction in."""
    while len(scores):
        loadings = values @ scores.T
        unexplained = 1 - np.square(loadings).sum(axis=1)
        best, second = np.argsort(unexplained)[:2]
        if unexplained[second] <= HUB_MARGIN * unexplained[best]:
            break
        scores = np.linalg.svd(loadings[best, None])[2][1:] @ scores
    return scores


def _outlasts_partners(values: Array, count: int, freedom: int) -> bool:
    """Whether the factors matter to a gene given its closest genes, as a network's components do not."""
    chi2 = []
    for fold in range(3):
        tested = np.arange(fold, len(values), 3)
        scores = _rotated_components(np.delete(values, tested, axis=0), count)
        left = values[tested]
        partners: list[Array] = []
        for _ in range(PARTNERS):
            closeness = np.abs(left @ values.T)
            closeness[np.arange(len(tested)), tested] = 0
            partner = values[closeness.argmax(axis=1)]
            for earlier in partners:
                partner = _orthogonal(partner, earlier)
            partners.append(partner)
            left = _orthogonal(left, partner)
        unshared = 1 - sum(np.square(partner @ scores.T) for partner in partners)
        chi2.append(np.square(left @ scores.T) / np.maximum(unshared, 1e-6) * (freedom - PARTNERS))
    pooled = np.concatenate(chi2)
    # The median of m squared normals, relative to its expectation, has a standard error of 2.33 / sqrt(m).
    return bool(np.median(pooled) / CHI2_MEDIAN > 1.3 + 3 * 2.33 / np.sqrt(pooled.size))


def _orthogonal(rows: Array, others: Array) -> Array:
    return unit_rows(rows - np.einsum("ij,ij->i", rows, others)[:, None] * others)
