"""The files given as --markers and --genes, and joining them to a matrix's rows."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.chromosomes import rename_like
from hpcnet.study.formats.gtf import is_gtf, read_gtf
from hpcnet.study.joining import match, no_shared_ids
from hpcnet.study.labels import gene_labels, id_column, marker_labels, require_positions, unknown_labels
from hpcnet.study.matrix import Matrix
from hpcnet.study.store import GENE_COLUMNS, MARKER_COLUMNS
from hpcnet.study.tables import Source, as_frame, source_name, text_frame, with_header
from hpcnet.study.text import examples, existing_file, is_number

log = logging.getLogger("hpcnet")


def read_annotation(source: Source, genotypes: bool) -> pd.DataFrame:
    """The table as text, with a header also where the format has none."""
    frame = as_frame(source)
    if frame is None and not genotypes and is_gtf(existing_file(source)):
        return read_gtf(existing_file(source))
    table = text_frame(source)
    table.attrs["name"] = source_name(source, "markers" if genotypes else "genes")
    numbers = [is_number(cell) for cell in table.columns]
    if frame is None and genotypes and numbers[2:4] == [True, True] and len(numbers) in (4, 6):  # .map, .bim
        return with_header(table, ["chrom", "id", "cm", "bp"]).replace({"chrom": {"0": ""}})
    if (
        frame is None
        and not genotypes
        and numbers[1:4] == [True, True, False]
        and ".bed" in str(source).lower()
    ):
        table = with_header(table, ["chrom", "start", "end", "id", "score", "strand"])
        table.attrs["zero_based"] = True
    return table


def annotate(matrix: Matrix, table: pd.DataFrame | None, genotypes: bool) -> Matrix:
    """Label the matrix's rows. The table overrules the matrix's own file, except on alleles."""
    columns = MARKER_COLUMNS if genotypes else GENE_COLUMNS
    own = unknown_labels(matrix.ids, columns) if matrix.labels is None else matrix.labels.set_axis(matrix.ids)
    if table is None:
        return replace(matrix, labels=own)
    kind, name = "marker" if genotypes else "gene", table.attrs["name"]
    given = (marker_labels if genotypes else gene_labels)(table, id_column(table, matrix.ids, genotypes))
    require_positions(table, genotypes)
    if table.attrs.get("zero_based"):
        given["start"] += 1
    given = _without_repeats(given, matrix.ids, kind, name, table.attrs.get("first_wins", False))
    positions = match(matrix.ids, given.index, kind, name)
    found = positions >= 0
    if not found.any():
        raise no_shared_ids(kind, name, given.index, matrix.name, matrix.ids)
    if not found.all():
        absent = f"{(~found).sum():,} of the {len(found):,} {kind}s of {matrix.name}"
        absent += f" ({examples(matrix.ids[~found])})"
        if genotypes and found.mean() < 0.5 and (own["chrom"] == "").all():
            raise InputError(f"{name} lacks {absent}. Give the map of these genotypes.")
        log.warning("%s lacks %s.", name, absent)
    given = given.iloc[np.maximum(positions, 0)].set_axis(matrix.ids)
    given["chrom"] = rename_like(given["chrom"], own["chrom"])
    if genotypes:
        _check_chromosomes(own[found], given[found], matrix.name, name)
    merged = {}
    for column, unknown in columns.items():
        known = found & (given[column] != "" if unknown == "" else given[column].notna())
        if column.endswith("_allele"):
            known &= own["counted_allele"] == ""
        merged[column] = own[column].mask(known, given[column])
    return replace(matrix, labels=pd.DataFrame(merged))


def _without_repeats(
    given: pd.DataFrame, ids: pd.Index, kind: str, name: str, first_wins: bool
) -> pd.DataFrame:
    """A repeated row does no harm unless it says something else about an ID that is in use."""
    if given.index.is_unique:
        return given
    distinct = given[~given.reset_index().duplicated().to_numpy()]
    conflicts = distinct.index[distinct.index.duplicated() & distinct.index.isin(ids)].unique()
    if len(conflicts) and not first_wins:
        raise InputError(
            f"{name}: the {kind} ID {examples(conflicts)} is repeated with different values. Keep one row an "
            "ID."
        )
    return distinct[~distinct.index.duplicated()]


def _check_chromosomes(own: pd.DataFrame, given: pd.DataFrame, genotypes: str, markers: str) -> None:
    both = (own["chrom"] != "") & (given["chrom"] != "")
    differs = both & (own["chrom"] != given["chrom"])
    if differs.sum() > 0.1 * both.sum():
        marker = differs.idxmax()
        raise InputError(
            f"{markers} puts {differs.sum():,} markers on other chromosomes than {genotypes} does, such as "
            f"{marker} on {given['chrom'][marker]} and not {own['chrom'][marker]}. Give the map of these "
            "genotypes, or leave it out."
        )
