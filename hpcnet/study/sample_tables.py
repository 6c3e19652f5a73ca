"""Traits and covariates: tables of samples whose columns are numbers or categories."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS, NotANumberError, parse_numbers
from hpcnet.study.joining import check_ids, match, no_shared_ids, overlap
from hpcnet.study.layout import edge_columns
from hpcnet.study.sentinels import blank_sentinel
from hpcnet.study.tables import SAMPLE_HEADERS, numeric_column, plain
from hpcnet.study.text import examples, is_number

log = logging.getLogger("hpcnet")

SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}


def candidate_ids(table: pd.DataFrame) -> pd.Index:
    """The IDs that may be this table's samples, before it is known which way it lies."""
    column = next((i for i, label in enumerate(table.columns) if plain(label) in (*SAMPLE_HEADERS, "id")), 0)
    return pd.Index([*table.columns[1:], *table.iloc[:, column]], dtype=str)


def by_sample(table: pd.DataFrame, samples: pd.Index, owner: str) -> pd.DataFrame:
    """One sample a row, with the samples' IDs as the index; still text."""
    name = table.attrs["name"]
    named = [i for i, label in enumerate(table.columns) if plain(label) in (*SAMPLE_HEADERS, "id")]
    others = [i for i in edge_columns(table.shape[1]) if i == 0 or table.iloc[:, i].is_unique]
    shared = {i: overlap(pd.Index(table.iloc[:, i], dtype=str).unique(), samples) for i in named + others}
    across, most = overlap(table.columns[1:].unique(), samples), max(shared.values())
    if max(across, most) == 0:
        raise no_shared_ids("sample", name, table.iloc[:, (named + others)[0]], owner, samples)
    if across > most:
        is_numbered = table.columns[0] == "" and not overlap(table.columns[1:2], samples)
        is_numbered &= not any(map(is_number, table.iloc[:, 1])) and all(map(is_number, table.iloc[:, 0]))
        return indexed(transposed(table.iloc[:, int(is_numbered) :]), 0)
    # Row numbers, or a column such as age, may match numbered samples by chance.
    if named and 2 * shared[column := max(named, key=shared.__getitem__)] > most:
        return indexed(table, column)
    best = [i for i in others if shared[i] == most]
    if table.columns[best[0]] == "" and (table.iloc[:, best[0]] != table.iloc[:, best[-1]]).any():
        raise InputError(
            f"{name}: both the row names and the column {table.columns[best[-1]]!r} look like the sample "
            "IDs. Call the right column `sample`."
        )
    return indexed(table, best[0])


def transposed(table: pd.DataFrame) -> pd.DataFrame:
    cells = np.vstack([table.columns.to_numpy(object), table.to_numpy(object)]).T
    turned = pd.DataFrame(cells[1:], columns=pd.Index(cells[0], dtype=str), dtype=object)
    turned.attrs = table.attrs
    return turned


def indexed(table: pd.DataFrame, column: int) -> pd.DataFrame:
    """Make a column the index. Row numbers, and PLINK's family IDs, are not variables."""
    name = table.attrs["name"]
    ids = pd.Index(table.iloc[:, column], dtype=str, name="sample")
    keep = [
        i != column and plain(label) != "fid" and (i > 0 or label != "")
        for i, label in enumerate(table.columns)
    ]
    table = table.loc[:, keep].set_axis(ids)
    check_ids(ids, "sample", name)
    check_ids(table.columns, "column", name)
    return table


def typed(table: pd.DataFrame, missing: Sequence[str] = (), strict: bool = True) -> pd.DataFrame:
    """Columns of numbers as float64, the others as text. If `strict`, a word among numbers is refused."""
    name = table.attrs["name"]
    cells = table.to_numpy(object).T
    columns: Iterable[Array]
    try:
        # A cross may have thousands of phenotypes, and one conversion is far quicker than one a column.
        columns = parse_numbers(pa.array(cells.ravel(), pa.string()), str, missing=missing).reshape(
            cells.shape
        )
    except InputError:
        columns = [
            _typed_column(pd.Series(column, table.index, object, label), name, missing, strict)
            for label, column in zip(table.columns, cells, strict=True)
        ]
    typed_columns = {
        label: blank_sentinel(column, f"{name}, column {label!r}") if column.dtype.kind == "f" else column
        for label, column in zip(table.columns, columns, strict=True)
    }
    result = pd.DataFrame(typed_columns, index=table.index)
    result.attrs = table.attrs
    return result


def _typed_column(cells: pd.Series, name: str, missing: Sequence[str], strict: bool) -> Array:
    try:
        return numeric_column(cells, name, missing)
    except InputError as error:
        categories = _categories(cells, missing)
        distinct = categories.dropna().unique()
        numbers = sum(map(is_number, distinct))
        if not isinstance(error, NotANumberError) or numbers > max(4, 2 * (len(distinct) - numbers)):
            if strict:
                raise
            log.warning("%s The column is kept as text, not as numbers.", error)
        return np.asarray(categories, object)


def aligned(table: pd.DataFrame, samples: pd.Index) -> tuple[pd.DataFrame, pd.Index]:
    """The rows of the study's samples, empty where the table has none; and the samples that only it has."""
    name = table.attrs["name"]
    positions = match(samples, table.index, "sample", name)
    if (positions < 0).any():
        absent = samples[positions < 0]
        log.warning("%s lacks %d of the samples (%s).", name, len(absent), examples(absent))
    unused = table.index.delete(positions[positions >= 0])
    rows = table.reset_index(drop=True).reindex(positions).set_axis(samples)
    return rows, unused


def sex_of(table: pd.DataFrame) -> pd.Series | None:
    """The table's column of sexes, if it is in words. Tools disagree on what the numbers mean."""
    for label, cells in table.items():
        if plain(label) in ("sex", "gender") and cells.dtype.kind != "f":
            sexes = cells.str.lower().map(SEXES)
            if sexes.notna().any():
                return sexes
    return None


def _categories(cells: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Male and male are one category. Beside +, a dash is a category and not a missing value."""
    absent = MISSING_WORDS - {"-"} if (cells == "+").any() else MISSING_WORDS
    lower = cells.str.lower()
    keys = lower.where((lower.str.len() > 2) | lower.isin(SEXES), cells)
    merged = cells
    if keys.nunique() < cells.nunique():
        merged = cells.groupby(keys).transform(lambda spellings: spellings.mode().iloc[0])
    return merged.mask(lower.isin(absent) | cells.isin(missing))
