"""A finished run as the report reads it: any table may be absent or empty."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.report.background import GENES, SUMMARY, TRUTH, gene_annotation, study_summary
from hpcnet.report.genome import GenomeAxis, extents, locus
from hpcnet.report.words import count
from hpcnet.study.store import Study
from hpcnet.study.text import examples

EDGE_COLUMNS = {"source": str, "target": str, "score": float}
ANNOTATION_COLUMNS = {"gene": str, "name": str, "chrom": str, "start": float, "end": float}


class Finished(Protocol):
    record: dict[str, Any]

    def has(self, name: str) -> bool: ...

    def table(self, name: str) -> pd.DataFrame: ...

    def document(self, name: str) -> dict[str, Any]: ...


class Source:
    """`study` is for a run that has not kept its background."""

    def __init__(self, result: Finished, study: Study | None = None) -> None:
        self._study = study
        self.result = result
        self.record = result.record
        self.command: str = self.record["command"]
        self.settings: dict[str, Any] = self.record["settings"]
        self.method: str = self.settings.get("method", "")
        self.directed = self.method != "correlation"
        self.truth = self.table(TRUTH)

    @cached_property
    def study(self) -> dict[str, Any]:
        return study_summary(self._study) if self._study else self.record[SUMMARY]

    @property
    def sizes(self) -> list[str]:
        """What was analysed, in words. The rows of an R/qtl file are phenotypes, not genes."""
        sizes = {self.study["noun"]: self.record.get("genes"), "marker": self.study["sizes"].get("markers")}
        return [count(size, noun) for noun, size in sizes.items() if size]

    @property
    def unit(self) -> str:
        """The column that holds positions on the map: bp or cm."""
        return self.study["unit"]

    def table(self, name: str, columns: dict[str, type] | None = None) -> pd.DataFrame:
        """The table, or an empty one with these columns if the run has none."""
        if self.result.has(name):
            return self.result.table(name)
        return pd.DataFrame({column: pd.Series(dtype=kind) for column, kind in (columns or {}).items()})

    @cached_property
    def edges(self) -> pd.DataFrame:
        return self.table("edges", EDGE_COLUMNS)

    @cached_property
    def consensus(self) -> pd.DataFrame:
        """A phenotype's network has no cut: all its edges are in the model."""
        return self.table("consensus") if self.result.has("consensus") else self.edges

    @cached_property
    def threshold(self) -> float:
        """The score at which the consensus was cut."""
        if self.settings.get("threshold") is not None:
            return float(self.settings["threshold"])
        if self.command == "phenotype":
            return float(np.floor(self.edges["score"].to_numpy().min(initial=0)))
        return float(self.consensus["score"].min()) if len(self.consensus) else 1.0

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """A scan's peaks. A phenotype's eqtl.tsv holds edges of its network instead."""
        return pd.DataFrame() if self.command == "phenotype" else self.table("eqtl")

    @cached_property
    def genes(self) -> pd.DataFrame:
        genes = gene_annotation(self._study) if self._study else self.table(GENES, ANNOTATION_COLUMNS)
        return genes.set_index("gene")

    def names(self, ids: pd.Series) -> pd.Series:
        """Each gene's display name, or else its ID."""
        names = self.genes["name"].reindex(ids).fillna("").to_numpy(object)
        return pd.Series(np.where(names == "", ids.to_numpy(object), names), ids.index, str)

    def loci(self, chromosomes: pd.Series, positions: pd.Series, unit: str | None = None) -> list[str]:
        places = zip(chromosomes.fillna("").tolist(), positions.astype(float).tolist(), strict=True)
        return [locus(chromosome, position, unit or self.unit) for chromosome, position in places]

    @cached_property
    def genome(self) -> GenomeAxis | None:
        """One axis for markers and genes. A map that the run estimated is known from its tables only."""
        parts = [pd.DataFrame.from_dict(self.study["chromosomes"], "index", columns=["low", "high"])]
        for table in (self.peaks, self.table("curves")):
            if len(table):
                parts.append(extents(table["chrom"], table[self.unit]))
        if self.study["genes_on_map"]:
            parts.append(extents(self.genes["chrom"], self.genes["start"]))
        return GenomeAxis.spanning(parts, self.unit)


def find_gene(names: pd.Series, gene: str, place: str) -> str:
    """The ID that a user means by an ID or a display name. `names` are indexed by ID."""
    if gene in names.index:
        return gene
    wanted = str(gene).casefold()
    found = names.index[(names.str.casefold() == wanted) | (names.index.str.casefold() == wanted)]
    if len(found) != 1:
        problem = "the name of several genes" if len(found) else f"not in {place}"
        raise InputError(
            f"{gene!r} is {problem}. Use an ID such as {examples(found if len(found) else names.index)}."
        )
    return found[0]
