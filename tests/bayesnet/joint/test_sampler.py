import networkx as nx
import numba
import numpy as np
import pytest
from scipy import stats

from hpcnet.bayesnet.joint import activity
from hpcnet.bayesnet.joint.chain import Chain
from hpcnet.bayesnet.joint.evidence import fit_family
from hpcnet.bayesnet.joint.prior import EFFECT_STEP, EFFECTS, learn_prior, new_tally
from hpcnet.bayesnet.joint.space import GENE
from tests.bayesnet.joint import twins


def test_the_enumeration_finds_every_acyclic_graph():
    assert [sum(1 for _ in twins.acyclic_graphs(list(range(n)))) for n in (2, 3, 4, 5)] == [3, 25, 543, 29281]


@pytest.mark.parametrize(
    ("seed", "known"), [(0, {}), (1, {}), (2, {"required": [(3, 0)], "banned": [(0, 1), (1, 2)]})]
)
def test_edge_probabilities_match_exact_enumeration(seed, known):
    space = twins.small_space(seed, **known)
    prior = twins.measured_exactly(space)
    chain = Chain(space, prior, np.random.default_rng(seed))
    chain.burn_in(10)
    exact = twins.exact_probabilities(space, prior)
    assert np.sum((exact > 0.1) & (exact < 0.9)) >= 5
    np.testing.assert_allclose(chain.sample(100_000).probabilities, exact, atol=0.012)


def test_families_score_as_least_squares_does():
    fresh = numba.njit(lambda space, prior, graph, gene: fit_family(space, prior, graph, gene)[0])
    space = twins.small_space(3)
    chain = Chain(space, twins.measured_exactly(space), np.random.default_rng(0))
    for _ in range(50):
        chain.sample(3)
        for gene, node in enumerate(chain.graph.nodes):
            expected = twins.evidence(space, chain.prior, gene, chain.graph.family[gene, : node["width"]])
            assert fresh(space, chain.prior, chain.graph, gene) == pytest.approx(expected, abs=2e-3)
            assert node["evidence"] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_every_graph_is_acyclic_and_keeps_its_required_edges(seed):
    space = twins.small_space(seed, genes=25, samples=30, required=[(7, 2), (2, 20)])
    prior = learn_prior(space, new_tally(space))
    prior.family[...] += 4 * np.arange(len(prior.family))[:, None, None]  # dense graphs, which invite loops
    chain = Chain(space, prior, np.random.default_rng(seed))
    for _ in range(40):
        chain.burn_in(2)
        edges = space.links[chain.graph.active & (space.links["kind"] == GENE)]
        graph = nx.DiGraph(edges[["source", "target"]].tolist())
        assert graph.number_of_edges() == len(edges) > 40
        assert nx.is_directed_acyclic_graph(graph)
        assert {(7, 2), (2, 20)} <= set(graph.edges)
        levels = chain.graph.nodes["level"]
        assert (levels[edges["source"]] < levels[edges["target"]]).all()


@pytest.mark.parametrize("variance", [0.0, 0.2, 0.5])
def test_pooling_children_is_a_one_factor_gaussian(variance):
    rng = np.random.default_rng(0)
    samples = 80
    vectors = np.zeros((2, samples), np.float32)
    measured = vectors[activity.MEASURED] = stats.zscore(rng.normal(size=samples)) / np.sqrt(samples)
    partials = np.float32(0.5 * measured + rng.normal(0, samples**-0.5, (4, samples)))
    slopes = partials @ measured
    left = partials - np.outer(slopes, measured)
    covariance = variance * np.outer(slopes, slopes)
    np.fill_diagonal(covariance, np.square(left).sum(axis=1))
    expected = stats.multivariate_normal(cov=covariance).logpdf(left.T * np.sqrt(samples)).mean()
    found, precision = activity._pool(partials, variance, np.zeros((4, 2)), vectors)
    assert found - 2 * np.log(2 * np.pi) == pytest.approx(expected, abs=1e-4)
    hidden = variance * slopes @ np.linalg.solve(covariance, left)
    np.testing.assert_allclose(
        variance / (1 + variance * precision) * vectors[activity.POOLED], hidden, atol=1e-5
    )


def test_the_prior_moves_to_what_was_tallied():
    space = twins.small_space(0)
    tally = new_tally(space)
    tally.angles[0, 0] = 1
    tally.effect[GENE, int(0.6 / EFFECT_STEP)] = 1000
    tally.form[GENE] = 500, 500
    prior = learn_prior(space, tally)
    assert EFFECTS[prior.effect[GENE].argmax()] == pytest.approx(0.6, abs=0.05)
    np.testing.assert_allclose(2 * EFFECT_STEP * np.exp(prior.effect).sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(prior.form[GENE]), 0.5, atol=0.01)
