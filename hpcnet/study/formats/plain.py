"""Matrices in delimited text: a header of IDs, and rows that start with an ID and perhaps a few labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from operator import itemgetter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpcnet.errors import InputError
from hpcnet.study.layout import ID_NAMES, edge_columns, label_columns, with_labels
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import BLOCK_VALUES, Matrix, Reading
from hpcnet.study.spool import CellSpool
from hpcnet.study.tables import GENE_HEADERS, MARKER_HEADERS, plain
from hpcnet.study.text import Line, TextTable, examples, is_number, join_cells

_SIMPLE_CELL = re.compile(r'"[^"]*"|[^"]*')


def read_plain(table: TextTable, reading: Reading) -> Matrix:
    width = len(table.header)
    # Unless the first cell says what the rows are, the columns may be markers or genes.
    has_samples_across = plain(table.header[0]) in GENE_HEADERS + MARKER_HEADERS
    check_limit(table.name, "samples" if has_samples_across else reading.kind, width - 1)
    top = list(islice(table.lines, max(2, min(20, 100_000 // width))))
    edges = edge_columns(width)
    first_rows = [[row[column] for column in edges] for row in (table.cells(line) for line in top)]
    labels = label_columns(table.header, first_rows, reading)
    if first_rows and _continues(table.header, first_rows[0][0]):
        raise _no_header(table)
    table = replace(table, lines=chain(top, table.lines))
    if max(labels) >= len(labels):
        table = _reordered(table, labels + sorted(set(range(width)) - set(labels)))
        labels = list(range(len(labels)))
    matrix, front = read_cells(table, reading, len(labels))
    front = front.iloc[:, labels]
    _check_rows(front, table.name)
    matrix = replace(matrix, ids=pd.Index(front.iloc[:, 0]), corner=front.columns[0])
    return with_labels(matrix, front, reading.genotypes)


def _check_rows(front: pd.DataFrame, name: str) -> None:
    ids, corner = front.iloc[:, 0], front.columns[0]
    if plain(corner) in ID_NAMES and (repeated := ids == corner).any():
        raise InputError(
            f"{name}, line {repeated.idxmax()}: the header ({corner!r}) comes again. Remove the line, once "
            "you have checked that the columns below it are in the same order."
        )
    if front.shape[1] == 1 and (unnamed := ids == "").any():
        raise InputError(f"{name}, line {unnamed.idxmax()}: the row has no ID. Give it one, or remove it.")


def _reordered(table: TextTable, order: list[int]) -> TextTable:
    pick = itemgetter(*order)
    lines = ((number, join_cells(pick(cells))) for number, cells in table.rows())
    return replace(table, separator="\t", header=list(pick(table.header)), lines=lines)


def read_cells(table: TextTable, reading: Reading, leading: int) -> tuple[Matrix, pd.DataFrame]:
    """The values, with the first column as their IDs, and the leading columns as text."""
    columns = table.header[leading:]
    if not columns:
        raise InputError(
            f"{table.name}, line {table.header_line}: the header has no columns of values. Separate the "
            "cells with tabs, commas, semicolons or spaces."
        )
    if len(set(columns)) < len(columns) / 2 or sum(map(_is_measurement, columns)) > 0.9 * len(columns):
        raise _no_header(table)
    spool = CellSpool(reading)
    numbers: list[int] = []
    fronts: list[list[str]] = []
    for block in _blocks(table.lines, max(1, BLOCK_VALUES // len(columns))):
        front, cells = _split_block(table, block, leading)

        def place(index: int, block: list[Line] = block, front: list[list[str]] = front) -> str:
            row, column = divmod(index, len(columns))
            return f"{table.name}, line {block[row][0]} ({front[row][0]}), column {columns[column]!r}"

        spool.append(cells, len(columns), place)
        numbers += [number for number, _ in block]
        fronts += front
        check_limit(table.name, reading.kind, len(fronts))
    if not fronts:
        raise InputError(f"{table.name} has a header but no rows of values. Check that the file is whole.")
    frame = pd.DataFrame(
        fronts, index=pd.Index(numbers, name="line"), columns=table.header[:leading], dtype=str
    )
    frame.attrs["name"] = table.name
    return spool.matrix(table.name, pd.Index(frame.iloc[:, 0]), pd.Index(columns), table.header[0]), frame


def _blocks(lines: Iterator[Line], size: int) -> Iterator[list[Line]]:
    while block := list(islice(lines, size)):
        yield block


def _split_block(table: TextTable, block: list[Line], leading: int) -> tuple[list[list[str]], pa.Array]:
    """Each line's leading cells, and the other cells of all lines as one array.

    Arrow's table reader pays for every column of every block. Splitting into one long column costs the same
    for any shape, and leaves the values in the order in which they are stored.
    """
    separator, width = table.separator, len(table.header) - leading
    fronts, bodies = [], []
    for _, line in block:
        front, body = _split_front(line, separator, leading)
        fronts.append(front)
        bodies.append(body)
    rows = pc.split_pattern(pa.array(bodies, pa.string()), separator)
    uneven = np.flatnonzero(np.diff(rows.offsets.to_numpy()) != width)
    if len(uneven) == 0 and not any('"' in body for body in bodies):
        return fronts, rows.flatten()
    cells = [table.cells(line) for line in block]
    return [row[:leading] for row in cells], pa.array([row[leading:] for row in cells]).flatten()


def _split_front(line: str, separator: str, leading: int) -> tuple[list[str], str]:
    """A body that still holds a quote sends the block to the careful splitter."""
    if separator == " " and ("  " in line or "\t" in line or line[0] == " " or line[-1] == " "):
        line = " ".join(line.split())
    *front, body = line.split(separator, leading)
    cells = [cell.strip() for cell in front]
    if line.find('"', 0, len(line) - len(body)) >= 0:
        if not all(_SIMPLE_CELL.fullmatch(cell) for cell in cells):
            return cells, '"'
        cells = [cell.strip('"').strip() for cell in cells]
    return (cells, body) if len(cells) == leading else (cells, '"')


def _no_header(table: TextTable) -> InputError:
    return InputError(
        f"{table.name}, line {table.header_line}: {examples(table.header[1:])} are values or repeated IDs. "
        "Start the file with a header of distinct sample IDs."
    )


def _continues(header: list[str], next_id: str) -> bool:
    """Whether a first line of numbers starts with an ID like the next line's, as gene1 and gene2 are."""
    first, second = (re.sub(r"\d+", "0", cell) for cell in (header[0], next_id))
    return first == second and "0" in first and all(map(is_number, header[1:]))


def _is_measurement(cell: str) -> bool:
    """IDs may be numbers, even such as 12.1, but hardly negative ones or ones with many decimals."""
    return re.search(r"[.,]\d\d|^-", cell) is not None and is_number(cell)
