"""Key drivers: the network's hubs, and the genes upstream of each trait."""

import numpy as np
import pandas as pd

from hpcnet.effects.drivers import LIKELY, MOST_Q
from hpcnet.report.blocks import Finding, Listing, Section
from hpcnet.report.columns import numbers
from hpcnet.report.graph import edge_signs
from hpcnet.report.plots import BLUE, GREEN, NARROW, PALE, RED, WIDE, Axis, Bars, Panel, Plot
from hpcnet.report.source import Source
from hpcnet.report.words import count, series, short

SHOWN, MOST_TRAITS = 15, 3


def drivers(run: Source) -> Section:
    section, table = Section("drivers", "Key drivers" if run.directed else "Hubs"), run.table("drivers")
    if run.command == "phenotype" or run.consensus.empty:
        return section
    traits = run.settings.get("trait") or []
    for number, trait in enumerate(traits[:MOST_TRAITS] if run.result.has("drivers") else []):
        rows = table[table["set"] == trait]
        section.findings.append(_of_trait(run, rows, trait))
        if len(rows):
            name = f"drivers_{number + 1}" if number else "drivers"
            section.blocks.append(_trait_plot(run, rows, trait, name))
    targets = run.consensus["source"].value_counts().head(SHOWN)
    what = "direct targets" if run.directed else "partners"
    if targets.iloc[0] > 1:
        significant = 0 if traits or table.empty else int((table["q"] <= MOST_Q).sum())
        section.findings.append(_of_network(run, targets.head(3), what, significant))
    section.blocks.append(_hub_plot(run, targets, what, NARROW if len(section.blocks) % 2 else WIDE))
    if len(table):
        section.blocks.append(_listing(run, table, bool(traits), what))
    return section


def _of_network(run: Source, targets: pd.Series, what: str, significant: int) -> Finding:
    names = run.names(targets.index.to_series())
    headline = f"The largest {'hub is' if len(names) == 1 else 'hubs are'} {series(names)}."
    detail = f"{what.capitalize()}: {series(f'{size:,}' for size in targets)}."
    if significant:
        detail += f" In all, {count(significant, 'gene has', 'genes have')} more than chance allows."
    return Finding(headline, detail)


def _of_trait(run: Source, rows: pd.DataFrame, trait: str) -> Finding:
    sure = rows[rows["q"] <= MOST_Q]
    if sure.empty:
        return Finding(f"No gene is a significant key driver of {trait}.")
    leading = series(run.names(sure["driver"].head(5)))
    return Finding(
        f"{count(len(sure), 'gene is a key driver', 'genes are key drivers')} of {trait}.",
        f"At a false discovery rate of {MOST_Q:.0%}, the list starts with {leading}.",
    )


def _ranking(run: Source, genes: pd.Series) -> Axis:
    return Axis("", (max(len(genes), 8) - 0.4, -0.6), list(enumerate(map(short, run.names(genes)))))


def _hub_plot(run: Source, targets: pd.Series, what: str, width: int) -> Plot:
    edges, rows = run.consensus, np.arange(len(targets))
    negative = edges["source"][edge_signs(edges) < 0].value_counts().reindex(targets.index, fill_value=0)
    hover = [
        f"{up:,} positive, {down:,} negative" for up, down in zip(targets - negative, negative, strict=True)
    ]
    layers = [
        Bars(numbers(targets), rows, RED, "negative", sideways=True, hover=hover),
        Bars(numbers(targets - negative), rows, BLUE, "positive", sideways=True, hover=hover),
    ]
    panel = Panel(_ranking(run, targets.index.to_series()), layers)
    caption = f"The genes with the most {what} in the consensus network."
    return Plot("hubs", "The largest hubs", Axis(what.capitalize()), [panel], caption, width=width)


def _trait_plot(run: Source, table: pd.DataFrame, trait: str, name: str) -> Plot:
    best = table.sort_values("q", key=lambda q: q > MOST_Q, kind="stable").head(SHOWN)
    rows, score = np.arange(len(best)), numbers(best["score"])
    sure, on_path = numbers(best["q"]) <= MOST_Q, numbers(best["path"]) >= LIKELY
    hover = np.array([f"q = {q:.2g}" for q in best["q"]])
    kinds = (
        ("of the trait", sure & on_path, GREEN),
        ("of its correlates", sure & ~on_path, BLUE),
        ("not significant", ~sure, PALE),
    )
    bars = [
        Bars(score[chosen], rows[chosen], colour, label, sideways=True, hover=hover[chosen].tolist())
        for label, chosen, colour in kinds
        if chosen.any()
    ]
    caption = (
        "A driver of the trait probably has a path to it, and is tested by their correlation. A driver of "
        "its correlates has more of the genes that vary with the trait downstream than chance allows."
    )
    panel = Panel(_ranking(run, best["driver"]), bars)
    return Plot(name, f"Drivers of {trait}", Axis("\N{MINUS SIGN}log10 p"), [panel], caption, width=NARROW)


def _listing(run: Source, table: pd.DataFrame, of_traits: bool, what: str) -> Listing:
    labels = {"driver": "driver", "name": "name", "hits": what, "expected": "expected", "q": "q"}
    if of_traits:
        labels = {"set": "trait", **labels, "hits": "correlates downstream", "path": "probability of a path"}
    listed = table.assign(name=run.names(table["driver"]))[list(labels)].rename(columns=labels)
    caption = "From drivers.tsv. `hpcnet drivers` finds those of a gene list or of another trait."
    return Listing("All drivers" if run.directed else "All hubs", listed, caption, link="driver")
