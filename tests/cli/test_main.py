import inspect
import logging
import os
import pickle
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli import console
from hpcnet.cli.main import COMMANDS, main
from hpcnet.cluster.engine import Engine
from tests.cluster.tasks import draws


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], text=True, check=True, **options)


def test_help_lists_every_command_and_loads_no_heavy_library():
    script = """
import sys
from hpcnet.cli.main import main
main(["--help"], standalone_mode=False)
print(*sys.modules)
"""
    words = set(python(script, capture_output=True).stdout.split())
    assert set(COMMANDS) <= words
    assert not words & {"numpy", "pandas", "numba", "dask", "rich", "yaml"}


def test_bad_input_is_one_message_and_status_2(tmp_path):
    result = CliRunner().invoke(main, ["scan", str(tmp_path / "none.zarr"), "--out", str(tmp_path / "run")])
    assert result.exit_code == 2
    assert len(result.output.splitlines()) == 1
    assert "none.zarr does not exist" in result.output
    assert not (tmp_path / "run").exists()


def test_a_batch_job_gets_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(console, "LINE_SECONDS", 0)
    with console.showing_messages():
        logging.getLogger("hpcnet").warning("no gene positions")
        list(Engine().scatter("seeds", draws, 0, 3))
    shown = capsys.readouterr().err
    assert shown.startswith("Notice: no gene positions\n")
    assert "seeds: 2 of 3\n" in shown
    assert "\x1b" not in shown


def test_a_terminal_gets_bars():
    script = """
from hpcnet.cli.console import showing_messages
from hpcnet.cluster.progress import Progress
with showing_messages():
    Progress("[seeds]", total=4).advance(1)
"""
    reader, terminal = pty.openpty()
    python(script, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    shown = os.read(reader, 65536).decode(errors="replace")
    os.close(reader), os.close(terminal)
    assert "[seeds]" in shown
    assert "25%" in shown


@pytest.mark.parametrize("name", hpcnet.__all__)
def test_every_public_name_is_callable(name):
    export = getattr(hpcnet, name)
    assert callable(export)
    assert inspect.unwrap(export).__name__ == name
    assert pickle.loads(pickle.dumps(export)) is export


def test_a_subpackage_and_its_function_share_a_name():
    import hpcnet.sem.lrbi

    assert inspect.ismodule(hpcnet.sem.lrbi)
    assert "study" in inspect.signature(hpcnet.sem).parameters
    with pytest.raises(hpcnet.InputError, match="does not exist"):
        hpcnet.sem("no such study")


def test_the_stub_lists_the_public_names():
    stub = Path(hpcnet.__file__).with_suffix(".pyi").read_text()
    assert set(re.findall(r" as (\w+)", stub)) == set(hpcnet.__all__)
