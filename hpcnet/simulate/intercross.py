"""Expression in an F2 along an acyclic network, as Zhu et al. 2007 simulate it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.simulate.crosses import even_map, f2_genotypes, genes_at
from hpcnet.simulate.simulation import Simulation, numbered
from hpcnet.simulate.wiring import Wiring

MARKERS, CHROMOSOMES, LENGTH_CM = 1357, 19, 80.0
QUADRATIC_MEAN, QUADRATIC_VARIANCE = 0.5, 0.15
FACTOR_LOADING_SD = 0.3
# Several strong parents can ask for more than all of a gene's variance.
MOST_EXPLAINED = 0.9


@dataclass(frozen=True)
class Signal:
    """How strong the genetics and the edges are, and what obscures them."""

    correlation: float
    correlation_sd: float
    heritability: float = 0.5
    quadratic: float = 0.1
    factors: int = 0
    noise: float = 0.0


def simulate_intercross(wiring: Wiring, signal: Signal, samples: int, rng: np.random.Generator) -> Simulation:
    """Parentless genes follow one QTL each; the others follow their parents."""
    markers = even_map(MARKERS, CHROMOSOMES, LENGTH_CM)
    genotypes = f2_genotypes(markers, samples, rng)
    position = rng.integers(MARKERS, size=wiring.genes)
    qtl = np.where(wiring.cis, position, rng.integers(MARKERS, size=wiring.genes))
    sources, targets = wiring.edges.T
    correlations = np.clip(rng.normal(signal.correlation, signal.correlation_sd, len(sources)), 0.05, 0.95)
    correlations *= rng.permutation(np.resize([1, -1], len(sources)))
    curvatures = rng.normal(QUADRATIC_MEAN, QUADRATIC_VARIANCE**0.5, len(sources))
    curvatures *= rng.random(len(sources)) < signal.quadratic

    expression = np.empty((wiring.genes, samples))
    weights = np.empty(len(sources))
    incoming = pd.Series(targets).groupby(targets).indices
    for gene in range(wiring.genes):
        if gene in incoming:
            edges = incoming[gene]
            parents = expression[sources[edges]]
            expression[gene], weights[edges] = _child(parents, correlations[edges], curvatures[edges], rng)
        else:
            expression[gene] = _head(genotypes[qtl[gene]], signal.heritability, rng)
    loadings = rng.normal(0, FACTOR_LOADING_SD, (wiring.genes, signal.factors))
    expression += loadings @ rng.normal(size=(signal.factors, samples))
    expression += rng.normal(0, signal.noise, expression.shape)

    # Neither a gene's name nor its row may give away its place in the network.
    ids = wiring.names
    if ids is None:
        ids = numbered("g", wiring.genes, "gene")[rng.permutation(wiring.genes)]
    sample_ids = numbered("s", samples, "sample")
    heads = np.setdiff1d(np.arange(wiring.genes), targets)
    return Simulation(
        genotypes=pd.DataFrame(genotypes, markers.index, sample_ids),
        expression=pd.DataFrame(expression, ids, sample_ids).sort_index(),
        cross="f2",
        markers=markers,
        genes=genes_at(markers, position, ids).sort_index(),
        true_edges=pd.DataFrame({"source": ids[sources], "target": ids[targets], "weight": weights}),
        true_eqtl=pd.DataFrame(
            {"gene": ids[heads], "marker": markers.index[qtl[heads]], "cis": wiring.cis[heads]}
        ),
    )


def _head(genotype: Array, heritability: float, rng: np.random.Generator) -> Array:
    dominance = rng.uniform(-1, 1)
    value = rng.choice([-1, 1]) * (genotype - 1 + dominance * (genotype == 1))
    genetic_variance = 0.5 + dominance**2 / 4
    level = value * np.sqrt(heritability / genetic_variance)
    level += rng.normal(0, np.sqrt(1 - heritability), len(genotype))
    return (level - level.mean()) / level.std()


def _child(
    parents: Array, correlations: Array, curvatures: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A standardised gene with the asked correlation to each parent, before any curvature, and its slopes."""
    samples = parents.shape[1]
    slopes = np.linalg.lstsq(parents @ parents.T / samples, correlations)[0]
    explained = slopes @ correlations
    slopes *= min(1, np.sqrt(MOST_EXPLAINED / explained))
    noise = rng.normal(0, np.sqrt(1 - min(explained, MOST_EXPLAINED)), samples)
    level = slopes @ parents + curvatures @ parents**2 + noise
    return (level - level.mean()) / level.std(), slopes / level.std()
