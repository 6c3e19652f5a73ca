import threading

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from hpcnet.cluster import batches, checkpoints
from hpcnet.cluster.cores import usable_cores
from hpcnet.cluster.engine import Engine, log
from hpcnet.cluster.errors import ClusterError
from hpcnet.cluster.job_array import Step, StepDone
from hpcnet.cluster.streams import stream
from hpcnet.cluster.workers import Threads
from hpcnet.errors import InputError
from tests.cluster.tasks import blas_threads, draws, joined, refuse


def counted(engine, items, batch=3, stage="seeds"):
    """The draws of an ensemble, and the items that had to be computed for it."""
    computed = []

    def task(seed, start, stop):
        assert 0 < stop - start <= batch
        computed.extend(range(start, stop))
        return draws(seed, start, stop)

    return joined(engine.scatter(stage, task, 0, items, batch=batch, ensemble=True)), sorted(computed)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 7), st.integers(1, 3)), min_size=1, max_size=4))
def test_any_history_of_runs_gives_the_same_items(tmp_path_factory, history):
    folder = tmp_path_factory.mktemp("history")
    for items, batch, cores in history:
        engine = Engine(Threads(cores), folder)
        values, computed = counted(engine, items, batch)
        assert np.array_equal(values, draws(0, 0, items)["draw"])
        assert engine.ensemble.reused + len(computed) == items


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 20_000), st.integers(1, 600), st.integers(1, 2000))
def test_batches_cover_the_items_and_many_cores_get_no_needless_tasks(items, most, cores):
    found = batches.cut([range(items)], most, cores)
    assert [item for batch in found for item in batch] == list(range(items))
    assert all(0 < len(batch) <= most for batch in found)
    if cores > batches.FEW_CORES:
        assert len(found) <= items / most + cores


def test_more_seeds_compute_only_the_new_ones(tmp_path):
    counted(Engine(Threads(2), tmp_path), 10)
    assert counted(Engine(Threads(1), tmp_path), 25, batch=4)[1] == list(range(10, 25))


def test_a_run_stopped_at_60_percent_does_the_other_40(tmp_path):
    results = Engine(folder=tmp_path).scatter("seeds", draws, 0, 100, batch=5, ensemble=True)
    for _ in range(12):
        next(results)
    results.close()
    assert counted(Engine(folder=tmp_path), 100)[1] == list(range(60, 100))


@pytest.mark.parametrize("damage", ["empty", "truncated", "one bit", "another batch"])
def test_a_damaged_checkpoint_is_computed_again(tmp_path, caplog, damage):
    counted(Engine(folder=tmp_path), 9)
    first, second, _ = sorted(tmp_path.rglob("*.ckpt"))
    good = second.read_bytes()
    second.write_bytes(
        {
            "empty": b"",
            "truncated": good[:-20],
            "one bit": good[:190] + bytes([good[190] ^ 1]) + good[191:],
            "another batch": first.read_bytes(),
        }[damage]
    )
    engine = Engine(folder=tmp_path)
    values, computed = counted(engine, 9)
    assert np.array_equal(values, draws(0, 0, 9)["draw"])
    assert (computed, engine.ensemble.reused) == ([3, 4, 5], 6)
    assert "damaged" in caplog.text
    assert counted(Engine(folder=tmp_path), 9)[1] == []


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_slow_batch_holds_up_no_other_and_waiting_results_leave_memory(tmp_path, monkeypatch, checkpointed):
    monkeypatch.setattr(batches, "HELD_BYTES", 5 * 8)
    read_back, load = [], checkpoints.load
    monkeypatch.setattr(checkpoints, "load", lambda path: read_back.append(path) or load(path))
    last_began = threading.Event()

    def task(seed, start, stop):
        if start == 0:
            assert last_began.wait(60)
        if stop == 50:
            last_began.set()
        return draws(seed, start, stop)

    engine = Engine(Threads(2), tmp_path if checkpointed else None)
    assert np.array_equal(joined(engine.scatter("s", task, 0, 50)), draws(0, 0, 50)["draw"])
    assert len(read_back) >= 40
    assert all(path.exists() == checkpointed for path in read_back)


