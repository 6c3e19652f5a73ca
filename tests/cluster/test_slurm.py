"""Jobs on a real SLURM."""

import json
import re
import sys
import time

import hpcnet
from tests.cluster.conftest import HPCNET, SEEDS, assert_clean, network, run


def until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_three_nodes_with_awkward_paths(slurm, expected_edges, small_cross, tmp_path):
    here = tmp_path / 'it\'s "my" $HOME %j'
    here.mkdir()
    submit = [*HPCNET, "submit", "--nodes", 3, "--cores", 1, "--wait", "--", *network(small_cross, "a run")]
    assert_clean(run(*slurm, *submit, cwd=here))
    assert (here / "a run" / "edges.tsv").read_bytes() == expected_edges
    record = hpcnet.open_run(here / "a run").record
    assert record["workers"] == 3
    assert "Traceback" not in (here / f"hpcnet-network-{record['slurm_job_id']}.log").read_text()


def test_a_job_array(slurm, expected_edges, small_cross, tmp_path):
    submit = [*HPCNET, "submit", "--array", 2, "--wait", "--", *network(small_cross, "run"), "--force"]
    assert_clean(run(*slurm, *submit, cwd=tmp_path))
    assert (tmp_path / "run" / "edges.tsv").read_bytes() == expected_edges
    assert hpcnet.open_run(tmp_path / "run").record["seeds_reused"] == SEEDS


def test_wait_returns_the_status_of_a_failed_job_and_status_finds_its_log(slurm, small_cross, tmp_path):
    submit = [
        *HPCNET,
        "submit",
        "--array",
        2,
        "--wait",
        "--",
        *network(small_cross, "run"),
        "--trait",
        "none",
    ]
    done = run(*slurm, *submit, cwd=tmp_path)
    assert done.returncode == 2
    assert "Error:" in done.stderr
    until(lambda: not run(*slurm, "squeue", "--noheader").stdout)  # the jobs that depended on it go too
    found = json.loads(run(*slurm, *HPCNET, "status", "run", "--json", cwd=tmp_path).stdout)
    assert found["state"] == "failed"
    assert "Error:" in (tmp_path / found["log"]).read_text()


def test_a_request_that_cannot_be_met_is_bad_input(slurm, small_cross, tmp_path):
    done = run(
        *slurm, *HPCNET, "submit", "--partition", "none", "--", *network(small_cross, "run"), cwd=tmp_path
    )
    assert done.returncode == 2
    assert "invalid partition" in done.stderr


def test_a_job_requeues_on_the_time_warning_and_resumes_after_scancel(
    slurm, expected_edges, small_cross, tmp_path
):
    out = tmp_path / "run"
    submit = [*HPCNET, "submit", "--cores", 1, "--", *network(small_cross, out, seeds=10**7), "--force"]
    job = re.search(r"\d+", run(*slurm, *submit, cwd=tmp_path).stdout)[0]

    def reused():
        return json.loads((out / "run.json").read_text())["seeds_reused"]

    until(lambda: list(out.glob("hpcnet-checkpoints/*/ensemble/*/*.ckpt")))
    run(*slurm, "scancel", "--batch", "--signal=USR1", job)  # what SLURM sends near the limit
    until(reused)
    assert "Restarts=1" in run(*slurm, "scontrol", "show", "job", job).stdout
    run(*slurm, "scancel", job)
    until(lambda: not run(*slurm, "squeue", "--noheader").stdout)
    assert hpcnet.network(small_cross, method="zhu", seeds=SEEDS, out=out).record["seeds_reused"] > 0
    assert (out / "edges.tsv").read_bytes() == expected_edges


def test_srun_without_an_mpi_plugin_is_refused(slurm, small_cross, tmp_path):
    done = run(*slurm, "srun", "--ntasks=2", *HPCNET, *network(small_cross, tmp_path / "run"), "--mpi")
    assert (done.returncode, done.stderr.count("srun --mpi=pmi2")) == (2, 1)
    assert not (tmp_path / "run").exists()


def test_elastic_workers_from_python(slurm, expected_edges, small_cross, tmp_path):
    script = f"""
import hpcnet
with hpcnet.slurm_cluster(jobs=2, cores=1) as client:
    print(client.scheduler.address)
    hpcnet.network({str(small_cross)!r}, method="zhu", seeds={SEEDS}, out="run")
"""
    done = run(*slurm, sys.executable, "-c", script, cwd=tmp_path)
    assert_clean(done)
    assert done.stdout.startswith("tls://127.0.0.1:")
    assert (tmp_path / "run" / "edges.tsv").read_bytes() == expected_edges
    assert "plugin hpcnet" in "".join(log.read_text() for log in tmp_path.glob("hpcnet-workers-*/*.log"))
    assert not list(tmp_path.rglob("*.pem"))
    until(lambda: not run(*slurm, "squeue", "--noheader").stdout)
