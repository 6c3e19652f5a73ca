"""Profiles and job scripts, as far as they can be checked without SLURM."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from hpcnet.cli.main import main
from hpcnet.cluster.profile import read_profile
from hpcnet.errors import InputError


@pytest.fixture
def dry_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")  # the site's SLURM, if there is one, has no say

    def run(*words, profile=None):
        if profile:
            Path("site.yaml").write_text(profile)
            words = ("--profile", "site.yaml", *words)
        return CliRunner().invoke(main, ["submit", "--dry-run", *map(str, words)])

    return run


def test_the_script_holds_the_profile_under_the_options(dry_run, small_cross):
    profile = (
        "partition: long\naccount: lab\ntime: 12:00:00\ncores: 4\nmodules: [gcc, openmpi/4]\ninterface: ib0\n"
    )
    options = ["--nodes", 3, "--cores", 16, "--memory", "8GB"]
    script = dry_run(*options, "--", "network", small_cross, "--out", "run", profile=profile).stdout
    for option in ("partition=long", "account=lab", "time=12:00:00", "nodes=3", "cpus-per-task=16", "mem=8G"):
        assert f"\n#SBATCH --{option}\n" in script
    for text in ("module load openmpi/4", "HPCNET_INTERFACE=ib0", "srun --mpi=pmix", "network --mpi"):
        assert text in script
    assert not Path("run").exists()


def test_awkward_paths_stay_data(dry_run, small_cross, tmp_path):
    out = 'it\'s "a" $(touch ran) `touch ran`; {job} %j\n#SBATCH --mem=1'
    echo = shlex.join(
        [sys.executable, "-c", "import os, sys; print(sys.argv[-1], os.environ['TMPDIR']); exit(7)"]
    )
    profile = f"python: |\n  {echo}\nscratch: $HOME/a b;$(touch ran)\n"
    script = dry_run("--", "network", small_cross, "--out", out, profile=profile).stdout
    environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, f"{out} {tmp_path}/a b;$(touch ran)\n")
    assert not Path("ran").exists()
    assert "--mem=1\n" not in script.partition("set -e")[0]


def test_a_repeat_that_saves_nothing_is_not_requeued_again(dry_run, small_cross):
    warned = "import os, signal, time; os.kill(os.getppid(), signal.SIGUSR1); time.sleep(0.5); exit(3)"
    profile = f"python: |\n  {shlex.join([sys.executable, '-c', warned])}\n"
    script = dry_run("--", "network", small_cross, "--out", "run", profile=profile).stdout
    environment = {"SLURM_RESTART_COUNT": "1", "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 3
    assert "more --time" in done.stderr
    assert "requeueing" not in done.stderr


def test_an_array_is_three_jobs_and_an_import_always_one(dry_run, small_cross):
    script = dry_run("--array", 5, "--", "network", small_cross, "--out", "run").stdout
    assert (script.count("#!/bin/bash"), script.count("#SBATCH --array=1-5")) == (3, 1)
    script = dry_run("--nodes", 2, "--", "import", "study.zarr", "--expression", __file__).stdout
    assert "--nodes=1" in script
    assert "srun" not in script


@pytest.mark.parametrize(
    ("options", "command", "profile", "named"),
    [
        (["--time", "soon"], [], None, "--time is 'soon'"),
        (["--memory", "1G\n#SBATCH -x"], [], None, "--memory is"),
        (["--nodes", "0"], [], None, "--nodes is '0'"),
        (["--nodes", "2", "--array", "2"], [], None, "Give one of them"),
        (["--nodes", "2"], ["--workers", "2"], None, "the nodes are the workers"),
        ([], ["--sedes", "5"], None, "--sedes"),
        ([], [], "partiton: long", "partiton is not a setting. Use partition, account"),
        ([], [], "account: a; reboot", "account is 'a; reboot'"),
        ([], [], "partition = long", "is not a profile"),
    ],
)
def test_mistakes_are_found_before_the_queue(dry_run, small_cross, options, command, profile, named):
    result = dry_run(*options, "--", "network", small_cross, "--out", "run", *command, profile=profile)
    assert result.exit_code == 2
    assert named in result.output


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 5400), ("1:30", 90), ("4:00:00", 14400), ("2-12", 216000), ("1-0:30", 88200), ("4h", 14400)],
)
def test_times_mean_what_they_mean_to_slurm(text, seconds):
    assert read_profile(None, time=text).time == seconds


def test_the_example_profiles_are_valid_and_a_missing_one_is_named():
    examples = list((Path(__file__).parents[2] / "deploy" / "profiles").glob("*.yaml"))
    assert examples
    assert all(read_profile(path).partition for path in examples)
    with pytest.raises(InputError, match=r"none\.yaml"):
        read_profile("none.yaml")
