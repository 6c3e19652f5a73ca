"""The default network, as a whole command, beside one Gaussian search by bnlearn."""

from tests.benchmarks.harness import Row, benchmark, run_hpcnet, run_r

HILL_CLIMBING = """
values <- read.delim(args[1])
timed(hc(values, score = "bic-g", maxp = 3))
"""


def compile_kernels(folder):
    import hpcnet

    study = hpcnet.simulate(folder / "small", "bxd-strong", genes=60).study
    run_hpcnet("network", study.path, "--seeds", 1, "--out", folder / "compile")


@benchmark("joint")
def whole_command(folder):
    import pandas as pd

    import hpcnet

    compile_kernels(folder)
    study = hpcnet.simulate(folder / "bxd", "bxd-strong", seed=7).study
    pd.DataFrame(study.expression[:].T, columns=study.genes.index).to_csv(
        folder / "genes.tsv", sep="\t", index=False
    )
    ours = run_hpcnet("network", study.path, "--out", folder / "run")
    peer = run_r(HILL_CLIMBING, folder / "genes.tsv", packages=["bnlearn"], limit=90)
    yield Row("joint, 2,169 genes x 100 mice, whole command", ours, peer, "one Gaussian bnlearn hc", floor=2)


@benchmark("joint-yeast", cores=2)
def yeast(folder):
    from tests.benchmarks.accuracy import public_study

    compile_kernels(folder)
    ours = run_hpcnet("network", public_study(folder, "yeast_brem2005").path, "--out", folder / "run")
    yield Row("joint, all yeast genes, two cores", ours, clock="wall", max_seconds=120, max_memory=2e9)
