import numpy as np
import pandas as pd
import pytest

import hpcnet
from hpcnet.simulate.scoring import average_precision, calibration_error
from tests.pipeline.studies import Cross, score


@pytest.mark.parametrize(
    ("scenario", "genes", "floor"),
    [("triples", 450, 0.8), ("bxd-weak", 400, 0.85), ("confounded", 600, 0.88), ("kinetic", 200, 0.6)],
)
def test_simulated_networks_are_found_with_honest_probabilities(scenario, genes, floor, tmp_path):
    simulated = hpcnet.simulate(tmp_path, scenario, genes=genes, seed=11)
    truth = pd.read_csv(tmp_path / "true_edges.tsv", sep="\t")
    result = hpcnet.network(simulated.study, seeds=8 if scenario == "kinetic" else 4)
    assert average_precision(result.edges, truth) > floor
    assert calibration_error(result.edges, truth) < 0.08
    assert result.record["agreement"]["correlation"] > 0.8
    assert result.record["factors"] == (5 if scenario == "confounded" else 0)
    right = result.consensus.merge(truth, on=["source", "target"], suffixes=("", "_true"))
    assert np.mean(right["sign"] == np.sign(right["weight_true"])) > 0.97


def test_another_programs_simulation(shared, tmp_path):
    folder = shared / "sim_qtlnet" / "acyclic"
    tables = {name: folder / f"{name}.tsv" for name in ("genotypes", "expression", "markers")}
    result = hpcnet.network(hpcnet.import_study(tmp_path / "study.zarr", **tables), seeds=4)
    assert hpcnet.evaluate(result, folder / "true_edges.tsv").loc["directed", "average_precision"] > 0.96


@pytest.mark.parametrize("noise", ["normal", "skewed", "heavy tails", "spoilt samples"])
def test_unrelated_genes_get_next_to_no_edges(noise, tmp_path):
    cross = Cross(300, 100)
    if noise == "skewed":
        cross.values = np.exp(1.5 * cross.values)
    elif noise == "heavy tails":
        cross.values = cross.rng.standard_t(2, cross.values.shape)
    elif noise == "spoilt samples":
        cross.values[:, :2] *= 12
    assert len(hpcnet.network(cross.study(tmp_path), seeds=2).consensus) <= 2


def test_dominance_and_curvature_alone_make_and_orient_edges(tmp_path):
    cross = Cross(40, 250)
    cross.values[0] += 2 * (cross.own_genotype(0) == 0)
    cross.values[1] += 0.6 * cross.values[0]
    cross.values[3] += 0.7 * cross.values[2] ** 2
    result = hpcnet.network(cross.study(tmp_path), seeds=128)
    edges, markers = result.consensus.set_index(["source", "target"]), result.table("marker_edges")
    assert set(edges.index[edges["score"] > 0.9]) == {("g0", "g1"), ("g2", "g3")}
    assert edges.loc[("g2", "g3"), "curved"] > 0.9 > edges.loc[("g0", "g1"), "curved"]
    assert markers.loc[0, ["target", "cis"]].tolist() == ["g0", True]
    assert markers.loc[0, "dominance"] > 0.9


def test_a_variant_that_changes_potency_orients_edges_and_linkage_makes_none(tmp_path):
    cross = Cross(60, 250)
    cross.values[1:9] += 0.5 * (cross.values[0] + 1.2 * cross.own_genotype(0))
    cross.position[21] = cross.position[20]
    cross.values[20:22] += 2 * cross.own_genotype(20)
    edges = hpcnet.network(cross.study(tmp_path), seeds=2).edges
    assert min(score(edges, "g0", f"g{target}") for target in range(1, 9)) > 0.9
    assert score(edges, "g20", "g21") + score(edges, "g21", "g20") < 0.1


def test_with_cis_markers_alone_a_gene_does_not_take_its_locus_for_its_own_doing(tmp_path):
    cross = Cross(60, 250)
    cross.values[1] += 1.5 * cross.own_genotype(0)
    edges = hpcnet.network(cross.study(tmp_path), genetics="cis", seeds=2).edges
    assert edges.loc[edges["target"] == "g1", "score"].sum() < 0.5


def test_a_noisy_transcript_keeps_its_targets_apart(tmp_path):
    cross = Cross(60, 300)
    activity = cross.values[0] + 1.2 * cross.own_genotype(0)
    cross.values[1:13] += cross.rng.uniform(0.6, 1.2, (12, 1)) * activity
    cross.values[0] = activity + cross.rng.normal(0, 0.7, 300)
    consensus = hpcnet.network(cross.study(tmp_path), seeds=4).consensus
    assert np.sum(consensus["source"] == "g0") == 12
    assert len(consensus) <= 14


def test_a_covariate_and_missing_values_make_no_edges(tmp_path):
    cross = Cross(20, 200)
    sex = cross.rng.integers(2, size=200)
    cross.values[:10] += 2 * sex
    cross.values[0] += 1.5 * cross.own_genotype(0)
    cross.values[1] -= 0.7 * cross.values[0]
    cross.values[cross.rng.random(cross.values.shape) < 0.1] = np.nan
    consensus = hpcnet.network(cross.study(tmp_path, covariates={"sex": sex}), seeds=2).consensus
    assert consensus[["source", "target", "sign"]].to_numpy().tolist() == [["g0", "g1", -1]]


def test_without_genetics_a_lone_edge_has_no_direction(tmp_path):
    cross = Cross(10, 200)
    cross.values[0] += 1.5 * cross.own_genotype(0)
    cross.values[1] += cross.values[0]
    study = cross.study(tmp_path)
    blind, cis = (hpcnet.network(study, genetics=genetics) for genetics in ("none", "cis"))
    assert score(blind.edges, "g0", "g1") == pytest.approx(0.5, abs=0.1)
    assert blind.table("marker_edges").empty
    assert score(cis.edges, "g0", "g1") > 0.95
    assert cis.table("marker_edges")["cis"].all()


def test_known_edges_beat_the_data(tmp_path):
    cross = Cross(30, 150)
    cross.values[0] += 1.5 * cross.own_genotype(0)
    cross.values[1:4] += cross.values[0]
    study = cross.study(tmp_path)
    rows = [("g1", "g0", "required", None), ("g0", "g2", "banned", None), ("g7", "g8", "favoured", 1e6)]
    rows += [(f"g{source}", "g29", "required", None) for source in range(10, 18)]
    known = pd.DataFrame(rows, columns=["source", "target", "kind", "weight"])
    edges = hpcnet.network(study, known_edges=known, seeds=2).edges
    assert all(score(edges, source, target) == 1 for source, target, kind, _ in rows if kind == "required")
    assert score(edges, "g0", "g1") == score(edges, "g0", "g2") == 0
    assert score(edges, "g7", "g8") > 0.9


def test_fdr_chooses_the_consensus_and_more_seeds_resume(small_cross, tmp_path):
    hpcnet.network(small_cross, seeds=2, out=tmp_path)
    result = hpcnet.network(small_cross, seeds=3, fdr=0.02, out=tmp_path, workers=2)
    assert result.record["seeds_reused"] == 2
    assert 0 < (1 - result.consensus["score"]).mean() <= 0.02
    pd.testing.assert_frame_equal(result.edges, hpcnet.network(small_cross, seeds=3, workers=1).edges)


def test_too_few_samples_are_refused(tmp_path):
    with pytest.raises(hpcnet.InputError, match="too few"):
        hpcnet.network(Cross(5, 8).study(tmp_path))
