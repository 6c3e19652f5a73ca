import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray

from hpcnet import InputError, import_study, open_study
from hpcnet.study import limits, spool
from hpcnet.study.formats import plain

from .helpers import SAMPLES, assert_same, calls, expression, f2, linkage_map, values


def test_xarray_opens_a_study_and_pickle_sends_its_path(load):
    traits = pd.DataFrame({"class": ["a", None] * 4, "weight": [1.5, np.nan] * 4}, index=SAMPLES)
    study = load(genotypes=f2(8), expression=expression(), traits=traits, cross="population")
    opened = xarray.open_zarr(study.path)
    assert opened["expression"].sel(gene="g1", sample="s2") == np.float32(expression().loc["g1", "s2"])
    assert opened["genotypes"].dims == ("marker", "sample")
    copy = pickle.loads(pickle.dumps(study))
    assert list(copy.traits["class"].fillna("?")) == ["a", "?"] * 4
    np.testing.assert_array_equal(copy.traits["weight"], traits["weight"])
    assert len(pickle.dumps(study)) < 400


def test_the_fingerprint_follows_content_and_not_chunks(load):
    files = {"genotypes": f2(), "expression": expression(9, 150), "markers": linkage_map()}
    whole, chunked = load(**files), load(**files, chunk_size=7)
    assert chunked.genotypes.chunks == (7, 150)
    assert chunked.fingerprint == whole.fingerprint
    rows = np.array([88, 3, 3, 40, 41])
    np.testing.assert_array_equal(chunked.dosages(rows), f2().to_numpy()[rows])
    files["expression"].iloc[8, 149] += 0.01
    assert load(**files).fingerprint != whole.fingerprint


@pytest.mark.parametrize("transposed", [False, True])
def test_a_table_streamed_through_the_disk_gives_the_same_study(load, tmp_path, monkeypatch, transposed):
    dosages = f2().astype(float)
    dosages.iloc[60:] = np.random.default_rng(1).uniform(0, 2, (30, 150)).round(3)
    dosages = dosages.sample(frac=1, random_state=0)
    (dosages.T if transposed else dosages).to_csv(tmp_path / "genotypes.csv")
    monkeypatch.setattr(plain, "BLOCK_VALUES", 200)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1000)
    study = load(genotypes=tmp_path / "genotypes.csv", markers=linkage_map(), chunk_size=16)
    assert_same(calls(study), dosages.loc[linkage_map().index])


@pytest.mark.parametrize("lost", ["expression/c/0/0", "gene/c/0", "gene/zarr.json"])
def test_an_incomplete_copy_is_not_read_as_missing_values(load, lost):
    study = load(expression=expression())
    (study.path / lost).unlink()
    with pytest.raises(InputError, match="lacks part"):
        values(study)


def test_a_newer_format_is_refused(load):
    metadata = load(expression=expression()).path / "zarr.json"
    document = json.loads(metadata.read_text())
    document["attributes"]["format_version"] += 1
    metadata.write_text(json.dumps(document))
    with pytest.raises(InputError, match="format version 2"):
        open_study(metadata.parent)


def test_other_data_replace_a_study_only_by_force(tmp_path):
    path = tmp_path / "study.zarr"
    import_study(path, expression=expression())
    import_study(path, expression=expression())
    with pytest.raises(InputError, match="--force"):
        import_study(path, expression=expression(seed=1))
    with pytest.raises(InputError, match="infinite"):
        import_study(path, expression=expression() / 0, force=True)
    assert_same(values(open_study(path)), expression())
    assert_same(values(import_study(path, expression=expression(seed=1), force=True)), expression(seed=1))
    assert [entry.name for entry in tmp_path.iterdir()] == ["study.zarr"]


def test_force_never_removes_users_files(load, tmp_path):
    study = load(expression=expression())
    (study.path / "notes.txt").write_text("mine")
    for path in (study.path, tmp_path, study.path / "notes.txt"):
        with pytest.raises(InputError, match="another path"):
            import_study(path, expression=expression(seed=1), force=True)
    assert (study.path / "notes.txt").read_text() == "mine"


def test_what_a_killed_import_left_is_cleared(tmp_path):
    leftover = tmp_path / ".study.zarr.0a0a0a0a.partial"
    leftover.mkdir()
    (leftover / "lock").touch()
    import_study(tmp_path / "study.zarr", expression=expression())
    assert not leftover.exists()


def test_input_past_a_limit_is_refused_before_its_end(load, write, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "genes", 30)
    monkeypatch.setattr(plain, "BLOCK_VALUES", 80)
    with pytest.raises(InputError, match="limit of 30 genes"):
        load(expression=write(expression(100).to_csv() + "broken,1\n"))


def test_too_many_samples_are_refused(load, write):
    header = "\t".join(f"s{i}" for i in range(100_001))
    with pytest.raises(InputError, match="limit of 100,000 samples"):
        load(expression=write(f"gene\t{header}\ng" + "\t1" * 100_001))
