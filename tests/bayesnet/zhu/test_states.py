from itertools import combinations

import numpy as np
import pytest

from hpcnet.bayesnet.zhu.states import bit_planes, discretise


def within_squares(values, states):
    return sum(np.sum((values[states == s] - values[states == s].mean()) ** 2) for s in range(3))


def test_classes_are_as_tight_as_the_best_of_all_cuts():
    values = np.sort(np.random.default_rng(0).normal(size=(30, 40)), axis=1).astype(np.float32)
    ratios = []
    for row, states in zip(values, discretise(values), strict=True):
        cuts = [cut for cut in combinations(range(6, 35), 2) if cut[1] - cut[0] >= 6]
        best = min(within_squares(row, np.digitize(np.arange(40), cut)) for cut in cuts)
        ratios.append(within_squares(row, states) / best)
    assert min(ratios) > 0.999 and np.median(ratios) < 1.001 and np.mean(ratios) < 1.05


def test_an_outlier_gets_no_class_of_its_own():
    values = np.random.default_rng(1).normal(size=(20, 100))
    values[:, 0] = 1000
    assert min(np.bincount(states).min() for states in discretise(values)) >= 15


def test_states_ignore_order_scale_and_missing_values():
    rng = np.random.default_rng(2)
    values, order = rng.normal(size=(10, 60)), rng.permutation(60)
    states = discretise(values)
    assert np.array_equal(discretise(values[:, order] * 4 + 8), states[:, order])
    padded = discretise(np.column_stack([np.full((10, 5), np.nan), values]))
    assert np.all(padded[:, :5] == -1) and np.array_equal(padded[:, 5:], states)


@pytest.mark.parametrize(
    "sizes", [(30,), (10, 20), (29, 1), (1, 29), (10, 10, 10), (1, 28, 1), (10, 1, 19), (28, 1, 1)]
)
def test_up_to_three_distinct_values_are_the_states(sizes):
    states = np.repeat(np.arange(len(sizes)), sizes)
    assert np.array_equal(discretise(states[None] * 2.5 - 1)[0], states)


def test_a_gene_with_no_values_has_no_states():
    assert np.all(discretise(np.full((1, 9), np.nan)) == -1)


def test_planes_hold_each_sample_once():
    states = np.random.default_rng(3).integers(-1, 3, (4, 130)).astype(np.int8)
    planes = bit_planes(states)
    for state in range(3):
        bits = np.unpackbits(planes[state].T.copy().view(np.uint8), axis=1)
        assert np.array_equal(bits[:, :130], states == state) and not bits[:, 130:].any()
