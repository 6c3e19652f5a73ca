"""The default method where the paper's fails: high noise, and more genes than samples."""

import argparse
import logging
from itertools import product
from pathlib import Path

import pandas as pd
from trials import power_and_fdr, simulated

import hpcnet

# How each gene's own eQTL becomes known: whether the study has positions, and whether the eQTLs are listed.
EQTLS = {"given": (False, True), "by position": (True, False), "searched": (False, False)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="table with one row a fit")
    parser.add_argument("--replicates", type=int, default=5)
    parser.add_argument("--genes", type=int, nargs="+", default=[30, 100, 300])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--edges", type=float, nargs="+", default=[1, 3])
    parser.add_argument("--noise", type=float, nargs="+", default=[0.01, 0.1, 0.5])
    parser.add_argument("--eqtls", nargs="+", choices=EQTLS, default=list(EQTLS))
    arguments = parser.parse_args()
    logging.getLogger("hpcnet").setLevel(logging.ERROR)
    grid = product(
        arguments.genes, (False, True), arguments.edges, arguments.noise, range(arguments.replicates)
    )
    rows = []
    for seed, (genes, cyclic, edges, noise, _) in enumerate(grid, 1000):
        settings = {"genes": genes, "cyclic": cyclic, "edges": edges, "noise": noise}
        for eqtls in arguments.eqtls:
            positions, listed = EQTLS[eqtls]
            with simulated(positions=positions, samples=arguments.samples, seed=seed, **settings) as (
                study,
                truth,
            ):
                fit = hpcnet.sem(study, eqtl=truth.true_eqtl if listed else None)
            facts = {"eqtls": eqtls, "factors": fit.record["factors"]}
            rows.append(settings | facts | power_and_fdr(fit.consensus, truth))
    table = pd.DataFrame(rows)
    table.to_csv(arguments.out, sep="\t", index=False)
    means = table.groupby(["eqtls", *settings]).mean()
    print("The mean, and the worst setting's mean:")
    print(means.groupby(["eqtls", "genes"]).agg({"power": ["mean", "min"], "fdr": ["mean", "max"]}).round(3))


if __name__ == "__main__":
    main()
