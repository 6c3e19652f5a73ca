import numpy as np
import pandas as pd
import pytest

from hpcnet import InputError

from .helpers import SAMPLES, assert_same, calls, dropped, expression, f2, values

GENOTYPES = f2(8).iloc[::30]


def genes(chromosomes, start=(10, 20, 30, 40)):
    return pd.DataFrame(
        {"gene": expression().index, "chr": chromosomes, "start": start, "end": 25 + np.arange(4) * 10}
    )


@pytest.mark.parametrize("turn_genotypes", [False, True])
@pytest.mark.parametrize("turn_expression", [False, True])
def test_samples_are_joined_by_id_whichever_way_the_tables_lie(load, turn_genotypes, turn_expression):
    measured = expression().assign(extra=1.0).iloc[:, :0:-1]
    study = load(
        genotypes=GENOTYPES.T if turn_genotypes else GENOTYPES,
        expression=measured.T if turn_expression else measured,
    )
    assert_same(calls(study), GENOTYPES.iloc[:, 1:])
    assert_same(values(study), expression().iloc[:, 1:])
    assert dropped(study.dropped) == {"s0": "no expression", "extra": "no genotypes"}


def test_ids_that_look_like_numbers_stay_text(load, write):
    text = "gene,01005,1005,1e3,NA\n007,1,2,3,4\n7,5,6,7,8\n"
    study = load(expression=write(text), traits=write("id,y\n1005,2\nNA,4\n01005,1\n1e3,3\n", "traits"))
    assert (list(study.samples), list(study.genes.index)) == (["01005", "1005", "1e3", "NA"], ["007", "7"])
    assert list(study.traits["y"]) == [1, 2, 3, 4]


def test_ids_that_a_spreadsheet_or_r_respelled_are_not_lost(load, write, caplog):
    study = load(
        expression=write("gene,01005,12006,a-1\ng,1,2,3\n"),
        traits=write("id,y\n12006,2\n1005,1\nA.1,3\n", "traits"),
    )
    assert list(study.traits["y"]) == [1, 2, 3]
    assert "spells 2 sample IDs differently" in caplog.text


def test_files_without_a_shared_sample_are_refused(load):
    with pytest.raises(InputError, match=r"s0, s1.*x0, x1.*share no sample IDs"):
        load(genotypes=GENOTYPES, expression=expression().rename(columns=lambda name: name.replace("s", "x")))


@pytest.mark.parametrize(
    "reshape",
    [
        lambda table: table,
        lambda table: table.T,
        lambda table: table.reset_index(names="mouse")[["age", "mouse", "group"]],
        lambda table: table.T.reset_index(names="variable"),
    ],
)
def test_covariates_lie_either_way(load, reshape):
    table = pd.DataFrame({"age": range(8), "group": ["old", "Old", "old", "young"] * 2}, index=SAMPLES)
    study = load(expression=expression(), covariates=reshape(table.iloc[:0:-1]))
    np.testing.assert_array_equal(study.covariates["age"], [np.nan, *range(1, 8)])
    assert list(study.covariates["group"][1:]) == list(table["group"].str.lower()[1:])


def test_row_numbers_are_not_mistaken_for_numbered_samples(load, write):
    measured = write("gene,1,2,3\ng,1,2,3\n")
    assert list(
        load(expression=measured, traits=write(",id,y\n1,3,30\n2,1,10\n3,2,20\n", "t")).traits["y"]
    ) == [10, 20, 30]
    with pytest.raises(InputError, match="both the row names and the column 'rat'"):
        load(expression=measured, traits=write(",rat,y\n1,3,30\n2,1,10\n3,2,20\n", "t"))


def test_a_word_among_a_covariates_numbers_is_refused(load):
    table = pd.DataFrame({"age": [*range(7), "unknown"]}, index=SAMPLES)
    with pytest.raises(InputError, match="sample s7, column 'age': 'unknown'"):
        load(expression=expression(), covariates=table)
    assert (
        load(expression=expression(), covariates=table, missing_value="unknown").covariates["age"].count()
        == 7
    )


def test_a_dash_is_a_class_beside_a_plus(load):
    table = pd.DataFrame({"receptor": ["+", "-"] * 4, "grade": ["low", "-"] * 4}, index=SAMPLES)
    assert list(load(expression=expression(), traits=table).traits.count()) == [8, 4]


@pytest.mark.parametrize(
    ("of_markers", "of_genes", "expected"),
    [
        (["chr1", "chr2", "chrX"], [1, "02", "x", 2.0], ["1", "2", "X", "2"]),
        ([4, 9, 10], ["chrIV", "chrIX", "chrX", "chrX"], ["4", "9", "10", "10"]),
        (["IV", "IX", "X"], [4, 9, 10, 10], ["IV", "IX", "X", "X"]),
        ([1, 22, 23], [1, 22, "X", "X"], ["1", "22", "X", "X"]),
        ([1, 19, "X"], [1, 19, 20, 20], ["1", "19", "X", "X"]),
        ([0, 1, 2], [0, 1, 2, 2], ["0", "1", "2", "2"]),
    ],
)
def test_chromosomes_get_the_same_names(load, of_markers, of_genes, expected):
    markers = pd.DataFrame({"chrom": of_markers, "bp": 5}, index=GENOTYPES.index)
    study = load(genotypes=GENOTYPES, expression=expression(), markers=markers, genes=genes(of_genes))
    assert list(study.genes["chrom"]) == expected
    assert list(study.markers["chrom"]) == expected[:3]


def test_chromosomes_named_in_another_system_are_refused(load):
    markers = pd.DataFrame({"chrom": 1, "bp": [5, 6, 7]}, index=GENOTYPES.index)
    with pytest.raises(InputError, match="same chromosome names"):
        load(genotypes=GENOTYPES, expression=expression(), markers=markers, genes=genes("NC_000001.11"))


def test_a_start_after_the_end_means_the_minus_strand(load):
    study = load(expression=expression(), genes=genes(1, start=(10, 99, 30, 40)))
    assert study.genes[["start", "end", "strand"]][:2].to_numpy().tolist() == [[10, 25, "+"], [35, 99, "-"]]


def test_repeated_annotation_rows_must_agree(load):
    assert load(expression=expression(), genes=pd.concat([genes(1), genes(1)])).genes["start"].count() == 4
    with pytest.raises(InputError, match="g0 is repeated with different values"):
        load(expression=expression(), genes=pd.concat([genes(1), genes(2)[:1]]))


def test_misnamed_position_columns_are_refused(load):
    with pytest.raises(InputError, match="needs the columns chrom, start and end"):
        load(expression=expression(), genes=genes(1).rename(columns={"chr": "where"}))
