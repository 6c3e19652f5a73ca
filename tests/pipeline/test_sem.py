from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from hpcnet.errors import InputError
from hpcnet.sem import instruments
from hpcnet.simulate.scenarios import simulate_scenario

ENDS = ["source", "target"]


def imported(folder, truth, positions=False, **changes):
    tables = {"genotypes": truth.genotypes, "expression": truth.expression, "cross": truth.cross}
    tables |= {"markers": truth.markers, "genes": truth.genes} if positions else {}
    return hpcnet.import_study(folder / "study.zarr", **tables | changes)


def rates(edges, true_edges):
    """Power and false discovery rate."""
    right = len(edges.merge(true_edges, on=ENDS))
    return right / len(true_edges), 1 - right / len(edges)


def assert_recovered(edges, true_edges):
    power, fdr = rates(edges, true_edges)
    assert power >= 0.95 and fdr <= 0.05


def through_network(truth, pushes):
    """What `pushes` on the genes add to the expression."""
    weights = truth.true_edges.pivot(index="target", columns="source", values="weight")
    B = weights.reindex(index=truth.expression.index, columns=truth.expression.index).fillna(0)
    return np.linalg.solve(np.eye(len(B)) - B, pushes)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    truth = simulate_scenario("structural", genes=60, samples=300, noise=0.3, edges=2, seed=1)
    return imported(tmp_path_factory.mktemp("noisy"), truth), truth


def test_the_command_writes_the_network_its_loops_and_resumes(noisy, tmp_path):
    study, truth = noisy
    truth.true_eqtl.to_csv(tmp_path / "eqtl.csv", index=False)
    command = ["sem", str(study.path), "--eqtl", str(tmp_path / "eqtl.csv"), "--out", str(tmp_path / "run")]
    assert CliRunner().invoke(main, command).exit_code == 0
    fit = hpcnet.open_run(tmp_path / "run")
    assert_recovered(fit.consensus, truth.true_edges)
    assert fit.record["factors"] == 0 and (fit.own_eqtl["status"] == "usable").all()
    assert (
        list(fit.edges)[:5] == [*ENDS, "score", "weight", "se"] and fit.edges["score"].is_monotonic_decreasing
    )
    both = fit.consensus.merge(truth.true_edges, on=ENDS)
    assert ((both["weight_x"] - both["weight_y"]) / both["se"]).std() == pytest.approx(1, abs=0.25)
    weights = fit.consensus.set_index(ENDS)["weight"]
    assert len(fit.loops) > 10
    for loop, gain in zip(fit.loops["loop"].str.split(" -> "), fit.loops["gain"], strict=True):
        assert weights[list(pairwise(loop))].prod() == pytest.approx(gain, rel=1e-4)

    assert CliRunner().invoke(main, [*command, "--threshold", "0.1"]).exit_code == 0
    again = hpcnet.open_run(tmp_path / "run")
    assert again.record["seeds_reused"] == again.record["seeds_total"] > 0
    assert len(again.consensus) == (fit.edges["score"] >= 0.1).sum() > len(fit.consensus)
    refused = CliRunner().invoke(main, [*command, "--method", "lrbi"])
    assert refused.exit_code == 2 and "method" in refused.output


def test_eqtls_are_found_with_no_map(noisy):
    study, truth = noisy
    fit = hpcnet.sem(study)
    assert_recovered(fit.consensus, truth.true_edges)
    assert len(fit.own_eqtl.merge(truth.true_eqtl)) == 60 and (fit.own_eqtl["origin"] == "search").all()


def test_lrbi_takes_children_for_parents_when_noise_is_high(noisy):
    study, truth = noisy
    power, fdr = rates(hpcnet.sem(study, method="lrbi", eqtl=truth.true_eqtl).consensus, truth.true_edges)
    assert power > 0.95 and fdr > 0.5