def test_a_slow_reader_holds_up_no_worker():
    last_began = threading.Event()

    def task(seed, start, stop):
        if stop == 50:
            last_began.set()
        return draws(seed, start, stop)

    results = Engine(Threads(2)).scatter("s", task, 0, 50)
    next(results)
    assert last_began.wait(60)
    results.close()


@pytest.mark.parametrize("cores", [1, 2])
def test_errors_of_tasks_reach_the_caller(cores):
    with pytest.raises(InputError, match="gene 7"):
        list(Engine(Threads(cores)).scatter("s", refuse, None, 10))


def test_tasks_get_one_blas_thread_and_the_caller_gets_its_own_back():
    with threadpool_limits(2):
        before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        for result in Engine(Threads(2)).scatter("s", blas_threads, None, 2):
            assert set(result["threads"]) == {1}
        after = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    assert before.items() <= after.items()


def test_cores_are_capped_by_the_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert usable_cores() == 1


def test_a_stage_runs_once_and_repeats_its_notices(tmp_path, caplog):
    table = pd.DataFrame({"lod": np.float32([1.5, np.nan]), "cis": [True, False]}, index=["007", "NA"])

    def compute():
        log.warning("no gene positions")
        return table

    Engine(folder=tmp_path).stage("scan at ../3.5", compute)
    caplog.clear()
    pd.testing.assert_frame_equal(Engine(folder=tmp_path).stage("scan at ../3.5", pytest.fail), table)
    assert caplog.messages == ["no gene positions"]


def test_stages_after_the_ensemble_follow_the_free_settings(tmp_path):
    def run(variant, value):
        engine = Engine(folder=tmp_path, variant=variant)
        before = engine.stage("priors", lambda: {"x": np.array(value)})
        around = engine.stage("around", lambda: {"x": np.array(value), "draws": counted(engine, 3)[0]})
        after = engine.stage("effects", lambda: {"x": np.array(value)})
        return before["x"], around["x"], after["x"]

    assert [run("a", 1), run("b", 2), run("b", 3)] == [(1, 1, 1), (1, 2, 2), (1, 3, 2)]


def test_two_stages_cannot_share_a_checkpoint(tmp_path):
    engine = Engine(folder=tmp_path)
    engine.stage("scan", dict)
    with pytest.raises(ValueError, match="two stages"):
        engine.stage("scan", dict)


def test_a_job_array_shares_the_seeds_and_reduces_only_all_of_them(tmp_path):
    for step in (Step("prepare"), Step("part", 0, 3), Step("part", 2, 3)):
        with pytest.raises(StepDone):
            counted(Engine(folder=tmp_path, step=step), 10)
    with pytest.raises(ClusterError, match=r"3 of 10 seeds are missing \(4-6\)"):
        counted(Engine(folder=tmp_path, step=Step("reduce")), 10)
    with pytest.raises(StepDone):
        counted(Engine(folder=tmp_path, step=Step("part", 1, 3)), 10)
    values, computed = counted(Engine(folder=tmp_path, step=Step("reduce")), 10)
    assert np.array_equal(values, draws(0, 0, 10)["draw"])
    assert computed == []


@pytest.mark.parametrize("cores", [1, 2])
def test_dask_arrays_take_a_shared_value(cores):
    engine = Engine(Threads(cores))
    blocks = da.arange(6, chunks=2).map_blocks(lambda x, by: x * by["k"], engine.share({"k": 3}), dtype=int)
    assert engine.compute("product", blocks)[0].tolist() == [0, 3, 6, 9, 12, 15]
    assert engine.stages["product"].done == engine.stages["product"].total >= 3


def test_streams_differ_by_seed_purpose_and_index_and_by_nothing_else():
    keys = [(0, "a", 0), (1, "a", 0), (0, "b", 0), (0, "a", 1), (0, "a", 0)]
    values = [stream(*key).random() for key in keys]
    assert len(set(values)) == 4
    assert values[0] == values[-1]
