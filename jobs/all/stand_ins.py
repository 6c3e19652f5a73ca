"""Run the job on public and simulated cohorts that stand in for GSE10792."""

import argparse
from pathlib import Path

import pandas as pd
from run import SCORES, compare

import hpcnet
from hpcnet.simulate.scenarios import simulate_scenario
from hpcnet.study.store import Study

# The study, its trait, and the classes if not all are used.
TASKS = {
    "lineage": ("leukemia", "lineage", None),
    "bcr-abl": ("leukemia", "mol.biol", "BCR/ABL,NEG"),
    "bcr-abl-in-b": ("leukemia", "b_mol.biol", "BCR/ABL,NEG"),
    "population": ("geuvadis", "pop", None),
    "cohort": ("cohort", "subtype", None),
}


def leukemia(data: Path, path: Path) -> Study:
    folder = data / "leukemia_all"
    traits = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    traits["lineage"] = traits["BT"].str[0]
    traits["b_mol.biol"] = traits["mol.biol"].where(traits["lineage"] == "B")
    return hpcnet.import_study(path, expression=folder / "expression.tsv.gz", traits=traits)


def geuvadis(data: Path, path: Path) -> Study:
    folder = data / "geuvadis_chr22"
    return hpcnet.import_study(
        path,
        genotypes=folder / "genotypes.chr22.vcf.gz",
        expression=folder / "genes.50percent.chr22.bed.gz",
        traits=folder / "samples.tsv",
    )


def simulated(scenario: str, path: Path, seed: int = 0, **settings: int) -> Study:
    cohort = simulate_scenario(scenario, seed=seed, **settings)
    tables = {
        name: getattr(cohort, name) for name in ("genotypes", "expression", "markers", "genes", "traits")
    }
    return hpcnet.import_study(path, cross=cohort.cross, force=True, **tables)


def noise(out: Path, cohorts: int) -> pd.DataFrame:
    """Cohorts of the paper's shape in which nothing depends on the class."""
    rows = []
    for seed in range(cohorts):
        study = simulated("cohort-noise", out / "noise.zarr", seed, genes=100)
        for method in ("paper", "tuned"):
            found = hpcnet.phenotype(study, "subtype", method=method, seed=seed).validation
            rows.append({"method": method} | {name: found[name] for name in [*SCORES, "fitted_accuracy"]})
    return pd.DataFrame(rows).groupby("method").agg(["mean", "sem"]).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds leukemia_all and geuvadis_chr22")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=[*TASKS, "noise"], default=[*TASKS, "noise"])
    parser.add_argument("--repeats", default=1, type=int, help="of each validation, with other folds")
    parser.add_argument("--noise-cohorts", default=20, type=int)
    given = parser.parse_args()
    studies = {
        "leukemia": lambda path: leukemia(given.data, path),
        "geuvadis": lambda path: geuvadis(given.data, path),
        "cohort": lambda path: simulated("cohort", path),
    }
    given.out.mkdir(parents=True, exist_ok=True)
    for task in given.tasks:
        if task == "noise":
            table = noise(given.out, given.noise_cohorts)
        else:
            name, trait, classes = TASKS[task]
            path = given.out / f"{name}.zarr"
            study = hpcnet.open_study(path) if path.exists() else studies[name](path)
            table = compare(study, trait, given.out / task, given.repeats, classes=classes)
        print(f"\n{task}\n{table.to_string()}", flush=True)


if __name__ == "__main__":
    main()
