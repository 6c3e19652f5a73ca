"""Traits and covariates: finding a table's samples, and joining them to the study's."""

import logging

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.joining import check_ids, match, no_shared_ids, overlap
from hpcnet.study.layout import edge_columns
from hpcnet.study.tables import SAMPLE_HEADERS, plain
from hpcnet.study.text import examples, is_number

log = logging.getLogger("hpcnet")


def candidate_ids(table: pd.DataFrame) -> pd.Index:
    """The IDs that may be this table's samples, before it is known which way it lies."""
    column = next(iter(_id_columns(table)), 0)
    return pd.Index([*table.columns[1:], *table.iloc[:, column]], dtype=str)


def by_sample(table: pd.DataFrame, samples: pd.Index, owner: str) -> pd.DataFrame:
    """One sample a row, with the samples' IDs as the index; still text."""
    name = table.attrs["name"]
    named = _id_columns(table)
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


def _id_columns(table: pd.DataFrame) -> list[int]:
    return [i for i, label in enumerate(table.columns) if plain(label) in (*SAMPLE_HEADERS, "id")]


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
