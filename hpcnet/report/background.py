"""What a report needs from the study. A run keeps it, so that its folder is enough to draw from."""

from typing import Any

import pandas as pd

from hpcnet.eqtl.placement import is_placed
from hpcnet.report.genome import extents
from hpcnet.study.store import Study

SUMMARY, GENES, TRUTH = "study_summary", "report_genes", "report_truth"  # in run.json, and two tables
EXAMPLES = 5
LONGEST_CHROMOSOMES = 100  # a draft assembly has thousands of scaffolds


def study_summary(study: Study) -> dict[str, Any]:
    markers = study.markers
    unit = "bp" if markers["bp"].notna().any() else "cm"
    spans = extents(markers["chrom"], markers[unit])
    if len(spans) > LONGEST_CHROMOSOMES:
        spans = spans.loc[(spans["high"] - spans["low"]).nlargest(LONGEST_CHROMOSOMES).index]
    return {
        "design": study.cross,
        "noun": "phenotype" if study.attributes["are_phenotypes"] else "gene",
        "sizes": study.attributes["sizes"],
        "missing": study.attributes["missing"],
        "covariates": list(study.covariates.columns),
        "dropped": count_drops(study.dropped),
        "unit": unit,
        "genes_on_map": bool(is_placed(markers, study.genes).any()),
        "chromosomes": dict(zip(spans.index, spans.to_numpy().tolist(), strict=True)),
    }


def count_drops(dropped: pd.DataFrame) -> list[dict[str, Any]]:
    if dropped.empty:
        return []
    return [
        {"kind": kind, "reason": reason, "count": len(ids), "examples": ids.head(EXAMPLES).tolist()}
        for (kind, reason), ids in dropped.groupby(["kind", "reason"], sort=False)["id"]
    ]


def gene_annotation(study: Study) -> pd.DataFrame:
    """The genes that have a name or a chromosome."""
    genes = study.genes
    known = genes.loc[(genes["name"] != "") | (genes["chrom"] != ""), ["name", "chrom", "start", "end"]]
    return known.rename_axis("gene").reset_index()
