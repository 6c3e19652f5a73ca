from itertools import combinations

import numpy as np
import pytest

from hpcnet.sem.equations import Equations
from hpcnet.sem.matching import reverse_unstable_loops
from hpcnet.sem.pools import gather_pools
from hpcnet.sem.relevance import most_relevant
from hpcnet.sem.rows import refit_rows
from hpcnet.sem.screen import largest, unique_parts
from hpcnet.sem.stepwise import choose_terms
from hpcnet.sem.total_effects import TotalEffects
from tests.sem.systems import dense, dense_score, random_equations, structural, unit


@pytest.mark.parametrize("seed", range(10))
def test_stepwise_finds_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(9, 100)) + rng.normal(size=100)
    rows[0] += rows[1] - rows[2] + 0.4 * rows[3]
    gram, effects = unit(rows) @ unit(rows).T, np.append(1, rng.normal(0, 0.1, 8))
    costs, chosen = np.append(0, np.full(8, 9.0)), np.zeros(9, bool)

    def score(terms):
        solved = np.linalg.solve(gram[np.ix_(terms, terms)], effects[terms])
        return 99 * np.log(effects[terms] @ solved) - costs[terms].sum()

    best = max(([0, *terms] for size in range(9) for terms in combinations(range(1, 9), size)), key=score)
    coefficients = choose_terms(gram, effects, costs, chosen, 99.0, 9, 9)
    assert np.flatnonzero(chosen).tolist() == best
    assert coefficients[best] == pytest.approx(np.linalg.solve(gram[np.ix_(best, best)], effects[best]))


def test_stepwise_keeps_to_its_limit_and_takes_one_of_two_copies():
    rows = np.random.default_rng(0).normal(size=(8, 200))
    rows[0] += 3 * rows[1] + rows[3:].sum(axis=0)
    rows[2] = rows[1]
    chosen = np.zeros(8, bool)
    choose_terms(unit(rows) @ unit(rows).T, np.eye(8)[0], np.append(0, np.full(7, 5.0)), chosen, 199.0, 4, 8)
    assert chosen.sum() == 4 and chosen[:3].tolist() == [True, True, False]


@pytest.mark.parametrize(("genes", "most"), [(5, 0), (40, 1), (40, 4), (700, 12)])
def test_total_effects_are_the_dense_inverse(genes, most):
    rng = np.random.default_rng(genes + most)
    equations = random_equations(genes, rng, most, variables=genes + 3)
    matrix, sources = dense(equations, genes + 3)[:, :genes], rng.permutation(genes)[:5]
    effects = TotalEffects(equations)
    assert effects.log_det == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-8)
    assert effects.columns(sources) == pytest.approx(np.linalg.inv(matrix)[:, sources], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_gains_of_a_tile_add_up_to_the_change_in_the_dense_likelihood(seed):
    rng = np.random.default_rng(seed)
    system, _ = structural(12, noise=0.3, seed=seed)
    before, heads = random_equations(12, rng), rng.permutation(12)[:9].astype(np.int32)
    pools = gather_pools([heads, np.tile(np.arange(24), (9, 1))], 24)
    part, effects = before.rows(heads), TotalEffects(before).columns(heads)
    costs = system.costs(heads, pools)
    gains = refit_rows(system.values, pools, costs, effects, part.terms, part.weights, *system.limits)
    after = before.copy()
    after.terms[heads], after.weights[heads] = part.terms, part.weights
    assert (gains > 0).all()
    assert gains.sum() == pytest.approx(dense_score(system, after) - dense_score(system, before))


def test_largest_is_a_sort_and_pads():
    scores = np.random.default_rng(0).normal(size=(6, 50)).astype(np.float32)
    assert (largest(scores, 7) == np.argsort(-np.abs(scores))[:, :7]).all()
    assert (largest(scores[:, :2].copy(), 3)[:, 2] == -1).all()


def test_pools_keep_the_first_of_each():
    pools = gather_pools([np.array([3, 0]), np.array([[3, -1, 1, 2], [0, 0, -1, 3]])], 4, 3)
    assert pools.tolist() == [[3, 1, 2], [0, 3, -1]]


def test_unique_parts_show_parents_that_correlation_hides():
    system, truth = structural(150, samples=120, noise=0.5)
    expression = system.values[:150]

    def recall(columns):
        nearest = largest(expression @ columns.T, 20)
        return np.mean([source in nearest[target] for source, target in truth])

    assert recall(unique_parts(expression)) > 2 * recall(expression)


def test_relevance_keeps_many_parents_among_more_variables_than_samples():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 120)) + 3 * rng.normal(size=(200, 8)) @ rng.normal(size=(8, 120))
    parents = rng.choice(np.arange(1, 200), 9, replace=False)
    rows[0] = rng.choice([-1, 1], 9) @ rows[parents] + rng.normal(0, 0.5, 120)
    assert set(parents) <= set(most_relevant(unit(rows), np.eye(200)[0], 0.01, 119))


def test_a_loop_that_amplifies_is_read_the_other_way_round():
    equations = Equations.empty(3)
    for gene, weight in enumerate([2.0, 4.0, -2.0]):
        equations.set_row(gene, [(gene + 1) % 3, 3 + gene], [weight, 1.0])
    turned = reverse_unstable_loops(equations, np.ones(3, bool))
    assert dense(turned, 6)[[1, 2, 0]] * [[-2], [-4], [2]] == pytest.approx(dense(equations, 6))
    assert (reverse_unstable_loops(turned, np.ones(3, bool)).terms == turned.terms).all()
    assert (reverse_unstable_loops(equations, np.array([True, True, False])).terms == equations.terms).all()
