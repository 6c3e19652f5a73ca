"""Each model against a slow, obvious fit of one gene at one position."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import hpcnet
from hpcnet.eqtl.genome import load_genome
from hpcnet.eqtl.residuals import residuals, standardised
from hpcnet.study.dataset import prepare
from tests.eqtl.studies import least_squares, scan_all, tables


def awkward(cross, seed=0, **sizes):
    """Missing calls, several patterns of missing expression, and a covariate that only g1's gaps vary in."""
    rng = np.random.default_rng(seed)
    inputs, _ = tables(rng, cross, **sizes)
    calls, expression = inputs["genotypes"], inputs["expression"]
    calls[rng.random(calls.shape) < 0.1] = np.nan
    n = calls.shape[1]
    covariates = pd.DataFrame(
        {"age": rng.normal(50, 9, n), "batch": np.arange(n) < 5}, calls.columns, dtype=float
    )
    expression += 0.1 * covariates["age"]
    expression.iloc[1, :6] = np.nan
    expression.iloc[2:4, 10:13] = np.nan
    expression.iloc[4, 20] = np.nan
    expression.iloc[5, 1::3] = np.nan
    return inputs | {"covariates": covariates}


def model_inputs(path):
    data = prepare(hpcnet.open_study(path / "study.zarr"), transform="none")
    genome = load_genome(data)
    rows = np.arange(len(genome))
    columns = [column for column in (genome.additive(rows), genome.dominance(rows)) if column is not None]
    return data, genome.markers.index, np.stack(columns, axis=1).astype(float)


@pytest.mark.parametrize("cross", ["f2", "backcross", "population"])
@pytest.mark.parametrize("seed", range(2))
def test_regression_equals_least_squares_on_the_complete_samples(tmp_path, cross, seed):
    result, lods = scan_all(tmp_path, awkward(cross, seed))
    data, markers, columns = model_inputs(tmp_path)
    expected = [[least_squares(y, list(x), data.covariates)[0] for x in columns] for y in data.expression]
    np.testing.assert_allclose(lods.loc[data.genes.index, markers], expected, atol=1e-3)
    for peak in result.peaks.itertuples():
        y, x = data.expression[data.genes.index.get_loc(peak.gene)], columns[markers.get_loc(peak.marker)]
        lod, effects, df = least_squares(y, list(x), data.covariates)
        f = (10 ** (2 * lod / peak.samples) - 1) * df / len(x)
        assert peak.samples == np.isfinite(y).sum()
        assert peak.p == pytest.approx(stats.f.sf(f, len(x), df), rel=2e-3)
        assert [peak.effect, peak.dominance][: len(x)] == pytest.approx(effects, abs=1e-3)


def mixed_fits(y, columns, covariates, kinship):
    """REML with dense matrices on the samples that have a value, then generalised least squares."""
    present = np.isfinite(y)
    y, kinship = y[present].astype(float), kinship[np.ix_(present, present)]
    null = np.column_stack([np.ones(len(y)), covariates[present]])
    null = np.linalg.svd(null, full_matrices=False)[0][:, : np.linalg.matrix_rank(null)]

    def whitener(log_ratio):
        return np.linalg.inv(np.linalg.cholesky(np.exp(log_ratio) * kinship + np.eye(len(y))))

    def solve(w, x):
        coefficients, rss, *_ = np.linalg.lstsq(w @ x, w @ y)
        return rss[0], coefficients[0]

    def deviance(log_ratio):
        w = whitener(log_ratio)
        spread = np.linalg.slogdet(null.T @ w.T @ w @ null)[1] - 2 * np.log(np.diag(w)).sum()
        return (len(y) - null.shape[1]) * np.log(solve(w, null)[0]) + spread

    w = whitener(optimize.minimize_scalar(deviance, bounds=(-15, 3), method="bounded").x)
    fits = np.array([solve(w, np.column_stack([*x[:, present], null])) for x in columns])
    return len(y) / 2 * np.log10(solve(w, null)[0] / fits[:, 0]), fits[:, 1]


