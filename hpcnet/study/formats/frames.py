"""Matrices whose cells have types: DataFrames, xarray arrays and Parquet files."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.errors import InputError
from hpcnet.study.labels import CHROM
from hpcnet.study.layout import ID_NAMES, edge_columns, label_columns, with_labels
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import BLOCK_VALUES, Matrix, Reading
from hpcnet.study.spool import CellSpool
from hpcnet.study.tables import as_text, has_labels, plain, text_frame
from hpcnet.study.text import File

MAX_CODES = 12  # a column with more distinct words is not genotypes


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
    for front, values in _split(iter(pieces), reading):
        columns = as_text(values.columns)
        if columns.empty:
            break

        def place(index: int, front: pd.DataFrame = front, columns: pd.Index = columns) -> str:
            row, column = divmod(index, len(columns))
            return f"{name}, row {front.iloc[row, 0]!r}, column {columns[column]!r}"

        spool.append(_cells(values), len(columns), place)
        fronts.append(front)
        check_limit(name, reading.kind, len(front) * (len(fronts) - 1))
    if not fronts:
        raise InputError(f"{name} has no values. Give it one row a marker or gene and one column a sample.")
    front = text_frame(pd.concat(fronts, ignore_index=True))
    front.attrs["name"] = name
    matrix = spool.matrix(name, pd.Index(front.iloc[:, 0]), columns, front.columns[0])
    return with_labels(matrix, front, reading.genotypes)


def _split(pieces: Iterator[pd.DataFrame], reading: Reading) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each piece's IDs and labels, and its values. The first piece decides which are which."""
    if (first := next(pieces, None)) is None:
        return
    has_id_column = _has_id_column(first)
    labels = None
    for piece in chain([first], pieces):
        if has_id_column:
            piece = piece.iloc[:, 1:].set_axis(pd.Index(piece.iloc[:, 0]))
        labels = labels or _label_columns(piece, reading)
        beside = sorted(column - 1 for column in labels if column)
        front = piece.iloc[:, beside].reset_index(names=str(piece.index.name or ""), allow_duplicates=True)
        values = piece.iloc[:, np.delete(np.arange(piece.shape[1]), beside)] if beside else piece
        yield front.iloc[:, [sorted({0, *labels}).index(column) for column in labels]], values


def _has_id_column(piece: pd.DataFrame) -> bool:
    """Whether the index only numbers the rows, and the first column names them."""
    if has_labels(piece) or piece.shape[1] < 2:
        return False
    first = piece.iloc[:, 0]
    is_text = first.dtype.kind not in "fiub" and first.nunique() > min(MAX_CODES, len(first) - 1)
    return is_text or plain(first.name) in ID_NAMES | {*CHROM}


def _label_columns(piece: pd.DataFrame, reading: Reading) -> list[int]:
    """The index counts as column 0."""
    header = [str(piece.index.name or ""), *map(str, piece.columns)]
    top = piece.iloc[:20, [column - 1 for column in edge_columns(len(header))[1:]]]
    first_rows = [list(map(str, (index, *row))) for index, row in zip(top.index, top.to_numpy(), strict=True)]
    return label_columns(header, first_rows, reading)


def _cells(values: pd.DataFrame) -> pa.Array:
    cells = values.to_numpy()
    if cells.dtype.kind in "fiub":
        return pa.array(cells.astype(np.promote_types(cells.dtype, np.float32), order="C").ravel())
    return pa.array(as_text(cells.ravel()).to_numpy(), pa.string())
