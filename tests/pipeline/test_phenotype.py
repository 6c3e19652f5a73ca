import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV, cross_val_score

import hpcnet
from hpcnet.cli.main import main
from hpcnet.simulate.scenarios import simulate_scenario

JOB = Path(__file__).parents[2] / "jobs" / "all"
TABLES = ("screen", "signature", "edges", "eqtl", "held_out", "roc")


def imported(path, cohort, **changes):
    tables = {
        name: getattr(cohort, name) for name in ("genotypes", "expression", "markers", "genes", "traits")
    }
    return hpcnet.import_study(path, **{"cross": "population"} | tables | changes)


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def cohort():
    cohort = simulate_scenario("cohort", samples=200, genes=150, markers=400, effect=0.7)
    place = np.arange(200)
    traits = cohort.traits.assign(
        age=place / 7,
        three=np.where(place % 2, cohort.traits["subtype"], "C"),
        coded=(cohort.traits["subtype"] == "A") + 1.0,
        rare=cohort.traits["subtype"].mask(place == 0, "Z").mask(place == 1),
        cased=cohort.traits["subtype"].mask(place < 9, cohort.traits["subtype"].str.lower()),
        same="A",
    )
    return replace(cohort, traits=traits)


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    return imported(tmp_path_factory.mktemp("phenotype") / "study.zarr", cohort)


@pytest.fixture(scope="module")
def result(study):
    return hpcnet.phenotype(study, "subtype", folds=3, workers=1)


@pytest.mark.parametrize("method", ["tuned", "paper"])
def test_the_planted_network_is_found_under_the_papers_constraints(cohort, study, method):
    found = hpcnet.phenotype(study, "subtype", method=method, folds=3)
    edges, true = found.edges, cohort.true_edges
    pairs = set(zip(edges["source"], edges["target"], strict=True))
    assert np.mean([pair in pairs for pair in zip(true["source"], true["target"], strict=True)]) >= 0.85
    assert len(found.eqtl.merge(cohort.true_eqtl)) == 2
    assert (edges["target"] != "subtype").all() and edges["target"].value_counts().max() <= 3
    assert not ((edges["source_kind"] == "gene") & (edges["target_kind"] == "snp")).any()
    children = set(edges.loc[edges["source"] == "subtype", "target"])
    blanket = children | set(edges.loc[edges["target"].isin(children), "source"]) - {"subtype"}
    assert set(found.signature["variable"]) == blanket
    assert found.validation["balanced_accuracy"] > 0.95 > found.signature["balanced_accuracy_alone"].max()
    if method == "paper":
        threshold = np.where(found.screen["kind"] == "snp", 5, 0)
        assert (found.screen["selected"] == (found.screen["lbf"] > threshold)).all()


def test_the_command_writes_what_the_function_returns(study, result, tmp_path):
    done = run("phenotype", study.path, "--trait", "Subtype", "--folds", 3, "--workers", 2, "--out", tmp_path)
    assert done.exit_code == 0, done.output
    assert "majority class 0.715" in done.output
    saved = hpcnet.open_run(tmp_path)
    assert saved.validation == result.validation
    for name in TABLES:
        pd.testing.assert_frame_equal(saved.table(name), result.table(name))
    assert (tmp_path / "screen.tsv").read_text().startswith("variable\tkind\tlbf\tselected\t")
    held_out = saved.table("held_out")
    assert (held_out["predicted"] == held_out["observed"]).mean() == saved.validation["accuracy"]
    curve = saved.table("roc").query("`class` == 'A'")
    assert np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"]) == pytest.approx(
        saved.validation["auc"]
    )


def test_a_dask_cluster_and_other_chunks_give_the_same_model(cohort, result, tmp_path):
    study = imported(tmp_path / "study.zarr", cohort, chunk_size=7)
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        found = hpcnet.phenotype(study, "subtype", folds=3, permutations=1, client=client)
    assert found.document("model") == result.document("model")
    pd.testing.assert_frame_equal(found.table("held_out"), result.table("held_out"))


def test_permutations_can_be_added_to_a_finished_run(study, tmp_path):
    hpcnet.phenotype(study, "subtype", folds=2, out=tmp_path)
    again = hpcnet.phenotype(study, "subtype", folds=2, permutations=9, out=tmp_path)
    assert again.record["seeds_reused"] == 2 and again.record["stages"]["screen"] == "reused"
    assert again.validation["permutation_p"] == 0.1
    assert np.mean(again.validation["permuted_balanced_accuracy"]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("absent", "kind"), [(("genotypes", "markers"), "gene"), (("expression", "genes"), "snp")]
)
def test_either_matrix_may_be_absent(cohort, tmp_path, absent, kind):
    study = imported(tmp_path / "study.zarr", cohort, **dict.fromkeys(absent))
    found = hpcnet.phenotype(study, "subtype", folds=2)
    assert set(found.screen["kind"]) == {kind} and found.eqtl.empty
    assert found.validation["auc"] > 0.9
    assert (found.predict(study)["predicted"] == cohort.traits["subtype"].to_numpy()).mean() > 0.85


def test_unlogged_expression_gives_the_logged_result(cohort, result, tmp_path):
    study = imported(tmp_path / "study.zarr", cohort, expression=2**cohort.expression)
    found = hpcnet.phenotype(study, "subtype", folds=0)
    assert found.record["transform"] == "log" and found.validation["accuracy"] is None
    assert found.screen["lbf"].to_numpy() == pytest.approx(result.screen["lbf"], abs=1e-3)


