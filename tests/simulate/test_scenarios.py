import networkx as nx
import numpy as np
import pandas as pd
import pytest

from hpcnet.errors import InputError
from hpcnet.simulate.crosses import even_map, f2_genotypes, inbred_genotypes
from hpcnet.simulate.kinetic import steady_state
from hpcnet.simulate.scenarios import simulate_scenario


def edge_correlations(drawn):
    source, target = (drawn.expression.loc[drawn.true_edges[end]].to_numpy() for end in ("source", "target"))
    return (source * target).mean(axis=1)


def test_crosses_recombine_by_haldanes_map():
    markers, rng = even_map(4, 2, 20), np.random.default_rng(0)
    fraction = (1 - np.exp(-0.4)) / 2
    f2, lines = f2_genotypes(markers, 40_000, rng), inbred_genotypes(markers, 40_000, rng)
    np.testing.assert_allclose(np.bincount(f2[0]) / 40_000, [0.25, 0.5, 0.25], atol=0.01)
    np.testing.assert_allclose(np.corrcoef(f2)[1, [0, 2]], [1 - 2 * fraction, 0], atol=0.015)
    assert np.mean(lines[0] != lines[1]) == pytest.approx(2 * fraction / (1 + 2 * fraction), abs=0.01)


def test_the_bxd_like_network_has_the_papers_counts():
    drawn = simulate_scenario("bxd-strong", seed=4)
    graph = nx.from_pandas_edgelist(drawn.true_edges, create_using=nx.DiGraph)
    heads = [gene for gene, parents in graph.in_degree if parents == 0]
    assert (len(drawn.expression), graph.number_of_edges(), len(graph), len(heads)) == (2169, 1676, 1530, 110)
    assert max(parents for _, parents in graph.in_degree) == 3
    assert nx.is_directed_acyclic_graph(graph)
    assert drawn.true_eqtl.groupby(drawn.true_eqtl["gene"].isin(heads))["cis"].sum().tolist() == [45, 70]
    assert (len(drawn.markers), drawn.markers["chrom"].nunique()) == (1357, 19)
    assert np.mean(drawn.true_edges["source"] < drawn.true_edges["target"]) == pytest.approx(0.5, abs=0.1)


def test_heritability_and_correlations_are_as_asked():
    drawn = simulate_scenario("triples", genes=600, samples=2000, heritability=0.25, correlation=0.6)
    correlations = edge_correlations(drawn)
    assert (np.abs(correlations).mean(), correlations.mean()) == pytest.approx((0.6, 0), abs=0.02)
    shares = [
        drawn.expression.loc[gene].groupby(drawn.genotypes.loc[marker]).transform("mean").var()
        for gene, marker in zip(drawn.true_eqtl["gene"], drawn.true_eqtl["marker"], strict=True)
    ]
    assert np.mean(shares) == pytest.approx(0.25, abs=0.01)


def test_a_tenth_of_the_edges_are_quadratic():
    drawn = simulate_scenario("bxd-weak", samples=2000)
    source, target = (drawn.expression.loc[drawn.true_edges[end]].to_numpy() for end in ("source", "target"))
    bends = [np.polyfit(x, y, 2)[0] for x, y in zip(source, target, strict=True)]
    assert np.mean(np.abs(bends) > 0.08) == pytest.approx(0.09, abs=0.025)


def test_a_users_network_keeps_its_names_and_a_loop_is_refused():
    edges = pd.DataFrame({"source": ["b", "007", "b"], "target": ["c", "b", "d"]})
    drawn = simulate_scenario("bxd-strong", network=edges, samples=500, quadratic=0)
    assert len(drawn.true_edges.merge(edges)) == 3
    assert drawn.true_eqtl["gene"].tolist() == ["007"]
    assert np.abs(edge_correlations(drawn)).min() > 0.35
    with pytest.raises(InputError, match="loop"):
        simulate_scenario(
            "triples", network=pd.concat([edges, pd.DataFrame({"source": ["d"], "target": ["007"]})])
        )


def test_a_steady_state_with_feedback_satisfies_the_rate_law():
    basal, potency = np.array([[1.0], [0.75]]), np.array([[0.75], [1.0]])
    first, second = steady_state(
        basal, potency, np.array([[0, 1], [1, 0]]), np.array([1, -1]), np.array([2, 4])
    )
    assert second == pytest.approx(0.75 * (1 + (0.75 * first) ** 2 / (1 + (0.75 * first) ** 2)), rel=1e-3)
    assert first == pytest.approx(1 - second**4 / (1 + second**4), rel=1e-3)


def test_a_seed_fixes_the_draw_and_bad_settings_name_the_choices():
    first, again, other = (simulate_scenario("kinetic", genes=50, seed=seed).expression for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    with pytest.raises(InputError, match="triples, bxd-strong"):
        simulate_scenario("nothing")
    with pytest.raises(InputError, match="no setting 'heritability'"):
        simulate_scenario("kinetic", heritability=0.3)
