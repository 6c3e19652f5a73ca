"""Repeat the experiments of Zhu et al. (2007): Figures 2 to 5, Figure S5 and the robustness test."""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
import plots
from trials import Trials, animals_needed, summarise

from hpcnet.pipeline.outputs import write_tsv
from hpcnet.simulate.scoring import curves

# Scenario and panels. The first two figures have 100 animals and the correlation baseline.
FIGURES = {
    "2": ("bxd-strong", ["directed", "top_layer", "undirected"]),
    "3": ("triples", ["directed", "undirected"]),
    "4": ("bxd-weak", ["directed", "top_layer"]),
    "5": ("bxd-faint", ["directed", "top_layer", "paths"]),
}
RUNS, ROBUST_SCORE = 5, 0.8


def figure(
    trials: Trials, number: str, methods: list[str], genetics: list[str], sizes: list[int]
) -> pd.DataFrame:
    scenario, measures = FIGURES[number]
    by_size = number in ("4", "5")
    if by_size:
        settings = list(product(sizes, methods, genetics))
    else:
        settings = [
            *product([100], methods, [kind for kind in genetics if kind != "cis"]),
            (100, "correlation", "none"),
        ]
    points = pd.concat(trials.curves(scenario, *setting) for setting in settings)
    plots.precision_recall(
        points, measures, f"Figure {number}: {scenario}", trials.folder / f"figure{number}.png"
    )
    summary = summarise(points)
    if by_size:
        plots.recall_by_size(summary, f"Figure S5: {scenario}", trials.folder / f"figureS5-{scenario}.png")
    return summary


def robustness(trials: Trials, methods: list[str], genetics: list[str]) -> pd.DataFrame:
    """Of the edges that one run scores 0.8 or more, the share that all five runs do."""
    rows, points = [], []
    for method, kind in product(methods, [kind for kind in genetics if kind != "cis"]):
        runs = [trials.run("bxd-strong", 100, method, kind, seed=seed) for seed in range(RUNS)]
        strong = [edges[edges["score"] >= ROBUST_SCORE] for edges, _ in runs]
        found = [set(zip(edges["source"], edges["target"], strict=True)) for edges in strong]
        in_all = len(set.intersection(*found))
        for number, (edges, run) in enumerate(zip(found, runs, strict=True), 1):
            labels = {"method": method, "genetics": kind, "run": number}
            rows.append({**labels, "edges": len(edges), "share_in_all_runs": in_all / max(len(edges), 1)})
            points.append(curves(*run).assign(**labels, replicate=0))
    title = "Five runs on one cross of 100 animals"
    plots.precision_recall(pd.concat(points), ["directed"], title, trials.folder / "robustness.png", "run")
    return pd.DataFrame(rows)


def animals(summary: pd.DataFrame) -> pd.DataFrame:
    """The paper's question: how many animals give 25% recall at 95% precision?"""
    by_size = summary[summary["scenario"].isin(["bxd-weak", "bxd-faint"])]
    lines = by_size.groupby(["scenario", "measure", "method", "genetics"])
    needed = {key: animals_needed(line["samples"], line["recall_at_95"], 0.25) for key, line in lines}
    return pd.DataFrame([(*key, answer) for key, answer in needed.items()], columns=[*lines.keys, "animals"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="folder for the results; the same folder again resumes")
    parser.add_argument("--methods", nargs="+", choices=["zhu", "joint"], default=["zhu", "joint"])
    parser.add_argument("--genetics", nargs="+", choices=list(plots.LINES), default=list(plots.LINES))
    experiments = [*FIGURES, "robustness"]
    parser.add_argument("--experiments", nargs="+", choices=experiments, default=experiments)
    parser.add_argument(
        "--samples", nargs="+", type=int, default=[100, 200, 300, 500, 1000], help="Figures 4, 5"
    )
    parser.add_argument("--replicates", type=int, default=1, help="crosses to average over")
    parser.add_argument("--genes", type=int, help="fewer than the paper's, for a trial")
    parser.add_argument("--seeds", type=int, help="in place of each method's default")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    if given.genetics == ["cis"]:
        parser.error("Figures 2 and 3 need --genetics all or none")
    computing = {"workers": given.workers, "scheduler": given.scheduler}
    trials = Trials(given.out, given.replicates, {"genes": given.genes}, given.seeds, computing)

    tables = {}
    if numbers := [number for number in FIGURES if number in given.experiments]:
        tables["summary"] = pd.concat(
            figure(trials, number, given.methods, given.genetics, given.samples) for number in numbers
        )
        tables["animals"] = animals(tables["summary"])
    if "robustness" in given.experiments:
        tables["robustness"] = robustness(trials, given.methods, given.genetics)
    for name, table in tables.items():
        write_tsv(given.out / f"{name}.tsv", table.round(3))
    print(f"Plots and tables are in {given.out}")


if __name__ == "__main__":
    main()
