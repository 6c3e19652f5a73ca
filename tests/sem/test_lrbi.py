import numpy as np
import pytest

from hpcnet.cluster.engine import Engine
from hpcnet.sem import lrbi
from tests.sem.systems import structural


def literal(y, W, start, rng):
    """The paper's formulas with full matrices, on the same random numbers."""
    precision = np.eye(len(W)) + W @ W.T
    A = np.linalg.inv(precision)
    eigenvalues, vectors = np.linalg.eigh(W @ W.T)
    root = vectors / np.sqrt(1 + eigenvalues)
    assert root @ root.T == pytest.approx(A)
    gammas = rng.standard_gamma(lrbi.PRIOR_SHAPE + len(y) / 2, lrbi.MOST_DRAWS)
    m, draws = start, []
    for gamma, normal in zip(gammas, rng.standard_normal((lrbi.MOST_DRAWS, len(W))), strict=True):
        a = A @ (m + W @ y)
        rate = lrbi.PRIOR_RATE + (y @ y - a @ precision @ a + m @ m) / 2
        draws.append(a + np.sqrt(rate / gamma) * root @ normal)
        if np.sum((draws[-1] - m) ** 2) < lrbi.TOLERANCE:
            break
        m = draws[-1]
    return np.mean(draws[len(draws) // 2 :], axis=0), len(draws)


@pytest.mark.parametrize(("noise", "stops_early"), [(0.5, False), (0.02, True)])
def test_the_sampler_follows_the_papers_formulas(noise, stops_early):
    rng = np.random.default_rng(1)
    W = rng.normal(size=(6, 200))
    y, start = 0.7 * W[0] + W[5] + rng.normal(0, noise, 200), np.eye(6)[5]
    gram = np.block([[y @ y, y @ W.T], [(W @ y)[:, None], W @ W.T]])
    expected, draws = literal(y, W, start, np.random.default_rng(7))
    weights, errors = lrbi.sample_weights(gram, start, 200, np.random.default_rng(7))
    assert (draws < lrbi.MOST_DRAWS) == stops_early
    assert weights == pytest.approx(expected, abs=1e-9)
    assert weights == pytest.approx(np.linalg.lstsq(W.T, y)[0], abs=0.02)
    assert errors == pytest.approx(np.full(6, noise / np.sqrt(200)), rel=0.5)


def test_many_genes_get_fewer_regressors_than_samples_and_keep_their_parents():
    system, truth = structural(520, samples=120, edges=1, cyclic=False)
    terms = lrbi.fit_lrbi(system, np.full(1040, 10.0), 0, Engine())
    assert np.bincount(terms["target"]).max() <= 61
    assert len(truth & set(zip(terms["source"], terms["target"], strict=True))) > 0.97 * len(truth)
