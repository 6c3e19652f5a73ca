import itertools

import numpy as np
import pytest

from hpcnet.eqtl import hmm, linkage
from tests.eqtl.studies import gametes


def enumerated(calls, gaps, design):
    """Sum over every path of genotypes."""
    steps, emit = hmm.transitions(gaps, design), hmm.emissions(design)
    start = {"f2": [0.25, 0.5, 0.25], "risib X": [2 / 3, 1 / 3]}.get(design, [0.5, 0.5])
    total = np.zeros((len(calls), len(start), calls.shape[1]))
    for path in itertools.product(range(len(start)), repeat=len(calls)):
        weight = start[path[0]] * np.prod([steps[m, path[m], path[m + 1]] for m in range(len(gaps))])
        weight = weight * np.prod([emit[state, calls[m] + 1] for m, state in enumerate(path)], axis=0)
        total[np.arange(len(path)), path] += weight
    return total / total.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("design", ["f2", "backcross", "haploid", "riself", "risib", "risib X"])
def test_probabilities_equal_the_sum_over_paths(design):
    calls = np.random.default_rng(0).integers(-1, 5 if design == "f2" else 2, (6, 40)).astype(np.int8)
    gaps = np.array([3, 0, 25, np.nan, 1e-3])
    np.testing.assert_allclose(
        hmm.genotype_probabilities(calls, gaps, design), enumerated(calls, gaps, design), atol=1e-6
    )


def test_lines_recombine_as_haldane_and_waddington_found():
    r = (1 - np.exp(-0.2)) / 2
    for design, expected in {
        "backcross": r,
        "riself": 2 * r / (1 + 2 * r),
        "risib": 4 * r / (1 + 6 * r),
    }.items():
        assert hmm.transitions(np.array([10.0]), design)[0, 0, 1] == pytest.approx(expected)
    leaving = hmm.transitions(np.array([10.0]), "risib X")[0, [0, 1], [1, 0]]
    assert leaving == pytest.approx([2 * r / (1 + 4 * r), 4 * r / (1 + 4 * r)])


@pytest.mark.parametrize("design", ["haploid", "f2"])
def test_the_map_is_recovered_from_calls_with_gaps(design):
    rng = np.random.default_rng(1)
    calls = sum(gametes(rng, 1, 30, 2000, cm=15) for _ in range(2 if design == "f2" else 1)).astype(np.int8)
    calls[rng.random(calls.shape) < 0.2] = -1
    calls[7] = -1
    gaps = linkage.estimated_gaps(calls, design, np.arange(30) * 1e6)
    assert gaps.mean() == pytest.approx(15, rel=0.05)
    assert gaps[6] == pytest.approx(15, rel=0.1)
    assert not linkage.contradicts(calls, np.full(29, 15.0), design)
    assert linkage.contradicts(rng.permutation(calls), np.full(29, 15.0), design)
