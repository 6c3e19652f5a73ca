"""Key drivers: the genes upstream of a trait, or of much of the network."""

import numpy as np
import pandas as pd

from hpcnet.report.blocks import Finding, Listing, Section
from hpcnet.report.columns import numbers
from hpcnet.report.graph import edge_signs
from hpcnet.report.plots import BLUE, INK, NARROW, PALE, RED, Axis, Bars, Panel, Plot, Points
from hpcnet.report.source import Source
from hpcnet.report.words import count, series, short

SHOWN, MOST_SETS, FDR = 15, 3, 0.05


def drivers(run: Source) -> Section:
    section, table = Section("drivers", "Key drivers"), run.table("drivers")
    if run.command == "phenotype" or run.consensus.empty:
        return section
    section.blocks.append(_hubs(run))
    if table.empty:
        return section
    for number, (name, rows) in enumerate(list(table.groupby("set", sort=False))[:MOST_SETS]):
        subject = name if name in run.settings.get("trait", ()) else "the network"
        sure = rows[rows["q"] < FDR]
        leading = series(run.names(sure["driver"].head(5)))
        section.findings.append(
            Finding(
                f"{count(len(sure), 'gene is a key driver', 'genes are key drivers')} of {subject}.",
                f"At a false discovery rate of {FDR:.0%}, strongest first: {leading}.",
            )
            if len(sure)
            else Finding(f"No gene is a significant key driver of {subject}.")
        )
        section.blocks.append(_plot(run, rows.head(SHOWN), subject, number))
    listed = table.drop(columns="driver_name", errors="ignore")
    listed.insert(2, "name", run.names(table["driver"]))
    caption = "From drivers.tsv. `hpcnet drivers` finds those of your own gene list."
    section.blocks.append(Listing("All drivers", listed, caption, link="driver"))
    return section


def _ranking(run: Source, genes: pd.Series) -> Axis:
    return Axis("", (len(genes) - 0.4, -0.6), list(enumerate(map(short, run.names(genes)))))


def _hubs(run: Source) -> Plot:
    edges = run.consensus
    sizes = edges["source"].value_counts().head(SHOWN)
    negative = edges["source"][edge_signs(edges) < 0].value_counts().reindex(sizes.index, fill_value=0)
    rows = np.arange(len(sizes))
    hover = [
        f"{size - down:,} positive, {down:,} negative" for size, down in zip(sizes, negative, strict=True)
    ]
    layers = [
        Bars(numbers(sizes), rows, RED, "negative", sideways=True, hover=hover),
        Bars(numbers(sizes - negative), rows, BLUE, "positive", sideways=True, hover=hover),
    ]
    what = "direct targets" if run.directed else "partners"
    panel = Panel(_ranking(run, sizes.index.to_series()), layers)
    caption = f"The genes with the most {what} in the consensus network."
    return Plot("hubs", "Hubs", Axis(what.capitalize()), [panel], caption, width=NARROW)


def _plot(run: Source, best: pd.DataFrame, subject: str, number: int) -> Plot:
    rows, hits, sure = np.arange(len(best)), numbers(best["hits"]), numbers(best["q"]) < FDR
    hover = np.array([f"{found:.3g} genes, q = {q:.2g}" for found, q in zip(hits, best["q"], strict=True)])
    bars = [
        Bars(hits[chosen], rows[chosen], colour, name, sideways=True, hover=hover[chosen].tolist())
        for name, chosen, colour in ((f"q < {FDR}", sure, BLUE), ("not significant", ~sure, PALE))
        if chosen.any()
    ]
    layers = [*bars, Points(numbers(best["expected"]), rows, INK, "by chance", size=7)]
    genes = "Genes" if subject == "the network" else "The trait's genes"
    return Plot(
        f"drivers_{number + 1}" if number else "drivers",
        f"Drivers of {subject}",
        Axis(f"{genes} downstream"),
        [Panel(_ranking(run, best["driver"]), layers)],
        f"{genes} that lie downstream of each driver, beside the number that chance would give.",
        width=NARROW,
    )
