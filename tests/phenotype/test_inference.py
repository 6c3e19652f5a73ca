from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from hpcnet.phenotype import inference
from hpcnet.phenotype.model import Model
from hpcnet.phenotype.network import fit_network, taper
from tests.phenotype import twins
from tests.phenotype.cohorts import cohort, learner

# The class, three SNPs and three genes. Some share parents, and two are not children of the class.
PARENTS = [[], [0], [0, 1], [1], [0, 2], [0, 3, 4], [4, 5]]


def small_model(method, parents=PARENTS, snps=3, genes=3, classes=2):
    calls, levels, labels = cohort(0, samples=80, snps=snps, genes=genes, classes=classes)
    found, variables = (
        learner(calls, levels, labels, method=method, size=snps + genes),
        np.arange(snps + genes),
    )
    data, scaling = found.training(variables, np.arange(80))
    padded = np.array([row + [-1] * (3 - len(row)) for row in parents])
    return Model(variables, scaling, fit_network(data, padded)), data, found.values(variables, np.arange(80))


def brute_force(model, data, patient):
    """Multiply all the predictives, from textbook formulas, over a grid of everything that is not known."""
    z = np.append(0, (patient - model.scaling.centre) / model.scaling.spread)
    grid = np.linspace(-9, 9, 181)
    genes = np.meshgrid(*[grid if np.isnan(z[node]) else z[node] for node in range(4, 7)], indexing="ij")
    totals = np.zeros(data.arity[0])
    choices = [range(3) if np.isnan(call) else [int(call)] for call in patient[:3]]
    for states in product(range(data.arity[0]), *choices):
        levels = [0, *((states[1:] - model.scaling.centre[:3]) / model.scaling.spread[:3]), *genes]
        joint = np.prod([call_probability(data, node, states) for node in range(4)])
        for node in range(4, 7):
            joint = joint * level_density(data, node, states, levels)
        totals[states[0]] += joint.sum()
    return totals / totals.sum()


def call_probability(data, node, states):
    def counts(parents):
        alike = (data.states[parents] == np.array(states)[parents, None]).all(0)
        return np.bincount(data.states[node, alike], minlength=data.arity[node])

    parents = PARENTS[node]
    prior = 10 / data.arity[[*parents, node]].prod()
    if 0 in parents and not data.splitting:
        prior = 20 * (counts(parents[1:]) + 0.5) / (counts(parents[1:]) + 0.5).sum()
    return (counts(parents) + prior)[states[node]] / (counts(parents) + prior).sum()


def level_density(data, node, states, levels):
    parents = PARENTS[node]
    splitters = [p for p in parents if p < data.splitting]
    group = np.ravel_multi_index([states[p] for p in splitters], data.arity[splitters]) if splitters else 0
    y, design, nu, precision = twins.family(data, node, parents)[group]
    covariance = np.linalg.inv(design.T @ design + np.diag(precision))
    beta = covariance @ design.T @ y
    variance = (nu + y @ y - y @ design @ beta) / (nu + len(y))
    means = np.eye(data.arity[0])[states[0]] if 0 in parents and not data.splitting else [1]
    row = np.stack(np.broadcast_arrays(*means, *[levels[p] for p in parents if p and p not in splitters]), -1)
    scale = np.sqrt(variance * (1 + ((row @ covariance) * row).sum(-1)))
    return stats.t.pdf(levels[node], nu + len(y), row @ beta, scale)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["paper", "tuned"])
@pytest.mark.parametrize("absent", [[], [0], [0, 1, 2], [3], [5], [1, 4], [3, 4], [2, 4, 5]])
def test_predictions_equal_brute_force(method, absent, classes):
    model, data, values = small_model(method, classes=classes)
    patients = values[:, :2].astype(float)
    patients[absent] = np.nan
    expected = [brute_force(model, data, patient) for patient in patients.T]
    exact = all(variable < 3 for variable in absent)
    assert model.probabilities(patients) == pytest.approx(np.array(expected), abs=1e-9 if exact else 2e-3)


def test_a_patient_with_no_values_gets_the_prior():
    model, _, _ = small_model("tuned")
    assert model.probabilities(np.full((6, 1), np.nan))[0] == pytest.approx([58 / 90, 32 / 90])


def test_thinning_a_large_group_stays_near_the_exact_sum():
    parents = [[], [0], *([0, node - 1] for node in range(2, 10)), [0, 9], [0, 10], [0, 5, 11]]
    model, _, values = small_model("tuned", parents, snps=9)
    patients = values[:, :6].astype(float)
    patients[:9] = np.nan
    assert inference.MOST_STATES < 3**8
    expected = []
    for patient in patients.T:
        filled = np.tile(patient[:, None], 3**9)
        filled[:9] = np.array(list(product(range(3), repeat=9))).T
        expected.append(np.exp(model.log_prior + model.evidence(filled)).sum(0))
    expected = np.array(expected) / np.sum(expected, 1, keepdims=True)
    assert model.probabilities(patients) == pytest.approx(expected, abs=0.02)


def test_tapering_to_nothing_leaves_the_prior_and_whole_tables():
    model, _, values = small_model("tuned", classes=3)
    before = model.probabilities(values)
    taper(model.network, np.ones(7))
    assert model.probabilities(values) == pytest.approx(before)
    taper(model.network, np.array([1, 0.5, 0.3, 1, 0.2, 1, 1]))
    assert np.exp(model.network.table).sum(1) == pytest.approx(1)
    taper(model.network, np.zeros(7))
    assert np.abs(model.probabilities(values) - softmax(model.log_prior)).max() < 1e-12
