"""One network, computed every way that needs no SLURM."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import hpcnet
from tests.cluster.conftest import HPCNET, ROOT, SEEDS, assert_clean, network, run
from tests.conftest import import_small_cross

MPIEXEC = [
    Path(sys.executable).with_name("mpiexec"),
    "-launcher",
    "fork",
    "-hosts",
    "127.0.0.1",
    "-iface",
    "lo",
]
MPIEXEC += ["-genv", "UCX_NET_DEVICES", "lo", "-genv", "FI_TCP_IFACE", "lo"]
needs_mpi = pytest.mark.skipif(not MPIEXEC[0].exists(), reason="no mpiexec beside Python; pip install mpich")


def test_two_workers_and_another_chunking(expected_edges, tmp_path):
    study = import_small_cross(tmp_path / "study.zarr", chunk_size=7)
    hpcnet.network(study, method="zhu", seeds=SEEDS, workers=2, out=tmp_path / "run")
    assert (tmp_path / "run" / "edges.tsv").read_bytes() == expected_edges


@pytest.mark.parametrize(("method", "seeds"), [("zhu", 2000), ("joint", 6)])
def test_twenty_kills(small_cross, tmp_path, method, seeds):
    assert_clean(
        run(sys.executable, "-m", "tests.cluster.kills", small_cross, tmp_path, method, seeds, 20, cwd=ROOT)
    )
    expected_edges = (tmp_path / "timed" / "edges.tsv").read_bytes()
    assert expected_edges.count(b"\n") > 50
    resumed = list(tmp_path.glob("[0-9]*"))
    assert resumed
    for folder in resumed:
        assert (folder / "edges.tsv").read_bytes() == expected_edges
        assert not list(folder.rglob("*.partial"))


@needs_mpi
def test_three_mpi_ranks(expected_edges, small_cross, tmp_path):
    assert_clean(run(*MPIEXEC, "-n", 3, *HPCNET, *network(small_cross, tmp_path), "--mpi"))
    assert (tmp_path / "edges.tsv").read_bytes() == expected_edges
    assert json.loads((tmp_path / "run.json").read_text())["workers"] == 3


@needs_mpi
def test_bad_input_under_mpi_is_said_once(tmp_path):
    done = run(*MPIEXEC, "-n", 2, *HPCNET, *network(tmp_path / "none.zarr", tmp_path), "--mpi")
    assert (done.returncode, done.stderr.count("does not exist")) == (2, 1)
    assert "Traceback" not in done.stderr


@needs_mpi
def test_a_killed_rank_ends_the_job(expected_edges, small_cross, tmp_path):
    command = [*MPIEXEC, "-n", 2, *HPCNET, *network(small_cross, tmp_path, seeds=10**7), "--mpi"]
    with subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        try:
            while not list(tmp_path.glob("hpcnet-checkpoints/*/ensemble/*/*.ckpt")):
                assert job.poll() is None
                time.sleep(0.1)
            ranks = psutil.Process(job.pid).children(recursive=True)
            next(rank for rank in ranks if rank.environ().get("PMI_RANK") == "1").kill()
            assert job.wait(60) != 0
        finally:
            job.terminate()
    assert hpcnet.status(tmp_path)["state"] == "interrupted"
    hpcnet.network(small_cross, method="zhu", seeds=SEEDS, out=tmp_path)
    assert (tmp_path / "edges.tsv").read_bytes() == expected_edges