@pytest.mark.parametrize("cyclic", [False, True])
def test_lrbi_matches_the_paper_at_low_noise(tmp_path, cyclic):
    truth = simulate_scenario("structural", genes=30, samples=1000, cyclic=cyclic)
    fit = hpcnet.sem(imported(tmp_path, truth), method="lrbi", eqtl=truth.true_eqtl)
    power, fdr = rates(fit.consensus, truth.true_edges)
    both = fit.consensus.merge(truth.true_edges, on=ENDS)
    assert power == 1 and fdr < 0.05 and np.median(np.abs(both["weight_x"] / both["weight_y"] - 1)) < 0.05


@pytest.mark.parametrize("method", ["lrbi", "likelihood"])
def test_the_example_of_sparsesem(shared, tmp_path, method):
    data = shared / "sim_sparsesem"
    study = hpcnet.import_study(
        tmp_path / "s.zarr", genotypes=data / "genotypes.tsv", expression=data / "expression.tsv"
    )
    true_edges = pd.read_csv(data / "true_edges.tsv", sep="\t").rename(columns={"regulator": "source"})
    assert rates(hpcnet.sem(study, method=method).consensus, true_edges) == (1, 0)


@pytest.mark.parametrize("most_markers", [10_000, 10])
def test_a_populations_eqtls_are_found_in_their_windows(tmp_path, monkeypatch, most_markers):
    monkeypatch.setattr(instruments, "MOST_MARKERS", most_markers)
    truth = simulate_scenario("structural", genes=30, samples=300, noise=0.3, edges=2)
    idle = pd.concat(
        truth.markers.assign(bp=1100 + 100 * step).rename(lambda m, step=step: f"{m}_{step}")
        for step in range(20)
    )
    calls = pd.DataFrame(
        np.random.default_rng(0).binomial(2, 0.3, (600, 300)), idle.index, truth.genotypes.columns
    )
    study = imported(
        tmp_path,
        truth,
        True,
        genotypes=pd.concat([truth.genotypes, calls]),
        markers=pd.concat([truth.markers, idle]),
    )
    fit = hpcnet.sem(study)
    assert_recovered(fit.consensus, truth.true_edges)
    assert len(fit.own_eqtl.merge(truth.true_eqtl)) == 30


def test_genes_that_cannot_be_told_apart_are_named_and_their_edge_is_left_open(tmp_path):
    rng = np.random.default_rng(0)
    calls, noise = rng.binomial(2, 0.5, (3, 400)), rng.normal(size=(7, 400))
    levels = noise + np.array([calls[0], calls[0], calls[1], *np.zeros((4, 400))])
    for source, target in ((0, 1), (2, 3), (4, 5)):
        levels[target] += levels[source]
    samples = [f"s{number}" for number in range(400)]
    study = hpcnet.import_study(
        tmp_path / "s.zarr",
        genotypes=pd.DataFrame(calls, ["x", "y", "z"], samples),
        expression=pd.DataFrame(levels, list("abcdefg"), samples),
    )
    fit = hpcnet.sem(study, eqtl=pd.DataFrame({"gene": list("abcg"), "marker": list("xxyz")}))
    own = fit.own_eqtl.set_index("gene").sort_index()
    assert own["status"].tolist() == ["linked", "linked", "usable", "none", "none", "none", "weak"]
    assert own["linked_gene"].tolist()[:3] == ["b", "a", ""] and len(fit.record["notices"]) == 3
    assert fit.consensus[ENDS].to_numpy().tolist() == [["c", "d"]]
    undirected = fit.edges[(fit.edges["direction"] == "open") & (fit.edges["support"] == 1)]
    assert set(map(frozenset, undirected[ENDS].to_numpy())) == {frozenset("ab"), frozenset("ef")}


@pytest.mark.parametrize("recorded", [True, False])
def test_batches_are_removed_whether_recorded_or_not(tmp_path, recorded):
    rng, truth = (
        np.random.default_rng(0),
        simulate_scenario("structural", genes=200, samples=200, edges=1, noise=0.5),
    )
    batches = pd.DataFrame(rng.normal(size=(200, 3)), truth.expression.columns, list("abc"))
    expression = truth.expression + through_network(
        truth, rng.normal(0, 0.4, (200, 3)) @ batches.T.to_numpy()
    )
    study = imported(tmp_path, truth, expression=expression, covariates=batches if recorded else None)
    fit = hpcnet.sem(study, eqtl=truth.true_eqtl)
    assert_recovered(fit.consensus, truth.true_edges)
    assert fit.record["factors"] == (0 if recorded else 3)
    if not recorded:
        assert rates(hpcnet.sem(study, eqtl=truth.true_eqtl, factors=0).consensus, truth.true_edges)[1] > 0.2


