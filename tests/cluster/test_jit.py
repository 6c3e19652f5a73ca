"""Kernels compile once an installation."""

import os
import stat
import subprocess
import sys

import pytest

CALLER = """
from hpcnet.jit import kernel
from callee import step

@kernel
def total(x):
    return step(x)
"""
CALLEE = "from hpcnet.jit import inner_kernel\n\n@inner_kernel\ndef step(x):\n    return x + {}\n"
USE = "from caller import total; print(total(1), 'compiled' if total.stats.cache_misses else 'loaded')"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))

    def process(**variables):
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", USE]
        return subprocess.Popen(
            command, cwd=tmp_path, env=inherited | variables, stdout=subprocess.PIPE, text=True
        )

    return process


def test_of_workers_that_start_together_one_compiles_until_a_callee_changes(start, tmp_path):
    together = [start(), start()]
    assert sorted(process.communicate()[0] for process in together) == ["2 compiled\n", "2 loaded\n"]
    (tmp_path / "callee.py").write_text(CALLEE.format(10))
    assert start().communicate()[0] == "11 compiled\n"


def test_kernels_are_kept_when_the_installation_and_home_cannot_be_written(start, tmp_path):
    # A file in the folder's place stops root too, which permissions would not.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    variables = {
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path),
    }
    assert [start(**variables).communicate()[0] for _ in range(2)] == ["2 compiled\n", "2 loaded\n"]
    assert stat.S_IMODE((tmp_path / f"hpcnet-kernels-{os.getuid()}").stat().st_mode) == 0o700
