import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from hpcnet.simulate.scenarios import SCENARIOS


def simulate(folder, *words):
    return CliRunner().invoke(
        main, ["simulate", str(folder), "--samples", "40", *words], catch_exceptions=False
    )


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_scenario_gives_a_study_and_its_edges(scenario, tmp_path):
    markers = ["--markers", "200"] if scenario.startswith("cohort") else []
    assert simulate(tmp_path, "--scenario", scenario, "--genes", "30", *markers).exit_code == 0
    study, truth = (
        hpcnet.open_study(tmp_path / "study.zarr"),
        pd.read_csv(tmp_path / "true_edges.tsv", sep="\t"),
    )
    assert study.expression.shape == (30, 40)
    assert set(truth["target"]) <= {*study.genes.index, *study.markers.index}
    assert len(truth) > 0 or scenario == "cohort-noise"


def test_a_users_network_keeps_its_names(tmp_path):
    (tmp_path / "mine.csv").write_text("from,to\nLep,Lepr\nLepr,Stat3\n")
    simulated = hpcnet.simulate(tmp_path / "sim", network=tmp_path / "mine.csv", samples=50)
    assert set(simulated.study.genes.index) == {"Lep", "Lepr", "Stat3"}
    assert hpcnet.evaluate(simulated.true_edges, tmp_path / "mine.csv").loc["directed", "recall"] == 1


def test_another_simulation_replaces_the_first_only_by_force(tmp_path):
    assert [simulate(tmp_path, "--genes", "30").exit_code for _ in range(2)] == [0, 0]
    truth = (tmp_path / "true_edges.tsv").read_text()
    assert simulate(tmp_path, "--genes", "30", "--seed", "1").exit_code == 2
    assert (tmp_path / "true_edges.tsv").read_text() == truth
    assert simulate(tmp_path, "--genes", "30", "--seed", "1", "--force").exit_code == 0
    assert (tmp_path / "true_edges.tsv").read_text() != truth


def test_a_users_own_truth_file_is_kept(tmp_path):
    (tmp_path / "true_edges.tsv").write_text("mine")
    assert simulate(tmp_path).exit_code == 2 and (tmp_path / "true_edges.tsv").read_text() == "mine"


def test_an_unknown_scenario_lists_the_choices(tmp_path):
    result = simulate(tmp_path / "sim", "--scenario", "bxd")
    assert result.exit_code == 2 and "bxd-weak" in result.stderr and not (tmp_path / "sim").exists()
