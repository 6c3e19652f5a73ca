"""Trans hotspots and their candidate regulators."""

import pandas as pd

from hpcnet.report.blocks import Finding, Listing, Section
from hpcnet.report.source import Source
from hpcnet.report.words import count, series

RUNNERS_UP = 4


def ranked_hotspots(run: Source) -> pd.DataFrame:
    """One row a hotspot, that of its best candidate; the largest hotspot first."""
    table = run.table("hotspots")
    if table.empty:
        return table
    best = table.sort_values("rank", kind="stable").drop_duplicates("hotspot")
    return best.sort_values("targets", ascending=False, kind="stable")


def hotspots(run: Source) -> Section:
    section, best = Section("hotspots", "Hotspots"), ranked_hotspots(run)
    if best.empty:
        if run.result.has("hotspots") and run.result.has("eqtl"):
            section.findings.append(
                Finding("No hotspot was found.", "No locus affects more genes than chance would.")
            )
        return section
    candidates = run.table("hotspots").sort_values("rank", kind="stable")
    others = candidates[candidates["rank"].between(2, 1 + RUNNERS_UP).fillna(False)]
    runners_up = run.names(others["regulator"]).groupby(others["hotspot"]).agg(", ".join)
    table = pd.DataFrame(
        {
            "locus": run.loci(best["chrom"], _centres(run, best)),
            "targets": best["targets"],
            **best.filter(["p"]),
            "best candidate": run.names(best["regulator"]),
            "ID": best["regulator"],
            "score": best["score"],
            "next candidates": runners_up.reindex(best["hotspot"]).fillna("").to_numpy(),
        }
    )
    largest = series(
        f"{locus} ({count(int(targets), 'gene')}{f', best candidate {name}' if name else ''})"
        for locus, targets, name in table[["locus", "targets", "best candidate"]].head(3).to_numpy()
    )
    headline = count(len(table), "hotspot affects", "hotspots each affect") + " many genes."
    detail = f"{'It is' if len(table) == 1 else 'The largest are'} at {largest}."
    if not run.study["genes_on_map"]:
        detail += " Without gene positions, a cluster of cis eQTLs can pass for a hotspot."
    section.findings.append(Finding(headline, detail))
    caption = (
        "A candidate is a gene at the locus, ranked by the evidence that it passes the locus's effect on to "
        "the targets. Linked genes are hard to tell apart, so look beyond the first. hotspots.tsv has the "
        "intervals and all candidates."
    )
    if not best["located"].all():
        caption += " Where no gene is known to lie at a locus, its own targets are the candidates."
    section.blocks.append(Listing("Hotspots and their candidate regulators", table, caption, link="ID"))
    return section


def _centres(run: Source, best: pd.DataFrame) -> pd.Series:
    """The position of each hotspot's marker, at which some of its targets peak."""
    return run.peaks.drop_duplicates("marker").set_index("marker")[run.unit].reindex(best["marker"])
