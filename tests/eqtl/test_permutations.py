import numpy as np
import pytest
from scipy import stats

import hpcnet
from hpcnet.cluster.streams import stream
from hpcnet.eqtl.permutations import beta_p_values
from tests.eqtl.studies import least_squares, tables


def test_cis_p_values_and_thresholds_equal_those_of_explicit_shuffles(tmp_path):
    inputs, _ = tables(np.random.default_rng(0), "population", spacing=0.4, genes=3, effect=0.3)
    inputs["expression"].iloc[1, :25] = np.nan
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    found = hpcnet.scan(study, permutations=99, seed=7, transform="none").permutations.set_index("gene")
    orders = stream(7, "permutations").permuted(np.tile(np.arange(80), (99, 1)), axis=1)
    markers = inputs["markers"]
    for gene, place in inputs["genes"].iterrows():
        near = markers.index[
            (markers["chrom"] == place["chrom"]) & (abs(markers["bp"] - place["start"]) <= 1e6)
        ]
        y = inputs["expression"].loc[gene].to_numpy()
        present, calls = np.isfinite(y), inputs["genotypes"].loc[near].to_numpy()
        best = [
            max(least_squares(y[order[present[order]]], [x[present]])[0] for x in calls)
            for order in [np.arange(80), *orders]
        ]
        assert found.loc[gene, "markers"] == len(near)
        assert found.loc[gene, "lod"] == pytest.approx(best[0], abs=1e-3)
        assert found.loc[gene, "p_permutation"] == np.mean(np.array(best) >= best[0])
        assert found.loc[gene, "threshold"] == pytest.approx(np.quantile(best[1:], 0.95), abs=0.02)


@pytest.mark.parametrize(
    ("cross", "options"),
    [("f2", {}), ("backcross", {"kinship": True}), ("population", {"cis_window": "25Mb", "kinship": True})],
)
def test_p_values_are_uniform_without_eqtls(tmp_path, cross, options):
    rng = np.random.default_rng(1)
    inputs, _ = tables(rng, cross, genes=400, effect=0)
    inputs["covariates"] = inputs["expression"].iloc[:2].T.add_prefix("c") + rng.normal(size=(80, 2))
    inputs["expression"] += 2 * inputs["covariates"].iloc[:, 0]
    inputs["expression"].iloc[:100, :20] = np.nan
    inputs["expression"].iloc[100:104, 30:32] = np.nan
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    result = hpcnet.scan(study, permutations=199, lod=1, transform="none", **options)
    genes = result.permutations
    assert len(genes) == 400
    for column in ("p_permutation", "p_beta"):
        assert stats.kstest(genes[column], "uniform").statistic < 0.09
    assert 0.015 < np.mean(genes["lod"] > genes["threshold"]) < 0.09
    assert (genes["q"] < 0.05).sum() <= 1
    best = result.peaks.dropna(subset="p_permutation").drop_duplicates("gene").merge(genes, on="gene")
    assert len(best) > 20
    np.testing.assert_allclose(best["p_permutation_x"], best["p_permutation_y"], atol=0.006)


def test_em_has_thresholds_close_to_those_of_regression(tmp_path):
    study = hpcnet.import_study(tmp_path / "study.zarr", **tables(np.random.default_rng(2), genes=2)[0])
    em, hk = (hpcnet.scan(study, permutations=60, method=m).permutations["threshold"] for m in ("em", "hk"))
    np.testing.assert_allclose(em, hk, atol=0.01)


def test_the_beta_law_is_the_one_of_greatest_likelihood():
    nulls = np.random.default_rng(3).beta([[1.1], [0.7], [2]], [[300], [5], [1e5]], (3, 1000))
    expected = [stats.beta.cdf(1e-8, *stats.beta.fit(row, floc=0, fscale=1)) for row in nulls]
    np.testing.assert_allclose(beta_p_values(nulls, np.full(3, 1e-8)), expected, rtol=1e-3)
