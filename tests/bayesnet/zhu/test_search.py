from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from hpcnet.bayesnet.known_edges import KnownEdges
from hpcnet.bayesnet.zhu.search import add_votes, search
from tests.bayesnet.zhu.twins import bic_gain, edges_of, simulated_states, space_of, total_score


def graphs(space, count):
    return [search(space, np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_seeds_reach_the_best_of_all_graphs(seed):
    states = simulated_states(6, 400, seed, "triples")
    gains = {
        (gene, parents): bic_gain(states, gene, parents)
        for gene in range(6)
        for size in range(4)
        for parents in combinations(sorted(set(range(6)) - {gene}), size)
    }
    best = max(
        sum(
            max(
                gains[gene, parents] for size in range(4) for parents in combinations(sorted(order[:i]), size)
            )
            for i, gene in enumerate(order)
        )
        for order in permutations(range(6))
    )
    space = space_of(states)
    scores = [total_score(space, graph) for graph in graphs(space, 20)]
    assert max(scores) == pytest.approx(best, abs=1e-2)
    assert np.median(scores) > best - 1


@pytest.mark.parametrize("samples", [100, 500])
def test_the_candidate_shortcut_scores_as_well_as_all_pairs(samples):
    states = simulated_states(48, samples, seed=samples)
    short, full = (
        np.mean([total_score(space, graph) for graph in graphs(space, 100)])
        for space in (space_of(states), space_of(states, quotas=(47,)))
    )
    assert full > 100 and short > 0.995 * full


def test_graphs_are_acyclic_differ_by_seed_and_are_counted():
    space = space_of(simulated_states(150, 300))
    found = graphs(space, 10)
    for graph in found:
        assert nx.is_directed_acyclic_graph(nx.DiGraph(edges_of(space, graph)))
        votes = np.zeros(len(space.slot), np.int32)
        add_votes(space, graph, votes)
        child = np.repeat(np.arange(150), np.diff(space.first))[votes == 1]
        assert set(zip(space.candidates[child, space.slot[votes == 1]], child, strict=True)) == edges_of(
            space, graph
        )
    assert len({graph.tobytes() for graph in found}) == 10
    assert np.array_equal(graphs(space, 1)[0], found[0])


def test_equivalent_directions_get_equal_votes():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 3, 100)
    space = space_of(
        np.array([first, np.where(rng.random(100) < 0.7, first, rng.integers(0, 3, 100))], np.int8)
    )
    assert np.mean([(0, 1) in edges_of(space, graph) for graph in graphs(space, 600)]) == pytest.approx(
        0.5, abs=0.07
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_move_gets_round_known_edges(seed):
    rng = np.random.default_rng(seed)
    states = simulated_states(40, 100, seed)
    usual = edges_of(free := space_of(states), graphs(free, 1)[0])
    order = rng.permutation(40).tolist()
    required = {(order[i], order[i + 1]) for i in range(8)} | {(order[i], order[20]) for i in (1, 5, 12)}
    banned = (usual | {edge[::-1] for edge in usual}) - required
    source, target = np.array(sorted(required | banned, key=lambda edge: edge[::-1])).T
    weights = np.array([np.inf if edge in required else -np.inf for edge in zip(source, target, strict=True)])
    space = space_of(states, cis=rng.random(40) < 0.3, known=KnownEdges(source, target, weights))
    for graph in graphs(space, 25):
        edges = edges_of(space, graph)
        assert required <= edges and not banned & edges
        assert nx.is_directed_acyclic_graph(nx.DiGraph(edges))
