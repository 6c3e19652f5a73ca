"""The accuracy of the default network, as the manual reports it.

python -m tests.benchmarks.accuracy simulated | yeast | halves
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hpcnet
from tests.benchmarks.harness import shared_data

SCENARIOS = [
    ("triples", 100),
    ("bxd-strong", 100),
    ("bxd-weak", 150),
    ("bxd-weak", 300),
    ("bxd-weak", 1000),
    ("bxd-faint", 200),
    ("confounded", 300),
    ("kinetic", 300),
]
DRAWS = (101, 102, 103)
METHODS = ("joint", "zhu", "correlation")
CAUSES = ["AMN1", "LEU2", "MATALPHA1", "URA3", "GPA1", "HAP1"]
ENDS = ["source", "target"]


def public_study(folder, name):
    data = shared_data(name)
    if name == "geuvadis_chr22":
        files = {
            "genotypes": data / "genotypes.chr22.vcf.gz",
            "expression": data / "genes.50percent.chr22.bed.gz",
        }
    else:
        kinds = ("genotypes", "expression", "markers", "genes")
        files = {kind: file for kind in kinds for file in data.glob(f"{kind}.tsv*")}
    return hpcnet.import_study(folder / f"{Path(name).name}.zarr", **files)


def simulated(folder):
    """Means over fresh draws of each scenario, and over seeds on another program's simulation."""
    rows = []
    for draw in DRAWS:
        cases = {"qtlnet": (public_study(folder, "sim_qtlnet/acyclic"), shared_data("sim_qtlnet/acyclic"))}
        for scenario, samples in SCENARIOS:
            place = folder / f"{scenario}-{samples}-{draw}"
            cases[f"{scenario} {samples}"] = (
                hpcnet.simulate(place, scenario, samples=samples, seed=draw).study,
                place,
            )
        for case, (study, place) in cases.items():
            for method in METHODS:
                result = hpcnet.network(study, method=method, seed=draw)
                scores = hpcnet.evaluate(result, place / "true_edges.tsv").loc["directed"]
                agreement = result.record.get("agreement", {}).get("correlation")
                rows.append({"case": case, "method": method, **scores, "agreement": agreement})
    columns = ["average_precision", "recall_at_95", "calibration_error", "agreement"]
    means = pd.DataFrame(rows).groupby(["method", "case"], sort=False)[columns].mean()
    print(means.sort_index(level=0, sort_remaining=False).round(3).to_string())


def best_predictions(effects, truth):
    """The 300 best pairs whose source has a reference set, at most 20 a source, and whether each is in it."""
    best = effects[effects["source"].isin(truth["source"])].groupby("source").head(20).head(300)
    return best.assign(hit=pd.MultiIndex.from_frame(best[ENDS]).isin(pd.MultiIndex.from_frame(truth[ENDS])))


def yeast(folder, run=None):
    result = hpcnet.open_run(run) if run else hpcnet.network(public_study(folder, "yeast_brem2005"))
    hotspots, genes = result.hotspots, result.table("nodes")["node"]
    print(f"{hotspots['hotspot'].nunique()} hotspots; agreement {result.record['agreement']}")
    print(hotspots[hotspots["regulator_name"].isin(CAUSES)][["regulator_name", "chrom", "targets", "rank"]])
    for file in sorted(shared_data("yeast_truth").glob("*.tsv.gz")):
        truth = pd.read_csv(file, sep="\t").rename(columns={"regulator": "source"})
        truth = truth[truth["target"].isin(genes)]
        best = best_predictions(result.effects, truth)
        chance = best["source"].map(truth["source"].value_counts()).sum() / len(genes)
        print(f"{file.name}: {best['hit'].sum()} of {len(best)}, where chance gives {chance:.1f}")
        by_source = best.groupby(best["source_name"].where(best["source_name"] != "", best["source"]))["hit"]
        counts = by_source.agg(["sum", "size"]).sort_values(["sum", "size"], ascending=False)
        print(", ".join(f"{name} {hits}/{size}" for name, hits, size in counts.itertuples()))


def halves(folder):
    """How many of the best edges, one for every four genes, the two halves of the samples share."""
    for name in ("mouse_bxh_f2", "geuvadis_chr22"):
        study = public_study(folder, name)
        parts = np.array_split(np.random.default_rng(0).permutation(study.samples.to_numpy()), 2)
        count = len(study.genes) // 4
        for method in METHODS:
            found = [hpcnet.network(study, method=method, only_samples=list(part)).edges for part in parts]
            directed = [set(edges[ENDS].head(count).itertuples(index=False)) for edges in found]
            pairs = [list(dict.fromkeys(map(frozenset, edges[ENDS].to_numpy())))[:count] for edges in found]
            recur = len(set(pairs[0]) & set(pairs[1]))
            same_way = len(directed[0] & directed[1])
            print(f"{name}, {method}: of {count}, {recur} pairs recur, and {same_way} edges")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"simulated": simulated, "yeast": yeast, "halves": halves}[sys.argv[1]](Path(scratch), *sys.argv[2:])
