import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hpcnet
from hpcnet.eqtl import screen
from tests.eqtl.studies import tables


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("samples", [5, 64, 503])
def test_the_screen_never_loses_a_gene_and_drops_those_well_short(samples):
    rng = np.random.default_rng(samples)
    genes = unit(rng.normal(size=(100, samples)) ** rng.choice([1, 3], (100, 1)))
    markers = unit(rng.binomial(2, rng.random((150, 1)) / 2, (150, samples)) - 0.1)
    markers[0], markers[149] = 0, -genes[99]
    rounded = screen.Rounded.of(genes, screen.GENES)
    restored = (rounded.words.view(np.int8) * rounded.steps[:, None])[:100, :samples]
    np.testing.assert_allclose(rounded.errors[:100], np.linalg.norm(restored - genes, axis=1), atol=1e-6)
    if screen.AVAILABLE:  # other processors never run the product
        best = np.abs(genes.astype(float) @ markers.T).max(axis=1)
        assert screen.may_reach(rounded, markers, best).all()
        assert not screen.may_reach(rounded, markers, best + 0.1).any()


def test_the_same_holds_when_compiled_for_avx2_alone():
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"} if screen.VNNI else {}
    command = [sys.executable, "-m", "pytest", "-q", "-o", "addopts=", __file__, "-k", "never_loses"]
    environment = os.environ | older | {"PYTEST_ADDOPTS": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout + done.stderr


def test_a_scan_has_the_same_peaks_without_the_screen(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    inputs, _ = tables(rng, "population", markers=100, genes=300, effect=0.7)
    inputs["expression"].iloc[:20, :40] = np.nan
    inputs["genes"] = inputs["genes"].iloc[::2]
    study = hpcnet.import_study(tmp_path / "study.zarr", **inputs)
    screened = hpcnet.scan(study, lod=3).peaks
    monkeypatch.setattr(screen, "AVAILABLE", False)
    assert len(screened) > 150
    pd.testing.assert_frame_equal(hpcnet.scan(study, lod=3).peaks, screened, rtol=1e-3)
