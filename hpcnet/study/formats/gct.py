"""GCT 1.2 and 1.3 expression files, and the CLS files that hold their samples' classes."""

import re
from dataclasses import replace
from itertools import islice

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.formats.plain import read_cells
from hpcnet.study.labels import gene_labels
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.sample_tables import indexed, transposed
from hpcnet.study.tables import frame_of
from hpcnet.study.text import File, open_table, read_lines
from hpcnet.study.variables import typed

MAGIC = (b"#1.2", b"#1.3")


def read_gct(file: File, reading: Reading) -> Matrix:
    lines = read_lines(file)
    sizes = [int(size) for _, line in islice(lines, 1, 2) for size in re.findall(r"\d+", line)]
    if len(sizes) not in (2, 4):
        raise InputError(
            f"{file}, line 2: a GCT file states its numbers of rows and columns here. Correct it."
        )
    rows, columns, row_fields, column_fields = sizes if len(sizes) == 4 else (*sizes, 1, 0)
    table = open_table(file, lines)
    described = frame_of(replace(table, lines=islice(table.lines, column_fields))) if column_fields else None
    matrix, front = read_cells(table, reading, 1 + row_fields)
    if (len(matrix.ids), len(matrix.samples)) != (rows, columns):
        raise InputError(
            f"{file}, line 2: {rows:,} rows and {columns:,} samples are stated, but the file has "
            f"{len(matrix.ids):,} and {len(matrix.samples):,}. Check that it is whole, or correct the line."
        )
    names = {"description": "name"} if len(sizes) == 2 else {"pr_gene_symbol": "symbol"}
    labels = gene_labels(front.rename(columns=lambda column: names.get(column.lower(), column)), 0)
    traits = None
    if described is not None:
        by_sample = transposed(described.iloc[:, [0, *range(1 + row_fields, described.shape[1])]])
        traits = typed(indexed(by_sample, 0), ["-666"], strict=False)
    return replace(matrix, read_columns=None, labels=None if reading.genotypes else labels, traits=traits)


def read_cls(file: File, expression: Matrix | None) -> pd.DataFrame:
    """The format has no sample IDs: its classes follow the columns of the expression file."""
    words = [line.lstrip("#").split() for _, line in read_lines(file)]
    if len(words) != 3 or expression is None or len(words[2]) != len(expression.samples):
        raise InputError(
            f"{file}: a CLS file has three lines, the last with one class for each column of the expression "
            "file. Give it with its GCT file, or give a table of sample IDs and classes."
        )
    _, names, classes = words
    if not set(classes) <= set(names):
        numbered = set(classes) <= set(map(str, range(len(names))))
        order = sorted(set(classes), key=int) if numbered else list(dict.fromkeys(classes))
        classes = [dict(zip(order, names, strict=False)).get(label, label) for label in classes]
    table = pd.DataFrame({"sample": expression.samples, "class": classes})
    table.attrs["name"] = str(file)
    return table
