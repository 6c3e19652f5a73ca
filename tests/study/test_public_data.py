"""Files as their own tools write them. Shapes and counts are those that their sources state."""

import numpy as np
import pandas as pd
import pytest

from hpcnet import InputError
from hpcnet.study.transforms import choose_scale

from .helpers import assert_same, calls, values


def tables(folder, *names, packed=".gz"):
    return {name: f"{folder}/{name}.tsv{packed * (name in ('genotypes', 'expression'))}" for name in names}


EVERYTHING = ("genotypes", "expression", "markers", "genes")
MATRIXEQTL = dict(
    zip((*EVERYTHING, "covariates"), ["SNP", "GE", "snpsloc", "geneloc", "Covariates"], strict=True)
)
GEUVADIS = {
    "genotypes": "geuvadis_chr22/genotypes.chr22.vcf.gz",
    "expression": "geuvadis_chr22/genes.50percent.chr22.bed.gz",
    "covariates": "geuvadis_chr22/genes.covariates.pc50.txt.gz",
    "traits": "geuvadis_chr22/samples.tsv",
}
FASTQTL = {
    "expression": "formats/fastqtl/phenotypes.bed.gz",
    "covariates": "formats/fastqtl/covariates.txt.gz",
}
TENSORQTL = {**FASTQTL, "covariates": "formats/tensorqtl/GEUVADIS.445_samples.covariates.txt"}
LEUKEMIA = {"expression": "formats/gct/Leukemia_hgu95av2.gct", "traits": "formats/gct/Leukemia.cls"}
# files; then samples, markers, genes and covariates; the design; and what `auto` makes of the values
STUDIES = [
    (tables("yeast_brem2005", *EVERYTHING), (112, 3244, 6216, 0), "haploid", "none"),
    (
        {**tables("yeast_brem2005", "expression"), "genes": "yeast_genes/genes_R64.tsv"},
        (112, 0, 6216, 0),
        None,
        "none",
    ),
    (tables("mouse_bxh_f2", *EVERYTHING, "traits"), (131, 1064, 3600, 0), "f2", "none"),
    (tables("mouse_bxd_eye", *EVERYTHING), (68, 1700, 1000, 0), "haploid", "none"),
    (tables("sim_qtlnet/acyclic", *EVERYTHING[:3], packed=""), (300, 200, 100, 0), "f2", "none"),
    *[
        (tables(f"sim_qtlnet/cyclic{x}", *EVERYTHING[:3], packed=""), (200, 200, 6, 0), "f2", "none")
        for x in "abc"
    ],
    (tables("sim_sparsesem", *EVERYTHING[:2], packed=""), (200, 30, 30, 0), "population", "none"),
    (
        {**tables("leukemia_all", "expression"), "traits": "leukemia_all/samples.tsv"},
        (128, 0, 12625, 0),
        None,
        "none",
    ),
    (
        {role: f"formats/matrixeqtl/{name}.txt" for role, name in MATRIXEQTL.items()},
        (16, 15, 10, 2),
        "population",
        "none",
    ),
    (GEUVADIS, (358, 85485, 608, 53), "population", "rank"),
    (FASTQTL, (373, 0, 364, 4), None, "none"),
    (TENSORQTL, (373, 0, 364, 26), None, "none"),
    ({"expression": "formats/geo/GSE19161_series_matrix.txt.gz"}, (61, 0, 658, 0), None, "none"),
    ({"expression": "formats/geo/GSE51280_series_matrix.txt.gz"}, (24, 0, 123, 0), None, "none"),
    ({"expression": "formats/gct/all_aml_train.gct"}, (38, 0, 5857, 0), None, "rank"),
    (LEUKEMIA, (48, 0, 12564, 0), None, "rank"),
    ({"expression": "formats/gct/test_p100.gct"}, (96, 0, 96, 0), None, "none"),
    ({"cross_file": "crosses/rqtl/listeria.csv"}, (120, 133, 1, 0), "f2", "none"),
    ({"cross_file": "crosses/rqtl/sug.csv"}, (163, 93, 4, 0), "f2", "none"),
    ({"cross_file": "crosses/rqtl/mapthis.csv"}, (300, 100, 0, 0), "f2", None),
    ({"cross_file": "crosses/rqtl2/iron.zip"}, (284, 66, 2, 1), "f2", "none"),
    ({"cross_file": "crosses/rqtl2/iron/iron.yaml"}, (284, 66, 2, 1), "f2", "none"),
    ({"cross_file": "crosses/rqtl2/grav2/grav2.yaml"}, (162, 234, 241, 0), "riself", "none"),
    ({"cross_file": "crosses/rqtl2/bxd.zip"}, (198, 7320, 5806, 0), "risib", "none"),
]


@pytest.mark.parametrize(
    ("files", "shape", "cross", "transform"), STUDIES, ids=[[*row[0].values()][-1] for row in STUDIES]
)
def test_sample_files_import(load, shared, files, shape, cross, transform):
    study = load(**{role: shared / name for role, name in files.items()})
    assert (len(study.samples), len(study.markers), len(study.genes), study.covariates.shape[1]) == shape
    assert cross in (None, study.cross)
    assert transform is None or choose_scale(study).name == transform


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("formats/geo/GSE99709_series_matrix.txt.gz", "no rows"),
        ("bnlearn/alarm.tsv.gz", "not a number"),
        ("bnlearn/clgaussian.test.tsv.gz", "'b' is repeated"),
        ("formats/fastqtl/phenotypes.bed.gz.tbi", "tabix index"),
    ],
)
def test_sample_files_without_a_matrix_are_refused(load, shared, name, reason):
    with pytest.raises(InputError, match=reason):
        load(expression=shared / name)


def test_the_four_rqtl_layouts_give_one_study(load, shared):
    folder = shared / "crosses/rqtl"
    studies = [load(cross_file=folder / name) for name in ("listeria.csv", "listeria_rot.csv")]
    for rot in ("", "_rot"):
        genotypes, phenotypes = folder / f"listeria_gen{rot}.csv", folder / f"listeria_phe{rot}.csv"
        studies.append(load(cross_file=[phenotypes, genotypes]))
        studies.append(load(cross_file=genotypes, traits=phenotypes))
        studies.append(load(genotypes=genotypes, expression=phenotypes))
    assert len({study.fingerprint for study in studies}) == 1
    written = pd.read_csv(folder / "listeria.csv", skiprows=[1, 2]).iloc[:, 1:].T
    expected = written.map({"A": 0, "H": 1, "B": 2, "C": 3, "-": -1}.get)
    np.testing.assert_array_equal(studies[0].genotypes[:], expected)


@pytest.mark.parametrize(
    ("prefix", "suffix"),
    [("plink_geuvadis/gstt1", "raw"), ("plink_geuvadis/gstt1", "vcf"), ("plink_snpstats/sample", "raw")],
)
def test_a_bed_file_equals_what_plink_recoded_it_to(load, shared, prefix, suffix):
    bed, recoded = (load(genotypes=shared / f"formats/{prefix}.{end}") for end in ("bed", suffix))
    assert_same(calls(bed), calls(recoded))
    assert list(bed.markers["counted_allele"]) == list(recoded.markers["counted_allele"])


def test_values_equal_what_pandas_reads(load, shared):
    file = shared / "mouse_bxh_f2/expression.tsv.gz"
    assert_same(values(load(expression=file)), pd.read_csv(file, sep="\t", index_col=0))
