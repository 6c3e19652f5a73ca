"""Matrices whose cells have types: DataFrames, xarray arrays and Parquet files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.errors import InputError
from hpcnet.study.labels import leading_columns, row_labels
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import BLOCK_VALUES, CellSpool, Matrix, Reading
from hpcnet.study.tables import as_text, has_labels, text_frame
from hpcnet.study.text import File


def read_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Matrix:
    step = max(1, BLOCK_VALUES // max(1, frame.shape[1]))
    return _read_pieces((frame.iloc[i : i + step] for i in range(0, len(frame), step)), name, reading)


def read_parquet(file: File, reading: Reading) -> Matrix:
    import pyarrow.parquet

    def pieces() -> Iterator[pd.DataFrame]:
        parquet = pyarrow.parquet.ParquetFile(str(file))
        # Every batch pays for every column, so batches are larger than the blocks of other readers.
        for batch in parquet.iter_batches(max(1, 8 * BLOCK_VALUES // parquet.metadata.num_columns)):
            yield batch.to_pandas()

    try:
        return _read_pieces(pieces(), str(file), reading)
    except pa.ArrowException as error:
        raise InputError(f"{file} is a damaged Parquet file ({error}). Write it again.") from None


def _read_pieces(pieces: Iterable[pd.DataFrame], name: str, reading: Reading) -> Matrix:
    spool = CellSpool(reading)
    fronts = []
    for piece in pieces:
        front, values = _split(piece)
        columns = as_text(values.columns)
        if columns.empty:
            break

        def place(index: int, front: pd.DataFrame = front, columns: pd.Index = columns) -> str:
            row, column = divmod(index, len(columns))
            return f"{name}, row {front.iloc[row, 0]!r}, column {columns[column]!r}"

        spool.append(_cells(values), len(columns), place)
        fronts.append(front)
        check_limit(name, "markers" if reading.genotypes else "genes", len(front) * (len(fronts) - 1))
    if not fronts:
        raise InputError(f"{name} has no values. Give it one row a marker or gene and one column a sample.")
    front = text_frame(pd.concat(fronts, ignore_index=True))
    front.attrs["name"] = name
    matrix = spool.matrix(name, pd.Index(front.iloc[:, 0]), columns, front.columns[0])
    if front.shape[1] == 1:
        return matrix
    ids, labels = row_labels(front, reading.genotypes)
    return replace(matrix, ids=ids, labels=labels, read_columns=None)


def _split(piece: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The IDs and labels, and the values. IDs are in the index, or else in a first column."""
    header = [str(cell) for cell in piece.columns[:20]]
    if not has_labels(piece) and header:
        first = piece.iloc[:, 0]
        if leading_columns(header, named=True) or (first.dtype.kind not in "fiub" and first.is_unique):
            leading = leading_columns(header)
            return piece.iloc[:, :leading], piece.iloc[:, leading:]
    corner = str(piece.index.name or "")
    leading = leading_columns([corner, *header]) - 1
    front = piece.iloc[:, :leading].reset_index(names=corner, allow_duplicates=True)
    return front, piece.iloc[:, leading:]


def _cells(values: pd.DataFrame) -> pa.Array:
    cells = values.to_numpy()
    if cells.dtype.kind in "fiu":
        return pa.array(cells.astype(np.promote_types(cells.dtype, np.float32), order="C").ravel())
    return pa.array(as_text(cells.ravel()).to_numpy(), pa.string())
