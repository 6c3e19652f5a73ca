"""Precision and recall, where the true network is known."""

import numpy as np

from hpcnet.report.blocks import Facts, Finding, Section
from hpcnet.report.columns import numbers
from hpcnet.report.plots import BLUE, NARROW, ORANGE, RED, Axis, Layer, Line, Panel, Plot, Points
from hpcnet.report.source import Source
from hpcnet.report.words import count, percent
from hpcnet.simulate.scoring import area, precision_recall

MOST_POINTS = 600
MEASURES = {"undirected": ("ignoring direction", ORANGE), "directed": ("with direction", BLUE)}


def accuracy(run: Source) -> Section:
    section = Section("accuracy", "Accuracy against the truth")
    if run.truth.empty or run.edges.empty:
        return section
    layers: list[Layer] = []
    rows = {"True edges": f"{len(run.truth):,}"}
    for measure, (name, colour) in MEASURES.items():
        curve = precision_recall(run.edges, run.truth, measure)
        rows[f"Average precision, {name}"] = f"{area(curve):.3f}"
        # Tied scores enter together, so each precision holds over the whole gain in recall.
        gains = curve[np.diff(curve["recall"], prepend=0) > 0]
        gains = gains.iloc[
            np.unique(np.linspace(0, len(gains) - 1, min(len(gains), MOST_POINTS)).astype(int))
        ]
        recall = np.repeat(np.append(0, gains["recall"]), 2)[1:-1]
        hover = [f"score ≥ {score:.3g}" for score in np.repeat(gains["threshold"], 2)]
        layers.append(Line(recall, np.repeat(numbers(gains["precision"]), 2), colour, name, 2.2, hover=hover))
    if len(run.consensus):
        whole = precision_recall(run.consensus.assign(score=1.0), run.truth).iloc[-1]
        precision, recall = whole["precision"], whole["recall"]
        layers.append(Points(np.array([recall]), np.array([precision]), RED, "consensus", size=10))
        rows |= {"Precision of the consensus": f"{precision:.3f}", "Recall of the consensus": f"{recall:.3f}"}
        section.findings.append(
            Finding(
                f"{percent(precision)} of its edges are true, "
                f"and it has {percent(recall)} of the true edges.",
                f"Precision and recall against {count(len(run.truth), 'true edge')}, direction included. "
                f"Average precision over all thresholds is {rows['Average precision, with direction']}.",
            )
        )
    panel = Panel(Axis("Precision: share of the edges that are true", (0, 1.03)), layers)
    caption = (
        "The curve runs from the strongest edge to the weakest. `hpcnet evaluate` gives further measures."
    )
    x = Axis("Recall: share of the true edges found", (0, 1.02))
    section.blocks += [
        Plot("precision_recall", "Precision and recall", x, [panel], caption, width=NARROW),
        Facts("In numbers", rows),
    ]
    return section
