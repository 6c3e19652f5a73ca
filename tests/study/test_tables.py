import csv
import gzip
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcnet import InputError
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.given_eqtls import read_eqtls
from hpcnet.study.cells import parse_numbers
from hpcnet.study.formats.detect import read_matrix
from hpcnet.study.matrix import Reading
from hpcnet.study.tables import read_ids, read_table

from .helpers import SAMPLES, assert_same, dropped, expression, f2, values

CLEAN = expression().rename_axis("gene")
CSV, TSV = CLEAN.to_csv(), CLEAN.to_csv(sep="\t")
SAVED = {
    "semicolons and decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "aligned with spaces": CLEAN.rename_axis(None).to_string(),
    "all quoted": CLEAN.to_csv(quoting=csv.QUOTE_ALL),
    "from R": TSV.removeprefix("gene\t"),
    "row numbers": CLEAN.reset_index().to_csv(),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "title": "Liver, 2021\n\n" + CSV,
    "padded title": "Liver" + "," * 8 + "\n" + "," * 8 + "\n" + CSV,
    "comments": "# made by a script, version 2\n#" + TSV,
    "declared separator": "sep=;\n" + CSV.replace(",", ";"),
    "empty rows": CSV.replace("\ng2", "\n\n,,,,,,,,\ng2") + "\n \n",
    "trailing separators": CSV.replace("\n", ",,\n"),
    "padded cells": CSV.replace(",", " , "),
    "gzip": gzip.compress(CSV.encode()),
    "notes": CLEAN.assign(notes='two\nlines, "quoted"').to_csv(),
    "IDs last": CLEAN.reset_index().iloc[:, [*range(1, 9), 0]].to_csv(index=False),
    "totals": pd.concat([CLEAN, CLEAN.sum().to_frame("Total").T]).to_csv(),
    "totals with a gap": pd.concat([CLEAN, CLEAN.sum()[1:].to_frame("Total").T]).to_csv(),
    "means": CLEAN.assign(Mean=CLEAN.mean(axis=1)).to_csv(),
    "one sample a row": CLEAN.T.rename_axis("sample").to_csv(),
}
REFUSED = {
    "not UTF-8": CSV.encode("utf-16"),
    "byte 0xe9": CSV.replace("g1", "gé").encode("cp1252"),
    "cannot be read": gzip.compress(CSV.encode())[:-20],
    r"line 5 \('g3'\): 8 cells": CSV.rpartition(",")[0],
    r"line 3 \(g1\), column 's0': 'high' is not a number": CSV.replace("g1,7.3", "g1,high"),
    "infinite": CSV.replace("g1,7.3", "g1,-Inf"),
    "no rows": CSV.partition("\n")[0],
    "no table": "",
    "header of distinct sample IDs": CSV.partition("\n")[2].replace(",", "1,"),
    "5, 7, 9 are values": "g1,5,7,9\ng2,6,8,1\n",
    "header lacks a cell": CSV.replace(",s7", ""),
    "line 3: the header .* comes again": "gene,1,2\ng1,5,6\ngene,2,1\ng2,7,8\n",
    "line 3: the row has no ID": CSV.replace("g1", ""),
    "never closed": CSV.replace("g1", '"g1'),
    "'g1' is repeated": CSV.replace("g2", "g1"),
    "'s1' is repeated": CSV.replace("s2", "s1"),
    "may be a decimal mark or a thousands": "gene\ta\tb\ng1\t1,234\t12\n",
    "one decimal mark": "gene\ta\tb\ng1\t1,2\t1.25\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_values(load, write, form):
    assert_same(values(load(expression=write(SAVED[form]))), CLEAN)


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_table_is_refused_with_its_cause(load, write, tmp_path, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(expression=write(REFUSED[message]))
    assert "table.txt" in str(refusal.value)
    assert [entry.name for entry in tmp_path.iterdir()] == ["table.txt"]


def test_typed_sources_give_the_same_values(load, tmp_path):
    CLEAN.to_parquet(tmp_path / "indexed")
    CLEAN.reset_index().to_parquet(tmp_path / "flat")
    CLEAN.to_excel(tmp_path / "book.xlsx", startrow=2, startcol=1)
    array = xarray.DataArray(CLEAN.T, dims=("sample", "gene"))
    for source in (
        tmp_path / "indexed",
        tmp_path / "flat",
        tmp_path / "book.xlsx",
        CLEAN.reset_index(),
        array,
    ):
        assert_same(values(load(expression=source)), CLEAN)


def test_a_workbook_with_two_tables_is_refused(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="liver")
        CLEAN.to_excel(book, sheet_name="brain")
    with pytest.raises(InputError, match="liver, brain"):
        load(expression=tmp_path / "book.xlsx")


def test_labels_beside_the_values_are_not_samples(load, write):
    table = "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\ng1\tchr1;chr1\t10;50\t20;90\t-;-\t52\t3\t4\n"
    study = load(expression=write(table + "__no_feature\tNA\tNA\tNA\tNA\tNA\t7\t8\n"))
    assert values(study).to_dict("index") == {"g1": {"a": 3, "b": 4}}
    assert list(study.genes.loc["g1"][:4]) == ["1", 10, 90, "-"]
    assert list(dropped(study.dropped)) == ["__no_feature"]


def test_codes_for_missing_measurements(load):
    table = CLEAN.copy()
    table.iloc[1, 2] = -999
    assert values(load(expression=table)).isna().to_numpy().nonzero() == ([1], [2])
    table.iloc[1, 2:4] = -999, -99
    assert values(load(expression=table)).isna().to_numpy().sum() == 2
    table.iloc[1, 2:4] = 0, 8
    assert values(load(expression=table, missing_value=0)).isna().to_numpy().nonzero() == ([1], [2])
    table.iloc[1, 2:4] = -9, -6.5
    assert_same(values(load(expression=table)), table)
    table.iloc[2, :2] = -9
    assert_same(values(load(expression=table)), table.replace(-9, np.nan))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "0,125"], [1234.5, 0.125]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234", "\N{MINUS SIGN}1,5E-2", " n/a "], [1234, -0.015, np.nan]),
        (["1.234", "+2"], [1.234, 2]),
    ],
)
def test_numbers_in_other_spellings(cells, numbers):
    np.testing.assert_array_equal(parse_numbers(pa.array(cells), str), numbers)


