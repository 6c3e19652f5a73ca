from itertools import combinations

import numpy as np
import pytest

from hpcnet.cluster.engine import Engine
from hpcnet.cluster.workers import Threads
from hpcnet.phenotype.families import family_score, regress, score_with_slope
from hpcnet.phenotype.k2 import find_parents
from tests.phenotype import twins
from tests.phenotype.cohorts import cohort, learner


def training(seed, method, snps=4, genes=4, **shape):
    calls, levels, labels = cohort(seed, snps=snps, genes=genes, **shape)
    found = learner(calls, levels, labels, method=method, size=snps + genes)
    return found.training(np.arange(snps + genes), np.arange(len(labels)))[0]


@pytest.mark.parametrize("method", ["paper", "tuned"])
def test_family_scores_equal_their_definitions(method):
    data = training(0, method, samples=40, classes=3, missing=0.1)
    for child in (3, 7):
        for size in range(4):
            for parents in combinations([p for p in (0, 1, 2, 5, 6) if p < child], size):
                ours = family_score(data, child, np.array(parents, int))
                assert ours == pytest.approx(twins.family_score(data, child, parents))
    fit = regress(data, 7, np.array([0, 2]), data.observed[7])
    assert score_with_slope(fit, data.levels[5], data.ridge) == pytest.approx(
        twins.family_score(data, 7, (0, 2, 5))
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_search_is_plain_k2(seed):
    data = training(seed, "paper", missing=0.05)
    for node, found in enumerate(find_parents(data, 3)):
        parents = []
        while len(parents) < min(3, node):
            scores = {
                p: twins.family_score(data, node, [*parents, p]) for p in range(node) if p not in parents
            }
            best = max(scores, key=scores.get)
            if scores[best] <= twins.family_score(data, node, parents):
                break
            parents.append(best)
        assert found[found >= 0].tolist() == sorted(parents)


def test_the_default_search_finds_the_planted_network():
    found = find_parents(training(0, "tuned", samples=2000), 3)
    parents = [row[row >= 0].tolist() for row in found]
    assert parents == [[], [0], [0, 1], [0], [], [0], [0, 3, 5], [0], []]


@pytest.mark.parametrize("method", ["paper", "tuned"])
def test_scattering_the_nodes_changes_nothing(method):
    data = training(1, method, snps=70, genes=70)
    found = find_parents(data, 2, Engine(Threads(2)))
    np.testing.assert_array_equal(found, find_parents(data, 2))
    assert (found < np.arange(141)[:, None]).all() and (found[:, 1] > 0).any()
