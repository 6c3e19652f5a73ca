import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hpcnet.effects.drivers import adjacency, key_drivers
from hpcnet.effects.paths import Paths


def random_network(seed, nodes=25):
    rng = np.random.default_rng(seed)
    source, target = np.nonzero(np.triu(rng.random((nodes, nodes)) < 0.1, 1))
    return rng, source, target


@pytest.mark.parametrize("seed", range(3))
def test_total_effects_in_a_certain_network_solve_its_equations(seed):
    rng, source, target = random_network(seed)
    weight = rng.uniform(0.45, 0.6, len(source)) * rng.choice([-1, 1], len(source))
    direct = np.zeros((25, 25))
    direct[source, target] = weight
    exact = np.linalg.inv(np.eye(25) - direct) - np.eye(25)
    paths = Paths.of(25, source, target, np.ones(len(source)), weight)
    probability, effect = paths.from_sources(np.arange(25))
    np.testing.assert_allclose(effect, exact.clip(-1, 1), atol=0.03)
    assert (probability[np.abs(exact) > 0.03] == 1).all()
    assert (probability[exact == 0] == 0).all()
    np.testing.assert_allclose(paths.reversed().from_sources(np.arange(25))[1], effect.T, atol=0.03)


def test_doubt_multiplies_along_a_path_and_an_undecided_edge_is_no_loop():
    paths = Paths.of(3, np.array([0, 1, 1]), np.array([1, 0, 2]), np.array([0.6, 0.4, 0.5]), np.full(3, 0.8))
    probability, effect = paths.from_sources(np.array([0]))
    np.testing.assert_allclose(probability[0], [0, 0.6, 0.3])
    np.testing.assert_allclose(effect[0], [0, 0.48, 0.192])


@pytest.mark.parametrize("seed", range(3))
def test_drivers_are_fishers_test_of_the_descendants(seed):
    rng, source, target = random_network(seed)
    nodes, members = pd.Index(np.arange(25)), rng.random(25) < 0.4
    edges = pd.DataFrame({"source": source, "target": target})
    table = key_drivers(adjacency(edges, nodes), nodes, members)
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
    assert len(table) > 3
    for row in table.itertuples():
        others, tests = nodes.drop(row.driver), []
        for steps in (1, 2, 3):
            below = others.isin(nx.single_source_shortest_path_length(graph, row.driver, steps))
            counts = [
                [np.sum(side & listed) for listed in (members[others], ~members[others])]
                for side in (below, ~below)
            ]
            tests.append(stats.fisher_exact(counts, alternative="greater").pvalue)
        assert row.p == pytest.approx(min(3 * min(tests), 1))