def test_missing_values_draw_no_false_edges(tmp_path):
    truth = simulate_scenario("structural", genes=30, samples=200)
    holes = np.random.default_rng(0).random(truth.expression.shape) < 0.02
    study = imported(tmp_path, truth, expression=truth.expression.mask(holes))
    assert_recovered(hpcnet.sem(study, eqtl=truth.true_eqtl).consensus, truth.true_edges)


@pytest.mark.parametrize("method", ["likelihood", "lrbi"])
def test_a_copied_gene_and_one_that_a_covariate_explains_do_no_harm(tmp_path, method):
    truth = simulate_scenario("structural", genes=12, samples=500, edges=1)
    age = pd.DataFrame({"age": np.arange(500.0)}, truth.expression.columns)
    lone = np.random.default_rng(0).normal(size=500)
    extra = pd.DataFrame([age["age"].to_numpy(), lone, lone], ["aged", "twin1", "twin2"], age.index)
    study = imported(tmp_path, truth, expression=pd.concat([truth.expression, extra]), covariates=age)
    fit = hpcnet.sem(study, method=method, eqtl=truth.true_eqtl)
    assert np.isfinite(fit.edges[["score", "weight", "se"]]).all(axis=None)
    assert rates(fit.consensus, truth.true_edges)[0] == 1 and "aged" not in fit.edges[ENDS].to_numpy()


def test_no_edges_gives_empty_tables_with_headers(tmp_path):
    truth = simulate_scenario("structural", genes=6, samples=100, edges=0)
    hpcnet.sem(imported(tmp_path, truth, True), out=tmp_path / "run")
    fit = hpcnet.open_run(tmp_path / "run")
    assert fit.consensus.empty and fit.loops.empty and list(fit.consensus)[:3] == [*ENDS, "score"]


def test_units_of_a_gene_change_its_weights_alone(noisy, tmp_path):
    study, truth = noisy
    units = pd.Series(2.0 ** (np.arange(60) % 5), truth.expression.index)
    rescaled = imported(tmp_path, truth, expression=truth.expression.mul(units, axis=0))
    before, after = (hpcnet.sem(data, eqtl=truth.true_eqtl).edges for data in (study, rescaled))
    assert before[[*ENDS, "score"]].equals(after[[*ENDS, "score"]])
    factors = units[before["target"]].to_numpy() / units[before["source"]].to_numpy()
    assert after["weight"].to_numpy() == pytest.approx(before["weight"].to_numpy() * factors)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "lasso"}, "likelihood, lrbi"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"threshold": -1, "method": "lrbi"}, "0 or more"),
        ({"resamples": 0}, "1 or more"),
        ({"resamples": 5, "method": "lrbi"}, "no bootstrap"),
        ({"factors": 60}, "at most 59"),
        ({"only_genes": ["g01"]}, "two genes"),
        ({"only_samples": [f"s00{number}" for number in range(1, 6)]}, "too few"),
        ({"eqtl": pd.DataFrame({"gene": ["g01"], "marker": ["rs1"]})}, "no marker 'rs1'"),
        ({"eqtl": pd.DataFrame({"gene": ["TP53"], "marker": ["m01"]})}, "no gene 'TP53'"),
        (
            {"eqtl": pd.DataFrame({"gene": "g01", "marker": [f"m{n}" for n in range(10, 20)]})},
            "the most is 8",
        ),
    ],
)
def test_bad_settings_are_named(noisy, settings, message):
    with pytest.raises(InputError, match=message):
        hpcnet.sem(noisy[0], **settings)


def test_a_study_without_genotypes_is_refused(noisy, tmp_path):
    study = hpcnet.import_study(tmp_path / "s.zarr", expression=noisy[1].expression)
    with pytest.raises(InputError, match="no genotypes"):
        hpcnet.sem(study)
