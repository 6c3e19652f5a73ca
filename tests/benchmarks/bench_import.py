"""Import beside the bare readers, and at the scale of a human study."""

import shutil

from tests.benchmarks.harness import Row, benchmark, measure, run_hpcnet, run_r, shared_data


def write_table(path, kind, rows, samples, cells):
    """A matrix of `rows` rows that repeats a few thousand distinct ones, which is quicker to write."""
    bodies = ["\t".join(row) for row in cells]
    with path.open("w") as file:
        file.write("\t".join([kind, *(f"s{i}" for i in range(samples))]) + "\n")
        file.writelines(f"{kind}{i}\t{bodies[i % len(bodies)]}\n" for i in range(rows))
    return path


def write_expression(path, genes, samples):
    import numpy as np

    values = np.random.default_rng(1).normal(8, 2, (min(genes, 1009), samples))
    return write_table(path, "gene", genes, samples, ([f"{value:.4f}" for value in row] for row in values))


def write_plink(prefix, markers, samples):
    import numpy as np

    rng = np.random.default_rng(2)
    with prefix.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for start in range(0, markers, 10_000):
            shape = min(10_000, markers - start), samples // 4
            low, high = rng.integers(0, 256, (2, *shape), np.uint8)
            file.write(((low & high & 0x55) | ((low | high) & 0x55) << 1).tobytes())  # 00, 10 or 11
    lines = (f"{1 + 22 * i // markers}\trs{i}\t0\t{1000 * i + 1}\tA\tG\n" for i in range(markers))
    prefix.with_suffix(".bim").write_text("".join(lines))
    prefix.with_suffix(".fam").write_text("".join(f"s{i} s{i} 0 0 0 -9\n" for i in range(samples)))
    return prefix.with_suffix(".bed")


def read_with_cyvcf2(path):
    import cyvcf2
    import numpy as np

    cyvcf2.cyvcf2.set_htslib_log_level(0)
    return np.array([record.gt_types.astype(np.int8) for record in cyvcf2.VCF(str(path), gts012=True)])


@benchmark("import")
def beside_bare_readers(folder):
    import numpy as np
    from pyarrow import csv

    from hpcnet import import_study

    def ours(**files):
        return measure(lambda: import_study(folder / "study.zarr", force=True, **files), repeat=3)

    def bare(path):
        options = csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter="\t")
        return measure(lambda: csv.read_csv(path, *options).num_rows, repeat=3)

    table = write_expression(folder / "expression.tsv", 20_000, 500)
    yield Row("import expression, 20,000 x 500", ours(expression=table), bare(table), "pyarrow", floor=1 / 2)
    calls = np.random.default_rng(3).choice(["0", "1", "2", "NA"], (1009, 500), p=[0.5, 0.39, 0.1, 0.01])
    table = write_table(folder / "genotypes.tsv", "marker", 50_000, 500, calls)
    yield Row("import genotypes, 50,000 x 500", ours(genotypes=table), bare(table), "pyarrow", floor=1 / 2)
    vcf = shared_data("geuvadis_chr22") / "genotypes.chr22.vcf.gz"
    peer = measure(lambda: read_with_cyvcf2(vcf).shape, repeat=3)
    yield Row("import VCF, 85,485 x 358", ours(genotypes=vcf), peer, "cyvcf2", floor=1 / 2)
    cross = shared_data("crosses") / "rqtl2" / "bxd.zip"
    copy = shutil.copy(cross, folder)  # qtl2 unpacks it, and the data folder may be read-only
    peer = run_r("timed(read_cross2(args[1]))", copy, packages=["qtl2"], limit=120)
    yield Row("import R/qtl2 zip, 198 x 7,320 + 5,806 traits", ours(cross_file=cross), peer, "qtl2")


@benchmark("import-scale")
def at_human_scale(folder):
    for markers, genes in ((50_000, 2_000), (500_000, 20_000)):
        genotypes = write_plink(folder / "people", markers, 1000)
        expression = write_expression(folder / "expression.tsv", genes, 1000)
        whole = run_hpcnet(
            "import", folder / f"{markers}.zarr", "--genotypes", genotypes, "--expression", expression
        )
        yield Row(f"hpcnet import, 1,000 x {markers:,} PLINK + {genes:,} genes", whole, max_memory=2**30)
