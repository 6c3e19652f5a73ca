from click.testing import CliRunner

from hpcnet import open_study
from hpcnet.cli import importing
from hpcnet.cli.main import main
from hpcnet.study.design import CROSSES
from tests.study.helpers import expression, f2, linkage_map


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_import_and_info(tmp_path):
    tables = {"genotypes": f2().replace({0: "AA", 1: "AB", 2: "BB"}), "expression": expression(4, 149)}
    tables["genotypes"].iloc[0, :2] = "fail"
    options = ["--missing-genotype", "fail", "--chunk-size", 10]
    for role, table in (tables | {"markers": linkage_map()}).items():
        table.to_csv(tmp_path / role)
        options += [f"--{role}", tmp_path / role]
    assert run("import", tmp_path / "study", *options).exit_code == 0
    assert open_study(tmp_path / "study").genotypes.chunks == (10, 149)
    shown = " ".join(run("info", tmp_path / "study").stdout.split())
    for fact in (
        "design f2",
        "samples 149",
        "markers 90",
        "2 values missing",
        "1 sample, no expression: s149",
    ):
        assert fact in shown
    assert (
        run("info", tmp_path / "study", "--dropped").stdout
        == "kind\tid\treason\nsample\ts149\tno expression\n"
    )


def test_bad_input_is_one_message_and_leaves_nothing(tmp_path):
    (tmp_path / "table").write_text("gene,a,b\ng1,1,2\ng2,3,oops\n")
    result = run("import", tmp_path / "study", "--expression", tmp_path / "table")
    assert result.exit_code == 2
    assert "table, line 3 (g2), column 'b': 'oops'" in result.stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["table"]
    assert run("import", tmp_path / "study").exit_code == 2
    assert run("info", tmp_path).exit_code == 2


def test_the_command_offers_every_design():
    assert tuple(importing.CROSSES) == CROSSES
