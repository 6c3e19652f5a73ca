"""The eQTL map, with the hotspots on it."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.report.blocks import MOST_ROWS, Finding, Listing, Section
from hpcnet.report.columns import numbers
from hpcnet.report.genome import GenomeAxis
from hpcnet.report.plots import BLUE, PALE, RED, Axis, Bars, Layer, Line, Panel, Plot, Points, callouts
from hpcnet.report.sections.hotspots import ranked_hotspots
from hpcnet.report.source import Source
from hpcnet.report.words import count, series, short

FDR = 0.05
MOST_POINTS = 10_000  # a browser draws this many in a moment
FEW = 100  # peaks; fewer are drawn larger
FEWEST_COUNTED = 10
BINS = 250
CLUSTER = 10  # times the peaks of an average bin
LABELLED = 14
COLUMNS = ["gene", "name", "marker", "chrom", "cm", "bp", "lod", "cis", "effect", "q"]


def eqtl(run: Source) -> Section:
    section, peaks = Section("eqtl", "eQTL map"), run.peaks
    if not run.result.has("eqtl") or run.command == "phenotype":
        return section
    section.findings.append(_finding(run, peaks))
    if peaks.empty:
        return section
    if run.genome:
        if run.command == "scan":
            section.findings += _clusters(run, run.genome, peaks)
        section.blocks.append(_map(run, run.genome, peaks))
    table = peaks.head(MOST_ROWS).filter(COLUMNS).dropna(axis=1, how="all")
    caption = (
        f"The strongest {len(table):,} of the {len(peaks):,} peaks"
        if len(table) < len(peaks)
        else "All peaks"
    )
    section.blocks.append(Listing("Peaks", table, f"{caption} in eqtl.tsv.", link="gene"))
    return section


def _finding(run: Source, peaks: pd.DataFrame) -> Finding:
    traits = run.settings.get("trait") or []
    sure = peaks[(peaks["q"] < FDR) & ~peaks["gene"].isin(traits)]
    noun, least = run.study["noun"], run.record.get("cis_lod")
    if peaks.empty:
        return Finding(
            f"No {noun} has a peak of LOD {least:g} or more." if least else f"No {noun} has an eQTL."
        )
    if sure.empty:
        listed = "The peaks in eqtl.tsv could be due to chance."
        return Finding(f"No {noun} has an eQTL at a false discovery rate of {FDR:.0%}.", listed)
    genes, locus = sure["gene"].nunique(), "an eQTL" if noun == "gene" else "a QTL"
    detail = f"{count(len(sure), 'peak passes', 'peaks pass')} a false discovery rate of {FDR:.0%}"
    if sure["cis"].notna().any():
        cis, trans = sure["cis"].eq(True).sum(), sure["cis"].eq(False).sum()
        detail += f": {cis:,} at the gene itself (cis) and {trans:,} elsewhere (trans)"
    if least and len(sure) == len(peaks):
        detail += f". Peaks below LOD {least:g} were not kept, and some may be significant too"
    best = sure.drop_duplicates("gene").head(3)
    strongest = series(
        f"{name} (LOD {lod:.0f})" for name, lod in zip(run.names(best["gene"]), best["lod"], strict=True)
    )
    return Finding(
        f"{genes:,} of {count(run.record['genes'], noun)} {'has' if genes == 1 else 'have'} {locus}.",
        f"{detail}. The strongest: {strongest}.",
    )


def _distant(run: Source, peaks: pd.DataFrame) -> Array:
    """Which peaks are significant and trans, or just significant if no gene has a position."""
    trans = peaks["cis"].eq(False).to_numpy(bool, na_value=False) | (not run.study["genes_on_map"])
    return (peaks["q"] < FDR).to_numpy() & trans


def _clusters(run: Source, genome: GenomeAxis, peaks: pd.DataFrame) -> list[Finding]:
    """The tallest bars of the map's top panel, as a scan has no test of hotspots."""
    distant = peaks[_distant(run, peaks)]
    bins = np.floor(
        (genome.place(distant["chrom"], distant[run.unit]) - genome.span[0]) / np.ptp(genome.span) * BINS
    )
    groups = distant[run.unit].astype(float).groupby([distant["chrom"], bins])
    bars = (
        groups.agg(["size", "median"])
        .reset_index("chrom")
        .sort_values("size", ascending=False, kind="stable")
    )
    tall = bars[bars["size"] >= CLUSTER * max(len(distant) / BINS, 1)].drop_duplicates("chrom").head(3)
    if tall.empty:
        return []
    loci = run.loci(tall["chrom"], tall["median"])
    largest = series(f"{locus} ({size:,} peaks)" for locus, size in zip(loci, tall["size"], strict=True))
    detail = f"Most at {largest}. A network run tests for hotspots and ranks their candidate regulators."
    return [Finding("Many genes map to the same loci.", detail)]


