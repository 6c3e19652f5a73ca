"""A file damaged at random is imported or refused with a message. Nothing else may be raised."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcnet import InputError, import_study

MATRIX = "gene,a,b,c\ng1,1.5,2,3\ng2,4,NA,6\n"
CALLS = "marker\ta\tb\tc\nm1\tAA\tAB\tBB\nm2\tAB\tAB\t-\n"
VCF = (
    '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n"
    "1\t5\t.\tA\tC,G\t.\t.\t.\tGT\t0/1\t2|2\n1\t9\tv\tA\tC\t.\t.\t.\tGT\t0/1\t./.\n"
)
GEO = (
    '!Series_title\t"x"\n!Sample_geo_accession\t"a"\t"b"\n!Sample_characteristics_ch1\t"age: 1"\t"age: 2"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"a"\t"b"\n"g1"\t1\t2\n!series_matrix_table_end\n'
)
FILES = {
    "matrix": ("expression", MATRIX),
    "calls": ("genotypes", CALLS),
    "raw": ("genotypes", "FID IID PAT MAT SEX PHENOTYPE m1_A m2_C\nf a 0 0 1 2 0 1\nf b 0 0 2 1 2 NA\n"),
    "vcf": ("genotypes", VCF),
    "markers": ("markers", "marker,chr,cm,bp\nm1,1,0.5,100\nm2,X,2,300\n"),
    "genes": ("genes", "gene,chr,start,end\ng1,1,5,100\ng2,X,400,300\n"),
    "gtf": (
        "genes",
        '1\ts\tgene\t5\t9\t.\t+\t.\tgene_id "g1";\n1\ts\tgene\t15\t19\t.\t-\t.\tgene_id "g2";\n',
    ),
    "covariates": ("covariates", "id,sex,age\na,f,3\nb,m,4\nc,m,NA\n"),
    "bed": ("expression", "#chr\tstart\tend\tid\ta\tb\n1\t4\t5\tg1\t1\t2\n1\t6\t7\tg2\t1\t3\n"),
    "gct": ("expression", "#1.3\n1\t2\t1\t1\nid\tsymbol\ta\tb\ndose\tna\t1\t2\ng1\tX\t3\t4\n"),
    "geo": ("expression", GEO),
    "csv": ("cross_file", "y,sex,m1,m2\n,,1,X\n,,0,5\n1.5,0,A,H\n2,1,H,B\n-,1,B,A\n"),
    "csvr": ("cross_file", "y,,,1.5,2,-\nid,,,a,b,c\nm1,1,0,A,H,B\nm2,1,5,H,B,A\n"),
    "control": (
        "cross_file",
        "crosstype: f2\ngeno: calls\ngeno_transposed: true\ngenotypes:\n  AA: 1\n  AB: 2\n",
    ),
}
INSERTED = st.sampled_from(["", "", "\n", "\t", ",", " ", '"', "#", "-", "0", "x", ":", "\0"])
EDITS = st.lists(
    st.tuples(st.integers(0, 10_000), st.sampled_from([0, 1, 1, 2, 5, 12, 999]), INSERTED), max_size=3
)


@pytest.mark.parametrize("form", FILES)
@settings(max_examples=30, deadline=None, derandomize=True)
@given(edits=EDITS)
def test_damage_never_gives_a_traceback(form, edits):
    role, text = FILES[form]
    for position, length, inserted in edits:
        position %= len(text) + 1
        text = text[:position] + inserted + text[position + length :]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in (("matrix", MATRIX), ("calls", CALLS), ("damaged", text)):
            (folder / file).write_text(content)
        files = {role: folder / "damaged"}
        if role in ("markers", "genes", "covariates"):
            files |= {"genotypes": folder / "calls", "expression": folder / "matrix"}
        with contextlib.suppress(InputError) if edits else contextlib.nullcontext():
            study = import_study(folder / "study", **files)
            assert study.samples.is_unique
            for matrix, labels in ((study.genotypes, study.markers), (study.expression, study.genes)):
                assert matrix is None or matrix.shape == (len(labels), len(study.samples))
