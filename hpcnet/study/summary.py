"""A study described for `hpcnet info`."""

import pandas as pd

from hpcnet.study.store import Study
from hpcnet.study.text import examples


def describe(study: Study) -> str:
    rows = {
        "study": str(study.path),
        "design": study.cross,
        "samples": f"{len(study.samples)} ({examples(study.samples)})",
    }
    rows["markers"] = _matrix(study, "genotypes", study.markers)
    if study.genotypes is not None:
        rows["coding"] = study.attributes["coding"]
        rows["map"] = _positions(study.markers, {"cm": "cM", "bp": "bp"})
    rows["genes"] = _matrix(study, "expression", study.genes)
    if study.expression is not None:
        rows["positions"] = _positions(study.genes, {"start": "bp"})
    for name, table in (("traits", study.traits), ("covariates", study.covariates)):
        rows[name] = _table(table)
    if sexes := study.sample_info["sex"].value_counts().to_dict():
        rows["sex"] = ", ".join(f"{count} {sex}" for sex, count in sorted(sexes.items()))
    rows["fingerprint"] = f"{study.fingerprint} (format version {study.attributes['format_version']})"
    lines = [f"{label:<12} {value}" for label, value in rows.items()]
    for (kind, reason), group in study.dropped.groupby(["kind", "reason"], sort=False):
        plural = "s" * (len(group) > 1)
        lines.append(f"{'dropped':<12} {len(group)} {kind}{plural}, {reason}: {examples(group['id'], 10)}")
    return "\n".join(lines if len(study.dropped) else [*lines, f"{'dropped':<12} nothing"])


def _matrix(study: Study, name: str, labels: pd.DataFrame) -> str:
    if labels.empty:
        return f"none (no {name})"
    missing = study.attributes["missing"][name]
    share = missing / (len(labels) * len(study.samples))
    return f"{len(labels)} ({examples(labels.index)}); {missing} values missing ({share:.2%})"


def _positions(labels: pd.DataFrame, units: dict[str, str]) -> str:
    chromosomes = [name for name in labels["chrom"].unique() if name]
    known = [f"{count} with {unit}" for column, unit in units.items() if (count := labels[column].count())]
    if not chromosomes:
        return "no chromosomes"
    return "; ".join([f"{len(chromosomes)} chromosome{'s' * (len(chromosomes) > 1)}", *known])


def _table(table: pd.DataFrame) -> str:
    if table.shape[1] == 0:
        return "none"
    names = [
        name if dtype.kind == "f" else f"{name} [{table[name].nunique()} classes]"
        for name, dtype in table.dtypes.items()
    ]
    return f"{len(names)} ({examples(names, 30)}); {table.isna().to_numpy().sum()} values missing"
