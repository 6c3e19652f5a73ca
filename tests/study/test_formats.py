"""Small files whose right reading is known by construction."""

import json

import cyvcf2
import numpy as np
import pytest
from bed_reader import to_bed

from hpcnet import InputError

from .helpers import assert_same, calls, dropped, expression, f2, linkage_map, values

VCF_HEADER = """##fileformat=VCFv4.2
##contig=<ID=chr1>
##contig=<ID=chr2>
##contig=<ID=chr3>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
"""


def vcf(*records, samples="a b c d"):
    lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}", *records]
    return VCF_HEADER + "".join(line.replace(" ", "\t") + "\n" for line in lines)


def geo(samples, titles, *rows):
    fields = ["!Series_title x", f"!Sample_title {titles}", f"!Sample_geo_accession {samples}"]
    fields += [
        "!Sample_characteristics_ch1 age:5 type:T age:7",
        '!Sample_characteristics_ch1 type:B "" type:T',
    ]
    lines = [*fields, "!series_matrix_table_begin", f"ID_REF {samples}", *rows, "!series_matrix_table_end"]
    return "\n".join(lines).replace(" ", "\t")


@pytest.mark.parametrize("mode", ["w", "wz", "wb"])
def test_vcf_and_bcf_calls(load, write, tmp_path, mode):
    text = vcf(
        "chr1 5 . A C . . . GT 0/0 0|1 1/1 ./.",
        "chr1 7 rs1 A C,G . . . GT 0/2 1/2 2/2 ./1",
        "chr1 9 haploid A C . . . GT 0 1 . ./1",
        "chr1 9 haploid A C . . . GT 0 1 . ./1",
    )
    reader = cyvcf2.VCF(str(write(text)))
    writer = cyvcf2.Writer(str(tmp_path / "variants"), reader, mode)
    for record in reader:
        writer.write_record(record)
    writer.close()
    study = load(genotypes=tmp_path / "variants")
    assert calls(study).T.to_dict("list") == {
        "1:5:A:C": [0, 1, 2, -1],
        "rs1:1:7:A:C": [0, 1, 0, -1],
        "rs1:1:7:A:G": [1, 1, 2, -1],
        "haploid:1:9:A:C": [0, 2, -1, -1],
    }
    assert list(study.markers["counted_allele"]) == list("CCGC")
    if mode != "w":
        with pytest.raises(InputError, match="cut short"):
            load(genotypes=write((tmp_path / "variants").read_bytes()[:-28]))


def test_vcf_dosages(load, write):
    file = write(
        vcf("chr1 5 v A C . . . GT:DS 0/0:0.25 0/1:1 1/1:1.5 ./.:.", "chr1 6 w A C . . . GT 0/0 0/1 1/1 ./.")
    )
    np.testing.assert_array_equal(load(genotypes=file).dosages(), [[0.25, 1, 1.5, np.nan], [0, 1, 2, np.nan]])
    assert list(load(genotypes=file, vcf_field="GT").genotypes[0]) == [0, 1, 2, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (vcf("chr1 5 v A C . . . GT 0/0 0/0 0/1 1/1", "chr1 6 w A C . . . GT 0/0 0/"), "line 9: 11 cells"),
        (vcf("chr1 5 v A C . . . GT 0/0 0/1", samples="a a"), "'a' is repeated"),
        (vcf("chr1 5 v A C . . . GT 0/0/1/1 0/1/1/1", samples="a b"), "diploid"),
        (vcf("undeclared 5 v A C . . . GT 0/0 x/0 0/1 1/1"), "first variant is malformed"),
        (vcf(), "no variants"),
    ],
)
def test_bad_vcf_files(load, write, text, message):
    with pytest.raises(InputError, match=message):
        load(genotypes=write(text))


def test_a_cross_in_a_vcf_is_put_in_phase(load, write):
    truth, markers = f2(), linkage_map()
    swapped = np.random.default_rng(0).random(len(truth)) < 0.3
    records = [
        f"chr{markers['chrom'][name]} {i + 1} {name} {'C A' if swapped[i] else 'A C'} . . . GT "
        + " ".join(["0/0", "0/1", "1/1"][2 - call if swapped[i] else call] for call in row)
        for i, (name, row) in enumerate(truth.iterrows())
    ]
    study = load(genotypes=write(vcf(*records, samples=" ".join(truth.columns))))
    assert study.cross == "f2"
    assert_same(calls(study), truth)
    assert set(study.markers["counted_allele"]) == {"C"}


def test_plink_filesets(load, tmp_path):
    counts = np.array([[0, 1, 2, np.nan, 1], [2, 2, 0, 1, 0]])
    people = {"fid": list("ffggg"), "iid": list("12123"), "sex": [1, 2, 0, 1, 1]}
    variants = {"sid": ["v", "w"], "chromosome": ["2", "1"], "bp_position": [5, 6], "allele_1": ["T", "G"]}
    to_bed(tmp_path / "set.bed", counts.T, people | variants, num_threads=1)
    for name in ("set", "set.bed", "set.fam"):
        study = load(genotypes=tmp_path / name)
        np.testing.assert_array_equal(study.dosages(), counts[::-1])
    assert list(study.samples) == ["f_1", "f_2", "g_1", "g_2", "g_3"]
    assert list(study.markers["counted_allele"]) == ["G", "T"]
    assert list(study.sample_info["sex"].fillna("")[:3]) == ["male", "female", ""]
    (tmp_path / "set.bim").write_text("1 v 0 5 T A\n")
    with pytest.raises(InputError, match="do not belong together"):
        load(genotypes=tmp_path / "set.bed")


