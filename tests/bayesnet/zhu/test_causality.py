import numpy as np
import pytest

from hpcnet.bayesnet.zhu import causality
from hpcnet.bayesnet.zhu.priors import complexity_weight, independence_weight


def f2_terms(rng, *shape):
    calls = rng.binomial(2, 0.5, shape)
    return np.stack([calls, calls == 1], axis=-2).astype(np.float32)


def residuals(values, predictors):
    design = np.column_stack([np.ones(len(values)), *predictors])
    return values - design @ np.linalg.lstsq(design, values)[0]


def orthonormal(loci):
    return np.linalg.qr((loci - loci.mean(axis=-1, keepdims=True)).swapaxes(-1, -2))[0].swapaxes(-1, -2)


def test_shares_match_refitting_every_resample():
    rng = np.random.default_rng(0)
    loci = f2_terms(rng, 6, 2, 50)
    loci[:4, 1] = loci[:4, 0]
    first = (loci[:, 0, 0] + rng.normal(size=(6, 50))).astype(np.float32)
    second = (0.3 * first + 0.4 * loci[:, 1, 0] + rng.normal(size=(6, 50))).astype(np.float32)
    observed, extra = rng.random((6, 50)) > 0.1, np.array([1, 1, 1, 1, 2, 2])
    resamples = causality.resample_counts(50, rng)
    found = causality.model_shares(first, second, loci, extra, observed, resamples)
    for pair in range(6):
        aic = []
        for counts in resamples.T:
            drawn = np.repeat(np.arange(50), counts.astype(int) * observed[pair])
            a, b, (locus_a, locus_b) = first[pair, drawn], second[pair, drawn], loci[pair][..., drawn]
            models = [[(a, locus_a), (b, [a])], [(b, locus_b), (a, [b])], [(a, locus_a), (b, locus_b)]]
            aic.append([sum(len(drawn) * np.log(np.sum(residuals(*fit) ** 2)) for fit in m) for m in models])
        aic = np.array(aic) + np.array([0, 0, 2 * extra[pair]])
        np.testing.assert_allclose(
            found[pair, :3], np.bincount(aic.argmin(axis=1), minlength=3) / 100, atol=0.011
        )
        assert found[pair, 3] == pytest.approx(np.mean(aic[:, :2].min(axis=1) - aic[:, 2]), abs=0.01)


def test_each_model_wins_on_its_own_data():
    rng = np.random.default_rng(1)
    locus = f2_terms(rng, 400)
    up, other = locus[0] + 0.5 * locus[1] + rng.normal(0, 0.7, (2, 400))
    down = up + rng.normal(size=400)
    first, second = np.array([[up, down, up], [down, up, other]], np.float32)
    loci, everyone = np.tile(locus, (3, 2, 1, 1)), np.ones((3, 400), bool)
    shares = causality.model_shares(
        first, second, loci, np.ones(3), everyone, causality.resample_counts(400, rng)
    )
    assert np.all(np.diag(shares) > 0.95)


def test_pleiotropy_matches_two_trait_regression_and_tells_one_locus_from_two():
    rng = np.random.default_rng(2)
    loci = f2_terms(rng, 4, 200)
    genes = np.array([[loci[0, 0], loci[2, 0]], [loci[3, 0], loci[2, 0]]]) + rng.normal(size=(2, 2, 200))
    first, second = (genes - genes.mean(axis=-1, keepdims=True)).astype(np.float32)
    statistic, position = causality.pleiotropy(first, second, np.stack([orthonormal(loci)] * 2))
    for pair in range(2):

        def misfit(i, j, pair=pair):
            return (
                200
                * np.linalg.slogdet(
                    np.cov(residuals(first[pair], loci[i]), residuals(second[pair], loci[j]))
                )[1]
            )

        assert statistic[pair] == pytest.approx(min(misfit(i, i) for i in range(4)) - misfit(0, 3), abs=0.01)
    assert statistic[0] > causality.PLEIOTROPY_CUTOFF > statistic[1] and position[1] == 2


def test_identical_genes_and_constant_loci_give_numbers():
    rng = np.random.default_rng(3)
    gene, loci = rng.normal(size=(1, 30)).astype(np.float32), np.zeros((1, 2, 2, 30), np.float32)
    assert np.isfinite(causality.pleiotropy(gene, gene, loci)[0]).all()
    for observed in (np.ones((1, 30), bool), np.zeros((1, 30), bool)):
        shares = causality.model_shares(
            gene, gene, loci, np.ones(1), observed, causality.resample_counts(30, rng)
        )
        assert np.isfinite(shares).all()


def test_weights_follow_their_formulas_and_never_ban():
    np.testing.assert_allclose(
        complexity_weight(np.array([1, 3, 2, 0, 1]), np.array([3, 1, 2, 1, 0])) * 3, [4, 2, 3, 2, 4]
    )
    weights = independence_weight(np.array([0.8, 1, 1, 1]), np.array([5, 4, 20, 1e6]))
    np.testing.assert_allclose(weights[:3], [0.2, 0.01, np.exp(-10)])
    assert weights[3] > 0
