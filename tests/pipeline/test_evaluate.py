import json

import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main


@pytest.fixture
def files(tmp_path):
    (tmp_path / "edges.tsv").write_text("source\ttarget\tscore\na\tb\t0.9\nc\tb\t0.6\na\tc\t0.2\n")
    (tmp_path / "truth.tsv").write_text("source\ttarget\na\tb\nb\tc\n")
    return tmp_path / "edges.tsv", tmp_path / "truth.tsv"


@pytest.mark.parametrize(
    "truth",
    [
        "regulator\ttarget\tweight\na\tb\t1\nb\tc\t-1\n",
        "To,From\nb,a\n\nc,b\n",
        "a\tb\nb\tc\n",
        "source;target\na;b\nb;c\nb;c\n",
    ],
)
def test_truths_as_people_save_them(files, truth):
    expected = hpcnet.evaluate(*files)
    files[1].write_text(truth)
    pd.testing.assert_frame_equal(hpcnet.evaluate(*files), expected)


def test_the_command_prints_every_measure_and_writes_curves(files, tmp_path):
    words = ["evaluate", *map(str, files), "--threshold", "0.5"]
    found = json.loads(
        CliRunner().invoke(main, [*words, "--json", "--curves", str(tmp_path / "c.tsv")]).stdout
    )
    assert [found["directed"][name] for name in ("average_precision", "precision", "recall")] == [0.5] * 3
    assert found["undirected"]["average_precision"] == 1 and found["top_layer"]["edges"] == 1
    assert pd.read_csv(tmp_path / "c.tsv", sep="\t").query("measure == 'paths'")["precision"].iloc[
        -1
    ] == pytest.approx(2 / 3)
    assert "top_layer" in CliRunner().invoke(main, words).stdout


def test_edges_without_scores_tie(files):
    assert hpcnet.evaluate(files[1], files[1])["average_precision"].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("which", "text", "message"),
    [
        (0, "source,target,score\na,b,high\n", "high"),
        (0, "source,target,score\na,b,\n", "no score"),
        (1, "source,target\n", "no edges"),
    ],
)
def test_bad_tables_are_refused(files, which, text, message):
    files[which].write_text(text)
    result = CliRunner().invoke(main, ["evaluate", *map(str, files)])
    assert result.exit_code == 2 and message in result.stderr and files[which].name in result.stderr


def test_curves_do_not_overwrite_an_input(files):
    with pytest.raises(hpcnet.InputError, match="overwrite"):
        hpcnet.evaluate(*files, curves=files[0])
