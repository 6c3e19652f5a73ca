"""The rules of a run folder, with a command that does next to nothing."""

import errno
import json
import resource
import signal

import numpy as np
import pandas as pd
import pytest

import hpcnet
from hpcnet.cluster.job_array import StepDone
from hpcnet.errors import InputError
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import start_run
from tests.cluster.tasks import draws, joined
from tests.conftest import import_small_cross


@pytest.fixture
def toy(small_cross, tmp_path):
    def command(
        study=small_cross, name="toy", seeds=10, cut=0.5, prior=1, during=None, table="edges", **options
    ):
        options = {"out": tmp_path / "run", "workers": 1} | options
        with start_run(
            name, study, options, model={"prior": prior}, free={"seeds": seeds, "cut": cut}
        ) as run:
            run.write("before", {})
            values = []
            for result in run.engine.scatter("seeds", draws, run.seed, seeds, batch=2, ensemble=True):
                values.append(result)
                if during and len(values) == 3:
                    during()
            scores = joined(values)
            run.write(table, pd.DataFrame({"score": scores[scores > cut]}))
            run.write("summary", {"best": scores.max(), "none": np.nan})
            return run.finish(Result)

    return command


def raising(error):
    def during():
        raise error

    return during


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_is_the_same_in_memory_and_from_its_folder(toy, tmp_path):
    in_memory, _ = toy(out=None), toy()
    stored = hpcnet.open_run(tmp_path / "run")
    pd.testing.assert_frame_equal(stored.table("edges"), in_memory.table("edges"))
    assert stored.document("summary") == in_memory.document("summary")
    assert stored.has("edges")
    assert not stored.has("curves")
    with pytest.raises(InputError, match=r"no curves\.tsv"):
        stored.table("curves")


def test_the_record_says_how_the_run_was_made(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "77")
    toy(seed=3, workers=2)
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (record["seed"], record["workers"], record["seeds_reused"], record["slurm_job_id"]) == (
        3,
        2,
        0,
        "77",
    )
    assert record["settings"]["prior"] == 1
    assert record["versions"]["hpcnet"] == hpcnet.__version__
    assert record["seconds"]["seeds"] >= 0


def test_free_settings_and_the_way_of_running_may_change(toy):
    toy()
    assert toy(cut=0.9, workers=2).record["seeds_reused"] == 10
    more = toy(seeds=16)
    assert more.record["seeds_reused"] == 10
    pd.testing.assert_frame_equal(more.table("edges"), toy(seeds=16, out=None).table("edges"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"prior": 2}, "--prior was 1 and is now 2"),
        ({"seed": 5}, "--seed was 0 and is now 5"),
        ({"only_genes": ["a"]}, "--only-genes was not given and is now 1 IDs"),
        ({"prior": pd.DataFrame({"source": ["a"]})}, "--prior was 1 and is now rows 1"),
        ({"name": "other"}, "run of `toy`, not of `other`"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(toy, tmp_path, change, named):
    toy()
    before = contents(tmp_path / "run")
    with pytest.raises(InputError, match=named):
        toy(**change)
    assert contents(tmp_path / "run") == before


def test_a_study_is_known_by_its_content(toy, tmp_path):
    toy()
    assert toy(import_small_cross(tmp_path / "copy.zarr", chunk_size=7)).record["seeds_reused"] == 10
    expression = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(3, 20))).add_prefix("s").add_prefix("g", axis=0)
    )
    with pytest.raises(InputError, match="its data differ"):
        toy(hpcnet.import_study(tmp_path / "other.zarr", expression=expression))


def test_force_replaces_our_files_only(toy, tmp_path):
    toy(table="old")
    (tmp_path / "run" / "notes.tsv").write_text("mine")
    assert toy(prior=2, force=True).record["seeds_reused"] == 0
    assert toy(prior=2, force=True).record["seeds_reused"] == 0
    assert {path.name for path in (tmp_path / "run").glob("*.tsv")} == {"edges.tsv", "notes.tsv"}
    assert len(list((tmp_path / "run" / "hpcnet-checkpoints").iterdir())) == 1


def test_a_forced_run_that_was_stopped_resumes_with_the_same_command(toy):
    toy()
    with pytest.raises(KeyboardInterrupt):
        toy(force=True, during=raising(KeyboardInterrupt))
    assert toy(force=True).record["seeds_reused"] == 6


@pytest.mark.parametrize("name", ["edges.tsv", "run.json"])
def test_a_users_file_is_never_overwritten(toy, tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        toy()
    assert (tmp_path / "run" / name).read_text() == "mine"


def test_bad_input_binds_no_settings_and_costs_no_results(toy, tmp_path):
    with pytest.raises(InputError, match="typo"):
        toy(prior=9, during=raising(InputError("typo")))
    edges = toy().table("edges")
    with pytest.raises(InputError, match="typo"):
        toy(prior=9, force=True, during=raising(InputError("typo")))
    pd.testing.assert_frame_equal(hpcnet.open_run(tmp_path / "run").table("edges"), edges)


def test_a_second_run_on_the_folder_is_refused_while_status_follows_the_first(toy, tmp_path):
    def during():
        found = hpcnet.status(tmp_path / "run")
        assert (found["state"], found["seeds_done"], found["seeds_total"]) == ("running", 6, 10)
        with pytest.raises(InputError, match="Another run is using"):
            toy(force=True)

    toy(during=during)
    assert hpcnet.status(tmp_path / "run")["state"] == "done"


def test_status_names_the_log_of_a_failure(toy, tmp_path):
    with pytest.raises(ZeroDivisionError):
        toy(during=raising(ZeroDivisionError("oops")))
    found = hpcnet.status(tmp_path / "run")
    assert (found["state"], found["seeds_done"]) == ("failed", 6)
    assert "oops" in (tmp_path / "run" / found["log"]).read_text()
    with pytest.raises(InputError, match="has not finished"):
        hpcnet.open_run(tmp_path / "run")
    assert toy().record["seeds_reused"] == 6
    assert hpcnet.status(tmp_path / "run")["log"] is None


def test_the_same_command_finishes_after_the_disk_took_no_more(toy, tmp_path):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        with pytest.raises(OSError) as failure:
            toy(during=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1])))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert failure.value.errno == errno.EFBIG
    assert not list(tmp_path.rglob("*.partial"))
    resumed = toy()
    assert resumed.record["seeds_reused"] == 6
    pd.testing.assert_frame_equal(resumed.table("edges"), toy(out=None).table("edges"))


def test_a_job_array_adds_seeds_to_a_finished_run(toy, monkeypatch):
    expected = toy(seeds=20, out=None).table("edges")
    toy()
    for step in ("prepare", "2/2", "1/2"):
        monkeypatch.setenv("HPCNET_ARRAY_STEP", step)
        with pytest.raises(StepDone):
            toy(seeds=20)
    monkeypatch.setenv("HPCNET_ARRAY_STEP", "reduce")
    pd.testing.assert_frame_equal(toy(seeds=20).table("edges"), expected)


def test_a_newer_format_is_refused(toy, tmp_path):
    record = toy().record | {"hpcnet_run_format": 99}
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="format 99"):
        toy(force=True)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"workers": 0}, "--workers is 0"),
        ({"seed": -1}, "--seed is -1"),
        ({"factors": "many"}, "auto or a whole number"),
        ({"mpi": True}, "--workers and --mpi"),
        ({"worker": 2}, "Unknown option 'worker'"),
        ({"out": __file__}, "Cannot write to the folder"),
    ],
)
def test_bad_options(toy, options, named):
    with pytest.raises(InputError, match=named):
        toy(**options)
