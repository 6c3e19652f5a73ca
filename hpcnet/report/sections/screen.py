"""A phenotype's Bayes-factor screen, and the signature that came of it."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.report.blocks import Finding, Listing, Section
from hpcnet.report.columns import numbers
from hpcnet.report.genome import GenomeAxis, extents
from hpcnet.report.plots import RED, SKY, SLATE, Axis, Layer, Panel, Plot, Points, callouts, guide
from hpcnet.report.source import Source
from hpcnet.report.words import count, series, short

KINDS = {"snp": "SNP", "gene": "gene"}
GRID = (330, 70)  # points closer than a cell overlap, so the strongest stands for them all
MOST_POINTS, LABELLED = 10_000, 8


def screen(run: Source) -> Section:
    section, table = Section("screen", "Screen and signature"), run.table("screen")
    if table.empty:
        return section
    statistic = "lbf" if run.method == "paper" else "shift_lbf"
    sizes = table["kind"].value_counts()
    for kind in (kind for kind in KINDS if kind in sizes):
        name = "manhattan" if not section.blocks else f"manhattan_{kind}s"
        section.blocks.append(_manhattan(run, table[table["kind"] == kind], statistic, name, KINDS[kind]))
    signature = run.table("signature")
    screened = series(count(sizes[kind], noun) for kind, noun in KINDS.items() if kind in sizes)
    if signature.empty:
        section.findings.append(Finding("The signature is empty.", f"None of {screened} passed the screen."))
        return section
    chosen = signature["kind"].value_counts()
    made_of = series(count(chosen[kind], noun) for kind, noun in KINDS.items() if kind in chosen)
    detail = f"Of {screened} screened, the strongest: {series(run.names(signature['variable'].head(5)))}."
    if signature["fold_share"].notna().any():
        detail += f" {(signature['fold_share'] == 1).sum():,} of the signature were chosen in every fold."
    section.findings.append(Finding(f"The signature has {made_of}.", detail))
    columns = ["variable", "name", "kind", statistic, "role", "auc_alone", "fold_share", "chrom", "bp"]
    caption = (
        "From signature.tsv. “AUC alone” is measured on the training samples, so it flatters. “Fold share” "
        "is the share of the validation's folds that chose the variable too."
    )
    listed = signature[columns].rename(columns={statistic: "log Bayes factor"})
    section.blocks.append(Listing("The signature", listed, caption, link="variable"))
    return section


def _positions(rows: pd.DataFrame, noun: str) -> tuple[Axis, Array]:
    unit = "bp" if rows["bp"].notna().any() else "cm"
    genome = GenomeAxis.spanning([extents(rows["chrom"], rows[unit])], unit)
    if genome is not None:
        across = genome.place(rows["chrom"], rows[unit])
        if np.isfinite(across).mean() > 0.5:
            return genome.axis("Position"), across
    order = np.empty(len(rows))
    order[rows["variable"].argsort().to_numpy()] = np.arange(1, len(rows) + 1)
    title = f"{noun[0].upper()}{noun[1:]}s in the order of their IDs, as they have no positions"
    return Axis(title, (-0.01 * len(rows), 1.01 * len(rows) + 1)), order


def _manhattan(run: Source, rows: pd.DataFrame, statistic: str, name: str, noun: str) -> Plot:
    x, across = _positions(rows, noun)
    assert x.limits is not None
    up, chosen = numbers(rows[statistic]), rows["signature"].to_numpy(bool)
    placed = np.isfinite(across)
    low = min(up.min(), 0)
    height = 1.22 * max(up.max() - low, 1)
    rest = _thinned(
        np.flatnonzero(placed & ~chosen), (across - x.limits[0]) / np.ptp(x.limits), (up - low) / height
    )
    best = np.flatnonzero(placed & chosen)
    best = best[np.argsort(-up[best], kind="stable")][:MOST_POINTS]
    shaded = np.searchsorted(np.ravel(x.bands), across[rest]) % 2 == 1
    layers: list[Layer] = []
    for kept, colour, label, size in (
        (rest[~shaded], SKY if x.bands else SLATE, "", 5.5),
        (rest[shaded], SLATE, "", 5.5),
        (best, RED, "in the signature", 7),
    ):
        names = run.names(rows["variable"].iloc[kept]).tolist()
        hover = [f"{name}\n{score:.1f}" for name, score in zip(names, up[kept].tolist(), strict=True)]
        layers.append(Points(across[kept], up[kept], colour, label if len(kept) else "", size, 1, hover))
    layers.append(guide(x.limits, (0, 0)))
    named = best[:LABELLED]
    names = [short(name) for name in run.names(rows["variable"].iloc[named])]
    layers += callouts(across[named], up[named], names, x.limits, height / 21, low + height)
    compared = "differs between" if statistic == "lbf" else "is shifted between"
    caption = (
        f"The evidence that each {noun} {compared} the classes; above the dashed line it favours a link. "
    )
    caption += "Where points overlap, only the highest is drawn."
    if not placed.all():
        caption += f" {count((~placed).sum(), noun)} without a position cannot be drawn."
    y = Axis("Log Bayes factor", (low - 0.02 * height, low + height))
    return Plot(name, f"Bayes factors of {count(len(rows), noun)}", x, [Panel(y, layers)], caption)


def _thinned(rows: Array, across: Array, up: Array) -> Array:
    """Of these rows, the highest in each cell of the grid. Coordinates run from 0 to 1."""
    cells = (across[rows] * GRID[0]).astype(int) * (GRID[1] + 1) + (up[rows] * GRID[1]).astype(int)
    highest = np.full(cells.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest, cells, up[rows])
    top = up[rows] == highest[cells]
    return rows[top][np.unique(cells[top], return_index=True)[1]]
