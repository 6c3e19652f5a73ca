"""R/qtl's csv, csvr, csvs and csvsr layouts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.formats.cross import Cross, directions, sexes
from hpcnet.study.formats.plain import read_cells
from hpcnet.study.joining import check_ids
from hpcnet.study.labels import marker_labels
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.sample_tables import indexed, transposed
from hpcnet.study.tables import SAMPLE_HEADERS, find_column, frame_of, plain
from hpcnet.study.text import File, TextTable, is_number, open_table, split_cells
from hpcnet.study.variables import typed

ID_NAMES = ("id", *SAMPLE_HEADERS)


def is_rqtl(file: File) -> bool:
    """Phenotypes come first, and have nothing in the row (or column) of chromosomes."""
    table = open_table(file)
    _, second = next(table.lines, (0, "x"))
    below = split_cells(second, table.separator)
    return (
        len(table.header) > 2
        and bool(table.header[0])
        and (not table.header[1] or (not below[0] and bool(below[: len(table.header)][-1])))
    )


def read_rqtl(file: File, reading: Reading, missing: Sequence[str]) -> Cross:
    if not is_rqtl(file):
        raise InputError(
            f"{file} is not an R/qtl cross: below the names of the markers there must be a row of "
            "chromosomes, empty under the phenotypes. Give the genotype file of a csvs pair, or an R/qtl2 "
            "yaml, json or zip."
        )
    table = open_table(file)
    genotypes, phenotypes, markers = (_read_by_sample if table.header[1] else _read_rotated)(table, reading)
    markers.attrs["name"] = phenotypes.attrs["name"] = table.name
    phenotypes = _with_ids(phenotypes)
    labels = marker_labels(markers, 0)
    genotypes = replace(
        genotypes, ids=labels.index, samples=phenotypes.index, labels=labels, read_columns=None
    )
    return with_phenotypes(Cross(genotypes), phenotypes, missing)


def read_rqtl_phenotypes(file: File) -> pd.DataFrame | None:
    """The phenotype file of a csvs or csvsr pair, as text; None if nothing in it is called id."""
    table = open_table(file)
    if any(plain(cell) in ID_NAMES for cell in table.header[1:]):
        return _with_ids(frame_of(table))
    frame = frame_of(table)
    if any(plain(cell) in ID_NAMES for cell in frame.iloc[:, 0]):
        return _with_ids(transposed(frame))
    return None


def with_phenotypes(cross: Cross, table: pd.DataFrame, missing: Sequence[str]) -> Cross:
    """sex and pgm (the paternal grandmother) describe the X chromosome, and are not phenotypes."""
    info = pd.DataFrame(index=table.index)
    if (sex := find_column(table, ["sex"])) is not None:
        info["sex"] = sexes(table.iloc[:, sex], table.attrs["name"])
        table = table.assign(**{table.columns[sex]: info["sex"].fillna("")})
    if (pgm := find_column(table, ["pgm"])) is not None:
        info["cross_direction"] = directions(table.iloc[:, pgm], table.attrs["name"])
        table = table.drop(columns=table.columns[pgm])
    genotypes = replace(cross.genotypes, sample_info=info) if info.shape[1] else cross.genotypes
    return replace(cross, genotypes=genotypes, phenotypes=typed(table, missing) if table.shape[1] else None)


def _with_ids(table: pd.DataFrame) -> pd.DataFrame:
    """Without a column of IDs, R/qtl numbers the samples."""
    column = find_column(table, ID_NAMES)
    if column is not None and (plain(table.columns[column]) == "id" or table.iloc[:, column].is_unique):
        return indexed(table, column)
    check_ids(table.columns, "phenotype", table.attrs["name"])
    return table.set_axis(pd.Index([str(i + 1) for i in range(len(table))], name="sample"))


def _read_by_sample(table: TextTable, reading: Reading) -> tuple[Matrix, pd.DataFrame, pd.DataFrame]:
    top = list(islice(table.lines, 2))
    rows = [table.cells(line) for line in top]
    leading = next(i for i, cell in enumerate(rows[0]) if cell)
    columns = {"marker": table.header, "chrom": rows[0]}
    has_positions = len(rows) == 2 and not any(rows[1][:leading]) and any(map(is_number, rows[1][leading:]))
    if has_positions:
        columns["cm"] = rows[1]
    markers = pd.DataFrame(columns).iloc[leading:].rename_axis("column").rename(index=lambda i: i + 1)
    body = replace(table, lines=chain(top[1 + has_positions :], table.lines))
    cells, phenotypes = read_cells(body, reading, leading)
    return cells.transposed(), phenotypes, markers


def _read_rotated(table: TextTable, reading: Reading) -> tuple[Matrix, pd.DataFrame, pd.DataFrame]:
    rows = [table.header]
    for line in table.lines:
        cells = table.cells(line)
        if cells[1]:
            break
        rows.append(cells)
    else:
        raise InputError(f"{table.name} has no markers: no row has a chromosome in its second column.")
    leading = 2 if any(row[2] for row in rows) else 3
    header = ["marker", "chrom", "cm"][:leading] + [
        f"sample {i + 1}" for i in range(len(table.header) - leading)
    ]
    genotypes, markers = read_cells(
        replace(table, header=header, lines=chain([line], table.lines)), reading, leading
    )
    phenotypes = pd.DataFrame([row[leading:] for row in rows], index=[row[0] for row in rows], dtype=object).T
    return genotypes, phenotypes, markers
