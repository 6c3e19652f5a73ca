"""The manual's pages, their code blocks, and the files that their examples start from."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import hpcnet

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("jobs/*/README.md"))]


def blocks(page):
    """(language, code) of each fenced block."""
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.S | re.M)
    return [(language or "sh", code) for language, code in fenced]


def nothing(folder):
    pass


def a_study(folder):
    simulated = hpcnet.simulate(folder, "bxd-strong", samples=120, genes=30)
    levels = pd.DataFrame(simulated.study.expression[:], simulated.study.genes.index, simulated.study.samples)
    return simulated.study, levels


def a_run(folder):
    study, levels = a_study(folder)
    hpcnet.network(study, seeds=2, out=folder / "run")
    (folder / "list.txt").write_text("\n".join(levels.index[:8]))


def files_of_other_tools(folder):
    study, levels = a_study(folder / "simulated")
    calls = pd.DataFrame(study.genotypes[:], study.markers.index, study.samples)
    markers, genes = study.markers[["chrom", "cm", "bp"]], study.genes[["chrom", "start", "end"]]
    for name, table in {"genotypes": calls, "expression": levels, "markers": markers, "genes": genes}.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t")

    states = (levels.rank(axis=1) - 1) * 3 // levels.shape[1]
    states.astype(int).to_csv(folder / "data.discretized.txt", sep="\t", header=False)
    np.savetxt(folder / "banned.txt", np.eye(len(levels), k=1), "%d")
    (folder / "result.links3.links.txt").write_text("g01\tg03\ng04\tg07\n")

    phenotypes = levels.iloc[:2].set_axis(["liver", "spleen"])
    rows = pd.concat([phenotypes, markers[["chrom", "cm"]].join(calls.map("AHB".__getitem__))])
    rows[["chrom", "cm", *study.samples]].T.to_csv(folder / "cross.csv", index=False)


# The pages whose examples run, and what is in the folder when they start.
RUN = {
    "api.md": nothing,
    "architecture.md": nothing,
    "choosing.md": a_study,
    "effects.md": a_run,
    "joint.md": a_study,
    "migrating.md": files_of_other_tools,
    "outputs.md": a_run,
    "simulation.md": nothing,
    "tutorial.md": nothing,
    "zhu.md": a_study,
}
# Lines that install, test or queue a job; tests/cluster does the last for real.
NOT_RUN = re.compile(
    r"^(pip|pytest|ruff|sudo|python -m tests|python jobs|hpcnet submit(?!.*--dry-run)) .*", re.M
)
