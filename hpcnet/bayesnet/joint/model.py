"""The joint model as a method of `network`: from a problem to edge probabilities."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.bayesnet.candidates import pair_correlations
from hpcnet.bayesnet.joint.design import Design, design_columns
from hpcnet.bayesnet.joint.ensemble import Posterior, sample_posterior
from hpcnet.bayesnet.joint.space import CIS, GENE, pair_keys
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.residuals import covariate_basis
from hpcnet.errors import InputError

FEWEST_FREE_SAMPLES = 8
MOST_CROSS_MARKERS = 6000  # a denser map is thinned; it has little more to tell
LEAD_VARIANT_Q = 0.05
UNPLACED_RUNS = 50  # markers without a map are cut into about this many runs, in place of chromosomes


def joint_edges(problem: Problem, engine: Engine) -> ScoredEdges:
    design, markers = _design(problem)
    posterior = sample_posterior(design, problem.known, engine, seeds=problem.seeds, seed=problem.seed)
    pairs = _pair_table(posterior)
    edges, loci = pairs[pairs["kind"] == GENE], pairs[pairs["kind"] != GENE]
    source, target = edges["source"].to_numpy(), edges["target"].to_numpy()
    by_ends = pd.Series(edges["score"].to_numpy(), pair_keys(target, source))
    evidence = {
        "sign": np.where(edges["weight"] < 0, -1, 1),
        "weight": edges["weight"].to_numpy(),
        "correlation": pair_correlations(problem.expression, source, target)[0],
        "curved": edges["curved"].to_numpy(),
        "reverse": by_ends.reindex(pair_keys(source, target), fill_value=0.0).to_numpy(),
    }
    marker_edges = pd.DataFrame(
        {
            "marker": markers[loci["source"] - 2 * design.genes],
            "target": loci["target"],
            "score": loci["score"],
            "weight": loci["weight"],
            "dominance": loci["curved"],
            "cis": loci["kind"] == CIS,
        }
    )
    halves = (edges["even"].to_numpy(), edges["odd"].to_numpy()) if problem.seeds > 1 else None
    return ScoredEdges(source, target, edges["score"].to_numpy(), evidence, halves, marker_edges)


def _pair_table(posterior: Posterior) -> pd.DataFrame:
    """One row a parent that any graph had, its straight and curved forms together."""
    links, tally = posterior.space.links, posterior.tally
    even, odd = (half.links / max(half.graphs, 1) for half in posterior.halves)
    forms = pd.DataFrame(
        {
            **{column: links[column].astype(np.int64) for column in ("source", "target", "kind")},
            "graphs": tally.links,
            "slope": tally.mean_slopes,
            "curved": tally.links * (links["curve"] >= 0),
            "even": even,
            "odd": odd,
        }
    )
    pairs = forms[tally.links > 0].groupby(["source", "target", "kind"], as_index=False).sum()
    score = pairs["graphs"] / tally.graphs
    return pairs.assign(score=score, weight=pairs["slope"] / score, curved=pairs["curved"] / pairs["graphs"])


def _design(problem: Problem) -> tuple[Design, Array]:
    """The design, and the rows in the genome of its markers."""
    nuisance = covariate_basis(problem.covariates).T.astype(np.float32)
    expression = np.nan_to_num(problem.expression)
    genes, samples = expression.shape
    freedom = samples - len(nuisance)
    if freedom < FEWEST_FREE_SAMPLES:
        raise InputError(
            f"{samples} samples, less {len(nuisance)} for the mean, covariates and hidden factors, are too "
            f"few for a network. It needs {FEWEST_FREE_SAMPLES} to spare: add samples or drop covariates."
        )
    genome = problem.genome
    if genome is None or problem.genetics == "none":
        columns = design_columns(expression, expression[:0], None, nuisance)
        design = Design(columns, freedom, genes, np.full(genes, -1), np.zeros(1, np.int64), 0)
        return design, np.empty(0, np.int64)

    own = problem.own_markers
    if problem.genetics == "cis":
        others, choices = np.empty(0, np.int64), 0
    elif genome.is_cross or len(genome) <= genes:
        others = np.arange(0, len(genome), -(-len(genome) // MOST_CROSS_MARKERS))
        choices = len(others)
    else:
        others, choices = _lead_variants(problem), len(genome)
    markers = np.union1d(others, own[own >= 0]).astype(np.int64)
    additive = genome.additive(markers) if len(markers) else expression[:0]
    columns = design_columns(expression, additive, genome.dominance(markers), nuisance)
    own_marker = np.where(own >= 0, np.searchsorted(markers, own), -1)
    runs = _linked_runs(genome.markers["chrom"].to_numpy()[markers])
    return Design(columns, freedom, genes, own_marker, runs, choices), markers


def _lead_variants(problem: Problem) -> Array:
    assert problem.genome is not None and problem.eqtls is not None
    leads = problem.eqtls.loc[problem.eqtls["q"] <= LEAD_VARIANT_Q, "marker"].unique()[: len(problem.nodes)]
    return np.asarray(problem.genome.markers.index.get_indexer(leads))


def _linked_runs(chromosomes: Array) -> Array:
    starts = np.ones(len(chromosomes), bool)
    starts[1:] = chromosomes[1:] != chromosomes[:-1]
    unplaced = np.flatnonzero(chromosomes == "")
    starts[unplaced[:: max(1, len(unplaced) // UNPLACED_RUNS)]] = True
    return np.append(np.flatnonzero(starts), len(chromosomes))
