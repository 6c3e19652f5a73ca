"""Genotypes that have misled other mappers, the X chromosome, and positions between markers."""

import pickle

import numpy as np
import pandas as pd
import pytest

import hpcnet
from hpcnet.eqtl.genome import load_genome
from hpcnet.study.dataset import prepare
from tests.eqtl.studies import gametes, least_squares, scan_all, tables


@pytest.mark.parametrize("cross", ["f2", "population"])
def test_a_marker_that_is_heterozygous_in_everyone_explains_nothing(tmp_path, cross):
    inputs, _ = tables(np.random.default_rng(0), cross, spacing=30.0)
    inputs["genotypes"].loc["m3"] = 1
    inputs["genotypes"].loc["m12"] = np.where(np.arange(80) < 5, np.nan if cross == "population" else 1, 1)
    result, lods = scan_all(tmp_path, inputs, all_pairs=cross == "population")
    assert (lods.reindex(columns=["m3", "m12"]).fillna(0) == 0).all(axis=None)
    assert not result.peaks["marker"].isin(["m3", "m12"]).any()
    assert np.isfinite(result.peaks[["lod", "effect", "p", "q"]]).all(axis=None)


def test_a_variant_whose_carriers_all_lack_the_gene_is_not_tested(tmp_path):
    inputs, _ = tables(np.random.default_rng(1), "population")
    inputs["genotypes"].loc["m3"] = (np.arange(80) < 4).astype(float)
    inputs["expression"].iloc[0, :4] = np.nan
    result, lods = scan_all(tmp_path, inputs, all_pairs=True)
    assert lods.loc["g0", "m3"] == 0
    assert set(result.peaks.query("marker == 'm3'")["gene"]) == {f"g{i}" for i in range(1, 12)}


@pytest.mark.parametrize("cross", ["f2", "population"])
def test_expected_dosages_fill_gaps_and_survive_pickling(tmp_path, cross):
    inputs, _ = tables(np.random.default_rng(2), cross, spacing=1.0)
    truth = inputs["genotypes"].to_numpy().copy()
    inputs["genotypes"].iloc[3, :30] = np.nan
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    data = prepare(study, only_samples=list(study.samples[10:]))
    genome = pickle.loads(pickle.dumps(load_genome(data)))
    dosages = genome.additive(np.array([5, 3, 3]))
    np.testing.assert_allclose(dosages[0], truth[5, 10:], atol=0.3)
    filled = truth[3, 10:30] if cross == "f2" else truth[3, 30:].mean()
    assert np.abs(dosages[2, :20] - filled).mean() < (0.05 if cross == "f2" else 1e-6)
    assert genome.nearest(data.genes.iloc[[0, -1]]).tolist() == [0, 23]
    assert (genome.dominance([5]) is None) == (cross != "f2")


@pytest.mark.parametrize("male_code", [2, 1])
def test_x_is_tested_within_each_sex_and_direction(tmp_path, male_code):
    rng = np.random.default_rng(3)
    inputs, _ = tables(rng, samples=240, genes=2)
    group, allele = np.arange(240) % 3, gametes(rng, 1, 8, 240, cm=25)
    allele[0] = 0  # a homozygous call tells each female's cross direction
    inputs["genotypes"].iloc[16:] = np.choose(group, [allele, 2 - allele, male_code * allele])
    inputs["markers"]["chrom"] = inputs["markers"]["chrom"].replace("3", "X")
    inputs["markers"].iloc[16:, 1] = 25.0 * np.arange(8)
    inputs["genes"] = None
    noise = rng.normal(size=(2, 240))
    inputs["expression"].iloc[:] = noise + np.stack([3.0 * (group == 2), 2 * allele[4] * (group == 2)])
    sex = pd.DataFrame({"sex": np.where(group == 2, "male", "female")}, inputs["genotypes"].columns)
    _, lods = scan_all(tmp_path, inputs | {"traits": sex})
    strata = np.eye(3)[group]
    expected = least_squares(inputs["expression"].iloc[1], list(strata.T * allele[4]), strata)[0]
    assert lods.loc["g1", "m20"] == pytest.approx(expected, abs=0.1)
    assert lods.loc["g0", [f"m{i}" for i in range(16, 24)]].max() < 3.5  # a sex difference is no eQTL


