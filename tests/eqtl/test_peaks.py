"""Peaks, support intervals, loci, cis calls and the false discovery rate."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hpcnet
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl import models
from hpcnet.eqtl.genome import load_genome
from hpcnet.eqtl.mapping import map_eqtls
from hpcnet.eqtl.peaks import PEAK, merge_loci
from hpcnet.eqtl.placement import Window, cis_window
from hpcnet.eqtl.significance import q_values
from hpcnet.errors import InputError
from hpcnet.study.dataset import prepare
from tests.eqtl.studies import scan_all, tables


def test_a_peak_is_the_top_of_its_curve_and_the_interval_ends_outside_the_drop(tmp_path):
    inputs, _ = tables(np.random.default_rng(0), markers=20, spacing=4.0)
    result, _ = scan_all(tmp_path, inputs)
    assert len(result.peaks) == 12 * 3
    assert result.peaks["lod"].is_monotonic_decreasing
    curves = result.curves.groupby(["gene", "chrom"])
    for peak in result.peaks.itertuples():
        curve = curves.get_group((peak.gene, peak.chrom))
        assert peak.marker == curve["marker"][curve["lod"].idxmax()]
        inside = curve["cm"][curve["lod"] >= peak.lod - 1.5]
        assert (peak.start_cm, peak.end_cm) == (max(inside.min() - 4, 0), min(inside.max() + 4, 76))


@pytest.mark.parametrize("known", [["cm", "bp"], ["bp"]])
def test_cis_in_a_cross_follows_the_gene(tmp_path, known):
    inputs, home = tables(np.random.default_rng(1), samples=200, effect=2)
    inputs["markers"] = inputs["markers"][["chrom", *known]]
    inputs["genes"].loc["g0", "chrom"] = "3"
    inputs["genes"].loc["g1", ["start", "end"]] = 70_000_000
    inputs["genes"] = inputs["genes"].drop("g2")
    best = (
        scan_all(tmp_path, inputs)[0]
        .peaks.drop_duplicates("gene")
        .set_index("gene")
        .loc[[f"g{i}" for i in range(12)]]
    )
    assert best["marker"].tolist() == home.tolist()
    assert best["cis"].tolist() == [False, False, pd.NA] + [True] * 9


def test_a_population_has_one_row_a_locus_whatever_the_tiles(tmp_path, monkeypatch):
    inputs, home = tables(
        np.random.default_rng(2), "population", markers=60, samples=200, spacing=0.1, genes=5
    )
    inputs["genotypes"].iloc[1:9] = inputs["genotypes"].iloc[0].to_numpy()
    inputs["genotypes"].iloc[1:9, :20] = 1
    inputs["expression"].loc["g0"] += inputs["genotypes"].loc["m50"]
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    whole = hpcnet.scan(study, lod=5).peaks
    expected = {(f"g{i}", marker, True) for i, marker in enumerate(home)} | {("g0", "m50", False)}
    locus = whole.query("gene == 'g0' and cis").iloc[0]
    assert (
        set(zip(whole["gene"], whole["marker"].replace(locus["marker"], "m0"), whole["cis"], strict=True))
        == expected
    )
    assert (locus["start_bp"], locus["end_bp"]) == (1, 800_001)
    assert len(hpcnet.scan(study, lod=5, all_pairs=True).peaks) == len(whole) + 8

    monkeypatch.setattr(models, "BLOCK", 16)
    monkeypatch.setattr(models, "TILE", 4)
    pd.testing.assert_frame_equal(hpcnet.scan(study, lod=5).peaks, whole, rtol=1e-3)
    data = prepare(study)
    cis = map_eqtls(data, load_genome(data), Engine(), lod=5, cis_only=True)
    pd.testing.assert_frame_equal(
        cis[["gene", "marker", "lod"]], whole.query("cis")[["gene", "marker", "lod"]].reset_index(drop=True)
    )


def test_the_cis_window_of_a_population_ends_exactly(tmp_path):
    inputs, _ = tables(np.random.default_rng(3), "population", samples=200, genes=3, effect=2)
    inputs["genes"].loc["g0", ["start", "end"]] = 1_000_001, 1_100_000
    inputs["genes"].loc["g2", ["start", "end"]] = 68_000_000, 69_000_000
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    for window, expected in {
        None: [True, True, False],
        "1001kb": [True] * 3,
        1000: [False, True, False],
    }.items():
        assert (
            hpcnet.scan(study, lod=8, cis_window=window).peaks.sort_values("gene")["cis"].tolist() == expected
        )


@pytest.mark.parametrize("cross", ["f2", "population"])
def test_markers_without_a_map_are_each_their_own_locus(tmp_path, cross):
    inputs, home = tables(np.random.default_rng(4), cross, spacing=500.0, samples=200, genes=4)
    inputs["expression"].loc["g0"] += inputs["genotypes"].loc["m1"]
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs | {"markers": None, "genes": None})
    result = hpcnet.scan(study, lod=5)
    assert sorted(result.peaks["marker"]) == sorted([*home, "m1"])
    assert result.peaks["cis"].isna().all()
    assert any("Cis is unknown" in notice for notice in result.record["notices"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 59))
def test_merging_tiles_first_changes_no_locus(seed, cut):
    rng = np.random.default_rng(seed)
    coordinates = np.cumsum(rng.exponential(3e5, 60))
    genes, markers = np.nonzero(rng.random((3, 60)) < 0.3)
    peaks = np.zeros(len(genes), PEAK)
    peaks["gene"], peaks["explained"] = genes, rng.integers(0, 4, len(genes))
    peaks["marker"] = peaks["low"] = peaks["high"] = markers
    parts = [merge_loci(peaks[side], coordinates) for side in (markers < cut, markers >= cut)]
    np.testing.assert_array_equal(
        merge_loci(np.concatenate(parts), coordinates), merge_loci(peaks, coordinates)
    )


def test_q_values_count_the_tests_that_were_not_kept():
    p = np.random.default_rng(5).random(500) ** 4
    padded = np.where(p < 0.01, p, 1)
    np.testing.assert_allclose(q_values(p[p < 0.01], 500), stats.false_discovery_control(padded)[p < 0.01])


def test_the_false_discovery_rate_holds_among_true_signals(tmp_path):
    rng = np.random.default_rng(6)
    inputs, home = tables(rng, "population", markers=300, samples=150, genes=900, effect=0.7)
    inputs["expression"].iloc[450:] = rng.permuted(inputs["expression"].iloc[450:], axis=1)
    peaks = hpcnet.scan(hpcnet.import_study(tmp_path / "study.zarr", **inputs), lod=2.5).peaks.query(
        "q < 0.1"
    )
    gene = peaks["gene"].str[1:].astype(int)
    true = (gene < 450) & (home[gene] == peaks["marker"])
    assert true.sum() > 300
    assert 0.05 < 1 - true.mean() < 0.14


def test_windows_are_read_with_their_units():
    assert cis_window("1.5 Mb", False) == cis_window(1.5e6, True) == Window(1.5e6, "bp")
    assert cis_window("10cM", True) == cis_window(10, True) == Window(10, "cm")
    for bad in ("10cM", "-5", "wide", "nan"):
        with pytest.raises(InputError, match="--cis-window"):
            cis_window(bad, False)
