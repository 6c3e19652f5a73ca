"""What the page says, and that it can always be written."""

import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from hpcnet.errors import InputError
from hpcnet.report import page
from hpcnet.report.sections import eqtl, explorer
from tests.report import runs
from tests.report.runs import decoded, page_data, page_plots, written_network


def words(path):
    body = re.search(r"<main>(.*)</main>", path.read_text("utf-8"), re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def test_the_findings_are_those_of_the_tables(written):
    text = words(written.folder / "report.html")
    for sentence in (
        "The network has 4 edges among 5 of the 7 genes.",
        "25% are negative. By the model's own probabilities, about 20% are false.",
        "The largest hubs are LEU2 and LEU1. Direct targets: 3 and 1. In all, 1 gene has more than chance",
        "3 of 7 genes have an eQTL.",
        "1 at the gene itself (cis) and 2 elsewhere (trans)",
        "chr 2: 3.0 Mb (2 genes, best candidate LEU2)",
        "The seeds mostly agree. Two independent halves of the 4 seeds share 75% of their edges",
        "1 gene was left out.",
        "in 4 independent chains",
    ):
        assert sentence in text
    assert "The report lacks" not in text


def test_a_trait_has_its_causes_and_drivers(named_study, tmp_path):
    result = written_network(named_study, tmp_path, trait=["g5"], drivers=runs.DRIVERS.assign(set="g5"))
    text = words(tmp_path / "report.html")
    assert "proposes 1 direct cause of g5. By score: LEU1 (0.60)." in text
    assert "1 gene is a key driver of g5. At a false discovery rate of 5%, the list starts with LEU2." in text
    legend = result.plot("drivers").axes[0].get_legend()
    assert [entry.get_text() for entry in legend.get_texts()] == ["of the trait", "not significant"]


def test_cis_peaks_lie_on_the_diagonal_and_chromosomes_in_order(written):
    plot = page_plots(written.folder / "report.html")["eqtl_map"]
    points = {trace["name"]: trace for trace in plot["data"] if trace.get("name")}
    assert decoded(points["cis"]["x"]) == pytest.approx(decoded(points["cis"]["y"]))
    assert np.all(decoded(points["trans"]["x"]) == decoded(points["cis"]["x"]))
    assert np.diff(decoded(points["trans"]["y"])) == pytest.approx(2)  # Mb, from g2 to NA
    assert plot["layout"]["xaxis"]["ticktext"] == ["2", "10"]
    assert ["LEU2"] in [trace.get("text") for trace in plot["data"]]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("scan", {"eqtl_map", "lod_curves"}),
        ("network", {"eqtl_map", "lod_curves", "hubs", "agreement", "scores", "precision_recall"}),
        ("correlation", {"eqtl_map", "hubs", "scores", "precision_recall"}),
        ("sem", {"hubs", "scores", "precision_recall"}),
        ("phenotype", {"manhattan", "manhattan_genes", "roc", "confusion"}),
    ],
)
def test_each_command_has_its_plots_and_the_same_page_from_its_folder(real_runs, command, expected, tmp_path):
    result = real_runs[command]
    assert not [notice for notice in result.record["notices"] if "report" in notice]
    assert expected <= set(page_plots(result.folder / "report.html"))
    again = hpcnet.report(result.folder, out=tmp_path / "again.html")
    assert again.read_bytes() == (result.folder / "report.html").read_bytes()


def test_accuracy_is_that_of_evaluate(real_runs):
    result = real_runs["network"]
    truth = result.study.path.with_name("true_edges.tsv")
    whole, cut = (hpcnet.evaluate(edges, truth).loc["directed"] for edges in (result, result.consensus))
    text = words(result.folder / "report.html")
    assert f"with direction {whole['average_precision']:.3f}" in text
    assert (
        f"Precision of the consensus {cut['precision']:.3f} Recall of the consensus {cut['recall']:.3f}"
        in text
    )


def test_the_validation_is_the_held_out_one(real_runs):
    result = real_runs["phenotype"]
    plots, found = page_plots(result.folder / "report.html"), result.validation
    counts = [int(text) for trace in plots["confusion"]["data"] for text in trace.get("text", [])]
    assert sorted(counts) == sorted(np.ravel(found["confusion"]))
    curve = plots["roc"]["data"][-1]
    assert np.trapezoid(decoded(curve["y"]), decoded(curve["x"])) == pytest.approx(found["auc"])
    marked = [
        decoded(trace["y"])
        for name in ("manhattan", "manhattan_genes")
        for trace in plots[name]["data"]
        if trace.get("name")
    ]
    assert sorted(np.concatenate(marked)) == pytest.approx(sorted(result.signature["shift_lbf"]))


def test_a_copied_folder_needs_no_study(tmp_path):
    study = runs.import_named_study(tmp_path / "study.zarr")
    runs.CONSENSUS[:2].to_csv(tmp_path / "true_edges.tsv", sep="\t", index=False)
    before = (written_network(study, tmp_path / "run").folder / "report.html").read_bytes()
    shutil.rmtree(study.path)
    (tmp_path / "true_edges.tsv").unlink()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    (moved / "report.html").unlink()
    ran = CliRunner().invoke(main, ["report", str(moved)])
    assert (ran.exit_code, ran.stdout.strip()) == (0, str(moved / "report.html"))
    assert (moved / "report.html").read_bytes() == before
    assert "50% of its edges are true, and it has 100% of the true edges" in words(moved / "report.html")