def test_two_geo_series_are_joined_by_title(load, write):
    genotypes = write(
        geo("GSM1 GSM2 GSM3", "p1 p2 p3", 'SNP_A-1 "AA" "AB" "NoCall"', "SNP_A-2 BB AB AA"), "snp"
    )
    measured = write(geo("GSM6 GSM5 GSM4", "p3 p2 p1", "1007_s_at 3 null 1"), "rna")
    study = load(genotypes=genotypes, expression=measured)
    assert calls(study).to_dict("list") == {"p1": [0, 2], "p2": [1, 1], "p3": [-1, 0]}
    np.testing.assert_array_equal(study.expression[0], [1, np.nan, 3])
    assert list(study.traits["type"]) == ["B", "T", "T"]
    np.testing.assert_array_equal(study.traits["age"], [5, np.nan, 7])
    with pytest.raises(InputError, match=r"fields are: title, age, type"):
        load(expression=measured, sample_id="patient")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gtf", '#!x\nchr2\ts\tgene\t11\t90\t.\t-\t.\tgene_id "g1"; gene_name "Abc";\n'),
        ("a.gff", "##gff-version 3\n2\ts\tgene\t11\t90\t.\t-\t.\tID=gene:g1;Name=Abc\n##FASTA\n>2\nACGT\n"),
        ("b.gtf", '2\ts\texon\t50\t90\t.\t-\t.\tgene_id "g1";\n2\ts\texon\t11\t20\t.\t-\t.\tgene_id "g1";\n'),
        ("c.gtf", '2\ts\tgene\t11\t90\t.\t-\t.\tgene_id "ENSG01"; gene_name "g1";\n'),
        ("a.bed", "chr2\t10\t90\tg1\t0\t-\nchr2\t10\t90\tother\t0\t-\n"),
    ],
)
def test_gene_annotations(load, write, name, text):
    genes = load(expression=expression(), genes=write(text, name)).genes
    assert list(genes.loc["g1"][:4]) == ["2", 11, 90, "-"]
    assert list(genes["chrom"]) == ["", "2", "", ""]


def test_an_rqtl_backcross_with_males(load, write):
    rows = [
        "y,coat,Sex,pgm,m1,m2,x1",
        ",,,,1,1,X",
        ",,,,0,5,0",
        "1,tan,f,0,A,H,H",
        "2,red,m,1,H,-,B",
        "-,red,m,0,H,A,A",
    ]
    study = load(cross_file=write("\n".join(rows)))
    assert study.cross == "backcross"
    assert calls(study).T.to_dict("list") == {"m1": [0, 1, 1], "m2": [1, -1, 0], "x1": [1, 1, 0]}
    assert list(study.genes.index) == ["y"]
    assert list(study.traits["coat"]) == ["tan", "red", "red"]
    assert study.sample_info.to_numpy().tolist() == [["female", 0], ["male", 1], ["male", 0]]


def test_an_rqtl2_cross_in_several_files(load, write):
    write("id,m1\n1,N\n2,Y\n3,Y\n", "one.csv")
    write("id,m2\n3,N\n1,Y\n", "two.csv")
    write("id,2,1,4\ny,20,10,40\n", "pheno.csv")
    write("marker,chr,pos\nm1,1,2.5\nm2,1,1.5\n", "pmap.csv")
    control = {"crosstype": "riself", "geno": ["one.csv", "two.csv"], "genotypes": {"N": 1, "Y": 2}}
    control |= {"pheno": "pheno.csv", "pheno_transposed": True, "pmap": "pmap.csv"}
    study = load(cross_file=write(json.dumps(control), "cross.json"))
    assert calls(study).T.to_dict("list") == {"m2": [1, -1], "m1": [0, 1]}
    assert list(study.markers["bp"]) == [1_500_000, 2_500_000]
    assert list(values(study).loc["y"]) == [10, 20]
    assert dropped(study.dropped) == {"3": "no expression", "4": "no genotypes"}
    with pytest.raises(InputError, match="crosstype 'do'"):
        load(cross_file=write(json.dumps(control | {"crosstype": "do"}), "cross.json"))


def test_a_vcf_with_an_incomplete_header(load, write):
    text = vcf("chr9 5 . A C . . . GT:DS 0/0:0.25 0/1:1 1/1:1.75 ./.:.").replace("ID=DS", "ID=XX")
    np.testing.assert_array_equal(load(genotypes=write(text + "\n")).genotypes[0], [0.25, 1, 1.75, np.nan])


@pytest.mark.parametrize(
    ("last", "message"), [("0/x 0/0 0/0 0/0", "after chr1:5"), ("0/0 0/0 0/0 0/0 1/1", "line 10: 14 cells")]
)
def test_a_malformed_record_far_into_a_vcf(load, write, last, message):
    long = f"chr1 5 . A C . . X={'x' * 2**20} GT 0/0 0/1 1/1 0/0"
    with pytest.raises(InputError, match=message):
        load(genotypes=write(vcf(long, long, f"chr9 5 . A C . . . GT {last}")))
