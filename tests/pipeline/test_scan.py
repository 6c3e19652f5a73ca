import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client

import hpcnet
from hpcnet.cli.main import main
from hpcnet.eqtl import curves, models, scanning
from tests.eqtl.studies import tables


def run(*words):
    return CliRunner().invoke(main, ["scan", *map(str, words)])


@pytest.fixture(scope="module")
def cross(tmp_path_factory):
    inputs, _ = tables(np.random.default_rng(0), samples=120)
    return hpcnet.import_study(tmp_path_factory.mktemp("cross") / "study.zarr", **inputs)


@pytest.fixture(scope="module")
def population(tmp_path_factory):
    inputs, _ = tables(
        np.random.default_rng(1), "population", markers=100, samples=120, genes=30, spacing=0.3
    )
    return hpcnet.import_study(tmp_path_factory.mktemp("population") / "study.zarr", **inputs)


def test_the_command_writes_what_the_function_returns(cross, tmp_path):
    assert run(cross.path, "--out", tmp_path, "--curves", "g3, g1", "--permutations", 20).exit_code == 0
    header, *rows = (line.split("\t") for line in (tmp_path / "eqtl.tsv").read_text().splitlines())
    assert header[:5] == ["gene", "marker", "chrom", "lod", "cis"]
    assert {row[4] for row in rows} <= {"true", "false"}
    saved, fresh = hpcnet.open_run(tmp_path), hpcnet.scan(cross, curves=["g1", "g3"], permutations=20)
    for name in ("eqtl", "curves", "gene_summary", "permutations", "swaps"):
        pd.testing.assert_frame_equal(saved.table(name), fresh.table(name))
    assert saved.curves["gene"].value_counts().to_dict() == {"g1": 24, "g3": 24}


@pytest.mark.parametrize("options", [{}, {"kinship": True}])
def test_the_strongest_genes_get_curves_unasked(cross, options):
    result = hpcnet.scan(cross, **options)
    tops = result.curves.groupby("gene")["lod"].max()
    assert len(tops) == curves.STRONGEST
    assert result.peaks["gene"][0] in tops
    np.testing.assert_allclose(tops, result.peaks.groupby("gene")["lod"].max()[tops.index], atol=1e-3)


def test_in_a_large_genome_unasked_curves_stay_near_their_peak(population, monkeypatch):
    monkeypatch.setattr(curves, "WHOLE_GENOME", 100)
    monkeypatch.setattr(curves, "NEAR", 5)
    result = hpcnet.scan(population)
    assert result.curves["gene"].value_counts().between(6, 11).all()
    assert result.curves["lod"].max() == pytest.approx(result.peaks["lod"][0], abs=1e-3)


@pytest.mark.parametrize("design", ["cross", "population"])
def test_columns_stay_when_nothing_is_significant(design, request, tmp_path):
    study = request.getfixturevalue(design)
    empty = hpcnet.scan(study, lod=1000, permutations=5, out=tmp_path)
    assert empty.peaks.empty
    assert empty.peaks.columns.equals(hpcnet.scan(study, permutations=5).peaks.columns)
    assert (tmp_path / "eqtl.tsv").read_text().split() == list(empty.peaks.columns)
    assert set(empty.genes["status"]) == {"no peak above the threshold"}


def test_every_gene_has_a_result_or_a_reason(tmp_path):
    inputs, _ = tables(np.random.default_rng(2), effect=3)
    expression = inputs["expression"]
    inputs["covariates"] = pd.DataFrame({"dose": expression.loc["g0"] * 2 + 1})
    expression.iloc[1, 5:] = np.nan
    expression.iloc[2] = 4.0
    result = hpcnet.scan(hpcnet.import_study(tmp_path / "study.zarr", **inputs), transform="none")
    reasons = {
        **result.table("dropped").set_index("id")["reason"],
        **result.genes.set_index("gene")["status"],
    }
    assert reasons.keys() == set(expression.index)
    assert reasons["g0"] == "no variation beyond the covariates"
    assert reasons["g1"] == "too few samples"
    assert not result.peaks["gene"].isin(["g0", "g1", "g2"]).any()


@pytest.mark.parametrize("design", ["f2", "population"])
def test_swapped_and_foreign_samples_are_named_and_a_noisy_one_is_not(tmp_path, design):
    rng = np.random.default_rng(3)
    inputs, _ = tables(rng, design, chromosomes=15, genes=100, effect=1.5)
    inputs["expression"]["s9"] += rng.normal(0, 1.5, 100)
    inputs["expression"]["s20"] = tables(rng, design, chromosomes=15, genes=100, effect=1.5)[0]["expression"][
        "s0"
    ]
    inputs["expression"] = inputs["expression"].rename(columns={"s4": "s61", "s61": "s4"})
    result = hpcnet.scan(hpcnet.import_study(tmp_path / "study.zarr", **inputs))
    assert result.swaps.set_index("sample")["fits"].to_dict() == {"s4": "s61", "s61": "s4", "s20": ""}
    assert result.swaps["mutual"].sum() == 2
    assert any("s4 fits s61" in notice for notice in result.record["notices"])


