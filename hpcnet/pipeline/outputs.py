"""Result tables and documents, in a form that is the same in memory and read back from a file."""

import functools
import hashlib
import json
import math
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hpcnet.errors import InputError
from hpcnet.files import replacing

TEXT = "text"


def plain_table(table: pd.DataFrame) -> pd.DataFrame:
    """Every column as numbers, flags or text, with "" for missing text; the index is dropped."""
    table = table.reset_index(drop=True)
    table.attrs, table.columns = {}, [str(name) for name in table.columns]
    for name, kind in column_types(table).items():
        if kind == TEXT and (plain := _plain_column(column := table[name])) is not column:
            table[name] = plain
    return table


def _plain_column(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column.dtype) or (column.dtype == "str" and not column.hasnans):
        return column
    if pd.api.types.infer_dtype(column) == "boolean":
        return column.astype("boolean")
    return column.astype("string").fillna("").astype(str)


def column_types(table: pd.DataFrame) -> dict[str, str]:
    return dict(zip(table.columns.tolist(), map(_type_name, table.dtypes.tolist()), strict=True))


@functools.lru_cache
def _type_name(kind: Any) -> str:
    return str(kind) if pd.api.types.is_numeric_dtype(kind) else TEXT


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write a table whole or not at all. Flags are `true` and `false`, and a missing value is empty."""
    columns = pa.Table.from_pandas(plain_table(table), preserve_index=False)
    with replacing(path) as partial:
        try:
            _write_arrow(partial, columns, "none")
        except pa.ArrowInvalid:  # some text holds a tab, a quote or a line break
            _write_arrow(partial, columns, "needed")


def _write_arrow(path: Path, columns: pa.Table, quoting: str) -> None:
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style=quoting, quoting_header=quoting)
    with path.open("wb") as file:
        pyarrow.csv.write_csv(columns, file, options)


def read_tsv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    """Read what `write_tsv` wrote. IDs such as 007 and NA stay text."""
    layout = pyarrow.csv.ParseOptions(
        delimiter="\t", newlines_in_values=True, ignore_empty_lines=len(types) > 1
    )
    cells = pyarrow.csv.ConvertOptions(
        column_types={name: "string" if kind == TEXT else kind.lower() for name, kind in types.items()},
        null_values=[""],
        include_columns=list(types),
    )
    try:
        table = pyarrow.csv.read_csv(path, parse_options=layout, convert_options=cells).to_pandas()
        return table.astype({name: kind for name, kind in types.items() if kind != TEXT})
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is not as it was written ({error}). Run its command again.") from None


def plain_json(value: Any) -> Any:
    """`value` as JSON would give it back. NaN and infinity become None, and a table its fingerprint."""
    if isinstance(value, pd.DataFrame):
        return {"rows": len(value), "fingerprint": digest(pd.util.hash_pandas_object(value, index=False))}
    if isinstance(value, np.generic | np.ndarray | pd.Series | pd.Index):
        return plain_json(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain_json(value), sort_keys=True).encode()).hexdigest()[:16]
