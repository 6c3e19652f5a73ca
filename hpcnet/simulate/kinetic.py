"""Steady states of a network with Hill kinetics and feedback, in the manner of the DREAM5 challenge."""

import numpy as np
import pandas as pd
from scipy import sparse

from hpcnet.arrays import Array
from hpcnet.simulate.crosses import even_map, genes_at, inbred_genotypes
from hpcnet.simulate.simulation import Simulation, numbered
from hpcnet.simulate.wiring import heavy_tailed

EDGES_PER_GENE = 2.5
GENES_PER_CHROMOSOME, SPACING_CM = 50, 2.0
WEAK_ALLELE = 0.75
POTENCY_SHARE = 0.75
NOISE = 0.1
HILL_EXPONENTS = (1, 2, 4)
MOST_STEPS, TOLERANCE = 200, 1e-5


def simulate_kinetic(genes: int, samples: int, rng: np.random.Generator) -> Simulation:
    """Inbred lines with a variant at every gene, which weakens its basal rate or its potency."""
    chromosomes = max(1, round(genes / GENES_PER_CHROMOSOME))
    markers = even_map(genes, chromosomes, SPACING_CM * (genes / chromosomes - 1))
    genotypes = inbred_genotypes(markers, samples, rng)
    position = rng.permutation(genes)
    strength = np.where(genotypes[position] == rng.integers(2, size=(genes, 1)), WEAK_ALLELE, 1.0)
    changes_potency = rng.random((genes, 1)) < POTENCY_SHARE

    edges = heavy_tailed(genes, round(EDGES_PER_GENE * genes), rng)
    signs = rng.choice([-1.0, 1.0], len(edges))
    synthesis, decay, measurement = rng.normal(1, NOISE, (3, genes, samples))
    level = steady_state(
        basal=np.where(changes_potency, 1.0, strength) * synthesis / decay,
        potency=np.where(changes_potency, strength, 1.0),
        edges=edges,
        signs=signs,
        exponents=rng.choice(HILL_EXPONENTS, len(edges)),
    )

    ids, sample_ids = numbered("g", genes, "gene"), numbered("s", samples, "sample")
    return Simulation(
        genotypes=pd.DataFrame(genotypes, markers.index, sample_ids),
        expression=pd.DataFrame(level * measurement, ids, sample_ids),
        cross="riself",
        markers=markers,
        genes=genes_at(markers, position, ids),
        true_edges=pd.DataFrame({"source": ids[edges[:, 0]], "target": ids[edges[:, 1]], "weight": signs}),
        true_eqtl=pd.DataFrame(
            {"gene": ids, "marker": markers.index[position], "cis": ~changes_potency[:, 0]}
        ),
    )


def steady_state(basal: Array, potency: Array, edges: Array, signs: Array, exponents: Array) -> Array:
    """Each gene's basal rate times, for each regulator, one plus or minus a Hill function of it."""
    sources, targets = edges.T
    incoming = sparse.csr_array(
        (np.ones(len(edges)), (targets, np.arange(len(edges)))), (len(basal), len(edges))
    )
    level = basal
    for _ in range(MOST_STEPS):
        bound = (level * potency)[sources] ** exponents[:, None]
        factors = (1 + bound + signs[:, None] * bound) / (1 + bound)
        # Half steps, since full ones can oscillate around a feedback loop.
        step = (basal * np.exp(incoming @ np.log(factors)) - level) / 2
        level = level + step
        if np.abs(step / level).max() < TOLERANCE:
            break
    return level
