"""The set-up of Dong, Song and Yuan (2013): Y = BY + X + E, with one unlinked marker for each gene."""

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.simulate.simulation import Simulation, numbered


def simulate_structural(
    *,
    rng: np.random.Generator,
    samples: int = 500,
    genes: int = 30,
    cyclic: bool = True,
    edges: float = 3.0,
    noise: float = 0.01,
) -> Simulation:
    """`edges` is the mean number of parents a gene and `noise` the variance of E.

    Weights are 0.5 to 1 with either sign. Each marker has a chromosome to itself, and its gene lies on it.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    most = (genes - 1) / 2
    if not 0 <= edges <= most:
        raise InputError(f"edges is {edges}; with {genes} genes give 0 to {most:g} edges a gene.")
    if noise <= 0:
        raise InputError(f"noise is {noise}; give a variance above 0.")
    source, target = _draw_pairs(genes, round(edges * genes), cyclic, rng)
    weight = rng.uniform(0.5, 1, len(source)) * rng.choice([-1, 1], len(source))
    calls = rng.binomial(2, 0.5, (genes, samples)).astype(np.int8)
    network = sparse.csc_array((weight, (target, source)), shape=(genes, genes))
    # An acyclic network is triangular as drawn, so its factors need no reordering.
    factors = splu(sparse.eye_array(genes, format="csc") - network, "COLAMD" if cyclic else "NATURAL")
    levels = factors.solve(calls + rng.normal(0, np.sqrt(noise), calls.shape))

    shuffled = rng.permutation(genes)
    row = np.argsort(shuffled)
    gene_ids, marker_ids = numbered("g", genes, "gene"), numbered("m", genes, "marker")
    sample_ids = numbered("s", samples, "sample")
    chrom = np.arange(1, genes + 1).astype(str)
    return Simulation(
        genotypes=pd.DataFrame(calls[shuffled], marker_ids, sample_ids),
        expression=pd.DataFrame(levels[shuffled], gene_ids, sample_ids),
        cross="population",
        true_edges=pd.DataFrame(
            {"source": gene_ids[row[source]], "target": gene_ids[row[target]], "weight": weight}
        ),
        markers=pd.DataFrame({"chrom": chrom, "bp": 1000}, marker_ids),
        genes=pd.DataFrame({"chrom": chrom, "start": 1000, "end": 2000}, gene_ids),
        true_eqtl=pd.DataFrame({"gene": gene_ids, "marker": marker_ids}),
    )


def _draw_pairs(genes: int, count: int, cyclic: bool, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Distinct (source, target) pairs, uniform over those allowed: any, or only source before target."""
    if cyclic:
        source, other = np.divmod(rng.choice(genes * (genes - 1), count, replace=False), genes - 1)
        return source, other + (other >= source)
    cell = rng.choice(genes * (genes - 1) // 2, count, replace=False)
    row_starts = np.cumsum(np.arange(genes))
    target = np.searchsorted(row_starts, cell, side="right")
    return cell - row_starts[target - 1], target
