import numpy as np
import pandas as pd

from hpcnet.bayesnet.candidates import pair_correlations, top_partners
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.workers import Threads


def test_partners_match_the_whole_matrix_across_tiles_and_workers():
    rng = np.random.default_rng(0)
    sources = rng.integers(-9, 10, (2, 1300, 12)).astype(np.float32)  # whole numbers: exact, and with ties
    strength = np.sum((sources[0] @ sources.swapaxes(1, 2)) ** 2, axis=0)
    np.fill_diagonal(strength, 0)
    expected = np.argsort(-strength, axis=1, kind="stable")[:, :5]
    for engine in (Engine(), Engine(Threads(2))):
        partners, best = top_partners(engine, "partners", sources[0], sources, 5)
        assert np.array_equal(partners, expected)
        assert np.array_equal(best, np.take_along_axis(strength, expected, axis=1))


def test_too_few_partners_leave_empty_places():
    rows = np.array([[1, 0], [1, 1], [0, 0]])
    assert top_partners(Engine(), "partners", rows, rows, 2)[0].tolist() == [[1, -1], [0, -1], [-1, -1]]


def test_correlations_use_the_samples_that_have_both():
    rng = np.random.default_rng(1)
    rows = np.where(rng.random((6, 50)) < 0.2, np.nan, rng.normal(1, 2, (6, 50)))
    first, second = np.triu_indices(6, 1)
    r, sizes = pair_correlations(rows, first, second)
    np.testing.assert_allclose(r, pd.DataFrame(rows.T).corr().to_numpy()[first, second], atol=1e-6)
    assert np.array_equal(sizes, np.isfinite(rows[first] + rows[second]).sum(axis=1))
