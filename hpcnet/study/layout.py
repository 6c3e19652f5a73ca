"""Which columns of a matrix hold its IDs and labels, and which its values."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.labels import CHROM, GENE_NAMES, MARKER_NAMES, bed_labels, gene_labels, marker_labels
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.tables import GENE_HEADERS, MARKER_HEADERS, SAMPLE_HEADERS, numeric_column, plain
from hpcnet.study.text import examples, is_number

log = logging.getLogger("hpcnet")

EDGE = 12  # labels are looked for in this many columns at either end
ID_NAMES = {*SAMPLE_HEADERS, *GENE_HEADERS, *MARKER_HEADERS, "id", "idref"}
DESCRIPTIONS = {*GENE_NAMES["name"], "description", "entrez", "entrezid", "entrezgeneid"}
HAPMAP = ("alleles", "assembly", "center", "protlsid", "assaylsid", "panellsid", "qccode")
# These could name samples or phenotypes too, so they are labels only beside a column of chromosomes.
POSITIONS = {name for names in (*MARKER_NAMES.values(), *GENE_NAMES.values()) for name in names}
POSITIONS = POSITIONS - {"s1", "s2", "a1", "a2"} | {"length", *HAPMAP}


def edge_columns(width: int) -> list[int]:
    return sorted({*range(min(EDGE, width)), *range(max(0, width - EDGE), width)})


def label_columns(header: Sequence[str], first_rows: Sequence[Sequence[str]], reading: Reading) -> list[int]:
    """The columns that are not values, the IDs first. `first_rows` holds the `edge_columns` of some rows."""
    names = {column: plain(header[column]) for column in edge_columns(len(header))}
    if _is_bed(header):
        return list(range(6 if names.get(5) == "strand" else 4))
    cells = dict(zip(names, zip(*first_rows, strict=True), strict=False))
    text = [column for column, values in cells.items() if _is_text(values, reading.missing)]
    known = DESCRIPTIONS | POSITIONS if set(names.values()) & set(CHROM) else DESCRIPTIONS
    named = [column for column, name in names.items() if name in ID_NAMES]
    unnamed = {column for column, name in names.items() if column and name not in known | ID_NAMES}
    numeric = [column for column in unnamed if any(map(is_number, cells.get(column, ())))]
    if not numeric or (reading.genotypes and len(numeric) < len(unnamed) / 2):
        text = [column for column in text if column not in unnamed]  # the values themselves are letters
    if named and named[0] and not numeric and len(set(cells.get(0, ()))) <= len(first_rows) / 2:
        text = [column for column in text if column or not header[0]]  # letters that repeat are not IDs
    ids = named[0] if named and 0 not in text else 0
    others = {*text, *named, *(column for column, name in names.items() if name in known)}
    if not header[0]:
        others.add(0)  # row numbers, as R and pandas write them
    return [ids, *sorted(others - {ids})]


def with_labels(matrix: Matrix, front: pd.DataFrame, genotypes: bool) -> Matrix:
    """Take IDs and labels from the columns that `label_columns` chose."""
    if front.shape[1] == 1:
        return matrix
    if _is_bed(list(front.columns)):
        labels = bed_labels(front)
        return replace(matrix, ids=labels.index, labels=labels, read_columns=None)
    unused = []
    for position, column in enumerate(front.columns[1:], 1):
        if column and plain(column) not in DESCRIPTIONS | POSITIONS:
            _check_unused(front.iloc[:, position], matrix.name)
            unused.append(column)
    if unused:
        log.info("%s: these columns hold text and are not used: %s.", matrix.name, examples(unused))
    labels = marker_labels(front, 0) if genotypes else gene_labels(_merge_exons(front), 0)
    return replace(matrix, labels=labels)


def _is_bed(header: Sequence[str]) -> bool:
    """FastQTL and tensorQTL have four columns before the values; QTLtools adds a group and the strand."""
    return len(header) > 3 and plain(header[0]) in CHROM and [*map(plain, header[1:3])] == ["start", "end"]


def _is_text(cells: Sequence[str], missing: Collection[str]) -> bool:
    words = (
        cell
        for cell in cells
        if cell.lower() not in MISSING_WORDS | {"inf", "none", "true", "false"} and cell not in missing
    )
    return any(word[0].isalpha() for word in words) and not any(map(is_number, cells))


def _check_unused(cells: pd.Series, name: str) -> None:
    """A column that only began with words is a sample with bad cells, and must not vanish."""
    if plain(cells.name) in ID_NAMES and cells.str.contains(r"^-?\d*[.,]\d+$").mean() > 0.5:
        raise InputError(
            f"{name}: the column {cells.name!r} holds values, not IDs, so the header lacks a cell. Give "
            "every column a name."
        )
    if plain(cells.name) not in ID_NAMES and cells.map(is_number).mean() > 0.2:
        numeric_column(cells, name)


def _merge_exons(front: pd.DataFrame) -> pd.DataFrame:
    """featureCounts lists the chromosome, start, end and strand of every exon, separated by semicolons."""
    front = front.copy()
    for column in front.columns[1:]:
        if plain(column) in (*CHROM, "start", "end", "strand"):
            front[column] = front[column].str.replace(
                ".*;" if plain(column) == "end" else ";.*", "", regex=True
            )
    return front
