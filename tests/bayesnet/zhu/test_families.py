import numpy as np
import pytest

from tests.bayesnet.zhu.twins import bic_gain, parents_of, simulated_states, space_of


@pytest.mark.parametrize(("samples", "missing"), [(64, 0), (150, 0.1), (400, 0.02)])
def test_every_family_has_its_bic_or_cannot_win(samples, missing):
    states = simulated_states(7, samples)
    states[0] = np.minimum(states[0], 1)
    states[np.random.default_rng(0).random(states.shape) < missing] = -1
    space = space_of(states, quotas=(4, 1, 1))
    for gene in range(7):
        assert sorted(space.candidates[gene]) == [other for other in range(7) if other != gene]
        exact = np.array(
            [bic_gain(states, gene, parents_of(space, gene, f)) for f in range(len(space.members))]
        )
        scored = np.isfinite(space.scores[gene])
        np.testing.assert_allclose(space.scores[gene, scored], exact[scored], atol=1e-3)
        assert scored[exact.argmax()] and scored[:7].all()
        assert samples < 400 or scored.all()


def test_candidates_see_dependence_that_has_no_correlation():
    states = np.random.default_rng(1).integers(0, 3, (200, 150)).astype(np.int8)
    states[0] = np.abs(states[117] - 1)
    assert space_of(states).candidates[0, 0] == 117


def test_the_second_pass_finds_a_parent_that_shows_only_beside_the_first():
    rng = np.random.default_rng(2)
    states = rng.integers(0, 3, (300, 400)).astype(np.int8)
    states[0] = np.where(rng.random(400) < 0.5, states[1], (states[1] + states[2]) % 3)
    assert 2 not in space_of(states, quotas=(16,)).candidates[0]
    assert 2 in space_of(states).candidates[0]


def test_a_cis_gene_has_only_cis_candidates():
    cis = np.arange(40) % 8 == 0
    candidates = space_of(simulated_states(40, 100), cis).candidates
    for gene in np.flatnonzero(cis):
        assert set(candidates[gene]) == {-1, *np.flatnonzero(cis)} - {gene}
    assert (candidates[~cis] >= 0).all()
