import numpy as np
import pytest

from hpcnet.eqtl.factors import hidden_factors
from hpcnet.errors import InputError
from hpcnet.simulate.scenarios import simulate_scenario

SAMPLES = 200
NO_COVARIATES = np.empty((SAMPLES, 0))


def explained(scores, values):
    """The share of each row's variance that the factors account for."""
    values = np.atleast_2d(values) - np.mean(values, axis=-1, keepdims=True)
    return np.square(values @ np.linalg.qr(scores)[0]).sum(axis=1) / np.square(values).sum(axis=1)


def batched(rng, genes, count):
    batches = rng.normal(size=(count, SAMPLES))
    return batches, np.float32(
        rng.normal(size=(genes, SAMPLES)) + rng.normal(0, 0.4, (genes, count)) @ batches
    )


@pytest.mark.parametrize("count", [0, 1, 6])
def test_batches_are_counted_and_recovered(count):
    rng = np.random.default_rng(count)
    batches, values = batched(rng, 800, count)
    values[rng.random(values.shape) < 0.02] = np.nan
    scores = hidden_factors(values, NO_COVARIATES, None, "auto")
    assert scores.shape == (SAMPLES, count)
    assert (explained(scores, batches) > 0.95).all()


def test_a_recorded_batch_is_not_found_again():
    batches, values = batched(np.random.default_rng(0), 800, 3)
    assert hidden_factors(values, batches[:2].T, None, "auto").shape[1] == 1


@pytest.mark.parametrize(("scenario", "genes"), [("bxd-strong", 1000), ("bxd-strong", 80), ("kinetic", 300)])
def test_a_network_is_no_factor(scenario, genes):
    drawn = simulate_scenario(scenario, genes=genes, samples=SAMPLES, seed=3)
    assert hidden_factors(drawn.expression.to_numpy(np.float32), NO_COVARIATES, None, "auto").size == 0


@pytest.mark.parametrize(("targets", "count"), [(300, 3), (700, 0)])
def test_a_hub_is_left_in(targets, count):
    rng = np.random.default_rng(0)
    _, values = batched(rng, 1000, count)
    hub = rng.normal(size=SAMPLES)
    values[1:targets] += rng.uniform(0.5, 1, (targets - 1, 1)) * hub
    values[0] = hub
    scores = hidden_factors(values, NO_COVARIATES, None, "auto")
    assert scores.shape[1] == count
    assert explained(scores, hub) < 0.1


@pytest.mark.parametrize("count", ["auto", 6])
def test_a_hotspot_of_many_weak_targets_is_left_in(count):
    rng = np.random.default_rng(0)
    batches, values = batched(rng, 1000, 2)
    markers = np.float32(rng.integers(2, size=(100, SAMPLES)))
    values += rng.normal(0, 0.6, (1000, 1)) * markers[7]
    assert explained(hidden_factors(values, NO_COVARIATES, None, count), markers[7]) > 0.8
    scores = hidden_factors(values, NO_COVARIATES, markers, count)
    assert explained(scores, markers[7]) < 0.01
    assert (explained(scores, batches) > 0.9).all()


def test_more_factors_than_the_data_allow_are_refused():
    with pytest.raises(InputError, match="at most 19"):
        hidden_factors(batched(np.random.default_rng(0), 20, 0)[1], NO_COVARIATES, None, 25)
