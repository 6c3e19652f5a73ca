"""The data behind the run: its size, what is missing, and what was left out."""

import pandas as pd

from hpcnet.report.background import count_drops
from hpcnet.report.blocks import Facts, Finding, Listing, Section
from hpcnet.report.source import Source
from hpcnet.report.words import DESIGNS, count, series, short

TRANSFORMS = {"none": "as given", "log": "log2", "rank": "normal scores of the ranks"}
MOST_NOTICES = 6


def quality(run: Source) -> Section:
    section = Section("data", "Data quality")
    section.blocks += [Facts("In the study", _study(run)), Facts("In this run", _analysed(run))]
    drops = [drop | {"when": "import"} for drop in run.study["dropped"]]
    drops += [drop | {"when": "this run"} for drop in count_drops(run.table("dropped"))]
    if drops:
        table = pd.DataFrame(drops)
        totals = table.groupby("kind", sort=False)["count"].sum()
        left_out = series(count(total, kind) for kind, total in totals.items())
        verb = "was" if totals.sum() == 1 else "were"
        section.findings.append(Finding(f"{left_out} {verb} left out.", "Data quality gives the reasons."))
        table["examples"] = table["examples"].str.join(", ")
        caption = "`hpcnet info` describes the import, and dropped.tsv lists what this run left out."
        columns = ["kind", "count", "reason", "examples", "when"]
        section.blocks.append(Listing("What was dropped", table[columns], caption))
    if len(swaps := run.table("swaps")):
        caption = "These samples' expression fits the genotypes of another sample, or of none (swaps.tsv)."
        section.blocks.append(Listing("Suspected sample swaps", swaps, caption))
    notices = list(dict.fromkeys(run.record["notices"]))
    section.findings += [Finding("", notice, caution=True) for notice in notices[:MOST_NOTICES]]
    if len(notices) > MOST_NOTICES:
        section.blocks.append(Listing("All notices", pd.DataFrame({"notice": notices})))
    return section


def _study(run: Source) -> dict[str, str]:
    sizes = run.study["sizes"]
    rows = {"Design": DESIGNS[run.study["design"]], "Samples": f"{sizes['samples']:,}"}
    for matrix, kind in (("genotypes", "marker"), ("expression", "gene")):
        rows[matrix.capitalize()] = "none"
        if size := sizes.get(f"{kind}s"):
            missing = run.study["missing"][matrix]
            gaps = f"{missing / (size * sizes['samples']):.2%} of values" if missing else "no value"
            rows[matrix.capitalize()] = f"{count(size, kind)}; {gaps} missing"
    covariates = [short(name) for name in run.study["covariates"]]
    rows["Covariates"] = f"{len(covariates)}" if len(covariates) > 6 else ", ".join(covariates) or "none"
    if not run.study["dropped"]:
        rows["Dropped at import"] = "nothing"
    return rows


def _analysed(run: Source) -> dict[str, str]:
    record = run.record
    rows = {kind.capitalize(): f"{record[kind]:,}" for kind in ("samples", "genes") if kind in record}
    if "transform" in record:
        rows["Expression scale"] = TRANSFORMS[record["transform"]]
    rows["Hidden factors removed"] = str(record.get("factors") or "none")
    if len(summary := run.table("gene_summary")):
        for status, genes in summary["status"].value_counts().items():
            rows["With a peak" if status == "mapped" else status.capitalize()] = count(genes, "gene")
    if run.result.has("dropped") and run.table("dropped").empty:
        rows["Dropped"] = "nothing"
    return rows
