"""The table of `--eqtl`: each gene's own marker."""

import logging
from collections import Counter
from operator import itemgetter

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.bayesnet.known_edges import ids_by_name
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
    """The checked pairs of gene (by ID or name) and marker. A gene keeps its markers in the order given."""
    label = source_name(source)
    table = read_table(source, _COLUMNS, known=study.genes.index.append(study.markers.index))
    named = table["gene"].str.lower().map(ids_by_name(study.genes, pd.Index([], dtype=str)))
    table["gene"] = table["gene"].where(table["gene"].isin(study.genes.index) | named.isna(), named)
    pairs = dict.fromkeys(zip(table["gene"].tolist(), table["marker"].tolist(), strict=True))
    listed = sorted(pairs, key=itemgetter(0))
    if not listed:
        raise InputError(f"{label} lists no eQTL. Give one gene and its marker a row.")
    table = pd.DataFrame(listed, columns=list(_COLUMNS))
    # What the import dropped, such as a marker that does not vary, is not the user's slip.
    gone = np.zeros(len(table), bool)
    for end, (kind, ids) in enumerate((("gene", study.genes.index), ("marker", study.markers.index))):
        absent = np.flatnonzero(ids.get_indexer(table[kind]) < 0)
        dropped = set(study.dropped["id"]) if len(absent) else set()
        for pair in (listed[row] for row in absent if listed[row][end] not in dropped):
            raise InputError(
                f"{label}, row {', '.join(pair)}: the study has no {kind} {pair[end]!r}. "
                f"Its {kind}s are named like {ids[0]!r}; correct or remove the row."
            )
        gone[absent] = True
    gene, count = Counter(gene for gene, _ in listed).most_common(1)[0]
    if count > MOST_GIVEN:
        raise InputError(
            f"{label} gives {count} markers for {gene}, and the most is {MOST_GIVEN}. "
            "List only the markers that act on the gene itself."
        )
    if gone.any():
        log.warning("%d rows of %s name what the import dropped, and are left out.", gone.sum(), label)
        return table[~gone]
    return table


def marker_rows(table: pd.DataFrame | None, genes: pd.Index, markers: pd.Index) -> Array:
    """(genes, any): the rows of each gene's given markers, padded with -1."""
    rows, filled = np.full((len(genes), MOST_GIVEN), -1), np.zeros(len(genes), int)
    if table is not None:
        for gene, marker in zip(
            genes.get_indexer(table["gene"]), markers.get_indexer(table["marker"]), strict=True
        ):
            if gene >= 0:
                rows[gene, filled[gene]] = marker
                filled[gene] += 1
    return rows[:, : max(1, filled.max())]
