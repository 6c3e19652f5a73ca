"""Real Dask clusters, on loopback."""

import asyncio
import os
import stat
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, Security
from distributed.core import rpc

import hpcnet
from hpcnet.cluster import plugins, remote, servers
from hpcnet.cluster.connect import connect
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.errors import ClusterError
from hpcnet.cluster.workers import Threads
from hpcnet.errors import InputError
from hpcnet.pipeline.run import start_run
from tests.cluster.tasks import blas_threads, die_once, draws, joined, nothing_wrong, refuse


def local_cluster(workers):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    return LocalCluster(n_workers=workers, threads_per_worker=1, processes=True, **loopback)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def set_version(version):
    hpcnet.__version__ = version


def test_every_way_to_name_a_scheduler_gives_the_same_items(client, tmp_path):
    client.write_scheduler_file(tmp_path / "scheduler.json")
    ways = [{"client": client}, {"scheduler": client.scheduler.address}]
    for way in [*ways, {"scheduler": str(tmp_path / "scheduler.json")}]:
        with connect(nothing_wrong, **way) as workers:
            assert workers.cores == 2
            values = joined(Engine(workers).scatter("s", draws, 0, 300))
        assert np.array_equal(values, draws(0, 0, 300)["draw"])
    assert not [name for name in client.cluster.scheduler.worker_plugins if name.startswith("hpcnet")]


def test_the_current_client_is_used_unless_workers_are_asked_for(client):
    with client.as_current():
        with connect(nothing_wrong) as workers:
            assert workers.client is client
        with connect(nothing_wrong, workers=1) as workers:
            assert isinstance(workers, Threads)


def test_dask_arrays_and_errors_and_blas_on_remote_workers(client):
    with connect(nothing_wrong, client=client) as workers:
        engine = Engine(workers)
        blocks = da.arange(6, chunks=2).map_blocks(
            lambda x, by: x * by["k"], engine.share({"k": 3}), dtype=int
        )
        assert engine.compute("product", blocks)[0].tolist() == [0, 3, 6, 9, 12, 15]
        assert set(next(engine.scatter("blas", blas_threads, None, 1))["threads"]) == {1}
        with pytest.raises(InputError, match="gene 7"):
            list(engine.scatter("s", refuse, None, 10))


def test_a_killed_worker_loses_nothing(client, tmp_path):
    with connect(nothing_wrong, client=client) as workers:
        values = joined(Engine(workers).scatter("s", die_once, tmp_path / "died", 40))
    assert (tmp_path / "died").exists()
    assert np.array_equal(values, draws(0, 0, 40)["draw"])
    client.wait_for_workers(2)


def test_another_version_on_a_worker_is_refused(client):
    address = next(iter(client.nthreads()))
    client.run(set_version, "0.0.1", workers=[address])
    try:
        with (
            pytest.raises(InputError, match=f"{address} runs hpcnet 0.0.1"),
            connect(nothing_wrong, client=client),
        ):
            pytest.fail("the run began")
    finally:
        client.run(set_version, hpcnet.__version__)


def test_workers_must_see_the_study(client, small_cross, tmp_path):
    study = hpcnet.open_study(small_cross)
    study.path = tmp_path / "only here.zarr"
    with pytest.raises(InputError, match="does not see the study"), start_run("x", study, {"client": client}):
        pytest.fail("the run began")


def test_the_data_of_a_killed_driver_leave_the_workers(client):
    client.register_plugin(plugins.Work(draws, 0), name="hpcnet Client-killed 1")
    with connect(nothing_wrong, client=client):
        assert "hpcnet Client-killed 1" not in client.cluster.scheduler.worker_plugins


def test_workers_that_never_come_are_a_time_out(monkeypatch):
    monkeypatch.setenv("HPCNET_WORKER_TIMEOUT", "0.2")
    with (
        local_cluster(0) as cluster,
        pytest.raises(ClusterError, match=r"0 workers reached .* Look in the workers' logs"),
        connect(nothing_wrong, scheduler=cluster.scheduler_address),
    ):
        pytest.fail("the run began")


def test_a_scheduler_file_that_never_appears_is_bad_input(monkeypatch, tmp_path):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.2)
    with (
        pytest.raises(InputError, match="neither a file nor"),
        connect(nothing_wrong, scheduler=str(tmp_path / "s")),
    ):
        pytest.fail("the run began")


def test_our_servers_open_one_port_each_and_answer_only_to_the_runs_key(tmp_path):
    key_file = servers.new_key_file(tmp_path)
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600

    def listening():
        return {link.laddr for link in psutil.Process().net_connections() if link.status == "LISTEN"}

    async def identity(address, security):
        async with rpc(
            address, connection_args=security.get_connection_args("client"), timeout=2
        ) as scheduler:
            return await scheduler.identity()

    async def check():
        before, security = listening(), servers.security_from(key_file)
        async with servers.PrivateScheduler(
            host="127.0.0.1", port=0, protocol="tls", security=security, dashboard=False
        ) as scheduler:
            worker = asyncio.create_task(servers.work(scheduler.address, security, 1, "worker"))
            while not scheduler.workers and not worker.done():
                await asyncio.sleep(0.02)
            assert [place.ip for place in listening() - before] == ["127.0.0.1"] * 2
            assert all(address.startswith("tls://") for address in scheduler.workers)
            assert (await identity(scheduler.address, security))["type"] == "PrivateScheduler"
            with pytest.raises(OSError):
                await identity(scheduler.address, Security.temporary())
        await worker

    asyncio.run(check())


def test_a_local_run_imports_no_distributed_and_opens_no_socket(small_cross, tmp_path):
    script = """
import sys, hpcnet
sys.addaudithook(lambda event, _: event in ("socket.bind", "socket.connect") and print(event))
hpcnet.network(sys.argv[1], method="zhu", seeds=4, workers=2)
print("distributed" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script, os.fspath(small_cross)], capture_output=True, text=True
    )
    assert done.stdout == "False\n", done.stderr


@pytest.mark.parametrize(
    ("command", "scenario", "settings"),
    [
        ("scan", "bxd-strong", {"permutations": 20}),
        ("network", "bxd-strong", {"seeds": 4}),
        ("sem", "structural", {}),
        ("phenotype", "cohort", {"trait": "subtype", "folds": 3}),
    ],
)
def test_every_command_gives_the_same_tables_on_a_cluster(client, tmp_path, command, scenario, settings):
    hpcnet.simulate(tmp_path, scenario=scenario, samples=100, genes=40)
    function, study = getattr(hpcnet, command), tmp_path / "study.zarr"
    here, there = function(study, workers=1, **settings), function(study, client=client, **settings)
    assert (here.record["workers"], there.record["workers"]) == (1, 2)
    for name in here.record["tables"]:
        pd.testing.assert_frame_equal(there.table(name), here.table(name), check_exact=True)
