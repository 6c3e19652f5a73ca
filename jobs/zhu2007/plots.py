"""The paper's figures, with one row of panels a method."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from trials import PRECISIONS, recall_column

LINES = {"all": "-", "cis": ":", "none": "--"}  # as in the paper's Figure 4
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"]
TITLES = {
    "directed": "directed edges",
    "undirected": "undirected edges",
    "paths": "paths of up to two",
    "top_layer": "top layer",
}


def precision_recall(
    points: pd.DataFrame, measures: list[str], title: str, path: Path, colour: str = "samples"
) -> None:
    """The first replicate's curves. Correlation, where it was run, is grey in the undirected panels."""
    points = points[points["replicate"] == 0]
    baseline = points[(points["method"] == "correlation") & (points["measure"] == "undirected")]
    points = points[points["method"] != "correlation"]
    figure, panels = _grid(points["method"].nunique(), len(measures), title)
    colours = _colours(points[colour])
    for row, (method, of_method) in zip(panels, points.groupby("method", sort=False), strict=True):
        for panel, measure in zip(row, measures, strict=True):
            for (value, genetics), curve in of_method[of_method["measure"] == measure].groupby(
                [colour, "genetics"]
            ):
                panel.plot(curve["recall"], curve["precision"], LINES[genetics], color=colours[value], lw=1.3)
            if measure == "undirected":
                panel.plot(baseline["recall"], baseline["precision"], color="grey")
            panel.set(title=f"{method}: {TITLES[measure]}", xlabel="Recall", ylabel="Precision", xlim=(0, 1))
    labels = {f"{colour} {value}": shade for value, shade in colours.items()}
    if len(baseline):
        labels["correlation"] = "grey"
    _save(figure, labels, points["genetics"], path)


def recall_by_size(summary: pd.DataFrame, title: str, path: Path) -> None:
    """The paper's Figure S5: recall against the number of animals, at three levels of precision."""
    summary = summary[summary["measure"] == "directed"]
    figure, panels = _grid(1, len(PRECISIONS), title)
    colours = _colours(summary["method"])
    for panel, precision in zip(panels[0], PRECISIONS, strict=True):
        for (method, genetics), line in summary.groupby(["method", "genetics"]):
            recall = line[recall_column(precision)]
            panel.plot(line["samples"], recall, LINES[genetics], marker=".", color=colours[method])
        panel.set(title=f"{precision:.0%} precision", xlabel="Animals", ylabel="Recall of directed edges")
    _save(figure, colours, summary["genetics"], path)


def _colours(values: pd.Series) -> dict:
    return {value: COLOURS[place % len(COLOURS)] for place, value in enumerate(values.unique())}


def _grid(rows: int, columns: int, title: str) -> tuple[Figure, list]:
    figure = Figure(figsize=(3.8 * columns + 1.8, 3.4 * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.set_ylim(0, 1.02)
        panel.grid(alpha=0.3)
    return figure, list(panels)


def _save(figure: Figure, colours: dict, genetics: pd.Series, path: Path) -> None:
    handles = [Line2D([], [], color=shade, label=label) for label, shade in colours.items()]
    handles += [
        Line2D([], [], color="black", ls=LINES[kind], label=f"genetics {kind}") for kind in genetics.unique()
    ]
    figure.legend(handles=handles, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=130)
