"""Structural equations: LRBI against the paper's loop in numpy, and the default method at genome size."""

import logging

from tests.benchmarks.harness import Row, benchmark, measure, run_hpcnet, shared_data


def import_yeast(folder):
    import hpcnet

    data = shared_data("yeast_brem2005")
    files = {
        name: next(data.glob(f"{name}.tsv*")) for name in ("genotypes", "expression", "markers", "genes")
    }
    return hpcnet.import_study(folder / "yeast.zarr", cross="haploid", **files)


def papers_loop(expression, markers, factor_once):
    """Each gene's regression, step for step as the paper has it. Or, better, with A factorised once."""
    import numpy as np

    from hpcnet.sem.lrbi import MOST_DRAWS, PRIOR_RATE, PRIOR_SHAPE, TOLERANCE

    rng, means = np.random.default_rng(0), []
    Y, X = (matrix - matrix.mean(axis=1, keepdims=True) for matrix in (expression, markers))
    for gene, y in enumerate(Y):
        W = np.vstack([np.delete(Y, gene, axis=0), X[gene]])
        precision = np.eye(len(W)) + W @ W.T
        A = np.linalg.inv(precision)
        root, draws = np.linalg.cholesky(A), [np.eye(len(W))[-1]]
        while len(draws) <= MOST_DRAWS:
            m = draws[-1]
            a = A @ (m + W @ y)
            rate = PRIOR_RATE + (y @ y - a @ precision @ a + m @ m) / 2
            psi = 1 / rng.gamma(PRIOR_SHAPE + len(y) / 2, 1 / rate)
            if factor_once:
                draws.append(a + np.sqrt(psi) * root @ rng.standard_normal(len(a)))
            else:
                draws.append(rng.multivariate_normal(a, psi * A))
            if np.sum((draws[-1] - m) ** 2) < TOLERANCE:
                break
        means.append(np.mean(draws[len(draws) // 2 :], axis=0))
    return means


@benchmark("lrbi")
def lrbi(folder):
    import hpcnet
    from jobs.dong2013.yeast import gene_ids

    logging.getLogger("hpcnet").setLevel(logging.ERROR)
    study = import_yeast(folder)
    genes = list(gene_ids(study).values())
    ours = measure(lambda: hpcnet.sem(study, method="lrbi", only_genes=genes), repeat=10, warm=True)
    own = ours.value.own_eqtl
    expression = study.expression[:][study.genes.index.get_indexer(own["gene"])].astype(float)
    markers = study.dosages()[study.markers.index.get_indexer(own["marker"])].astype(float)
    plain, tuned = (
        measure(lambda once=once: papers_loop(expression, markers, once)) for once in (False, True)
    )
    work = "LRBI, 35 yeast genes, API"
    sampler = ours.value.record["seconds"]["regressions"]
    yield Row(
        work, ours, plain, "the paper's loop in numpy", floor=50, note=f"the sampler is {sampler:g} s of it"
    )
    yield Row(
        work, ours, tuned, "the same, factorised once", floor=2, note="the peer reads and writes nothing"
    )


@benchmark("sem-yeast", default=False)
def sem_yeast(folder):
    study = import_yeast(folder)
    run_hpcnet("sem", study.path, "--top-genes", 60, "--out", folder / "warm")
    for method in ("likelihood", "lrbi"):
        cost = run_hpcnet("sem", study.path, "--method", method, "--out", folder / method)
        yield Row(f"sem --method {method}, 6,216 yeast genes", cost, max_seconds=600, max_memory=2e9)


@benchmark("sem-5000", default=False)
def sem_5000(folder):
    """The hardest corner of the paper's set-up: three edges a gene and a noise variance of 0.5."""
    import hpcnet
    from hpcnet.pipeline.outputs import write_tsv
    from jobs.dong2013.trials import power_and_fdr, simulated

    for cyclic in (False, True):
        with simulated(genes=5000, samples=1000, cyclic=cyclic, noise=0.5, seed=1) as (study, truth):
            out, shape = folder / f"run{cyclic}", "cyclic" if cyclic else "acyclic"
            write_tsv(folder / "eqtl.tsv", truth.true_eqtl)
            cost = run_hpcnet("sem", study.path, "--eqtl", folder / "eqtl.tsv", "--out", out)
        note = "power {power:.3f}, FDR {fdr:.3f}".format(
            **power_and_fdr(hpcnet.open_run(out).consensus, truth)
        )
        yield Row(
            f"sem, 5,000 genes x 1,000 samples, {shape}", cost, max_seconds=600, max_memory=2e9, note=note
        )
