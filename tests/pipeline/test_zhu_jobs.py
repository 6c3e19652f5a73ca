import os
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hpcnet

JOBS = Path(__file__).parents[2] / "jobs"
SMALL = ["--genes", "40", "--seeds", "10", "--replicates", "1", "--samples", "50", "400"]


@pytest.fixture
def job(monkeypatch):
    monkeypatch.syspath_prepend(JOBS / "zhu2007")

    def run(script, *words):
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        runpy.run_path(JOBS / "zhu2007" / script, run_name="__main__")

    return run


def test_the_papers_experiments_give_plots_and_tables_and_resume(job, tmp_path, capsys):
    words = [tmp_path, *SMALL, "--methods", "zhu", "--genetics", "all", "--experiments", "3", "4"]
    job("run.py", *words, "robustness")
    assert {"figure3.png", "figure4.png", "robustness.png"} <= {path.name for path in tmp_path.iterdir()}
    summary = pd.read_csv(tmp_path / "summary.tsv", sep="\t")
    few, many = summary.query("scenario == 'bxd-weak' and measure == 'directed'")["average_precision"]
    assert many > few + 0.2
    assert pd.read_csv(tmp_path / "robustness.tsv", sep="\t")["share_in_all_runs"].between(0.4, 1).sum() == 5
    assert "animals, cross 1" in capsys.readouterr().out
    job("run.py", *words[:-1])
    assert "animals, cross 1" not in capsys.readouterr().out


def test_a_planned_study_gets_a_number_of_animals(job, tmp_path, capsys):
    job("animals.py", tmp_path, *SMALL, "--method", "zhu", "--precision", "0.6", "--correlation", "0.4")
    assert 50 < int(capsys.readouterr().out.split("about")[-1]) <= 400


def test_animals_are_interpolated_after_the_last_shortfall():
    needed = runpy.run_path(JOBS / "zhu2007" / "trials.py")["animals_needed"]
    sizes, recalls = pd.Series([100, 200, 400]), pd.Series([0.3, 0.2, 0.6])
    answers = [needed(sizes, recalls, wanted) for wanted in (0.1, 0.245, 0.7)]
    assert answers == ["100 or fewer", "about 230", "more than 400"]


def test_the_yeast_job(shared, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [
        JOBS / "yeast" / "run.sh",
        shared / "yeast_brem2005",
        tmp_path,
        "--top-genes",
        "200",
        "--seeds",
        "10",
    ]
    subprocess.run(command, env=os.environ | {"METHODS": "zhu", "PATH": path}, check=True)
    assert len(hpcnet.open_run(tmp_path / "zhu").consensus) > 100
