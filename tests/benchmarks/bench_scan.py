"""Scans beside qtl2, MatrixEQTL and the bare matrix product."""

from functools import partial

from tests.benchmarks.harness import Row, benchmark, measure, run_hpcnet, run_r

# qtl2 is given its genotype probabilities and kinship for free; hpcnet computes them in the timed call.
QTL2 = """
setDTthreads(1)
matrix_of <- function(name) t(as.matrix(fread(file.path(args[1], name)), rownames = 1))
calls <- matrix_of("genotypes.csv") + 1L
storage.mode(calls) <- "integer"
pheno <- matrix_of("expression.csv")
markers <- fread(file.path(args[1], "markers.csv"), colClasses = list(character = "chrom"))
map <- split(setNames(markers$cm, markers[[1]]), factor(markers$chrom, unique(markers$chrom)))
ids <- rownames(calls)
cross <- structure(class = "cross2", list(
    crosstype = "f2", geno = lapply(map, function(m) calls[, names(m)]), gmap = map, alleles = c("A", "B"),
    is_x_chr = sapply(map, function(m) FALSE), is_female = setNames(rep(FALSE, length(ids)), ids),
    cross_info = matrix(0L, length(ids), 0, dimnames = list(ids, NULL))
))
probs <- calc_genoprob(cross, map, error_prob = 1e-4)
"""

MATRIXEQTL = """
sliced <- function(values, rows) {
    data <- SlicedData$new(matrix(values, rows))
    data$ResliceCombined(2000)
    data
}
n <- as.integer(args)
snps <- sliced(rbinom(n[1] * n[2], 2, 0.3), n[2])
genes <- sliced(rnorm(n[1] * n[3]), n[3])
timed(Matrix_eQTL_engine(snps, genes, output_file_name = NULL, pvOutputThreshold = 5e-8, verbose = FALSE))
"""


def f2_study(folder):
    """1,000 mice, 1,357 markers and 2,169 genes, as a study and as tables for qtl2."""
    import numpy as np

    import hpcnet
    from tests.eqtl.studies import tables

    inputs, _ = tables(
        np.random.default_rng(0),
        chromosomes=23,
        markers=59,
        samples=1000,
        genes=2169,
        effect=0.5,
        spacing=1.2,
    )
    inputs["genotypes"] = inputs["genotypes"].astype(int)
    inputs["expression"] = inputs["expression"].round(4)
    for name in ("genotypes", "expression", "markers"):
        inputs[name].to_csv(folder / f"{name}.csv", index_label="id")
    return hpcnet.import_study(folder / "f2.zarr", **inputs)


def qtl2(folder, work):
    return run_r(QTL2 + work, folder, packages=["data.table", "qtl2"])


@benchmark("scan")
def f2_scans(folder):
    import hpcnet

    study = f2_study(folder)
    scan = partial(hpcnet.scan, study.path, workers=1)
    peer = qtl2(folder, "timed(scan1(probs, pheno, max_batch = 100))")
    yield Row(
        "F2 scan, 1,000 x 1,357 x 2,169, API", measure(scan, warm=True, repeat=5), peer, "qtl2", floor=30
    )
    yield Row(
        "the same, whole command", run_hpcnet("scan", study.path, "--out", folder / "run"), peer, "qtl2"
    )

    ours = measure(partial(scan, only_genes=list(study.genes.index[:100]), permutations=1000), warm=True)
    peer = qtl2(folder, "timed(scan1perm(probs, pheno[, 1:100], n_perm = 10))")
    note = "qtl2 scaled from 10 permutations"
    yield Row(
        "1,000 permutations of 100 genes", ours, peer and peer.scaled(100), "qtl2", floor=100, note=note
    )

    ours = measure(partial(scan, kinship=True))
    work = 'k <- decomp_kinship(calc_kinship(probs, "loco")); timed(scan1(probs, pheno[, 1:20], k))'
    peer = qtl2(folder, work)
    note = "qtl2 scaled from 20 genes, its decompositions not charged"
    yield Row("kinship scan, 2,169 genes", ours, peer and peer.scaled(2169 / 20), "qtl2", floor=30, note=note)


