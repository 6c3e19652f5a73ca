from dataclasses import replace

import numpy as np
import pytest

from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.cluster.workers import Threads
from hpcnet.sem.equations import Equations, System
from hpcnet.sem.likelihood import refined, rough_fit
from hpcnet.sem.loops import coupled_errors
from hpcnet.sem.reversal import reverse_edges
from hpcnet.sem.support import support_terms
from hpcnet.sem.total_effects import TotalEffects
from tests.sem.systems import dense, dense_likelihood, dense_score, structural, unit


def fitted(system, engine=None):
    engine = engine or Engine()
    return refined(system, rough_fit(system, engine, "fit"), engine, "fit")


def edges_of(equations):
    return set(zip(*equations.edges(), strict=True))


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("cyclic", [True, False])
@pytest.mark.parametrize(("genes", "noise"), [(30, 0.01), (30, 0.5), (300, 0.5)])
def test_the_papers_networks_are_recovered(genes, noise, cyclic, given):
    system, truth = structural(genes, given=given, cyclic=cyclic, noise=noise, seed=genes + cyclic)
    fit = fitted(system)
    found = edges_of(fit.equations)
    assert len(found & truth) >= 0.95 * max(len(truth), len(found))
    assert fit.score == pytest.approx(dense_score(system, fit.equations), rel=1e-6)


def test_several_tiles_give_the_same_bytes_on_any_number_of_threads():
    system, truth = structural(700, samples=250, edges=2, noise=0.3)
    one, three = (fitted(system, Engine(Threads(cores))).equations for cores in (1, 3))
    assert one.terms.tobytes() == three.terms.tobytes() and one.weights.tobytes() == three.weights.tobytes()
    assert len(edges_of(one) & truth) >= 0.95 * max(len(truth), len(edges_of(one)))


def test_pure_noise_gives_next_to_no_edges():
    system, truth = structural(200, edges=0, noise=1)
    assert not truth and len(edges_of(fitted(system).equations)) <= 6


def test_reversal_frees_a_gene_fitted_with_its_children_for_parents():
    rng = np.random.default_rng(0)
    marker, noise = rng.binomial(2, 0.5, 500), rng.normal(size=(4, 500))
    hub = marker + noise[0]
    values = unit(np.vstack([hub, hub + noise[1:], marker])).astype(np.float32)
    system = System(values, np.array([[4], [-1], [-1], [-1]], np.int32), np.array([0, 7.0, 7, 7]), 499, 1)
    wrong = Equations.empty(4)
    for gene, terms in enumerate([[1, 2, 3, 4], [2, 3, 4], [3, 4], [4]]):
        wrong.set_row(gene, terms, np.linalg.lstsq(values[terms].T, values[gene])[0])
    turned = reverse_edges(system, wrong, TotalEffects(wrong), 1, Engine(), "reversal")
    assert edges_of(turned) == {(0, 1), (0, 2), (0, 3)}


def test_the_fit_is_a_maximum_and_its_errors_are_those_of_the_numerical_hessian():
    system, _ = structural(6, samples=300, edges=1.5, noise=0.5, seed=3)
    fit = fitted(system)
    matrix = dense(fit.equations, 12)
    rows, columns = np.nonzero(matrix - np.eye(6, 12))

    def at(shift):
        moved = matrix.copy()
        moved[rows, columns] += shift
        return dense_likelihood(system, moved) / 2

    steps = 1e-4 * np.eye(len(rows))
    hessian = [[at(i + j) - at(i - j) - at(j - i) + at(-i - j) for i in steps] for j in steps]
    covariance = np.linalg.inv(-np.array(hessian) / 4e-8)
    errors = np.sqrt(np.diag(covariance))
    assert (np.abs(covariance @ [(at(step) - at(-step)) / 2e-4 for step in steps]) < 0.1 * errors).all()

    expected = dict(zip(zip(columns, rows, strict=True), errors, strict=True))
    terms = support_terms(system, fit, 5, 0, Engine())
    found = dict(zip(zip(terms["source"], terms["target"], strict=True), terms["se"], strict=True))
    groups = list(coupled_errors(system, fit))
    for sources, targets, coupled in groups:
        found |= zip(zip(sources, targets, strict=True), coupled, strict=True)
    assert groups and {term: found[term] for term in expected} == pytest.approx(expected, rel=0.02)


def test_support_is_the_share_of_resampled_data_sets_that_keep_the_term():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(2, 150))
    rows[1] += 0.25 * rows[0]
    system = System(unit(rows).astype(np.float32), np.full((2, 1), -1, np.int32), np.full(2, 7.0), 149, 0)
    equations = Equations.empty(2)
    equations.set_row(1, [0], [np.corrcoef(rows)[0, 1]])
    fit = replace(fitted(system), equations=equations, effects=TotalEffects(equations))
    terms = support_terms(system, fit, 60, 5, Engine())
    kept = []
    for number in range(60):
        counts = stream(5, "sem resample", number).multinomial(150, np.full(150, 1 / 150))
        r = np.corrcoef(np.repeat(rows, counts, axis=1))[0, 1]
        kept.append(-149 * np.log(1 - r**2) > system.cost)
    assert 0.1 < np.mean(kept) < 0.95
    assert terms["support"][terms["target"] == 1] == pytest.approx([np.mean(kept)])