def test_an_interrupted_scan_resumes_from_its_pieces(population, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "BLOCK", 10)
    monkeypatch.setattr(scanning, "PIECE_FLOPS", 1)
    whole = hpcnet.scan(population, out=tmp_path / "whole", workers=2, curves="g1")
    scan_rows, seen, failing = scanning.scan_rows, [], [True]

    def watched(search, rows, stored):
        if rows.start >= 160 and failing:
            raise OSError("the node was lost")
        seen.append(rows.start)
        return scan_rows(search, rows, stored)

    monkeypatch.setattr(scanning, "scan_rows", watched)
    with pytest.raises(OSError, match="node was lost"):
        hpcnet.scan(population, out=tmp_path / "cut", workers=1, curves="g1")
    seen.clear()
    failing.clear()
    hpcnet.scan(population, out=tmp_path / "cut", workers=1, curves="g1")
    assert sorted(seen) == list(range(160, 300, 10))
    for name in ("eqtl.tsv", "curves.tsv"):
        assert (tmp_path / "cut" / name).read_bytes() == (whole.folder / name).read_bytes()


@pytest.mark.parametrize("design", ["cross", "population"])
def test_a_run_repeated_with_other_thresholds_equals_a_fresh_one(design, request, tmp_path):
    study = request.getfixturevalue(design)
    for options in (
        {"lod": 6},
        {"lod": 1},
        {"lod": 1, "cis_only": True},
        {"cis_window": "40Mb"},
        {"curves": "g2"},
    ):
        resumed, fresh = hpcnet.scan(study, out=tmp_path, **options), hpcnet.scan(study, **options)
        pd.testing.assert_frame_equal(resumed.peaks, fresh.peaks)
        pd.testing.assert_frame_equal(resumed.curves, fresh.curves)


def test_a_dask_cluster_gives_the_same_numbers(cross, population):
    here = [hpcnet.scan(study, permutations=10, workers=1) for study in (cross, population)]
    with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
        there = [hpcnet.scan(study, permutations=10, client=client) for study in (cross, population)]
    for one, other in zip(here, there, strict=True):
        pd.testing.assert_frame_equal(one.peaks, other.peaks, check_exact=True)


@pytest.mark.parametrize(
    ("design", "words", "message"),
    [
        ("cross", ["--curves", "g1,nope"], "'nope'"),
        ("cross", ["--lod", "nan"], "--lod"),
        ("cross", ["--permutations", "-1"], "--permutations"),
        ("cross", ["--step", "1e-9"], "--step"),
        ("cross", ["--method", "em", "--kinship"], "no mixed model"),
        ("cross", ["--all-pairs"], "for populations"),
        ("population", ["--method", "em"], "calls of a cross"),
        ("population", ["--maf", "5"], "--maf"),
        ("population", ["--step", "1"], "calls of a cross"),
        ("population", ["--cis-window", "5cM"], "--cis-window"),
    ],
)
def test_bad_settings_are_refused(design, words, message, request, tmp_path):
    result = run(request.getfixturevalue(design).path, "--out", tmp_path / "run", *words)
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "run" / "eqtl.tsv").exists()


def test_kinship_needs_a_second_chromosome(tmp_path):
    inputs, _ = tables(np.random.default_rng(4), chromosomes=1, genes=3)
    result = run(
        hpcnet.import_study(tmp_path / "s.zarr", **inputs).path, "--out", tmp_path / "run", "--kinship"
    )
    assert result.exit_code == 2
    assert "at least two" in result.output


def test_a_swap_is_found_when_the_covariates_stayed_with_the_labels(tmp_path):
    rng = np.random.default_rng(5)
    inputs, _ = tables(rng, "population", chromosomes=15, samples=200, genes=120)
    inputs["covariates"] = pd.DataFrame(rng.normal(size=(200, 8)), inputs["expression"].columns).add_prefix(
        "pc"
    )
    inputs["expression"] += rng.normal(size=(120, 8)) @ inputs["covariates"].to_numpy().T
    inputs["expression"] = inputs["expression"].rename(columns={"s4": "s61", "s61": "s4"})
    result = hpcnet.scan(hpcnet.import_study(tmp_path / "study.zarr", **inputs))
    assert result.swaps.set_index("sample")["fits"].to_dict() == {"s4": "s61", "s61": "s4"}


@pytest.mark.parametrize("design", ["f2", "population"])
def test_bytes_do_not_depend_on_chunks_or_workers(tmp_path, design):
    inputs, _ = tables(np.random.default_rng(6), design, markers=300, genes=200, spacing=0.3)
    inputs["expression"].iloc[3, :9] = np.nan
    files = []
    for chunk, workers in (7, 1), (None, 2):
        study = hpcnet.import_study(tmp_path / f"{workers}.zarr", chunk_size=chunk, **inputs)
        folder = hpcnet.scan(study, out=tmp_path / str(workers), workers=workers, permutations=20).folder
        files.append([(folder / name).read_bytes() for name in ("eqtl.tsv", "permutations.tsv")])
    assert files[0] == files[1]
