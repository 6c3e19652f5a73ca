"""The tables of a network run."""

import logging

import numpy as np
import pandas as pd

from hpcnet.bayesnet.consensus import agreement, consensus, edge_table
from hpcnet.bayesnet.methods import Method
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.pipeline.run import Run
from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")


def write_network(
    run: Run,
    data: Dataset,
    problem: Problem,
    scored: ScoredEdges,
    method: Method,
    threshold: float | None,
    fdr: float | None,
) -> pd.DataFrame:
    """Write the nodes, the edges and their consensus, and return the last."""
    source, target, evidence = scored.source, scored.target, dict(scored.evidence)
    if len(problem.known.source):
        evidence["known"] = problem.known.kinds(source, target)
    names = data.genes["name"].to_numpy()
    if np.any(names != ""):
        evidence.update(source_name=names[source], target_name=names[target])
    edges = edge_table(problem.nodes, source, target, scored.score, **evidence)
    edges = edges[edges["score"] > 0]
    if method.directed:
        kept = consensus(edges, threshold=threshold, fdr=fdr)
    else:
        kept = edges[edges["score"] >= threshold if fdr is None else edges["q"] <= fdr]
    kinds = np.where(problem.nodes.isin(run.record["settings"]["trait"]), "trait", "gene")
    run.write("nodes", pd.DataFrame({"node": problem.nodes, "kind": kinds, "name": names}))
    run.write("edges", edges)
    run.write("consensus", kept)
    run.note(edges=len(edges), consensus_edges=len(kept))
    log.info("The consensus has %d of the %d edges that have any support.", len(kept), len(edges))
    if scored.halves:
        cut = kept["score"].to_numpy().min(initial=1) if threshold is None else threshold
        run.note(agreement=agreement(*scored.halves, cut))
        halves = pd.DataFrame({"even": scored.halves[0], "odd": scored.halves[1]})
        run.write("agreement", halves.round(2).value_counts().reset_index(name="edges"))
    run.write("marker_edges", _marker_edges(problem, scored.marker_edges, names))
    return kept


def _marker_edges(problem: Problem, found: pd.DataFrame | None, names: np.ndarray) -> pd.DataFrame:
    """Only the joint model has markers as parents; for the other methods the table is empty."""
    if found is None or problem.genome is None:
        return pd.DataFrame(columns=["source", "target", "score", "sign", "weight", "dominance", "cis"])
    found = found.sort_values("score", ascending=False, kind="stable")
    table = found.drop(columns="marker").assign(target=problem.nodes[found["target"]])
    table.insert(0, "source", problem.genome.markers.index[found["marker"]])
    table.insert(3, "sign", np.where(found["weight"] < 0, -1, 1))
    return table.assign(target_name=names[found["target"]]) if np.any(names != "") else table
