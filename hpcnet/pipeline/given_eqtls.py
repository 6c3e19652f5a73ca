"""The table of `--eqtl`: each gene's own marker."""

import logging

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.store import Study
from hpcnet.study.tables import Source, read_table, source_name

log = logging.getLogger("hpcnet")

MOST_GIVEN = 8  # eQTLs of one gene
_COLUMNS = {
    "gene": ("gene_id", "trait", "phenotype", "probe"),
    "marker": ("marker_id", "snp", "variant", "eqtl", "qtl"),
}


def read_eqtls(source: Source, study: Study) -> pd.DataFrame:
    """The checked pairs of gene and marker. A gene keeps its markers in the order given."""
    label = source_name(source)
    table = read_table(source, _COLUMNS, known=study.genes.index)
    table = table[table["marker"] != ""].drop_duplicates()
    if table.empty:
        raise InputError(f"{label} lists no eQTL. Give one gene and its marker a row.")
    # What the import dropped, such as a marker that does not vary, is not the user's slip.
    gone = np.zeros(len(table), bool)
    for kind, ids in (("gene", study.genes.index), ("marker", study.markers.index)):
        absent = ~table[kind].isin(ids)
        dropped = absent & table[kind].isin(study.dropped["id"])
        for row in table[absent & ~dropped].head(1).itertuples():
            raise InputError(
                f"{label}, row {row.gene}, {row.marker}: the study has no {kind} {getattr(row, kind)!r}. "
                f"Its {kind}s are named like {ids[0]!r}; correct or remove the row."
            )
        gone |= dropped.to_numpy()
    if gone.any():
        log.warning("%d rows of %s name what the import dropped, and are left out.", gone.sum(), label)
    table = table[~gone]
    counts = table["gene"].value_counts()
    if counts.max() > MOST_GIVEN:
        raise InputError(
            f"{label} gives {counts.max()} markers for {counts.idxmax()}, and the most is {MOST_GIVEN}. "
            "List only the markers that act on the gene itself."
        )
    return table.sort_values("gene", kind="stable", ignore_index=True)


def marker_rows(table: pd.DataFrame | None, genes: pd.Index, markers: pd.Index) -> Array:
    """(genes, any): the rows of each gene's given markers, padded with -1."""
    if table is None:
        return np.full((len(genes), 1), -1)
    gene, place = genes.get_indexer(table["gene"]), table.groupby("gene").cumcount().to_numpy()
    rows = np.full((len(genes), place.max(initial=0) + 1), -1)
    rows[gene[gene >= 0], place[gene >= 0]] = markers.get_indexer(table["marker"])[gene >= 0]
    return rows
