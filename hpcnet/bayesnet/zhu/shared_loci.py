"""Find the pairs of genes whose eQTLs are linked, and scatter their causality tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import scatter_rows
from hpcnet.bayesnet.scored import Problem
from hpcnet.bayesnet.zhu import causality
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.eqtl.design import orthonormal
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import covariate_basis

POSITIONS = 7  # tried for a shared locus, from one gene's peak to the other's
LINKED_BP = 1_000_000  # in a population, peaks further apart are unlinked
TILE = 256  # tests a product


@dataclass(frozen=True)
class _Tests:
    expression: Array
    pairs: Array  # (test, 2) genes
    positions: Array  # (test, position) rows of `loci`
    loci: Array  # (locus, term, sample), orthonormal
    resamples: Array


def compare_models(problem: Problem, engine: Engine, pairs: Array) -> pd.DataFrame:
    """The columns of `model_shares` for each two linked peaks, indexed by the row of `pairs`."""
    genome, eqtls = problem.genome, problem.eqtls
    assert genome is not None and eqtls is not None
    genes, markers = (
        problem.nodes.get_indexer(eqtls["gene"]),
        genome.markers.index.get_indexer(eqtls["marker"]),
    )
    linked = _linked_peaks(pairs, genes, markers, genome)
    if linked.empty:
        return pd.DataFrame(np.empty((0, 4)))
    # In a population, linkage disequilibrium does not follow position, so only the two peaks are tried.
    between = np.linspace(linked["row_1"], linked["row_2"], POSITIONS if genome.is_cross else 2, axis=1)
    rows, positions = np.unique(np.rint(between).astype(np.int64), return_inverse=True)
    terms = [term for term in (genome.additive(rows), genome.dominance(rows)) if term is not None]
    design = orthonormal(np.array(terms, np.float32), covariate_basis(problem.covariates))
    tests = _Tests(
        problem.expression,
        linked[["gene_1", "gene_2"]].to_numpy(),
        positions.reshape(between.shape),
        np.ascontiguousarray(design.basis.swapaxes(0, 1)),
        causality.resample_counts(problem.expression.shape[1], stream(problem.seed, "bootstrap")),
    )
    found = scatter_rows(engine, "priors", _causality_task, tests, -(-len(linked) // TILE), batch=16)
    return pd.DataFrame(found["shares"], index=linked["pair"].to_numpy()).dropna()


def _linked_peaks(pairs: Array, genes: Array, rows: Array, genome: Genome) -> pd.DataFrame:
    """One row for each pair of genes and each two peaks of theirs that could be one locus."""
    markers = genome.markers.iloc[rows]
    # Markers without a position are linked to no other.
    placed = (markers["chrom"] != "") & (genome.is_cross | markers["bp"].notna())
    group = np.where(placed, pd.factorize(markers["chrom"])[0], -1 - rows)
    peaks = pd.DataFrame({"gene": genes, "row": rows, "group": group, "bp": markers["bp"].to_numpy(float)})
    linked = pd.DataFrame({"pair": np.arange(len(pairs)), "gene_1": pairs[:, 0], "gene_2": pairs[:, 1]})
    linked = linked.merge(peaks.add_suffix("_1"), on="gene_1").rename(columns={"group_1": "group_2"})
    linked = linked.merge(peaks.add_suffix("_2"), on=["gene_2", "group_2"])
    if not genome.is_cross:
        linked = linked[~((linked["bp_1"] - linked["bp_2"]).abs() > LINKED_BP)]
    return linked.sort_values(["pair", "row_1", "row_2"])


def _causality_task(tests: _Tests, start: int, stop: int) -> Arrays:
    tiles = [slice(index * TILE, (index + 1) * TILE) for index in range(start, stop)]
    return {"shares": np.concatenate([_test_tile(tests, tile) for tile in tiles])}


def _test_tile(tests: _Tests, tile: slice) -> Array:
    genes = tests.expression[tests.pairs[tile].T]
    observed = ~np.isnan(genes[0] + genes[1])
    first, second = np.nan_to_num(genes)
    positions = tests.positions[tile]
    statistic, best = causality.pleiotropy(first, second, tests.loci[positions])
    distinct = statistic > causality.PLEIOTROPY_CUTOFF
    own_peaks, shared = positions[:, [0, -1]], np.take_along_axis(positions, best[:, None], axis=1)
    loci = tests.loci[np.where(distinct[:, None], own_peaks, shared)]
    loci *= np.sqrt(first.shape[1])  # unit variance, like the genes
    # The independent model has a locus's terms in place of one slope, and may have a second position.
    extra = loci.shape[2] - 1 + distinct
    shares = causality.model_shares(first, second, loci, extra, observed, tests.resamples)
    # Without a shared locus the test can explain a correlation by linkage, but it cannot order the genes.
    shares[distinct & (shares[:, 2] <= 0.5)] = np.nan
    return shares
