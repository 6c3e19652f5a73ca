"""What the eQTLs say about an edge before the search: the cis rule, the causality test, and complexity."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import scatter_rows
from hpcnet.bayesnet.scored import Problem
from hpcnet.bayesnet.zhu import causality
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream

if TYPE_CHECKING:
    from hpcnet.eqtl.genome import Genome

CIS_LOD = 7.0
SUGGESTIVE_LOD = 2.8
SMALLEST_WEIGHT = 0.01  # a hundred resamples cannot show less, and zero would be a ban
POSITIONS = 7  # tried for a shared locus, from one gene's peak to the other's
LINKED_BP = 1_000_000  # in a population, peaks further apart are different loci without a test
TILE = 256  # tests a product


def suggestive_lod(genome: "Genome") -> float:
    """The paper's threshold for a cross. A population has far more independent markers, so there it is the LOD
    that one of a gene's markers reaches by chance."""
    if genome.is_cross:
        return SUGGESTIVE_LOD
    return max(SUGGESTIVE_LOD, NormalDist().inv_cdf(0.5 / len(genome.markers)) ** 2 / (2 * np.log(10)))


def cis_genes(problem: Problem) -> Array:
    """Which nodes the cis rule protects from parents that have no cis eQTL."""
    eqtls = problem.eqtls
    if eqtls is None or problem.genetics == "none":
        return np.zeros(len(problem.nodes), np.bool_)
    return problem.nodes.isin(eqtls["gene"][eqtls["cis"].eq(True).fillna(False) & (eqtls["lod"] >= CIS_LOD)])


@dataclass(frozen=True)
class _Tests:
    expression: Array
    pairs: Array  # (test, 2) genes
    positions: Array  # (test, position) rows of `loci`
    loci: Array
    resamples: Array


def edge_priors(problem: Problem, engine: Engine, source: Array, target: Array) -> Arrays:
    """For each edge, its `prior` weight and the shares `causal`, `reactive` and `independent` behind it.

    The shares are means over the loci that the two genes have in common, and NaN if there is none.
    """
    genes, genome, eqtls = problem.nodes, problem.genome, problem.eqtls
    assert genome is not None and eqtls is not None
    peaks = pd.DataFrame(
        {"gene": genes.get_indexer(eqtls["gene"]), "row": genome.markers.index.get_indexer(eqtls["marker"])}
    )
    pairs, pair_of_edge = np.unique(np.sort([source, target], axis=0).T, axis=0, return_inverse=True)
    by_locus = _test_shared_loci(problem, engine, genome, _linked_peaks(pairs, peaks, genome))
    by_pair = by_locus.groupby(level=0)
    shares = by_pair.mean().reindex(pair_of_edge).to_numpy(copy=True)
    best = by_pair.max().reindex(pair_of_edge).to_numpy()
    backwards = source > target
    shares[backwards] = shares[backwards][:, [1, 0, 2]]
    causal, reactive, independent = shares.T

    eqtl_counts, cis = np.bincount(peaks["gene"], minlength=len(genes)), cis_genes(problem)
    weight = np.where(
        cis[source] == cis[target], complexity_weight(eqtl_counts[source], eqtl_counts[target]), 1
    )
    ordered = best[:, :2].max(axis=1) > 0.5
    weight[ordered] = 2 * causal[ordered] / (causal + reactive)[ordered]
    weight = np.where(independent > 0.5, 1 - independent, weight)
    prior = np.maximum(weight, SMALLEST_WEIGHT)
    return {"prior": prior, "causal": causal, "reactive": reactive, "independent": independent}


def complexity_weight(source_eqtls: Array, target_eqtls: Array) -> Array:
    """The gene with fewer eQTLs is the likelier parent."""
    return 2 * (1 + target_eqtls) / (2 + source_eqtls + target_eqtls)


def _linked_peaks(pairs: Array, peaks: pd.DataFrame, genome: "Genome") -> pd.DataFrame:
    """One row for each pair of genes and each two peaks of theirs that could be one locus."""
    markers = genome.markers.iloc[peaks["row"]]
    peaks = peaks.assign(chrom=pd.factorize(markers["chrom"])[0], bp=markers["bp"].to_numpy(float))
    linked = pd.DataFrame({"pair": np.arange(len(pairs)), "gene_1": pairs[:, 0], "gene_2": pairs[:, 1]})
    linked = linked.merge(peaks.add_suffix("_1"), on="gene_1")
    linked = linked.merge(
        peaks.add_suffix("_2"), left_on=["gene_2", "chrom_1"], right_on=["gene_2", "chrom_2"]
    )
    if not genome.is_cross:
        linked = linked[
            (linked["row_1"] == linked["row_2"]) | ((linked["bp_1"] - linked["bp_2"]).abs() <= LINKED_BP)
        ]
    return linked.sort_values(["pair", "row_1", "row_2"])


def _test_shared_loci(
    problem: Problem, engine: Engine, genome: "Genome", linked: pd.DataFrame
) -> pd.DataFrame:
    """The three models' shares at each pleiotropic locus, indexed by pair."""
    if linked.empty:
        return pd.DataFrame(np.empty((0, 3)))
    # In a population, linkage disequilibrium does not follow position, so only the two peaks are tried.
    between = np.linspace(linked["row_1"], linked["row_2"], POSITIONS if genome.is_cross else 2, axis=1)
    rows, positions = np.unique(np.rint(between).astype(np.int64), return_inverse=True)
    terms = [term for term in (genome.additive(rows), genome.dominance(rows)) if term is not None]
    tests = _Tests(
        problem.expression,
        linked[["gene_1", "gene_2"]].to_numpy(),
        positions.reshape(between.shape),
        causality.orthonormal(np.stack(terms, axis=1)),
        causality.resample_counts(problem.expression.shape[1], stream(problem.seed, "bootstrap")),
    )
    found = scatter_rows(engine, "priors", _causality_task, tests, -(-len(linked) // TILE), batch=16)
    return pd.DataFrame(found["shares"], index=linked["pair"].to_numpy())[found["pleiotropic"]]


def _causality_task(tests: _Tests, start: int, stop: int) -> Arrays:
    pleiotropic, shares = [], []
    for tile in (slice(index * TILE, (index + 1) * TILE) for index in range(start, stop)):
        genes = tests.expression[tests.pairs[tile].T]
        observed = ~np.isnan(genes).any(axis=0)
        first, second = np.nan_to_num(genes)
        loci = tests.loci[tests.positions[tile]]
        statistic, position = causality.pleiotropy(first, second, loci)
        # Scaled to unit variance, like the genes.
        locus = loci[np.arange(len(loci)), position] * np.float32(np.sqrt(first.shape[1]))
        pleiotropic.append(statistic < causality.PLEIOTROPY_CUTOFF)
        shares.append(causality.model_shares(first, second, locus, observed, tests.resamples))
    return {"pleiotropic": np.concatenate(pleiotropic), "shares": np.concatenate(shares)}
