"""What tables say about markers and genes: positions, alleles and names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.chromosomes import normalise
from hpcnet.study.store import GENE_COLUMNS, MARKER_COLUMNS
from hpcnet.study.tables import GENE_HEADERS, MARKER_HEADERS, find_column, numeric_column, plain
from hpcnet.study.text import examples

CHROM = ("chrom", "chr", "chromosome", "chromosomename", "chromosomescaffoldname", "seqname", "seqnames")
MARKER_NAMES = {
    "chrom": CHROM,
    "cm": ("cm", "poscm", "positioncm", "cmpos", "geneticposition"),
    "bp": ("bp", "posbp", "positionbp", "bppos", "physicalposition", "pos", "position"),
    "mb": ("mb", "mbp", "posmb", "positionmb", "posmbp"),
    "counted_allele": ("countedallele", "counted", "effectallele", "a1", "alt"),
    "other_allele": ("otherallele", "a2", "ref"),
}
GENE_NAMES = {
    "chrom": CHROM,
    "start": (
        "start",
        "startbp",
        "left",
        "s1",
        "genestart",
        "genestartbp",
        "startposition",
        "txstart",
        "tss",
    ),
    "end": ("end", "endbp", "right", "s2", "stop", "geneend", "geneendbp", "endposition", "txend"),
    "strand": ("strand",),
    "name": ("name", "genename", "symbol", "genesymbol", "hgncsymbol", "externalgenename"),
}
MAX_CM = 100_000  # far past any map, even one that genotyping errors have stretched
STRANDS = {"+": "+", "1": "+", "+1": "+", "w": "+", "plus": "+", "-": "-", "-1": "-", "c": "-", "minus": "-"}


def id_column(table: pd.DataFrame, ids: pd.Index | None, genotypes: bool) -> int:
    """The column that holds most of these IDs; failing that, the one named like an ID, or the first."""
    named = find_column(table, (*(MARKER_HEADERS if genotypes else GENE_HEADERS), "id")) or 0
    if ids is None or table.iloc[:, named].isin(ids).sum() >= min(len(ids), len(table)) / 2:
        return named
    positions = {*MARKER_NAMES["bp"], *MARKER_NAMES["cm"], *CHROM, "start", "end"}
    shared = [
        0 if plain(name) in positions else cells[cells.isin(ids)].nunique() for name, cells in table.items()
    ]
    return int(np.argmax(shared)) if max(shared) > shared[named] else named


def marker_labels(table: pd.DataFrame, id_position: int) -> pd.DataFrame:
    found = _find(table, id_position, MARKER_NAMES)
    name = table.attrs["name"]
    labels = unknown_labels(pd.Index(table.iloc[:, id_position]), MARKER_COLUMNS)
    if "chrom" in found:
        labels["chrom"] = normalise(found["chrom"]).array
    if "cm" in found:
        labels["cm"] = _centimorgans(found["cm"], name)
    if "bp" in found:
        labels["bp"] = _base_pairs(found["bp"], name, "Call the column cm or mb if that is its unit.")
    elif "mb" in found:
        labels["bp"] = np.round(numeric_column(found["mb"], name) * 1e6)
    if labels["bp"].any() and not labels["cm"].any():  # PLINK writes 0 for an unknown cM
        labels["cm"] = np.nan
    for column in ("counted_allele", "other_allele"):
        if column in found:
            labels[column] = _text(found[column]).array
    return labels


def gene_labels(table: pd.DataFrame, id_position: int) -> pd.DataFrame:
    found = _find(table, id_position, {**GENE_NAMES, "position": MARKER_NAMES["bp"]})
    labels = unknown_labels(pd.Index(table.iloc[:, id_position]), GENE_COLUMNS)
    if "name" in found:
        labels["name"] = _text(found["name"]).array
    if "chrom" in found:
        labels["chrom"] = normalise(found["chrom"]).array
    if "strand" in found:
        labels["strand"] = found["strand"].str.lower().map(STRANDS).fillna("").array
    first = found.get("start", found.get("position", found.get("end")))
    if first is not None:
        start, end = (
            _base_pairs(cells, table.attrs["name"], "Give gene positions in base pairs.")
            for cells in (first, found.get("end", first))
        )
        labels["start"], labels["end"] = np.fmin(start, end), np.fmax(start, end)
        if "strand" not in found and (start > end).any():
            labels.loc[start < end, "strand"] = "+"
        labels.loc[start > end, "strand"] = "-"
    return labels


def bed_labels(table: pd.DataFrame) -> pd.DataFrame:
    """BED's columns are chrom, start, end, ID, anything, strand, and its starts count from zero."""
    names = ["chrom", "start", "end", "id", "score", "strand"][: table.shape[1]]
    labels = gene_labels(table.iloc[:, : len(names)].set_axis(names, axis=1), 3)
    labels["start"] = np.fmin(labels["start"] + 1, labels["end"])
    return labels


