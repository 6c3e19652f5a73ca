"""Start-up, scaling over cores, the cost of a task, resuming, and a job that outlasts its time limit."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.harness import Measure, Row, Skip, benchmark, measure, run_command, run_hpcnet

# Zhu's default of 1,000 seeds ends in seconds here, and would measure Python's start-up.
METHODS = {"joint": None, "zhu": 10_000}
CORES = 1000


def simulated(folder, genes, samples=300):
    run_hpcnet("simulate", folder / "data", "--scenario", "bxd-weak", "--genes", genes, "--samples", samples)
    return folder / "data" / "study.zarr"


def network(study, out, method, *more, limit=None):
    seeds = ["--seeds", METHODS[method]] if METHODS[method] else []
    return run_hpcnet("network", study, "--out", out, "--method", method, *seeds, *more, limit=limit)


def title(method):
    return f"{method}, 2,000 genes, {METHODS[method] or 'default'} seeds"


def compile_kernels(study, folder, method):
    network(study, folder / f"warm-{method}", method, "--top-genes", 100, "--seeds", 2)


@benchmark("start-up")
def start_up(folder):
    runs = [run_hpcnet("--help") for _ in range(5)]
    yield Row("hpcnet --help", min(runs, key=lambda run: run.wall), max_seconds=0.3, clock="wall")
    study = simulated(folder, genes=100, samples=100)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    for name in ("first", "later"):
        yield Row(
            f"network of 100 genes, {name} run of an installation", network(study, folder / name, "joint")
        )


@benchmark("two-cores", cores=2)
def two_cores(folder):
    study = simulated(folder, genes=2000)
    for method in METHODS:
        compile_kernels(study, folder, method)
        # The best of three, in turn: a shared machine's speed drifts by more than the loss to be measured.
        runs = [
            [network(study, folder / f"{method}{n}-{turn}", method, "--workers", n) for n in (1, 2)]
            for turn in range(3)
        ]
        one, two = (min(same, key=lambda run: run.wall) for same in zip(*runs, strict=True))
        note = f"efficiency {one.wall / two.wall / 2:.0%}"
        yield Row(f"{title(method)}, two cores", two, one, "one core", floor=1.7, clock="wall", note=note)


def nothing(shared, start, stop):
    return {"payload": shared}


def cost_of_a_task(folder, values, tasks=2000):
    """CPU seconds that the process with driver and scheduler spends on one checkpointed task, over TLS."""
    import numpy as np
    from distributed import Client, LocalCluster

    from hpcnet.cluster.connect import connect
    from hpcnet.cluster.engine import Engine

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=1, threads_per_worker=4, security=True, **loopback) as cluster,
        Client(cluster) as client,
        connect(type(None), client=client) as workers,
    ):
        results = Engine(workers, folder).scatter(f"cost-{values}", nothing, np.arange(values), tasks)
        return measure(lambda: sum(1 for _ in results)).scaled(1 / tasks)


@benchmark("projection", cores=2)
def projection(folder):
    """The serial seconds, plus for each stage the longer of a core's tasks and the driver's work on all."""
    from hpcnet.cluster.batches import cut

    task = cost_of_a_task(folder, 1)
    yield Row("1,000 tasks: scheduler, driver and checkpoints", task.scaled(1000))
    study = simulated(folder, genes=2000)
    for method in METHODS:
        compile_kernels(study, folder, method)
        script = (
            f"from {__name__} import shares; shares({str(study)!r}, {str(folder / method)!r}, {method!r})"
        )
        whole = run_command(sys.executable, "-c", script)
        serial, stages, result_bytes = json.loads(whole.value)
        loaded = cost_of_a_task(folder, result_bytes // 8, tasks=200).cpu
        seconds = serial
        for work, items, batch, is_ensemble in stages:
            rounds, tasks = -(-items // CORES), len(cut([range(items)], batch, CORES))
            seconds += max(work / items * rounds, tasks * (loaded if is_ensemble else task.cpu))
        note = f"serial {serial:.1f} s ({serial / whole.cpu:.1%}); a seed's task costs {loaded * 1000:.1f} ms"
        projected = Measure(seconds, seconds)
        yield Row(f"{title(method)}, PROJECTED to {CORES} cores", projected, whole, "one core", note=note)


def shares(study, out, method):
    """Print the serial CPU seconds of a run, and those that each of its scatters spends in tasks."""
    from hpcnet.cluster.cores import ONE_THREAD

    os.environ.update(ONE_THREAD)
    import hpcnet
    from hpcnet.cluster.engine import Engine

    scatter, stages, sizes = Engine.scatter, [], [8]

    def timed_scatter(engine, stage, task, shared, items, *, batch=1, ensemble=False):
        row = [0.0, max(items, 1), batch, ensemble]
        stages.append(row)

        def timed(shared, start, stop):
            began = time.thread_time()
            result = task(shared, start, stop)
            row[0] += time.thread_time() - began
            if ensemble:
                sizes.append(sum(array.nbytes for array in result.values()))
            return result

        return scatter(engine, stage, timed, shared, items, batch=batch, ensemble=ensemble)

    Engine.scatter = timed_scatter
    hpcnet.network(study, out=out, method=method, seeds=METHODS[method], workers=1)
    print(json.dumps([time.process_time() - sum(row[0] for row in stages), stages, max(sizes)]))


@benchmark("resume")
def resume(folder):
    study = simulated(folder, genes=2000)
    compile_kernels(study, folder, "zhu")
    whole = network(study, folder / "whole", "zhu")
    assert network(study, folder / "killed", "zhu", limit=0.6 * whole.wall).stopped
    rest = network(study, folder / "killed", "zhu")
    assert (folder / "killed" / "edges.tsv").read_bytes() == (folder / "whole" / "edges.tsv").read_bytes()
    note = f"{rest.wall / whole.wall:.0%} of the whole, start-up included"
    yield Row(
        "the rest of a run killed at 60%", rest, whole, "the whole run", floor=2, clock="wall", note=note
    )


@benchmark("time-limit", default=False)
def time_limit(folder):
    """A job of about 75 s with a real limit of one minute must requeue itself and give the same bytes."""
    if not shutil.which("slurmctld") or os.geteuid():
        raise Skip("needs SLURM and root; see deploy/trial-slurm")
    study = simulated(folder, genes=300)
    compile_kernels(study, folder, "zhu")
    network(study, folder / "pilot", "zhu", "--seeds", 500)
    seeds = int(500 * 75 / json.loads((folder / "pilot" / "run.json").read_text())["seconds"]["seeds"])
    trial = Path(__file__).resolve().parents[2] / "deploy" / "trial-slurm"
    command = ["network", study, "--out", "job", "--method", "zhu", "--seeds", seeds]
    submit = [
        trial,
        sys.executable,
        "-m",
        "hpcnet",
        "submit",
        "--cores",
        1,
        "--time",
        1,
        "--wait",
        "--",
        *command,
    ]
    job = measure(lambda: subprocess.run([str(word) for word in submit], cwd=folder, check=True))
    requeues = len(re.findall("requeueing", next(folder.glob("hpcnet-network-*.log")).read_text()))
    assert requeues
    network(study, folder / "pilot", "zhu", "--seeds", seeds)
    assert (folder / "job" / "edges.tsv").read_bytes() == (folder / "pilot" / "edges.tsv").read_bytes()
    yield Row("a job that outlasts its limit", job, clock="wall", note=f"{requeues} requeues, same bytes")
