import networkx as nx
import numpy as np
import pandas as pd
import pytest

from hpcnet.bayesnet.consensus import agreement, consensus, edge_table, fdr_threshold

NODES = pd.Index(list("abcdefghijkl"))


def pairs(edges):
    return list(zip(edges["source"], edges["target"], strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_only_the_weakest_edge_of_a_loop_goes(seed):
    rng = np.random.default_rng(seed)
    source, target = np.nonzero((rng.random((12, 12)) < 0.35) & ~np.eye(12, dtype=bool))
    edges = edge_table(NODES, source, target, rng.random(len(source)))
    graph = nx.empty_graph(NODES, nx.DiGraph)
    for start, end in pairs(edges[edges["score"] >= 0.3]):
        if not nx.has_path(graph, end, start):
            graph.add_edge(start, end)
    kept = consensus(edges, threshold=0.3)
    assert set(pairs(kept)) == set(graph.edges) and len(kept) < np.sum(edges["score"] >= 0.3)
    assert kept["score"].is_monotonic_decreasing


def test_a_required_edge_wins_a_tie_in_a_loop():
    evidence = {"weight": np.array([0.9, 0.1]), "known": np.array(["", "required"])}
    edges = edge_table(NODES, np.array([0, 1]), np.array([1, 0]), np.ones(2), **evidence)
    assert pairs(consensus(edges, threshold=0.5)) == [("b", "a")]


def test_the_false_discovery_rate_keeps_ties_together():
    scores = np.array([1, 0.9, 0.8, 0.8, 0.2])
    assert [fdr_threshold(scores, fdr) for fdr in (0, 0.06, 0.11, 0.13, 0.3)] == [1, 0.9, 0.9, 0.8, 0.2]
    edges = edge_table(NODES, np.arange(4), np.arange(1, 5), scores[1:])
    assert len(consensus(edges, fdr=0.01)) == 0 and len(consensus(edges, fdr=0.2)) == 3


def test_agreement_ignores_edges_that_neither_half_supports():
    found = agreement(np.array([1, 0.6, 0.2, 0.01]), np.array([1, 0.4, 0.2, 0.05]), 0.5)
    assert found["shared_edges"] == pytest.approx(2 / 3) and found["mean_difference"] == pytest.approx(
        0.2 / 3
    )
    assert found["correlation"] == pytest.approx(np.corrcoef([1, 0.6, 0.2], [1, 0.4, 0.2])[0, 1])
    assert set(agreement(np.zeros(3), np.zeros(3), 0.5).values()) == {None}
