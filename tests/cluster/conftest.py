import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hpcnet

ROOT = Path(__file__).parents[2]
HPCNET = [sys.executable, "-m", "hpcnet"]
SEEDS = 120


def network(study, out, seeds=SEEDS):
    return ["network", study, "--out", out, "--method", "zhu", "--seeds", seeds]


def run(*command, **options):
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=400, **options
    )


def assert_clean(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr


@pytest.fixture(scope="session")
def expected_edges(small_cross, tmp_path_factory):
    """The bytes of edges.tsv from one worker and no interruption."""
    out = tmp_path_factory.mktemp("expected")
    assert len(hpcnet.network(small_cross, method="zhu", seeds=SEEDS, workers=1, out=out).edges) > 50
    return (out / "edges.tsv").read_bytes()


@pytest.fixture(scope="session")
def slurm():
    """The words that run a command beside a real, throw-away SLURM."""
    missing = [name for name in ("sbatch", "slurmctld", "slurmd", "munged", "ip") if not shutil.which(name)]
    if missing:
        pytest.skip(f"SLURM is not installed (no {', '.join(missing)}); see deploy/trial-slurm")
    if run("unshare", "--net", "true").returncode:
        pytest.skip("the throw-away SLURM needs root, for its network namespace")
    command = [ROOT / "deploy" / "trial-slurm", "sh", "-c", 'echo "$SLURM_CONF"; cat']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        configuration = holder.stdout.readline().strip()
        assert configuration, "SLURM did not start"
        path = f"PYTHONPATH={ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
        yield ["nsenter", "--net", f"--target={holder.pid}", "env", f"SLURM_CONF={configuration}", path]