def _map(run: Source, genome: GenomeAxis, peaks: pd.DataFrame) -> Plot:
    across = genome.place(peaks["chrom"], peaks[run.unit])
    sure, cis = (peaks["q"] < FDR).to_numpy(), peaks["cis"].eq(True).to_numpy(bool, na_value=False)
    layers: list[Layer] = []
    if run.study["genes_on_map"]:
        genes = run.genes.reindex(peaks["gene"])
        up, y, height = genome.place(genes["chrom"], genes["start"]), genome.axis("Gene position"), 640
        borders = np.repeat(np.ravel(y.bands), 3)
        layers.append(Line(np.resize([*genome.span, np.nan], len(borders)), borders, PALE, width=0.4))
        caption = "Each point is a peak, larger for a higher LOD score. Cis eQTLs lie on the diagonal, and a "
        caption += "vertical band is one locus that affects many genes."
        kinds = {"trans": (sure & ~cis, BLUE), "cis": (sure & cis, RED)}
    else:
        up, y, height = numbers(peaks["lod"]), Axis("LOD", (0, 1.06 * peaks["lod"].max())), 340
        caption = (
            "Each point is a peak. The genes have no positions on this map, so cis and trans are unknown."
        )
        kinds = {f"q < {FDR}": (sure, BLUE)}
    placed = np.flatnonzero(np.isfinite(across + up))
    drawn = placed[:MOST_POINTS]
    if len(drawn) < len(peaks):
        caption += f" Of {len(peaks):,} peaks, the {len(drawn):,} strongest that have a position are drawn."
    sizes = np.clip(1.5 + 0.9 * np.sqrt(numbers(peaks["lod"])), 3, 7.5) * (1.6 if len(drawn) < FEW else 1)
    for name, (chosen, colour) in ({f"not significant (q ≥ {FDR})": (~sure, PALE)} | kinds).items():
        if len(rows := drawn[chosen[drawn]]):
            hover = _hover(run, peaks.iloc[rows])
            layers.append(Points(across[rows], up[rows], colour, name, sizes[rows], 0.7, hover))
    panels = [Panel(y, layers, height)]
    distant = across[_distant(run, peaks) & np.isfinite(across)]
    if len(distant) >= (1 if len(run.table("hotspots")) else FEWEST_COUNTED):
        panels.insert(0, _counts(run, genome, distant))
        caption += f" The top panel counts the significant {panels[0].y.title.lower()} along the genome"
        caption += ", and names the largest hotspots' best candidates." if len(run.table("hotspots")) else "."
    return Plot("eqtl_map", "Where the eQTLs lie", genome.axis("Peak position"), panels, caption)


def _hover(run: Source, peaks: pd.DataFrame) -> list[str]:
    names, loci = run.names(peaks["gene"]).tolist(), run.loci(peaks["chrom"], peaks[run.unit])
    return [
        f"{name}\nLOD {lod:.1f} at {locus}"
        for name, lod, locus in zip(names, peaks["lod"].tolist(), loci, strict=True)
    ]


def _counts(run: Source, genome: GenomeAxis, positions: Array) -> Panel:
    counts, bounds = np.histogram(positions, BINS, genome.span)
    filled, top = np.flatnonzero(counts), max(float(counts.max()), 5)
    hover = [count(number, "peak") for number in counts[filled]]
    middles = (bounds[filled] + bounds[filled + 1]) / 2
    bars = Bars(middles, counts[filled], BLUE, thickness=bounds[1] - bounds[0], hover=hover)
    layers: list[Layer] = [bars]
    hotspots, ceiling = ranked_hotspots(run), 1.05 * top
    if len(hotspots):
        hotspots = hotspots[hotspots["regulator"] != ""].head(LABELLED)
        stretches = np.column_stack(
            [genome.place(hotspots["chrom"], hotspots[end]) for end in ("start", "end")]
        )
        known = np.isfinite(stretches).all(axis=1)
        bins = np.clip(np.searchsorted(bounds, stretches[known]) - 1, 0, BINS - 1)
        tallest = np.array([first + counts[first : last + 1].argmax() for first, last in np.sort(bins)], int)
        names, ceiling = [short(name) for name in run.names(hotspots["regulator"][known])], 1.3 * top
        centres = (bounds[tallest] + bounds[tallest + 1]) / 2
        layers += callouts(centres, counts[tallest], names, genome.span, ceiling / 10, ceiling, bars)
    return Panel(Axis("Trans peaks" if run.study["genes_on_map"] else "Peaks", (0, ceiling)), layers, 170)