def test_a_run_in_memory_gives_the_same_page(named_study, written, tmp_path):
    result = written_network(named_study, None)
    with pytest.raises(InputError, match="no folder"):
        hpcnet.report(result)
    assert page_data(hpcnet.report(result, out=tmp_path / "a.html")) == page_data(
        written.folder / "report.html"
    )
    scored = hpcnet.report(result, out=tmp_path / "b.html", truth=runs.EDGES[2:])
    assert "Precision of the consensus 0.500 Recall of the consensus 0.500" in words(scored)


@pytest.mark.parametrize("absent", [False, True])
def test_tables_may_be_empty_or_absent(named_study, tmp_path, absent):
    tables = {
        "eqtl": runs.PEAKS,
        "hotspots": runs.HOTSPOTS,
        "drivers": runs.DRIVERS,
        "marker_edges": runs.EDGES,
    }
    emptied = {name: None if absent else table[:0] for name, table in tables.items()}
    result = written_network(named_study, tmp_path, edges=runs.EDGES[:0], consensus=runs.EDGES[:0], **emptied)
    text = words(tmp_path / "report.html")
    assert "No edge is strong enough" in text and "The report lacks" not in text
    assert ("No hotspot was found" in text) != absent
    assert result.figures() == {}


@pytest.mark.parametrize("known", [[], ["chrom"], ["chrom", "cm"]])
def test_a_scan_without_positions(small_cross, tmp_path, known):
    study = hpcnet.open_study(small_cross)
    hpcnet.import_study(
        tmp_path / "bare.zarr",
        genotypes=pd.DataFrame(study.genotypes[:], study.markers.index, study.samples),
        expression=pd.DataFrame(study.expression[:], study.genes.index, study.samples),
        markers=study.markers[known] if known else None,
        cross="f2",
    )
    result = hpcnet.scan(tmp_path / "bare.zarr", out=tmp_path / "run", workers=1)
    assert "The report lacks" not in words(result.folder / "report.html")
    first = next(
        trace
        for trace in page_plots(result.folder / "report.html")["lod_curves"]["data"]
        if "hovertext" in trace
    )
    assert np.nanmax(decoded(first["y"])) == pytest.approx(result.peaks["lod"].max(), rel=1e-4)


def test_a_large_run_keeps_its_strongest_part_and_says_so(named_study, tmp_path, monkeypatch):
    monkeypatch.setattr(eqtl, "MOST_POINTS", 2)
    monkeypatch.setattr(explorer, "MOST_EDGES", 3)
    written_network(named_study, tmp_path, marker_edges=None)
    text = words(tmp_path / "report.html")
    assert "Of 4 peaks, the 2 strongest" in text and "the 3 strongest of the 6 edges" in text
    (network,) = (
        block for block in page_data(tmp_path / "report.html").values() if block["kind"] == "explorer"
    )
    (scores,) = (decoded(column) for column in network["edges"] if column["name"] == "score")
    assert list(scores) == [0.99, 0.9, 0.7]


def test_a_page_that_fails_does_not_fail_the_run(named_study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(page, "ASSETS", tmp_path / "absent")
        written_network(named_study, tmp_path / "run")
    result = hpcnet.open_run(tmp_path / "run")
    assert len(result.consensus) == 4 and "report.html was not written" in result.record["notices"][-1]
    assert not list((tmp_path / "run").glob("*report.html*"))
    assert "4 edges" in words(hpcnet.report(result))


def test_a_part_that_fails_leaves_the_others(named_study, tmp_path):
    result = written_network(named_study, tmp_path, drivers=runs.DRIVERS.drop(columns="q"))
    text = words(tmp_path / "report.html")
    assert "lacks its part on drivers" in result.record["notices"][-1]
    assert text.count("lacks its part on drivers") == 1 and "The network has 4 edges" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--out", "edges.tsv"], "ends in .html"), (["--out", "absent/page.html"], "No such file")],
)
def test_a_bad_page_name_is_refused(written, arguments, message, monkeypatch):
    monkeypatch.chdir(written.folder)
    ran = CliRunner().invoke(main, ["report", ".", *arguments])
    assert ran.exit_code == 2 and message in ran.stderr
    assert len(hpcnet.open_run(".").edges) == 6


def test_the_page_imports_no_drawing_library(written, tmp_path):
    script = "import sys, hpcnet; hpcnet.report(sys.argv[1], out=sys.argv[2]); print(*sys.modules)"
    command = [sys.executable, "-c", script, written.folder, tmp_path / "page.html"]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "hpcnet.report.page" in imported and not imported & {"plotly", "matplotlib", "networkx"}


def test_the_notebook_view(written, real_runs):
    shown = written._repr_html_()
    assert "The network has 4 edges" in shown and "<td>0.99</td>" in shown and "eqtl_map" in shown
    assert "<img" not in shown and "<script" not in shown and "&lt;img" in shown
    assert all("<table" in result._repr_html_() for result in real_runs.values())
