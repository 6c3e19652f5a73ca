from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main


def test_the_demo_prints_its_accuracy_and_can_be_run_again(tmp_path):
    printed = CliRunner().invoke(main, ["demo", "--out", str(tmp_path)], catch_exceptions=False).stdout
    precision = hpcnet.evaluate(tmp_path, tmp_path / "true_edges.tsv").loc["directed", "average_precision"]
    assert precision > 0.6 and f"{precision:.3f}" in printed and str(tmp_path / "report.html") in printed
    again = hpcnet.demo(tmp_path).network.record
    assert again["seeds_reused"] == again["seeds_total"] > 0
