"""Users' small tables and lists, from any file that holds a table or from a DataFrame."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import parse_numbers
from hpcnet.study.limits import check_limit
from hpcnet.study.text import (
    TextTable,
    all_rows,
    examples,
    existing_file,
    first_bytes,
    is_number,
    open_table,
)

log = logging.getLogger("hpcnet")

Source = Any  # a path, a DataFrame, a Series or an xarray DataArray
Aliases = Mapping[str, Sequence[str]]

SAMPLE_HEADERS = (
    "sample", "samples", "sampleid", "samplename", "iid", "individual", "individualid", "subject",
    "subjectid", "patient", "patientid", "mouse", "mouseid", "animal", "animalid",
)  # fmt: skip
GENE_HEADERS = ("gene", "genes", "geneid", "probe", "probeid", "probeset", "phenotypeid", "targetid", "pid")
MARKER_HEADERS = ("marker", "markers", "markerid", "snp", "snpid", "rsid", "rs", "variant", "variantid")
ID_HEADERS = (*SAMPLE_HEADERS, *GENE_HEADERS, *MARKER_HEADERS, "id", "ids", "idref", "name", "symbol")


def read_table(
    source: Source,
    columns: Aliases,
    optional: Aliases | None = None,
    *,
    numeric: Collection[str] = (),
    known: Collection[str] = (),
) -> pd.DataFrame:
    """A table whose cells are text ("" if empty), but for the `numeric` columns (NaN if missing).

    `columns` and `optional` map each wanted column to its other names; case and punctuation do not matter.
    Only they are returned. If the header names none of `columns`, they are the first columns, in order; the
    first row is then data if it holds a number, a `known` word or an ID that comes again below.
    """
    name, optional = source_name(source), optional or {}
    table = _without_header(source, columns, optional, known)
    if table is None:
        table = _pick_columns(text_frame(source).astype(str), columns, optional, known)
    table = _filled_rows(table, [column for column in columns if column not in numeric], name)
    for column in numeric:
        if column in table:
            table[column] = numeric_column(table[column], name)
    return table.reset_index(drop=True)


def read_ids(source: Source | Iterable[str]) -> list[str]:
    """IDs without repeats, from a list, the first column of a table, or one line of a file."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        ids = list(as_text(list(source)))
    elif isinstance(source, pd.DataFrame):
        ids = list(text_frame(source).iloc[:, 0])
    else:
        ids = _listed_ids(source)
    return [value for value in dict.fromkeys(ids) if value]


def plain(name: object) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def source_name(source: Source, role: str = "") -> str:
    if isinstance(source, pd.DataFrame | pd.Series) or hasattr(source, "dims"):
        return f"the {role} {type(source).__name__}".replace("  ", " ")
    return str(source)


def as_frame(source: Source) -> pd.DataFrame | None:
    """The source as a DataFrame if its cells have types (Python objects and Parquet), else None."""
    if hasattr(source, "dims"):
        if len(source.dims) not in ((1, 2) if hasattr(source, "ndim") else (1,)):
            raise InputError(
                f"An xarray {type(source).__name__} has the dimensions {examples(source.dims)}. Pass one "
                "DataArray of markers or genes by samples."
            )
        source = source.to_pandas()
    if isinstance(source, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(source)
        if frame.columns.nlevels > 1:
            raise InputError("A DataFrame has several levels of column names. Keep only the IDs.")
        return frame.reset_index() if frame.index.nlevels > 1 else frame
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read_bytes"):
        raise InputError(
            f"A {type(source).__name__} has no IDs to join by. Pass a path, a DataFrame or a DataArray."
        )
    if first_bytes(file := existing_file(source)) == b"PAR1":
        try:
            return pd.read_parquet(str(file))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file} is a damaged Parquet file ({error}). Write it again.") from None
    return None


def has_labels(frame: pd.DataFrame) -> bool:
    """Whether the index holds IDs, and not just row numbers."""
    return frame.index.name is not None or frame.index.dtype.kind != "i"


def as_text(values: Iterable[Any]) -> pd.Index:
    """IDs or cells as text, without padding; 7.0 is "7", and a missing value is ""."""
    cells = pd.Series(values)
    text = cells.astype(str)
    if cells.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return pd.Index(text.where(cells.notna(), "").str.strip(), dtype=str)


def text_frame(source: Source, pad: bool = True, row_numbers: bool = False) -> pd.DataFrame:
    """Every cell as text. The index holds line numbers and `attrs["name"]` the source, for messages."""
    frame = as_frame(source)
    if frame is None:
        return frame_of(open_table(existing_file(source)), pad)
    if has_labels(frame) or row_numbers:
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    table = pd.DataFrame({i: as_text(frame.iloc[:, i]) for i in range(frame.shape[1])})
    table.columns = as_text(frame.columns)
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    table.attrs["name"] = source_name(source)
    return table


def frame_of(text: TextTable, pad: bool = False) -> pd.DataFrame:
    numbers, rows = [], []
    for number, cells in text.rows(pad):
        check_limit(text.name, "rows", number)
        numbers.append(number)
        rows.append(cells)
    table = pd.DataFrame(rows, index=pd.Index(numbers, name="line"), columns=text.header, dtype=object)
    if "" in text.header:
        table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    table.attrs["name"] = text.name
    return table


