"""Figures 1 to 5 and Table 1 of Dong, Song and Yuan (2013), for LRBI and for the full likelihood."""

import argparse
import logging
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from trials import power_and_fdr, simulated

import hpcnet


@dataclass(frozen=True)
class Experiment:
    genes: tuple[int, ...]
    samples: tuple[int, ...]
    cyclic: tuple[bool, ...] = (False, True)
    noise: tuple[float, ...] = (0.01,)
    thresholds: tuple[float, ...] = (0.05,)  # LRBI's; the likelihood keeps its default


SMALL = (20, 50, 100, 200, 500, 1000)
EXPERIMENTS = {
    1: Experiment((10, 30), SMALL, cyclic=(False,)),
    2: Experiment((10, 30), SMALL, cyclic=(True,)),
    3: Experiment((100,), (100, 200, 500, 1000), thresholds=(0.05, 0.1, 0.2)),
    4: Experiment((300,), (200, 500, 1000), thresholds=(0.1, 0.2)),
    5: Experiment((30,), SMALL[2:], noise=(0.01, 0.05, 0.1)),
}


def run(experiment: Experiment, replicates: int) -> pd.DataFrame:
    """Mean power and false discovery rate, with three edges a gene and the eQTLs given."""
    rows = []
    grid = product(
        experiment.genes, experiment.cyclic, experiment.noise, experiment.samples, range(replicates)
    )
    for genes, cyclic, noise, samples, seed in grid:
        settings = {"genes": genes, "cyclic": cyclic, "noise": noise, "samples": samples}
        with simulated(seed=seed, **settings) as (study, truth):
            weights = hpcnet.sem(study, method="lrbi", eqtl=truth.true_eqtl, factors=0).edges
            found = {f"lrbi {cut}": weights[weights["score"] > cut] for cut in experiment.thresholds}
            found["likelihood"] = hpcnet.sem(study, eqtl=truth.true_eqtl).consensus
        rows += [settings | {"method": name} | power_and_fdr(edges, truth) for name, edges in found.items()]
    return pd.DataFrame(rows).groupby([*settings, "method"], as_index=False).mean()


def draw(table: pd.DataFrame, path: Path) -> None:
    panels = table.groupby(["genes", "cyclic"])
    figure = Figure(figsize=(10, 3.5 * len(panels)), layout="constrained")
    for axes, ((genes, cyclic), panel) in zip(figure.subplots(len(panels), 2), panels, strict=True):
        title = f"{genes} genes, {'cyclic' if cyclic else 'acyclic'}"
        for plot, column, label in zip(
            axes, ("power", "fdr"), ("power", "false discovery rate"), strict=True
        ):
            for (method, noise), line in panel.groupby(["method", "noise"]):
                style = "o-" if method == "likelihood" else "s--"
                plot.plot(line["samples"], line[column], style, label=f"{method}, noise {noise}")
            plot.set(title=title, xlabel="samples", ylabel=label, ylim=(-0.03, 1.03))
        axes[1].legend()
    figure.savefig(path)


def weights_table() -> pd.DataFrame:
    """Table 1: the true weights of one acyclic network beside both methods' estimates."""
    with simulated(genes=30, samples=500, cyclic=False) as (study, truth):
        table = truth.true_edges
        for method in ("lrbi", "likelihood"):
            edges = hpcnet.sem(study, method=method, eqtl=truth.true_eqtl).consensus
            table = table.merge(
                edges[["source", "target", "weight"]].rename(columns={"weight": method}), "left"
            )
            table[f"{method}_error"] = (table[method] / table["weight"] - 1).abs()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--figures", type=int, nargs="*", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    logging.getLogger("hpcnet").setLevel(logging.ERROR)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for number in arguments.figures:
        table = run(EXPERIMENTS[number], arguments.replicates)
        table.to_csv(arguments.out / f"figure{number}.tsv", sep="\t", index=False)
        draw(table, arguments.out / f"figure{number}.png")
    table = weights_table()
    table.to_csv(arguments.out / "table1.tsv", sep="\t", index=False)
    print(table.filter(like="error").describe())


if __name__ == "__main__":
    main()
