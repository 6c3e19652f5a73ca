"""The data behind the run: its size, what is missing, and what was left out."""

import pandas as pd

from hpcnet.eqtl.swaps import LEAST_EQTLS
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
    if factors := run.record.get("factors"):
        headline = f"{count(factors, 'hidden factor was', 'hidden factors were')} removed."
        detail = (
            "Variation that many genes share, as from batches, would otherwise link genes that are unrelated."
        )
        section.findings.append(Finding(headline, detail))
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
            rows[matrix.capitalize()] = (
                f"{count(size, run.study['noun'] if kind == 'gene' else kind)}; {gaps} missing"
            )
    covariates = [short(name) for name in run.study["covariates"]]
    rows["Covariates"] = f"{len(covariates)}" if len(covariates) > 6 else ", ".join(covariates) or "none"
    if not run.study["dropped"]:
        rows["Dropped at import"] = "nothing"
    return rows


def _analysed(run: Source) -> dict[str, str]:
    record = run.record
    rows = {kind.capitalize(): f"{record[kind]:,}" for kind in ("samples", "genes") if kind in record}
    if run.result.has("validation"):
        found = run.result.document("validation")
        sizes = zip(found["classes"], found["class_sizes"], strict=True)
        rows["Samples"] += f", classed by {found['trait']}: " + series(
            f"{size:,} {name}" for name, size in sizes
        )
    if "transform" in record:
        rows["Expression scale"] = TRANSFORMS[record["transform"]]
    rows["Hidden factors removed"] = str(record.get("factors") or "none")
    if len(summary := run.table("gene_summary")):
        for status, genes in summary["status"].value_counts().items():
            label = f"With a peak of LOD {record['cis_lod']:g} or more" if status == "mapped" else status
            rows[label[0].upper() + label[1:]] = count(genes, run.study["noun"])
    if run.result.has("swaps"):
        checked, suspect = record["swap_check_eqtls"] >= LEAST_EQTLS, len(run.table("swaps"))
        rows["Swapped sample labels"] = f"{suspect or 'none'} found" if checked else "too few eQTLs to check"
    if run.result.has("dropped") and run.table("dropped").empty:
        rows["Dropped"] = "nothing"
    return rows