def test_columns_by_name_or_by_position(write):
    columns, weight = {"source": ["from"], "target": ["to"]}, {"weight": []}
    for text in ("Weight,TO,From\n2,b,01\n,c,b\n", "01 b 2\nb c NA\n"):
        table = read_table(write(text), columns, weight, numeric=["weight"])
        assert table.fillna(0).to_numpy().tolist() == [["01", "b", 2], ["b", "c", 0]]
    assert len(read_table(write("a\tb\nc\td\n"), columns, known=["a"])) == 2
    assert len(read_table(write("tf\tgene\nc\td\n"), columns, known=["c"])) == 1
    with pytest.raises(InputError, match="no column 'target'"):
        read_table(write("from,into\na,b\n"), columns)
    with pytest.raises(InputError, match=r"line 3 .* no target"):
        read_table(write("from,to\na,b\nc,\n"), columns)


@pytest.mark.parametrize(
    "text",
    [
        ",0\n0,01\n1,b",
        '"","x"\n"1","01"\n"2","b"',
        '"x"\n"1" "01"\n"2" "b"',
        "01\nb\n",
        "gene\n01\n\nb\n01",
        "My list\nGene ID\n01\nb",
        "01, b",
        "01\t3\nb\t4",
        "FID IID\nf 01\nf b",
    ],
)
def test_lists_of_ids(write, text):
    assert read_ids(write(text)) == ["01", "b"]


def test_lists_whose_lines_have_several_words(write):
    assert read_ids(write("liver 1\nliver 2\n")) == ["liver 1", "liver 2"]
    with pytest.raises(InputError, match="one ID a line"):
        read_ids(write("a,b,c\nd,e,f\n"))


def test_the_first_row_of_a_side_file_is_not_lost(load, write):
    edges = read_edges(write("A\tB\trequired\nC\tD\tfavoured\t5\n"), needed=["kind"], numbers=["weight"])
    assert edges.fillna(0).to_numpy().tolist() == [["A", "B", "required", 0], ["C", "D", "favoured", 5]]
    study = load(genotypes=f2(8), expression=CLEAN, genes=write("gene,name\ng0,Leu2\n"), cross="population")
    assert read_eqtls(write("LEU2 m1\ng2 m3\n"), study).to_numpy().tolist() == [["g0", "m1"], ["g2", "m3"]]


IDS = st.text("abXY019-_.é,;'\" #/", min_size=1, max_size=6).map(lambda text: "i" + " ".join(text.split()))
NUMBERS = st.one_of(st.floats(-1e6, 1e6, width=32), st.just(np.nan))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    ids=st.lists(IDS, min_size=2, max_size=6, unique=True),
    data=st.data(),
    separator=st.sampled_from("\t,;"),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    missing=st.sampled_from(["", "NA", "NaN", "."]),
    title=st.booleans(),
)
def test_whatever_the_csv_module_writes_is_read_back(ids, data, separator, end, quoting, missing, title):
    rows = [data.draw(st.lists(NUMBERS, min_size=4, max_size=4)) for _ in ids]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([["Results"], []] * title + [["gene", *SAMPLES[:4]]])
    writer.writerows(
        [name, *(missing if np.isnan(x) else x for x in row)] for name, row in zip(ids, rows, strict=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(text.getvalue().encode())
        matrix = read_matrix(path, Reading(Path(folder), genotypes=False))
    assert (list(matrix.ids), list(matrix.samples)) == (ids, SAMPLES[:4])
    np.testing.assert_array_equal(matrix.read(np.arange(len(ids))), np.float32(rows))
