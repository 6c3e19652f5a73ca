import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from hpcnet import InputError
from hpcnet.study.dataset import prepare
from hpcnet.study.selection import select
from hpcnet.study.transforms import rank_normal

from .helpers import SAMPLES, dropped, expression, frame


def rna_seq(seed, genes=400, samples=100):
    """Negative binomial counts of independent genes at uneven depths, and the log expression behind them."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(0, 0.5, (genes, samples))
    means = np.exp(rng.normal(5, 1.5, (genes, 1)) + signal + rng.normal(0, 0.6, samples))
    return frame(rng.negative_binomial(50, 50 / (50 + means))), signal


def mean_correlation(values):
    return np.corrcoef(values)[np.triu_indices(len(values), 1)].mean()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(arrays(np.float32, (3, 7), elements=st.sampled_from([np.nan, -1.0, 0.0, 0.5, 2.0, 7.0])))
def test_normal_scores_equal_scipys(values):
    ranks = stats.rankdata(values, axis=1, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / np.isfinite(values).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(rank_normal(values), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_auto_takes_sequencing_depth_out_of_counts(load, seed):
    counts, signal = rna_seq(seed)
    study = load(expression=counts)
    data = prepare(study)
    assert data.transform == "log"
    assert mean_correlation(prepare(study, transform="log").expression) > 0.4
    assert abs(mean_correlation(data.expression)) < 0.01
    assert np.median([np.corrcoef(*pair)[0, 1] for pair in zip(data.expression, signal, strict=True)]) > 0.9
    np.testing.assert_array_equal(prepare(study, only_genes=["g3"]).expression, data.expression[[3]])


def test_counts_need_not_be_skewed(load):
    rng = np.random.default_rng(0)
    data = prepare(load(expression=frame(rng.poisson(500 * rng.uniform(0.5, 2, 60), (200, 60)))))
    assert abs(mean_correlation(data.expression)) < 0.02


def test_auto_logs_intensities_and_leaves_logarithms(load):
    rng = np.random.default_rng(0)
    logs = frame(rng.normal(9, 2, (100, 1)) + rng.normal(0, 0.4, (100, 50)))
    np.testing.assert_allclose(prepare(load(expression=2**logs)).expression, logs, atol=1e-5)
    for table in (logs, logs - 9, logs * 10 + 100, 2 ** logs[:5], np.log2(rna_seq(0)[0] + 1)):
        np.testing.assert_array_equal(prepare(load(expression=table)).expression, table.to_numpy(np.float32))


def test_auto_ranks_sparse_counts_and_drops_undetected_genes(load):
    counts = rna_seq(0)[0] // 500
    counts.iloc[0] = [50] + [0] * 99
    data = prepare(load(expression=counts))
    assert data.transform == "rank"
    assert dropped(data.dropped)["g0"] == "zero in more than 90% of the samples"
    assert len(data.genes) + len(data.dropped) == 400


def test_explicit_logarithms(load):
    assert list(prepare(load(expression=frame([[0, 1, 3, 7]])), transform="log").expression[0]) == [
        0,
        1,
        2,
        3,
    ]
    with pytest.raises(InputError, match="g0 is -1 in sample s0"):
        prepare(load(expression=frame([[-1, 1, 3, 7]])), transform="log")
    with pytest.raises(InputError, match="auto, none, log, rank"):
        prepare(load(expression=expression()), transform="sqrt")


def test_selection_by_id_or_name(load, write, caplog):
    names = pd.DataFrame({"name": ["Abc", "Def", "Abc", ""]}, index=expression().index)
    study = load(expression=expression(), genes=names)
    chosen = select(study, only_genes=write("g3\nABC\nnone such\n"), only_samples=["s5", "s1"])
    assert (list(chosen.samples), list(chosen.genes)) == ([1, 5], [0, 2, 3])
    assert "none such" in caplog.text
    with pytest.raises(InputError, match="names no sample"):
        select(study, only_samples=["x"])


@pytest.mark.parametrize("transform", ["auto", "rank"])
def test_top_genes_are_the_most_variable_and_not_the_most_abundant(load, transform):
    counts, _ = rna_seq(0)
    counts.iloc[[5, 300], :50] *= 200
    counts.iloc[7] *= 100_000
    study = load(expression=counts, chunk_size=64)
    assert list(prepare(study, top_genes=2, transform=transform).genes.index) == ["g5", "g300"]
    assert list(select(study, top_genes=2).genes) == [5, 300]


def test_every_gene_and_sample_is_kept_or_has_a_reason(load):
    table = expression()
    table.loc["g1"], table.iloc[2, 2:], table["s0"] = 3.0, np.nan, np.nan
    data = prepare(load(expression=table))
    assert dropped(data.dropped) == {
        "g1": "the same value in every sample",
        "g2": "fewer than 4 values",
        "s0": "no expression values",
    }
    np.testing.assert_array_equal(data.expression, table.iloc[[0, 3], 1:].to_numpy(np.float32))


def test_a_covariate_that_turns_redundant_when_samples_are_dropped(load):
    age = np.array([np.nan, 3, 1, 4, 1, 5, 9, 2])
    covariates = {
        "age": age,
        "batch": ["a"] + ["b"] * 7,
        "months": np.r_[7, age[1:] * 12 + 1],
        "sex": list("ffmmffmm"),
    }
    data = prepare(load(expression=expression(), covariates=pd.DataFrame(covariates, index=SAMPLES)))
    assert list(data.samples) == list(range(1, 8))
    np.testing.assert_array_equal(data.covariates.T, [age[1:], [0, 1, 1, 0, 0, 1, 1]])
    assert set(dropped(data.dropped)) == {"s0", "batch", "months"}


def test_a_covariate_that_names_the_samples_is_refused(load):
    study = load(expression=expression(), covariates=pd.DataFrame({"tube": list("abcdefgh")}, index=SAMPLES))
    with pytest.raises(InputError, match="'tube' is text with 8 different values"):
        prepare(study)
