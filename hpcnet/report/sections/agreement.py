"""How sure the scores are: their spread, and whether independent seeds give the same ones."""

import numpy as np
import pandas as pd

from hpcnet.report.blocks import Finding, Section
from hpcnet.report.columns import numbers
from hpcnet.report.plots import BLUE, NARROW, PALE, Axis, Bars, Layer, Panel, Plot, Points, guide
from hpcnet.report.sections.meanings import score_meaning
from hpcnet.report.source import Source
from hpcnet.report.words import count, percent

LEAST_SCORE = 0.1  # the countless edges below it would flatten the rest
UNSTABLE = 0.7
VERDICTS = {  # by the least share of edges that the halves have in common
    0.9: ("The seeds agree.", "That shows a stable search, not that the edges are true."),
    UNSTABLE: ("The seeds mostly agree.", "More --seeds would settle the edges near the threshold."),
    0: ("The seeds disagree.", "Run it again with more --seeds."),
}
STEP = 0.05


def agreement(run: Source) -> Section:
    found = run.record.get("agreement") or {}
    section = Section("agreement", "Agreement between seeds" if found else "Edge scores")
    if run.command == "phenotype" or run.edges.empty:
        return section
    if (shared := found.get("shared_edges")) is not None:
        seeds = run.settings["seeds"]
        detail = f"Two independent halves of the {seeds:,} seeds share {percent(shared)} of their edges"
        if found["correlation"] is not None:
            detail += f", and their scores have a correlation of {found['correlation']:.2f}"
        headline, advice = next(words for least, words in VERDICTS.items() if shared >= least)
        section.findings.append(Finding(headline, f"{detail}. {advice}", caution=shared < UNSTABLE))
    if len(halves := run.table("agreement")):
        section.blocks.append(_halves(run, halves))
    section.blocks.append(_scores(run))
    return section


def _halves(run: Source, halves: pd.DataFrame) -> Plot:
    grid = (halves[["even", "odd"]] / STEP).round() * STEP
    cells = halves["edges"].groupby([grid["even"], grid["odd"]]).sum().reset_index()
    cells = cells[cells[["even", "odd"]].max(axis=1) >= LEAST_SCORE]
    edges = numbers(cells["edges"])
    most = max(edges[cells["even"] + cells["odd"] > 0.5].max(initial=0), 10)  # weak edges fill their cells
    sizes = np.clip(17 * np.sqrt(edges / most), 2.5, 17)
    hover = [count(int(number), "edge") for number in cells["edges"]]
    points = Points(numbers(cells["even"]), numbers(cells["odd"]), BLUE, size=sizes, opacity=0.6, hover=hover)
    name, limits = score_meaning(run)[0], (-0.04, 1.04)
    return Plot(
        "agreement",
        "One half of the seeds against the other",
        Axis(f"{name}, even seeds", limits),
        [Panel(Axis(f"{name}, odd seeds", limits), [guide((0, 1), (0, 1)), points], 368)],
        f"Edges that either half scores {LEAST_SCORE} or more. A larger point holds more edges.",
        width=NARROW,
    )


def _scores(run: Source) -> Plot:
    scores, least = numbers(run.edges["score"]), min(LEAST_SCORE, run.threshold)
    bounds = np.linspace(least, max(scores.max(), 1), round((1 - LEAST_SCORE) / STEP) + 1).round(12)
    middles, layers = (bounds[1:] + bounds[:-1]) / 2, list[Layer]()
    for name, values, colour in (
        ("left out", scores, PALE),
        ("consensus", numbers(run.consensus["score"]), BLUE),
    ):
        counts = np.histogram(values, bounds)[0]
        hover = [count(int(number), "edge") for number in counts]
        layers.append(Bars(middles, counts, colour, name, 0.92 * (bounds[1] - bounds[0]), hover=hover))
    name, meaning = score_meaning(run)
    caption = f"Edges that score {least:.2g} or more. {name}: {meaning[0].lower()}{meaning[1:]}"
    return Plot(
        "scores", "Scores of the edges", Axis(name), [Panel(Axis("Edges"), layers)], caption, width=NARROW
    )
