import numpy as np
from scipy import stats

from hpcnet.study.outliers import calm_samples, tamed, winsorised


def noise(genes=200, samples=100):
    return np.random.default_rng(0).normal(size=(genes, samples)).astype(np.float32)


def test_only_a_sample_that_scatters_in_most_genes_is_calmed():
    values = noise()
    values[:, 0] *= 10
    values[:20, 1] *= 10
    calmed = calm_samples(values)
    assert 1.1 < calmed[:, 0].std() < 1.7
    np.testing.assert_array_equal(calmed[:, 1:], values[:, 1:])


def test_skew_is_removed_and_a_gene_with_two_classes_is_kept():
    values = noise(2)
    values[0] = np.exp(2 * values[0])
    values[1, :50] += 10
    result = tamed(values)
    assert abs(stats.skew(result[0])) < 0.01
    np.testing.assert_array_equal(result[1], values[1])


def test_a_wild_value_is_pulled_in_and_a_missing_one_stays_missing():
    values = noise(1).clip(-2.5, 2.5)
    values[0, :2] = 50, np.nan
    result = winsorised(values)
    assert 2.5 < result[0, 0] < 5
    np.testing.assert_array_equal(result[0, 1:], values[0, 1:])
