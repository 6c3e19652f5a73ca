"""What the eQTLs say about an edge before the search: the cis rule, the causality test, and complexity."""

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.scored import Problem
from hpcnet.bayesnet.zhu.causality import RESAMPLES
from hpcnet.bayesnet.zhu.shared_loci import compare_models
from hpcnet.cluster.engine import Engine

CIS_LOD = 7.0
SUGGESTIVE_LOD = 2.8
SMALLEST_SHARE = 1 / RESAMPLES  # for a model that won no resample: zero would be a ban
LARGEST_LEAD = 1000  # in AIC, so that its weight stays above zero in floating point
UNSHARED_WEIGHT = 0.05  # an edge hands eQTLs on, so eQTLs that its ends do not share speak against it


def cis_genes(problem: Problem) -> Array:
    """Which nodes the cis rule protects from parents that have no cis eQTL."""
    eqtls = problem.eqtls
    if eqtls is None or problem.genetics == "none":
        return np.zeros(len(problem.nodes), np.bool_)
    return problem.nodes.isin(eqtls["gene"][eqtls["cis"].fillna(False) & (eqtls["lod"] >= CIS_LOD)])


def edge_priors(problem: Problem, engine: Engine, source: Array, target: Array) -> Arrays:
    """For each edge, its `prior` weight and the shares `causal`, `reactive` and `independent` behind it.

    The shares are means over the loci that the two genes have in common, and NaN if there is none.
    """
    assert problem.eqtls is not None
    pairs, pair_of_edge = np.unique(np.sort([source, target], axis=0).T, axis=0, return_inverse=True)
    by_pair = compare_models(problem, engine, pairs).groupby(level=0)
    first_leads, second_leads, independent, lead = by_pair.mean().reindex(pair_of_edge).to_numpy().T
    causal, reactive = np.where(source < target, [first_leads, second_leads], [second_leads, first_leads])
    ordered = by_pair.max().reindex(pair_of_edge).to_numpy()[:, :2].max(axis=1) > 0.5

    counts = np.bincount(problem.nodes.get_indexer(problem.eqtls["gene"]), minlength=len(problem.nodes))
    cis = cis_genes(problem)
    weight = np.where(cis[source] == cis[target], complexity_weight(counts[source], counts[target]), 1)
    weight[np.isnan(causal) & (counts[source] + counts[target] > 0)] *= UNSHARED_WEIGHT
    weight[ordered] = np.maximum(2 * causal[ordered] / (causal + reactive)[ordered], SMALLEST_SHARE)
    weight = np.where(independent > 0.5, independence_weight(independent, lead), weight)
    return {"prior": weight, "causal": causal, "reactive": reactive, "independent": independent}


def complexity_weight(source_eqtls: Array, target_eqtls: Array) -> Array:
    """The gene with fewer eQTLs is the likelier parent, but one with none is the likelier child."""
    weight = 2 * (1 + target_eqtls) / (2 + source_eqtls + target_eqtls)
    return np.where((source_eqtls == 0) | (target_eqtls == 0), 2 - weight, weight)


def independence_weight(share: Array, lead: Array) -> Array:
    """One less the independent model's share. Where it won every resample, its lead in AIC takes over.

    Linkage alone gives two genes a BIC gain that grows with the samples, so no fixed floor would do.
    """
    return np.where(
        share < 1, 1 - share, np.minimum(np.exp(-np.clip(lead, 0, LARGEST_LEAD) / 2), SMALLEST_SHARE)
    )