def population_study(folder, samples, snps, genes):
    """Imported from PLINK files. A SNP within each gene explains a fifth of its variance."""
    import numpy as np
    import pandas as pd
    from bed_reader import to_bed

    import hpcnet

    rng = np.random.default_rng(0)
    calls = np.empty((snps, samples), np.int8)
    for block in np.array_split(calls, snps // 10_000 + 1):
        frequency = rng.integers(26, 128, (len(block), 1), np.uint8)
        block[:] = (rng.integers(0, 256, (2, *block.shape), np.uint8) < frequency).sum(axis=0, dtype=np.int8)
    chromosome, bp = np.divmod(np.arange(snps) * (22 * 130_000_000 // snps), 130_000_000)
    people, names = [f"p{i}" for i in range(samples)], np.array([f"rs{i}" for i in range(snps)])
    properties = {"iid": people, "sid": names, "chromosome": chromosome + 1, "bp_position": bp + 1}
    to_bed(folder / "calls.bed", calls.T, properties | {"allele_1": ["A"] * snps, "allele_2": ["G"] * snps})
    causes = rng.choice(snps, genes, replace=False)
    values = calls[causes].astype(np.float32)
    values *= 0.5 / values.std(axis=1, keepdims=True)
    values += rng.standard_normal(values.shape, np.float32)
    ids = [f"g{i}" for i in range(genes)]
    places = pd.DataFrame(
        {"chrom": chromosome[causes] + 1, "start": bp[causes] + 1, "end": bp[causes] + 9000}, ids
    )
    study = hpcnet.import_study(
        folder / f"{samples}-{snps}-{genes}.zarr",
        genotypes=folder / "calls.bed",
        expression=pd.DataFrame(values, ids, people),
        genes=places,
        cross="population",
    )
    return study, pd.Series(names[causes], ids)


def bare_product(samples, snps, genes):
    """The float32 product alone, into one reused buffer, at its best on 4,000 SNPs and scaled up."""
    import numpy as np

    rng = np.random.default_rng(0)
    left, right = (rng.standard_normal((rows, samples), np.float32) for rows in (genes, 4000))
    out = np.empty((genes, len(right)), np.float32)
    return measure(lambda: np.matmul(left, right.T, out=out), warm=True, repeat=10).scaled(snps / len(right))


def population_scan(folder, shape, *options):
    import hpcnet

    study, causes = population_study(folder, *shape)
    out = folder / study.path.stem
    ours = run_hpcnet("scan", study.path, "--out", out, *options)
    best = hpcnet.open_run(out).genes.set_index("gene")["marker"]
    work = "population scan, {:,} x {:,} x {:,}".format(*shape)
    return work, ours, f"{(best[causes.index] == causes).mean():.1%} of planted SNPs lead their gene"


@benchmark("scan-population")
def population(folder):
    population_scan(folder, (50, 1000, 100))  # compiles the kernels
    shape = 500, 400_000, 5000
    work, ours, note = population_scan(folder, shape)
    yield Row(work, ours, bare_product(*shape), "float32 product", floor=1 / 1.5, note=note)
    peer = run_r(MATRIXEQTL, 500, 50_000, 5000, packages=["MatrixEQTL"])
    note = "MatrixEQTL scaled from 50,000 SNPs already in memory"
    yield Row(work, ours, peer and peer.scaled(8), "MatrixEQTL", floor=2, note=note)


@benchmark("scan-scale", default=False)
def scale(folder):
    """The whole size, and a tenth of the samples, the SNPs and the genes in turn."""
    for shape in (
        (100, 500_000, 20_000),
        (1000, 50_000, 20_000),
        (1000, 500_000, 2000),
        (1000, 500_000, 20_000),
    ):
        work, ours, note = population_scan(folder, shape)
        yield Row(work, ours, bare_product(*shape), "float32 product", max_memory=4e9, note=note)