def unknown_labels(ids: pd.Index, columns: Mapping[str, object]) -> pd.DataFrame:
    return pd.DataFrame(columns, index=ids.rename(None))


def with_alleles(ids: pd.Index, labels: pd.DataFrame | None, other: object, counted: object) -> pd.DataFrame:
    known = unknown_labels(ids, MARKER_COLUMNS) if labels is None else labels
    return known.assign(counted_allele=counted, other_allele=other)


def require_positions(table: pd.DataFrame, genotypes: bool) -> None:
    """A table whose columns are misnamed must not pass as one without positions."""
    has_chrom = find_column(table, CHROM) is not None
    if genotypes:
        units = [name for unit in ("cm", "bp", "mb") for name in MARKER_NAMES[unit]]
        is_usable = has_chrom and (find_column(table, units) is not None or table.shape[1] == 2)
    else:
        has_start = find_column(table, (*GENE_NAMES["start"], *MARKER_NAMES["bp"])) is not None
        is_usable = has_chrom == has_start and (
            has_chrom or find_column(table, GENE_NAMES["name"]) is not None
        )
    if is_usable:
        return
    wanted = "chrom, and cm or bp" if genotypes else "chrom, start and end, or name"
    raise InputError(
        f"{table.attrs['name']}: the header is {examples(table.columns, 8)}. After the ID it needs the "
        f"columns {wanted}."
    )


def _find(table: pd.DataFrame, id_position: int, names: dict[str, tuple[str, ...]]) -> dict[str, pd.Series]:
    others = table.iloc[:, np.arange(table.shape[1]) != id_position]
    positions = {column: find_column(others, aliases) for column, aliases in names.items()}
    return {
        column: others.iloc[:, position] for column, position in positions.items() if position is not None
    }


def _text(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.lower().isin(MISSING_WORDS), "")


def _centimorgans(cells: pd.Series, name: str) -> Array:
    values = numeric_column(cells, name)
    if (wrong := values > MAX_CM).any():
        raise _not_a_position(cells, wrong, name, "cM", "Call the column bp if that is its unit.")
    return values


def _base_pairs(cells: pd.Series, name: str, remedy: str) -> Array:
    values = numeric_column(cells, name, whole=True)
    # Midpoints end in .5, but no chromosome's positions are all fractions of a few hundred bases.
    wrong = (values < 0) | ((values % 1 > 0) & (np.nanmax(values, initial=0) < 10_000))
    if wrong.any():
        raise _not_a_position(cells, wrong, name, "base pairs", remedy)
    return values


def _not_a_position(cells: pd.Series, wrong: Array, name: str, unit: str, remedy: str) -> InputError:
    index = int(wrong.argmax())
    return InputError(
        f"{name}, {cells.index.name} {cells.index[index]}, column {cells.name!r}: {cells.iloc[index]!r} "
        f"is not a position in {unit}. {remedy}"
    )
