import numpy as np
import pytest
from scipy import integrate, stats

from hpcnet.cluster.engine import Engine
from hpcnet.cluster.workers import Threads
from hpcnet.phenotype import screen as screening
from hpcnet.phenotype.screen import Matrices, screen
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.splits import split
from tests.phenotype import twins
from tests.phenotype.cohorts import cohort, learner

EVERYTHING = {"snp_lbf": -np.inf, "gene_lbf": -np.inf}


def test_gene_score_equals_numerical_integration():
    _, levels, labels = cohort(0, samples=9)
    z = stats.zscore(levels[0].astype(float))

    def integral(y, nu):
        mean, log_precision = np.linspace(-12, 12, 1201), np.linspace(-8, 4, 401)[:, None]
        precision = np.exp(log_precision)
        density = stats.gamma.pdf(precision, nu / 2, scale=2 / nu) * precision
        for deviation in (mean, *(value - mean for value in y)):
            density = density * stats.norm.pdf(deviation, scale=precision**-0.5)
        return np.log(integrate.trapezoid(integrate.trapezoid(density, mean), log_precision[:, 0]))

    expected = integral(z[labels == 0], 5) + integral(z[labels == 1], 5) - integral(z, 10)
    assert learner(None, levels, labels).screened["lbf"][0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", ["paper", "tuned"])
def test_every_training_set_is_scored_as_if_it_were_alone(classes, method):
    calls, levels, labels = cohort(classes, samples=70, snps=5, genes=5, classes=classes, missing=0.1)
    calls[4, :3] = 3, 4, -1
    found = learner(calls, levels, labels, folds=3, method=method, **EVERYTHING)
    dosages = np.where((calls >= 0) & (calls <= 2), calls, np.nan)
    for row, (fit, part) in enumerate(np.ndindex(4, found.splits.parts)):
        seen = found.splits.training(fit, part)
        if method == "paper":
            expected = [twins.snp_lbf(x[seen], labels[seen], classes) for x in calls]
            expected += [twins.gene_lbf(x[seen], labels[seen], classes) for x in levels]
        else:
            expected = [twins.shift_lbf(x[seen], labels[seen], classes) for x in [*dosages, *levels]]
        assert found.screened["scores"][row] == pytest.approx(expected, abs=1e-5)
    assert found.screened["lbf"][:5] == pytest.approx([twins.snp_lbf(x, labels, classes) for x in calls])


def test_two_class_designs_and_dosages():
    calls, _, labels = cohort(1, snps=4)
    calls = np.minimum(calls, 1)
    noisy = (calls + np.random.default_rng(0).uniform(0, 0.4, calls.shape)).astype(np.float32)
    calls[0, 0], noisy[0, 0] = -1, np.nan
    found = screen(
        Matrices(noisy, None, np.arange(60), states=2), split(labels, 0, 5, 0), Settings(), Engine()
    )
    assert found["lbf"] == pytest.approx([twins.snp_lbf(x, labels, 2, arity=2) for x in calls])


def test_constant_and_empty_variables_are_never_kept():
    calls, levels, labels = cohort(2, snps=6, genes=6)
    calls[4], calls[5], levels[4], levels[5] = 1, -1, 7.3, np.nan
    for method in ("paper", "tuned"):
        kept = learner(calls, levels, labels, method=method, size=100).screened["variables"]
        assert kept.tolist() == [0, 1, 2, 3, 6, 7, 8, 9]


def test_blocks_workers_and_unused_rows_and_columns_change_nothing(monkeypatch):
    calls, levels, labels = cohort(3, snps=700, genes=500, missing=0.05)
    calls[300:600] = calls[:300]  # ties
    splits, settings = split(labels[::2], 3, 5, 0), Settings(size=21)
    genes, samples = np.arange(0, 500, 3), np.arange(0, 60, 2)
    whole = screen(Matrices(calls[:, ::2], levels[::3, ::2], np.arange(30)), splits, settings, Engine())
    monkeypatch.setattr(screening, "BLOCK_VALUES", 60 * 37)
    pieces = screen(Matrices(calls, levels, samples, genes), splits, settings, Engine(Threads(2)))
    for name, expected in whole.items():
        np.testing.assert_array_equal(pieces[name], expected)


def test_all_folds_come_from_one_reading_of_each_row(monkeypatch):
    calls, _, labels = cohort(4, snps=200)
    reads = np.zeros(200, int)

    class Counting:
        shape, dtype, ndim = calls.shape, calls.dtype, 2

        def __getitem__(self, index):
            reads[index[0]] += 1
            return calls[index]

    monkeypatch.setattr(screening, "BLOCK_VALUES", 60 * 32)
    learner(Counting(), None, labels, folds=10).learn(3)
    assert (reads == 1).all()


def test_ranks_are_those_of_each_training_set():
    _, levels, labels = cohort(6, genes=4, missing=0.1)
    levels = levels.round(1)  # ties
    found = learner(None, levels, labels, folds=2, rank=True, **EVERYTHING)
    for row, (fit, part) in enumerate(np.ndindex(3, found.splits.parts)):
        seen = found.splits.training(fit, part)
        ranks = stats.rankdata(levels[:, seen], axis=1, nan_policy="omit")
        scores = stats.norm.ppf((ranks - 0.5) / np.isfinite(ranks).sum(1, keepdims=True))
        expected = [twins.shift_lbf(x, labels[seen], 2) for x in scores]
        assert found.screened["scores"][row] == pytest.approx(expected, abs=1e-3)
        data, _ = found.training(np.arange(4), seen)
        assert data.levels[1:] == pytest.approx(
            np.nan_to_num(stats.zscore(scores, 1, nan_policy="omit")), abs=1e-3
        )


def test_ranks_make_any_rising_transform_irrelevant():
    _, levels, labels = cohort(5, missing=0.05)
    plain, raised = (learner(None, x, labels, folds=2, rank=True) for x in (levels, np.exp(levels)))
    np.testing.assert_array_equal(plain.screened["scores"], raised.screened["scores"])
    np.testing.assert_array_equal(
        plain.learn()[0].network.coefficients, raised.learn()[0].network.coefficients
    )