def with_header(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Name the first columns of a table that has no header, and whose first row was taken for one."""
    lines = pd.Index([table.index[0] - 1 if len(table) else 1, *table.index], name="line")
    cells = np.vstack([table.columns.to_numpy(object), table.to_numpy(object)])[:, : len(names)]
    named = pd.DataFrame(cells, index=lines, columns=list(names[: cells.shape[1]]), dtype=object)
    named.attrs = table.attrs
    return named


def find_column(table: pd.DataFrame, names: Sequence[str]) -> int | None:
    """The position of the column that has the earliest of these names."""
    header = [plain(cell) for cell in table.columns]
    for name in map(plain, names):
        if header.count(name) > 1:
            raise InputError(f"{table.attrs['name']}: two columns are called {name!r}. Remove or rename one.")
        if name in header:
            return header.index(name)
    return None


def numeric_column(cells: pd.Series, name: str, missing: Sequence[str] = (), whole: bool = False) -> Array:
    def place(index: int) -> str:
        return f"{name}, {cells.index.name} {cells.index[index]}, column {cells.name!r}"

    return parse_numbers(pa.array(cells.to_numpy(), pa.string()), place, missing=missing, whole=whole)


def _filled_rows(table: pd.DataFrame, columns: list[str], name: str) -> pd.DataFrame:
    empty = table[columns] == ""
    partial = empty.any(axis=1) & ~empty.all(axis=1)
    if partial.any():
        row = int(partial.to_numpy().argmax())
        cells = examples(filter(None, table[columns].iloc[row]))
        raise InputError(
            f"{name}, {table.index.name} {table.index[row]} ({cells}): "
            f"no {empty.iloc[row].idxmax()}. Fill it in, or remove the row."
        )
    return table[~empty.all(axis=1)] if columns else table


def _listed_ids(path: str | os.PathLike[str]) -> list[str]:
    table = text_frame(path)
    header = list(table.columns)
    if table.empty:
        return header
    first = [header[0], *table.iloc[:, 0]]
    if [plain(cell) for cell in header[:2]] == ["fid", "iid"] or _has_row_numbers(table):
        named = next((i for i, cell in enumerate(header) if plain(cell) in ID_HEADERS), 1)
        return list(table.iloc[:, named])
    if table.index.name == "line":
        file = existing_file(path)
        if next(all_rows(file))[1] == ["x"]:  # R's write.table of a vector
            return [cells[-1] for _, cells in all_rows(file)][1:]
        repeats = first[0] in first[1:] and 2 * len(set(first)) <= len(first)
        if repeats and open_table(file).separator == " ":  # IDs such as "liver 1" and "liver 2"
            return [" ".join(cells) for _, cells in all_rows(file)]
    if (named := next((i for i, cell in enumerate(header) if plain(cell) in ID_HEADERS), -1)) >= 0:
        return list(table.iloc[:, named])
    cells = [cell for cell in (*header, *table.to_numpy().ravel()) if cell]
    are_words = not any(is_number(cell) or " " in cell for cell in cells)
    if len(header) > 2 and are_words and len(set(cells)) == len(cells):
        raise InputError(
            f"{path}: the first row ({examples(header)}) may list several IDs, or describe one. Write one ID "
            "a line, or call the column of IDs `id`."
        )
    titled = [i for i, cell in enumerate(first[:4]) if plain(cell) in ID_HEADERS]
    return first[titled[0] + 1 :] if titled else first


def _has_row_numbers(table: pd.DataFrame) -> bool:
    """R and pandas write a vector as numbered rows under the name x or 0."""
    if table.shape[1] < 2 or table.columns[0] or not table.iloc[:, 0].str.isdigit().all():
        return False
    values = table.iloc[:, 1]
    return table.columns[1] in ("x", "0") or (values.is_unique and not values.map(is_number).any())


def _without_header(
    source: Source, columns: Aliases, optional: Aliases, known: Collection[str]
) -> pd.DataFrame | None:
    """The table, if its first row is data. Rows that end before an optional cell would pass for titles."""
    if not len(known) or as_frame(source) is not None:
        return None
    rows = all_rows(existing_file(source))
    number, first = next(rows)
    wanted = {**columns, **optional}
    names = {plain(name) for key, others in wanted.items() for name in (key, *others)}
    if len(first) < len(columns) or names & set(map(plain, first)):
        return None
    if {word.lower() for word in known if word}.isdisjoint(cell.lower() for cell in first[: len(columns)]):
        return None
    cells = {line: (row + [""] * len(wanted))[: len(wanted)] for line, row in [(number, first), *rows]}
    table = pd.DataFrame(cells.values(), pd.Index(cells, name="line"), list(wanted), dtype=str)
    return table.drop(columns=[key for key in optional if (table[key] == "").all()])


def _pick_columns(
    table: pd.DataFrame, columns: Aliases, optional: Aliases, known: Collection[str]
) -> pd.DataFrame:
    name = table.attrs["name"]
    found = {key: find_column(table, [key, *others]) for key, others in {**columns, **optional}.items()}
    absent = [key for key in columns if found[key] is None]
    if absent and (len(absent) < len(columns) or table.shape[1] < len(columns)):
        raise InputError(
            f"{name} has no column {absent[0]!r}; its header is {examples(table.columns, 6)}. "
            f"Name the columns {', '.join(columns)}."
        )
    if absent:
        ids = {*known, *table.iloc[:, : len(columns)].to_numpy().ravel()} - {""}
        if table.index.name == "line" and any(is_number(cell) or cell in ids for cell in table.columns):
            return with_header(table, list(found)).astype(str)
        log.info("%s: the columns %s are read as %s.", name, examples(table.columns), ", ".join(columns))
        found.update(zip(columns, range(len(columns)), strict=True))
    picked = {key: table.iloc[:, position] for key, position in found.items() if position is not None}
    return pd.DataFrame(picked)