def test_a_grid_finds_a_locus_between_markers_and_leaves_the_markers_alone(tmp_path):
    inputs, _ = tables(np.random.default_rng(4), "backcross", samples=600, effect=3)
    inputs["expression"].loc["g0"] += 3 * (inputs["genotypes"].loc["m4"] - inputs["genotypes"].loc["m0"])
    hidden = ["m3", "m4", "m5"]
    inputs["genotypes"], inputs["markers"] = inputs["genotypes"].drop(hidden), inputs["markers"].drop(hidden)
    _, at_markers = scan_all(tmp_path, inputs)
    result = hpcnet.scan(tmp_path / "study.zarr", step=2, curves=["g0"], transform="none")
    peak = result.peaks.set_index("gene").loc[["g0"]].iloc[0]
    assert peak["cm"] == pytest.approx(40, abs=6)
    assert peak["marker"] in ("m2", "m6")
    curve = result.curves.set_index("marker")["lod"]
    assert curve["c1.loc40"] > at_markers.loc["g0"].max() + 5
    np.testing.assert_allclose(curve[at_markers.columns], at_markers.loc["g0"], atol=1e-3)


def test_a_map_of_other_genotypes_is_named_and_overrules_no_call(tmp_path):
    rng = np.random.default_rng(5)
    inputs, home = tables(rng, "haploid", markers=20, spacing=500.0, effect=3)
    inputs["markers"]["cm"] = np.tile(np.arange(20) * 0.1, 3)
    result, lods = scan_all(tmp_path, inputs)
    assert any("map may belong to other genotypes" in notice for notice in result.record["notices"])
    expected = least_squares(inputs["expression"].loc["g1"], [inputs["genotypes"].loc[home[1]]])[0]
    assert lods.loc["g1", home[1]] == pytest.approx(expected, abs=0.01)


def test_an_outlier_with_a_rare_allele_is_no_peak_unless_asked_for(tmp_path):
    inputs, _ = tables(np.random.default_rng(6), "population", samples=200)
    inputs["genotypes"].loc["m1"] = 2.0 - (np.arange(200) == 0)
    inputs["expression"].iloc[0, 0] = 15
    result, lods = scan_all(tmp_path, inputs, lod=4, permutations=50)
    assert lods.loc["g0", "m1"] > 10
    assert "m1" not in set(result.peaks["marker"])
    assert result.record["tests"] == 12 * 23
    assert result.permutations.set_index("gene").loc["g0", "lod"] == pytest.approx(
        lods.loc["g0", "m0"], abs=1e-3
    )
    assert "m1" in set(hpcnet.scan(tmp_path / "study.zarr", maf=0).peaks["marker"])


def test_a_cross_of_dosages_gets_a_map_and_cis_calls(tmp_path):
    rng = np.random.default_rng(7)
    inputs, home = tables(rng, samples=200, effect=2)
    inputs["genotypes"] = (inputs["genotypes"] + rng.normal(0, 0.05, (24, 200))).clip(0, 2)
    inputs["markers"] = inputs["markers"].drop(columns="cm")
    peaks = scan_all(tmp_path, inputs, lod=10)[0].peaks
    assert sorted(peaks["marker"]) == sorted(home)
    assert peaks["cis"].all()
    assert peaks["cm"].max() == pytest.approx(70, rel=0.25)


def test_a_marker_with_two_genotypes_in_an_f2_has_one_degree_of_freedom(tmp_path):
    inputs, _ = tables(np.random.default_rng(8), markers=1, genes=2)
    inputs["genotypes"].iloc[0] = inputs["genotypes"].iloc[0].clip(0, 1)
    inputs["expression"].iloc[1, :7] = np.nan
    peaks = scan_all(tmp_path, inputs)[0].peaks.query("marker == 'm0'").set_index("gene")
    for gene, y in inputs["expression"].iterrows():
        effect = least_squares(y, [inputs["genotypes"].iloc[0]])[1][0]
        assert peaks.loc[gene, "effect"] == pytest.approx(effect, rel=1e-2)
    assert peaks["dominance"].isna().all()
    assert peaks["t"].notna().all()
