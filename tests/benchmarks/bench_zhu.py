"""Zhu's network beside bnlearn's `hc` and RIMBANet (RIMBANET, or testBN on PATH), on the same states."""

import re
from itertools import permutations

from tests.benchmarks.harness import (
    Row,
    benchmark,
    find_program,
    measure,
    run_command,
    run_hpcnet,
    run_r,
    shared_data,
)

SEEDS = 1000
HILL_CLIMBING = """
states <- read.delim(args[1], colClasses = "factor")
found <- arcs(timed(hc(states, score = "bic", maxp = 3)))
cat(paste0(found[, 1], "->", found[, 2]), sep = "\\n")
"""


def cross(folder, genes, scenario="bxd-strong"):
    """A study of 100 mice, and its states with the genes called g0, g1, ..."""
    import pandas as pd

    import hpcnet
    from hpcnet.bayesnet.zhu.states import discretise

    study = hpcnet.simulate(folder / scenario, scenario, genes=genes, samples=100, seed=7).study
    return study, pd.DataFrame(discretise(study.expression[:])).rename(index="g{}".format)


def bnlearn(folder, states, limit):
    states.T.to_csv(folder / "states.tsv", sep="\t", index=False)
    return run_r(HILL_CLIMBING, folder / "states.tsv", packages=["bnlearn"], limit=limit)


def rimbanet(folder, states, limit, plain_bic=False):
    """One search, with its pipeline's priors and filter or on the plain BIC. Set-up is not timed."""
    program = find_program("testBN", "RIMBANET")
    if not program:
        return None
    genes, samples = states.shape
    nodes, data, priors, graph = (
        folder / name for name in ("nodes.xml", "data.txt", "priors.txt", "graph.dot")
    )
    values = "<TYPE>discrete</TYPE>" + "".join(f"<VALUE>s{state}</VALUE>" for state in range(3))
    variables = "".join(f"<VARIABLE><NAME>{gene}</NAME>{values}</VARIABLE>" for gene in states.index)
    nodes.write_text(f'<BIF><NETWORK size="{genes}"><NAME>peer</NAME>{variables}</NETWORK></BIF>')
    states.to_csv(data, sep="\t", header=False)
    command = [program, "-f", 0, "-b", nodes, "-d", data, "-D", samples, "-T", 0, "-r", 1, "-o", graph]
    if plain_bic:
        lines = [f"{source} -> {target} 0" for source, target in permutations(states.index, 2)]
    else:
        lines = [line for line in run_command(*command, "-t", 0, "-L", 1).value.splitlines() if "->" in line]
    priors.write_text("\n".join(lines) + "\n")
    penalty = 0.5 if plain_bic else 0.65 - 0.015 * (samples // 100)  # times log n, for each parameter
    search = ["-s", 1, "-t", -1, "-M", 5_000_000, "-P", priors, "-a", penalty, "-q", 1 / (genes + 1000)]
    return run_command(*command, *search, limit=limit)


def bic_of(states, text):
    """The BIC of a peer's graph, less that of the empty graph."""
    from tests.bayesnet.zhu.twins import bic_gain

    parents = {}
    for source, target in re.findall(r"g(\d+)->g(\d+)", text):
        parents.setdefault(int(target), []).append(int(source))
    return sum(bic_gain(states.to_numpy(), gene, its_own) for gene, its_own in parents.items())


@benchmark("zhu")
def whole_command(folder):
    study, states = cross(folder, 1000)
    command = ["network", study.path, "--method", "zhu", "--workers", 1]
    run_hpcnet(*command, "--seeds", 2, "--out", folder / "compile")
    ours = run_hpcnet(*command, "--seeds", SEEDS, "--out", folder / "run")
    yield Row(
        "zhu, 1,000 seeds on 1,000 genes, whole command",
        ours,
        bnlearn(folder, states, 60),
        "one bnlearn hc",
        1,
    )


@benchmark("zhu-bic")
def quality(folder):
    import numpy as np

    from hpcnet.bayesnet.zhu.search import search
    from tests.bayesnet.zhu.twins import space_of, total_score

    def scores(states):
        space = space_of(states.to_numpy())
        return [total_score(space, search(space, np.random.default_rng(seed))) for seed in range(SEEDS)]

    for scenario in ("bxd-strong", "triples"):
        states = cross(folder, 500, scenario)[1]
        ours = measure(lambda states=states: scores(states), warm=scenario == "bxd-strong")
        peers = {
            "bnlearn hc": bnlearn(folder, states, None),
            "RIMBANet": rimbanet(folder, states, None, True),
        }
        for name, peer in peers.items():
            note = f"BIC gain {np.mean(ours.value):.0f} (mean of the seeds)"
            if peer:
                theirs = bic_of(
                    states, (folder / "graph.dot").read_text() if name == "RIMBANet" else peer.value
                )
                note += f" against {theirs:.0f}"
                assert np.mean(ours.value) >= theirs > 0, f"{scenario}, {name}: {note}"
            yield Row(f"a zhu seed, 500 genes, {scenario}", ours.scaled(1 / SEEDS), peer, name, note=note)


@benchmark("zhu-seed", default=False)
def one_seed(folder):
    """The scan, the priors and the family scores are spread over the seeds."""
    import hpcnet

    study, states = cross(folder, 2169)
    hpcnet.network(study, method="zhu", seeds=2, workers=1)
    ours = measure(lambda: hpcnet.network(study, method="zhu", seeds=SEEDS, workers=1)).scaled(1 / SEEDS)
    for name, peer in (("bnlearn hc", bnlearn), ("RIMBANet", rimbanet)):
        yield Row("a zhu seed, 2,169 genes, with set-up", ours, peer(folder, states, 150), name, floor=5000)


@benchmark("zhu-yeast", cores=2)
def yeast(folder):
    import hpcnet

    data = shared_data("yeast_brem2005")
    files = {
        name: next(data.glob(f"{name}.tsv*")) for name in ("genotypes", "expression", "markers", "genes")
    }
    study = hpcnet.import_study(folder / "yeast.zarr", cross="haploid", **files)
    ours = run_hpcnet("network", study.path, "--method", "zhu", "--seeds", SEEDS, "--out", folder / "run")
    yield Row("zhu, 1,000 seeds on all yeast genes", ours, max_seconds=120, max_memory=2e9, clock="wall")