def test_classes_and_selections(cohort, study):
    def classes(trait, **settings):
        return hpcnet.phenotype(study, trait, **{"folds": 0, "size": 4} | settings).validation

    assert classes("three")["classes"] == ["A", "B", "C"]
    assert classes("three", classes="c, a")["classes"] == ["A", "C"]
    assert classes("coded")["classes"] == ["1", "2"]
    assert sum(classes("rare")["class_sizes"]) == 198
    assert classes("subtype", only_samples=list(study.samples[:30]), folds="loo")["folds"] == 30
    genes = list(cohort.true_eqtl["gene"])
    screened = hpcnet.phenotype(study, "subtype", folds=0, only_genes=genes).screen.query("kind == 'gene'")
    assert set(screened["variable"]) == set(genes) and screened["selected"].all()


def test_a_screen_that_keeps_nothing_says_so(study, tmp_path):
    found = hpcnet.phenotype(study, "subtype", folds=2, snp_lbf=999, gene_lbf=999, out=tmp_path)
    assert found.validation["balanced_accuracy"] == found.validation["auc"] == 0.5
    assert any("No variable passed" in notice for notice in found.record["notices"])
    assert set(hpcnet.predict(tmp_path, study)["predicted"]) == {"B"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trait", "nope"], "Choose from: subtype, age"),
        (["--trait", "age"], "200 different values"),
        (["--trait", "same"], "needs two classes"),
        (["--trait", "cased"], "differ only in letter case"),
        (["--trait", "subtype", "--classes", "A,X"], "no class 'X'"),
        (["--trait", "subtype", "--folds", "1"], "--folds is 1"),
        (["--trait", "subtype", "--folds", "many"], "--folds is 'many'"),
        (["--trait", "subtype", "--size", "0"], "--size is 0"),
        (["--trait", "subtype", "--factors", "2"], "removes none"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(study, tmp_path, arguments, message):
    done = run("phenotype", study.path, *arguments, "--out", tmp_path / "run")
    assert done.exit_code == 2 and message in done.output
    assert not (tmp_path / "run").exists()


def test_the_result_works_in_scikit_learns_tools(cohort, study, result):
    X, y = pd.concat([cohort.genotypes, cohort.expression]).T, cohort.traits["subtype"]
    assert result.predict_proba(X) == pytest.approx(result.predict(study)[["A", "B"]].to_numpy())
    assert result.score(X, y) == result.validation["fitted_accuracy"]
    assert cross_val_score(result, X, y, cv=3, scoring="roc_auc").min() > 0.97
    search = GridSearchCV(hpcnet.PhenotypeClassifier(), {"size": [1, 16]}, cv=2).fit(X, y)
    assert search.best_params_ == {"size": 16}
    refitted = hpcnet.PhenotypeClassifier().fit(X, y)
    assert set(X.columns[refitted.signature_]) == set(result.signature["variable"])


def test_leukemia_subtypes_are_told_apart(shared, tmp_path):
    traits = pd.read_csv(shared / "leukemia_all" / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    traits["lineage"] = traits["BT"].str[0]
    expression = shared / "leukemia_all" / "expression.tsv.gz"
    study = hpcnet.import_study(tmp_path / "all.zarr", expression=expression, traits=traits)
    lineage = hpcnet.phenotype(study, "lineage")
    assert lineage.validation["accuracy"] >= 0.98 and lineage.screen["variable"][0] == "38319_at"
    fusion = hpcnet.phenotype(study, "mol.biol", classes="BCR/ABL,NEG").validation
    assert fusion["accuracy"] >= 0.86 and fusion["auc"] >= 0.93


def test_the_job_runs_from_geo_series_matrices(cohort, tmp_path):
    def job(script, *arguments):
        done = subprocess.run(
            [sys.executable, JOB / script, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    patients = cohort.traits.index[:40]
    calls = cohort.genotypes.map({0: "AA", 1: "AB", 2: "BB"}.get)
    calls.iloc[::17, ::5] = "NoCall"
    for number, values in enumerate([2**cohort.expression, calls[:200], calls[200:]]):
        values = values[np.roll(patients, number)]
        arrays = [f"GSM{number}{place:02}" for place in range(40)]
        lines = [["!Sample_title", *values.columns], ["!Sample_geo_accession", *arrays]]
        head = "".join("\t".join([name, *map(json.dumps, cells)]) + "\n" for name, *cells in lines)
        table = values.set_axis(arrays, axis=1).to_csv(sep="\t", index_label="ID_REF")
        (tmp_path / f"{number}.txt").write_text(
            f"{head}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"
        )
    arguments = (
        "study.zarr",
        "--expression",
        "0.txt",
        "--genotypes",
        "1.txt",
        "2.txt",
        "--patients",
        "patients.tsv",
    )
    assert "Fill in" in job("import_geo.py", *arguments)
    table = pd.read_csv(tmp_path / "patients.tsv", sep="\t")
    table = table.assign(patient=table["title"], subtype=table["title"].map(cohort.traits["subtype"]))
    table.to_csv(tmp_path / "patients.tsv", sep="\t", index=False)
    assert "400 markers" in job("import_geo.py", *arguments)
    job("run.py", "study.zarr", "--out", "runs", "--folds", "4")
    scores = pd.read_csv(tmp_path / "runs" / "comparison.tsv", sep="\t", index_col="method")
    assert len(scores) == 5 and scores.loc["hpcnet tuned", "auc"] > 0.9
