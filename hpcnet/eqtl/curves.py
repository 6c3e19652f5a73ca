"""LOD curves: of the genes that a user names, or of the strongest few."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.mapping import Mapping
from hpcnet.eqtl.models import Setup, set_up
from hpcnet.eqtl.scanning import Search, scan_rows
from hpcnet.eqtl.significance import lod_score
from hpcnet.errors import InputError
from hpcnet.study.dataset import Dataset

STRONGEST = 6
WHOLE_GENOME = 20_000  # markers; with more, a curve that nobody asked for stays near its peak
NEAR = 500  # markers on each side
MOST_ROWS = 100_000_000


def named_genes(names: list[str], genes: pd.DataFrame, positions: int) -> Array:
    """The rows of the genes that have these IDs or, failing that, these display names."""
    rows: list[int] = []
    for name, row in zip(names, genes.index.get_indexer(names), strict=True):
        found = [row] if row >= 0 else np.flatnonzero(genes["name"].str.casefold() == name.casefold())
        if not len(found):
            raise InputError(
                f"--curves names {name!r}, which is not a gene of this scan. Use IDs such as "
                f"{', '.join(genes.index[:3])}, or display names; `hpcnet info` lists what was dropped."
            )
        rows.extend(found)
    if len(rows) * positions > MOST_ROWS:
        raise InputError(
            f"--curves for {len(rows):,} genes at {positions:,} markers would exceed {MOST_ROWS:,} rows. "
            "Name fewer genes."
        )
    return np.unique(np.array(rows, np.intp))


def strongest_genes(mapping: Mapping) -> Array:
    """The best peak of each of the strongest genes."""
    return mapping.peaks[mapping.table.drop_duplicates("gene").index[:STRONGEST]]


def strongest_curves(data: Dataset, genome: Genome, eqtls: pd.DataFrame) -> pd.DataFrame:
    """curves.tsv for the first genes of a table of peaks."""
    best = eqtls.drop_duplicates("gene").head(STRONGEST)
    rows = data.genes.index.get_indexer(best["gene"]), genome.markers.index.get_indexer(best["marker"])
    genes, lod = curves_around(set_up(data, genome), *rows)
    return curve_table(genome.markers, data.genes.index.take(genes), lod)


def curves_around(setup: Setup, peak_genes: Array, peak_markers: Array) -> tuple[Array, Array]:
    """The peaks' genes in rising order, and their LOD scores: in a large genome, NaN far from the peak."""
    genome, genes = setup.genome, np.sort(peak_genes)
    explained = np.full((len(genes), len(genome)), np.nan, np.float32)
    no_windows = np.zeros((2, len(setup.residuals.values)), np.intp)
    for block in setup.blocks() if len(genes) else []:
        jobs = [(block, genes)]
        if len(genome) > WHOLE_GENOME:
            jobs = [
                (block if genome.is_cross else _near(block, marker), np.array([gene]))
                for gene, marker in zip(peak_genes.tolist(), peak_markers.tolist(), strict=True)
                if marker in block
            ]
        for rows, drawn in jobs:
            search = Search(setup, drawn, np.inf, np.inf, no_windows, curves=drawn)
            curves = scan_rows(search, rows, genome.stored[rows.start : rows.stop])["curves"]
            explained[np.searchsorted(genes, drawn), rows.start : rows.stop] = curves.T
    return genes, lod_score(explained, setup.residuals.counts[genes, None])


def _near(block: range, marker: int) -> range:
    return range(max(marker - NEAR, block.start), min(marker + NEAR + 1, block.stop))


def curve_table(markers: pd.DataFrame, genes: pd.Index, lod: Array) -> pd.DataFrame:
    """curves.tsv: the strongest gene first, and its markers in the order of the map."""
    order = np.argsort(-np.fmax.reduce(lod, axis=1, initial=0), kind="stable")
    gene, row = np.nonzero(np.isfinite(lod[order]))
    table = {
        "gene": genes.take(order[gene]),
        "marker": markers.index.take(row),
        "chrom": markers["chrom"].array.take(row),
        "lod": lod[order[gene], row],
        "cm": markers["cm"].to_numpy()[row],
        "bp": pd.array(markers["bp"].to_numpy(float)[row].round(), dtype="Int64"),
    }
    return pd.DataFrame(table)
