"""How many F2 animals does a planned study need? Simulate it at several sizes and see."""

import argparse
from pathlib import Path

import pandas as pd
import plots
from trials import PRECISIONS, Trials, animals_needed, recall_column, summarise

import hpcnet
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.outputs import write_tsv
from hpcnet.simulate.scoring import MEASURES


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not a share above 0 and up to 1")
    return float(text)


def plan(given: argparse.Namespace) -> str:
    simulation = {name: getattr(given, name) for name in ("genes", "heritability", "correlation")}
    if given.network:
        simulation["network"] = read_edges(given.network)
    computing = {"workers": given.workers, "scheduler": given.scheduler}
    trials = Trials(given.out, given.replicates, simulation, given.seeds, computing)
    points = pd.concat(trials.curves(given.scenario, size, given.method, "all") for size in given.samples)
    summary = summarise(points, (*PRECISIONS, given.precision))
    write_tsv(given.out / "plan.tsv", summary.round(3))
    plots.recall_by_size(summary, f"A planned study: {given.scenario}", given.out / "plan.png")
    line = summary[summary["measure"] == given.measure]
    return animals_needed(line["samples"], line[recall_column(given.precision)], given.recall)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("out", type=Path, help="folder for the results; the same folder again resumes")
    parser.add_argument("--recall", type=share, default=0.25, help="share of the true edges to find")
    parser.add_argument("--precision", type=share, default=0.95, help="share of the found edges to be true")
    parser.add_argument("--measure", choices=MEASURES, default="directed", help="what counts as true")
    parser.add_argument("--method", choices=["joint", "zhu"], default="joint", help="the network's method")
    parser.add_argument(
        "--scenario", default="bxd-weak", help="the simulation that the next four options change"
    )
    parser.add_argument("--genes", type=int)
    parser.add_argument("--heritability", type=float)
    parser.add_argument("--correlation", type=float, help="mean correlation along an edge")
    parser.add_argument("--network", type=Path, help="your own network: a table of source and target")
    parser.add_argument(
        "--samples", nargs="+", type=int, default=[50, 100, 150, 200, 300, 500], help="to try"
    )
    parser.add_argument("--replicates", type=int, default=3, help="crosses of each size")
    parser.add_argument("--seeds", type=int, help="in place of the method's default")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    try:
        needed = plan(given)
    except hpcnet.InputError as error:
        parser.error(str(error))
    print(f"Animals needed for {given.recall:.0%} recall at {given.precision:.0%} precision: {needed}")


if __name__ == "__main__":
    main()