@pytest.mark.parametrize("cross", ["f2", "population"])
def test_kinship_scan_equals_a_dense_mixed_model(tmp_path, cross):
    inputs = awkward(cross, genes=7)
    inputs["expression"] += 0.25 * inputs["genotypes"].fillna(1).sum()
    result, lods = scan_all(tmp_path, inputs, kinship=True)
    data, markers, columns = model_inputs(tmp_path)
    mean = columns[:, 0].mean(axis=1, keepdims=True)
    centred = (columns[:, 0] - mean) / (np.sqrt(mean * (1 - mean / 2)) if cross == "population" else 1)
    kinship = centred[8:].T @ centred[8:] / 16
    effects = result.peaks.set_index(["gene", "marker"])["effect"]
    for gene, y in zip(data.genes.index, data.expression, strict=True):
        lod, effect = mixed_fits(y, columns[:8], data.covariates, kinship)
        np.testing.assert_allclose(lods.loc[gene, markers[:8]], lod, atol=0.02)
        assert effects[gene, markers[lod.argmax()]] == pytest.approx(effect[lod.argmax()], abs=0.005)


def test_em_reaches_the_maximum_of_the_mixture_likelihood(tmp_path):
    inputs = awkward("backcross", genes=6)
    inputs["genotypes"].iloc[4, ::2] = np.nan
    _, lods = scan_all(tmp_path, inputs, method="em")
    data, markers, columns = model_inputs(tmp_path)
    for gene in (0, 1, 5):
        present = np.isfinite(data.expression[gene])
        y, chance = data.expression[gene, present].astype(float), columns[4, 0, present]
        null = np.column_stack([np.ones(len(y)), data.covariates[present] - data.covariates.mean(axis=0)])
        start = np.linalg.lstsq(null, y)[0]
        spread = np.std(y - null @ start)

        def cost(values, y=y, chance=chance, null=null):
            low, high = (
                stats.norm.pdf(y, null @ values[2:] + g * values[0], np.exp(values[1])) for g in (0, 1)
            )
            return -np.log((1 - chance) * low + chance * high).sum()

        start = np.array([0, np.log(spread), *start])
        expected = (cost(start) - optimize.minimize(cost, start).fun) / np.log(10)
        assert lods.loc[f"g{gene}", markers[4]] == pytest.approx(expected, abs=1e-3)


def test_standardised_expression_is_the_residual_with_unit_variance(tmp_path):
    data = prepare(hpcnet.import_study(tmp_path / "study.zarr", **awkward("f2")), transform="none")
    for y, found in zip(data.expression.astype(float), standardised(data), strict=True):
        present = np.isfinite(y)
        null = np.column_stack([np.ones(len(y)), data.covariates])[present]
        left = y[present] - null @ np.linalg.lstsq(null, y[present])[0]
        np.testing.assert_allclose(found[present], left / left.std(), atol=1e-4)
        assert not found[~present].any()


@pytest.mark.parametrize("covariates", [0, 2])
def test_a_permutation_moves_values_only_among_the_samples_that_have_one(covariates):
    rng = np.random.default_rng(2)
    y = rng.normal(size=(1, 30)).astype(np.float32)
    y[0, :9] = np.nan
    fitted = residuals(y, rng.normal(size=(30, covariates)))
    shuffled = np.ones((50, 30), np.float32)
    fitted.shuffle(0, rng.permuted(np.tile(np.arange(30, dtype=np.int32), (50, 1)), axis=1), shuffled)
    assert not shuffled[:, :9].any()
    assert shuffled[:, 9:].all()
    assert len(np.unique(shuffled, axis=0)) == 50
    np.testing.assert_allclose(shuffled @ fitted.basis, 0, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(shuffled, axis=1), 1, atol=1e-6)
