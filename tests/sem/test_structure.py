import networkx
import numpy as np
import pytest

from hpcnet.sem.identification import closest_eqtls, directions
from hpcnet.sem.loops import shortest_loops
from tests.sem.systems import random_equations, unit


@pytest.mark.parametrize("seed", range(5))
def test_every_edge_on_a_loop_gets_a_shortest_one(seed):
    sources, targets = random_equations(25, np.random.default_rng(seed)).edges()
    graph, loops = networkx.DiGraph(zip(sources, targets, strict=True)), shortest_loops(sources, targets, 25)
    lengths = {}
    for loop in loops:
        assert len(set(loop)) == len(loop) and loop[0] == min(loop)
        for edge in networkx.utils.pairwise(loop, cyclic=True):
            lengths[edge] = min(lengths.get(edge, 99), len(loop))
    assert lengths == {
        (source, target): networkx.shortest_path_length(graph, target, source) + 1
        for source, target in graph.edges
        if networkx.has_path(graph, target, source)
    }


# Genes 0 to 2, then markers 3 to 5, of which 3 and 4 are the same.
VALUES = unit(np.random.default_rng(0).normal(size=(5, 200)))[[0, 1, 2, 3, 3, 4]]


@pytest.mark.parametrize(
    ("terms", "own", "expected"),
    [
        ([set(), {0}, {1}], [-1, -1, -1], ["open", "open"]),
        ([{3}, {0}, {1}], [3, -1, -1], ["eqtl", "network"]),
        ([set(), set(), {0, 1}], [-1, -1, -1], ["network", "network"]),
        ([{3}, {0, 4}, set()], [3, 4, -1], ["open"]),
        ([{3}, {0, 5}, set()], [3, 5, -1], ["eqtl"]),
        ([{1}, {0}, set()], [-1, -1, -1], ["open", "open"]),
    ],
)
def test_directions(terms, own, expected):
    sources, targets = np.array([(term, gene) for gene in range(3) for term in terms[gene] if term < 3]).T
    assert directions(VALUES, terms, np.array(own), sources, targets) == expected


def test_closest_eqtls_looks_within_a_chromosome():
    partner, r_squared = closest_eqtls(VALUES, np.array([3, 5, 4, -1, 3]), np.array(list("11112")))
    assert partner[[0, 2, 3, 4]].tolist() == [2, 0, -1, -1]
    assert r_squared[0] == pytest.approx(1) and r_squared[1] < 0.1
