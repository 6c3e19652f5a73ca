"""GEO series matrix files: expression values or genotype calls, and the samples' characteristics."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, takewhile

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.formats.plain import read_cells
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.sample_tables import indexed
from hpcnet.study.text import File, Line, TextTable, read_lines, split_cells
from hpcnet.study.variables import typed

MAGIC = (b"!Series_", b"!Sample_", b"!series_matrix")


def read_geo(file: File, reading: Reading) -> Matrix:
    lines = read_lines(file)
    traits = _read_samples(file, lines)
    rows = _table_lines(file, lines)
    header, first = next(rows, None), next(rows, None)
    if header is None or first is None:
        raise InputError(
            f"{file} has no rows of values, only descriptions of samples. GEO keeps the values of sequencing "
            "series in supplementary files: import one of those, with this file as --traits."
        )
    table = TextTable(str(file), "\t", split_cells(header[1], "\t"), header[0], chain([first], rows))
    matrix = read_cells(table, reading, 1)[0]
    known = None if traits is None else typed(indexed(traits, 0), strict=False)
    return replace(matrix, read_columns=None, traits=known)


def read_geo_samples(file: File) -> pd.DataFrame:
    """A text table of accessions, titles and characteristics."""
    table = _read_samples(file, read_lines(file))
    if table is None:
        raise InputError(f"{file} has no !Sample_geo_accession line. Download the series matrix again.")
    return table


def _read_samples(file: File, lines: Iterator[Line]) -> pd.DataFrame | None:
    columns: dict[str, dict[int, str]] = {"geo_accession": {}}
    for _, line in takewhile(lambda line: not line[1].startswith("!series_matrix_table_begin"), lines):
        field, *cells = split_cells(line, "\t")
        field = field.removeprefix("!Sample_")
        if field in ("geo_accession", "title", "source_name_ch1"):
            columns[field.removesuffix("_ch1")] = dict(enumerate(cells))
        elif field.startswith("characteristics"):
            # A sample that lacks a characteristic has its later ones moved up, so each cell names its own.
            for sample, cell in enumerate(cells):
                key, colon, value = cell.partition(":")
                key, value = (key.strip(), value.strip()) if colon else ("characteristics", cell)
                values = columns.setdefault(key + " (ch2)" * field.endswith("ch2"), {}) if cell else {}
                values[sample] = f"{values[sample]}; {value}" if sample in values else value
    if not columns["geo_accession"]:
        return None
    table = pd.DataFrame(columns, dtype=object).fillna("")
    table.attrs["name"] = str(file)
    return table


def _table_lines(file: File, lines: Iterator[Line]) -> Iterator[Line]:
    for line in lines:
        if line[1].startswith("!series_matrix_table_end"):
            return
        yield line
    raise InputError(f"{file} is cut short: it lacks !series_matrix_table_end. Download it again.")
