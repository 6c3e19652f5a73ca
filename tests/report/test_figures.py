"""The page's plots as matplotlib figures."""

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from hpcnet.cli.main import main
from hpcnet.errors import InputError
from tests.report.runs import MARKUP, decoded, page_plots


@pytest.mark.parametrize("command", ["scan", "network", "phenotype"])
def test_figures_hold_the_points_and_lines_of_the_page(real_runs, command):
    result = real_runs[command]
    plots, figures = page_plots(result.folder / "report.html"), result.figures()
    assert set(figures) - {"network"} == set(plots)
    for name, plot in plots.items():
        in_figure = {
            "markers": [points.get_offsets() for axes in figures[name].axes for points in axes.collections],
            "lines": [line.get_xydata() for axes in figures[name].axes for line in axes.lines],
        }
        for mode, drawn in in_figure.items():
            traces = [trace for trace in plot["data"] if trace.get("mode") == mode]
            for trace, points in zip(traces, drawn, strict=True):
                np.testing.assert_array_equal(
                    points, np.column_stack([decoded(trace[axis]) for axis in "xy"])
                )
        assert figures[name].axes[-1].get_xlabel() == plot["layout"]["xaxis"]["title"]["text"]


def texts(figure):
    return {text.get_text() for axes in figure.axes for text in axes.texts} - {""}


def test_a_neighbourhood(written):
    assert texts(written.plot("network", gene="oac1", steps=1)) == {"OAC1", "LEU1", "0.60"}
    assert texts(written.plot("network", gene="g5")) == {"OAC1", "LEU1", "LEU2", "0.60"}
    assert texts(written.plot("network", threshold=0.95)) == {"LEU2", "LEU1", "0.99"}
    assert texts(written.plot("network", gene="lone gene")) == {"TWIN"}
    assert any(MARKUP.startswith(text[:-1]) and len(text) > 9 for text in texts(written.plot("network")))


def test_curves_of_chosen_genes(real_runs):
    first, second = real_runs["scan"].curves["gene"].unique()[:2]
    assert texts(real_runs["scan"].plot("lod_curves", gene=second)) == {second}
    assert texts(real_runs["scan"].plot("lod_curves", gene=[first, second])) == {first, second}


@pytest.mark.parametrize(
    ("name", "choices", "message"),
    [
        ("roc", {}, "Choose from: eqtl_map, hubs"),
        ("hubs", {"gene": "g1"}, "takes no gene"),
        ("network", {"gene": "TWIN"}, "several genes. Use an ID such as lone gene, g7"),
        ("network", {"gene": "absent"}, "not in this network"),
    ],
)
def test_bad_choices_are_explained(written, name, choices, message):
    with pytest.raises(InputError, match=message):
        written.plot(name, **choices)


def test_plots_compose_and_display(written):
    whole = Figure(layout="constrained")
    left, right = whole.subfigures(1, 2)
    assert written.plot("hubs", left) is left and written.plot("network", right) is right
    assert [bar.get_width() for bar in left.axes[0].patches] == [3, 1, 2, 1]
    assert written.plot("hubs")._repr_png_().startswith(b"\x89PNG")


def test_the_command_saves_figures(written, tmp_path):
    arguments = ["--out", str(tmp_path / "page.html"), "--figures", str(tmp_path / "figures")]
    assert CliRunner().invoke(main, ["report", str(written.folder), *arguments]).exit_code == 0
    files = {path.name: path.read_bytes()[:4] for path in (tmp_path / "figures").iterdir()}
    names = ("eqtl_map", "hubs", "agreement", "scores", "network")
    assert files == {f"{name}.pdf": b"%PDF" for name in names}
