"""LOD curves along the genome."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.report.blocks import Section
from hpcnet.report.columns import numbers
from hpcnet.report.genome import GenomeAxis, extents
from hpcnet.report.plots import BLUE, RED, Axis, Labels, Layer, Line, Panel, Plot, Points, guide
from hpcnet.report.source import Source, find_gene
from hpcnet.report.words import short

MOST_GENES = 12
COLUMNS = 1200  # a curve keeps its highest point in each


def curves(run: Source) -> Section:
    section = Section("curves", "LOD curves")
    if len(run.table("curves")):
        section.blocks.append(curve_plot(run))
    return section


def curve_plot(run: Source, gene: str | Sequence[str] | None = None) -> Plot:
    """Of the genes in curves.tsv, or only of those named by ID or display name."""
    table = run.table("curves")
    if gene is not None:
        ids = pd.Series(table["gene"].unique())
        names = run.names(ids).set_axis(ids)
        wanted = [
            find_gene(names, name, "curves.tsv") for name in ([gene] if isinstance(gene, str) else gene)
        ]
        table = table[table["gene"].isin(wanted or ids)]
    genes = table["gene"].unique()
    caption = "The evidence for an eQTL at each marker."
    if len(genes) > MOST_GENES:
        caption += f" These are the {MOST_GENES} strongest of the {len(genes):,} genes in curves.tsv."
        table = table[table["gene"].isin(genes[:MOST_GENES])]
    by_gene = list(table.groupby("gene", sort=False))
    names = run.names(pd.Series([one for one, _ in by_gene])).tolist()
    # In a large genome, curves that nobody asked for cover only the markers near their peaks.
    local = len(by_gene[0][1]) < run.study["sizes"]["markers"] / 2 and run.genome is not None
    if local:
        x, tracks = _around_peaks(run, by_gene)
        names = [
            f"{short(name)}, chr {rows['chrom'].iloc[0]}"
            for name, (_, rows) in zip(names, by_gene, strict=True)
        ]
    else:
        x, tracks = _along_genome(run, by_gene)
    threshold = run.record.get("lod")
    if threshold:
        caption += f" The dashed line is the threshold, LOD {threshold:g}."
    if any(np.isfinite(home) for _, home in tracks):
        caption += " The red point marks the gene's own position."
    panels = [
        _panel(run, rows, across, home, short(name, 40), x, threshold)
        for (_, rows), (across, home), name in zip(by_gene, tracks, names, strict=True)
    ]
    if not run.settings.get("curves"):
        caption += " These genes have the strongest peaks; `hpcnet scan --curves` draws others."
    return Plot("lod_curves", "LOD scores along the genome", x, panels, caption)


Genes = list[tuple[str, pd.DataFrame]]
Tracks = list[tuple[Array, float]]  # for each gene, where its markers lie on the axis, and where it does


def _along_genome(run: Source, by_gene: Genes) -> tuple[Axis, Tracks]:
    first = by_gene[0][1]
    if run.genome is None:  # no map: markers are evenly spaced in their order
        order = pd.Series(np.arange(len(first)))
        spaced = GenomeAxis.spanning([extents(first["chrom"], order)], "cm")
        if spaced is None or len(spaced.names) == 1:
            return Axis("Marker", (-1, len(first))), [(np.arange(len(rows)), np.nan) for _, rows in by_gene]
        across = spaced.place(first["chrom"], order)
        return spaced.axis("Marker"), [(across[: len(rows)], np.nan) for _, rows in by_gene]
    homes = run.genes.reindex([gene for gene, _ in by_gene])
    own = run.genome.place(
        homes["chrom"], homes["start"] if run.study["genes_on_map"] else homes["start"] * np.nan
    )
    places = [run.genome.place(rows["chrom"], rows[run.unit]) for _, rows in by_gene]
    return run.genome.axis("Position"), list(zip(places, own, strict=True))


def _around_peaks(run: Source, by_gene: Genes) -> tuple[Axis, Tracks]:
    assert run.genome is not None
    _, tracks = _along_genome(run, by_gene)
    peaks = [across[rows["lod"].argmax()] for (across, _), (_, rows) in zip(tracks, by_gene, strict=True)]
    tracks = [(across - peak, home - peak) for (across, home), peak in zip(tracks, peaks, strict=True)]
    reach = float(np.nanmedian([np.fmax.reduce(np.abs(across)) for across, _ in tracks]))
    reach = reach if reach > 0 else 1
    return Axis(f"Distance from the peak ({run.genome.unit})", (-reach, reach)), tracks


def _panel(
    run: Source, rows: pd.DataFrame, across: Array, home: float, name: str, x: Axis, threshold: float | None
) -> Panel:
    assert x.limits is not None
    (left, right), lod = x.limits, numbers(rows["lod"])
    top = 1.34 * max(lod.max(), threshold or 0, 1)
    inside = np.flatnonzero((across >= left) & (across <= right))
    column = ((across[inside] - left) / (right - left) * COLUMNS).astype(int)
    order = np.lexsort((-lod[inside], column))
    kept = inside[order[np.diff(column[order], prepend=-1) > 0]]
    markers = rows["marker"].iloc[kept].tolist()
    hover = [f"{marker}\nLOD {score:.1f}" for marker, score in zip(markers, lod[kept].tolist(), strict=True)]
    layers: list[Layer] = [guide(x.limits, (threshold, threshold))] if threshold else []
    if run.study["design"] == "population":  # neighbouring variants are too unlike for a line
        layers.append(Points(across[kept], lod[kept], BLUE, size=4, opacity=0.7, hover=hover))
    else:
        breaks = np.flatnonzero(np.diff(pd.factorize(rows["chrom"].iloc[kept])[0])) + 1
        path = [np.insert(values[kept].astype(float), breaks, np.nan) for values in (across, lod)]
        hover = np.insert(np.array(hover, object), breaks, "").tolist()
        layers.append(Line(path[0], path[1], BLUE, width=1.4, hover=hover))
    if left <= home <= right:
        layers.append(Points(np.array([home]), np.array([0.06 * top]), RED, size=8))
    layers.append(
        Labels(np.array([left + 0.008 * (right - left)]), np.array([0.89 * top]), [name], align="left")
    )
    return Panel(Axis("LOD", (-0.02 * top, top)), layers, 96)
