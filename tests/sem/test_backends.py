"""Both structural-equation methods give the same bytes over Dask and over MPI as in one thread."""

import pytest
from distributed import Client

import hpcnet
from hpcnet.simulate.scenarios import simulate_scenario
from tests.cluster.conftest import HPCNET, assert_clean, run
from tests.cluster.test_same_bytes import MPIEXEC, needs_mpi
from tests.pipeline.test_sem import imported


@pytest.fixture(scope="module", params=["likelihood", "lrbi"])
def expected(request, tmp_path_factory):
    """A study of two tiles, the method, and the bytes of edges.tsv."""
    folder = tmp_path_factory.mktemp(request.param)
    study = imported(folder, simulate_scenario("structural", genes=520, samples=100, edges=1), positions=True)
    hpcnet.sem(study, method=request.param, workers=1, out=folder / "run")
    return study.path, request.param, (folder / "run" / "edges.tsv").read_bytes()


def test_dask(expected, tmp_path):
    study, method, edges = expected
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        hpcnet.sem(study, method=method, client=client, out=tmp_path)
    assert (tmp_path / "edges.tsv").read_bytes() == edges


@needs_mpi
def test_mpi(expected, tmp_path):
    study, method, edges = expected
    assert_clean(
        run(*MPIEXEC, "-n", 2, *HPCNET, "sem", study, "--method", method, "--out", tmp_path, "--mpi")
    )
    assert (tmp_path / "edges.tsv").read_bytes() == edges
