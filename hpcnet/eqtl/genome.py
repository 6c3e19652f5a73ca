"""The genotypes of a study as the models see them: dosages at variants, or probabilities along a map."""

import copy
import logging
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl import hmm, linkage, x_chromosome
from hpcnet.eqtl.placement import nearest_markers
from hpcnet.errors import InputError
from hpcnet.jit import vector_kernel
from hpcnet.study.store import MISSING, Study

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")

X = "X"


class Genome:
    """Dosages at the variants, read from the store when they are needed. A missing one is the mean."""

    def __init__(self, study: Study, samples: Array) -> None:
        self.study = study
        self.samples = samples
        self.is_cross = study.cross != "population"
        self.chromosomes = _chromosomes(study.markers)  # the rows of each; "" holds the unplaced markers
        self.x_groups: Array | None = None  # samples whose X is scanned apart from the others'
        self._map: pd.DataFrame | None = None
        if X in self.chromosomes and study.cross in ("population", "backcross", "f2"):
            self.x_groups = pd.factorize(study.sample_info["sex"].iloc[samples])[0]

    def __len__(self) -> int:
        return sum(map(len, self.chromosomes.values()))

    @property
    def markers(self) -> pd.DataFrame:
        return self.study.markers if self._map is None else self._map

    @property
    def stored(self) -> Any:
        """The (marker, sample) array whose blocks `columns` takes."""
        return self.study.genotypes

    def additive(self, rows: Array | slice | range) -> Array:
        """The expected count of the counted allele, as float32 (row, sample)."""
        rows = slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
        selection = rows if isinstance(rows, slice) else np.asarray(rows, np.intp)
        return self._imputed(self.stored.oindex[selection, :])

    def dominance(self, rows: Array | slice | range) -> Array | None:
        """The probability of being heterozygous; None unless the study is an F2."""
        return None

    def nearest(self, genes: pd.DataFrame) -> Array:
        """The row of the marker closest to each gene, or -1."""
        return nearest_markers(self.markers, self.chromosomes, genes)

    def chromosome_at(self, rows: range) -> str:
        return next(name for name, span in self.chromosomes.items() if rows.start in span)

    def columns(self, rows: range, stored: Array) -> Array:
        """(column, position, sample): what a gene is regressed on, given those rows of `stored`."""
        return self._imputed(stored)[None]

    def width(self, rows: range) -> int:
        """The number of columns at these positions."""
        return 1

    def strata(self, rows: range) -> Array | None:
        """Covariates that these positions need: on X, sex and pedigree alone predict the genotype."""
        if self.x_groups is None or rows.start not in self.chromosomes[X] or np.ptp(self.x_groups) == 0:
            return None
        return (self.x_groups[:, None] == np.unique(self.x_groups)[1:]).astype(float)

    def _imputed(self, stored: Array) -> Array:
        return _impute(np.ascontiguousarray(self._chosen(stored)))

    def _chosen(self, stored: Array) -> Array:
        everyone = np.array_equal(self.samples, np.arange(stored.shape[1]))
        return stored if everyone else stored.take(self.samples, axis=1)


class Cross(Genome):
    """Calls along a genetic map, held in memory, with what is missing inferred from the neighbours."""

    def __init__(self, study: Study, samples: Array) -> None:
        super().__init__(study, samples)
        self.calls: Array = self._chosen(study.genotypes[:])
        self.designs = dict.fromkeys(self.chromosomes, study.cross)  # as the Markov model names them
        if X in self.chromosomes:
            self._prepare_x()
        self.typed = np.ones(len(self), bool)  # False between markers
        self._map = study.markers.assign(cm=self._genetic_map(study.markers))
        self.gaps = self._linkage()  # cM from each row to the next

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_expected"}

    @property
    def stored(self) -> Array:
        return self.calls

    def additive(self, rows: Array | slice | range) -> Array:
        return self._expected[0][np.arange(len(self))[rows]]

    def dominance(self, rows: Array | slice | range) -> Array | None:
        return self._expected[1][np.arange(len(self))[rows]] if self.study.cross == "f2" else None

    def columns(self, rows: range, stored: Array) -> Array:
        columns = np.empty((self.width(rows), *stored.shape), np.float32)
        for part, probabilities, codes in self.mixtures(rows, stored):
            _expect(probabilities, codes, columns, part.start)
        return columns

    def width(self, rows: range) -> int:
        return len(self._codes(self.chromosome_at(rows)))

    def mixtures(self, rows: range, stored: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Each chromosome's part of `rows`, its genotype probabilities, and the genotypes' codes."""
        for name, span in self.chromosomes.items():
            if span.start in rows:
                part = slice(span.start - rows.start, span.stop - rows.start)
                gaps = self.gaps[span.start : span.stop - 1]
                yield (
                    part,
                    hmm.genotype_probabilities(stored[part], gaps, self.designs[name]),
                    self._codes(name),
                )

    def with_grid(self, step: float) -> "Cross":
        """The same cross with untyped positions every `step` cM from each chromosome's first marker."""
        tables = []
        for name, span in self.chromosomes.items():
            table = self.markers.iloc[span.start : span.stop].assign(row=span)
            placed = table.dropna(subset="cm")
            if name and len(placed):
                cm = np.arange(placed["cm"].min(), placed["cm"].max(), step).round(6)
                cm = cm[~np.isin(cm, placed["cm"].round(6))]
                bp = np.interp(cm, placed["cm"], placed["bp"]).round()
                names = [f"c{name}.loc{position:.10g}" for position in cm]
                grid = pd.DataFrame({"chrom": name, "cm": cm, "bp": bp, "row": -1}, index=names)
                table = pd.concat([table, grid]).sort_values("cm", kind="stable")
            tables.append(table)
        dense, table = copy.copy(self), pd.concat(tables)
        rows = table.pop("row").to_numpy()
        dense._map, dense.chromosomes, dense.typed = table, _chromosomes(table), rows >= 0
        dense.calls = np.where(dense.typed[:, None], self.calls[rows], np.int8(MISSING))
        # Each interval keeps the length that the Markov model had for it.
        interval = np.maximum.accumulate(rows)[:-1]
        whole = np.diff(self.markers["cm"])[interval]
        share = np.divide(np.diff(table["cm"]), whole, out=np.ones(len(whole)), where=whole > 0)
        dense.gaps = self.gaps[interval] * share
        return dense

    @cached_property
    def _expected(self) -> Array:
        """Additive and dominance columns of the whole genome, computed once in each process."""
        expected = np.empty((2 if self.study.cross == "f2" else 1, *self.calls.shape), np.float32)
        for part, probabilities, codes in self.mixtures(range(len(self)), self.calls):
            kept = np.stack([codes[0], codes[0] == 1])[: len(expected)]
            _expect(probabilities, kept, expected, part.start)
        return expected

    def _codes(self, chromosome: str) -> Array:
        """(column, genotype, sample). The first column is the dosage."""
        ones = np.ones(len(self.samples), np.float32)
        if self.designs[chromosome] == "f2":
            return np.array([[0, 1, 2], [0, 1, 0]], np.float32)[:, :, None] * ones
        dosage = np.stack([0 * ones, ones])
        if chromosome != X or self.x_groups is None:
            return dosage[None]
        if self.study.cross == "f2":
            dosage = x_chromosome.DOSAGES[self.x_groups].T
        return np.ascontiguousarray(x_chromosome.effect_weights(self.x_groups)[:, None] * dosage)

    def _prepare_x(self) -> None:
        if self.study.cross == "risib":
            self.designs[X] = "risib X"
        if self.study.cross != "f2":
            return
        calls = self.calls[self.chromosomes[X].start : self.chromosomes[X].stop]
        self.x_groups = x_chromosome.f2_groups(calls, self.study.sample_info.iloc[self.samples])
        if self.x_groups is None:
            log.warning(
                "The study gives no sex, so X is scanned like an autosome. Import a covariate named sex."
            )
        else:
            calls[:] = x_chromosome.two_state_calls(calls, self.x_groups)
            self.designs[X] = "backcross"

    def _genetic_map(self, markers: pd.DataFrame) -> Array:
        """The cM of each marker, estimated on the chromosomes that have bp alone."""
        cm, bp = markers["cm"].to_numpy(float, copy=True), markers["bp"].to_numpy(float)
        estimated = 0
        for name, span in self.chromosomes.items():
            placed = span.start + np.flatnonzero(np.isfinite(bp[span.start : span.stop]))
            if name and len(placed) and not np.isfinite(cm[span.start : span.stop]).any():
                gaps = linkage.estimated_gaps(self.calls[placed], self.designs[name], bp[placed])
                cm[placed] = np.concatenate([[0], np.cumsum(gaps)])
                estimated += 1
        if estimated:
            log.info("The map has no cM on %d chromosomes: estimated from the genotypes.", estimated)
        return cm

    def _linkage(self) -> Array:
        gaps = np.abs(np.diff(self.markers["cm"].to_numpy(float)))
        gaps[[span.stop - 1 for span in self.chromosomes.values()][:-1]] = np.nan
        design = self.study.cross
        if linkage.contradicts(self.calls, gaps, design):
            # Trusting such a map would overrule good calls as genotyping errors.
            log.warning(
                "Markers that are neighbours on the map look unlinked. The map may belong to other genotypes, "
                "or the alleles may not be coded by parent. Scores use the linkage in the calls; "
                "positions, intervals and cis calls still come from the map."
            )
            return np.where(np.isnan(gaps), np.nan, linkage.estimated_gaps(self.calls, design))
        return gaps


def load_genome(data: "Dataset") -> Genome:
    """The genotypes of the samples in `data`."""
    study = data.study
    if study.genotypes is None:
        raise InputError(f"{study.path} has no genotypes. Import it again with --genotypes.")
    has_calls = study.cross != "population" and study.genotypes.dtype == np.int8
    return (Cross if has_calls else Genome)(study, np.asarray(data.samples))


def _chromosomes(markers: pd.DataFrame) -> dict[str, range]:
    codes, names = pd.factorize(markers["chrom"])
    bounds = np.searchsorted(codes, np.arange(len(names) + 1)).tolist()
    return {name: range(*span) for name, span in zip(names, pairwise(bounds), strict=True)}


@vector_kernel
def _impute(stored: Array) -> Array:
    """Whatever is not between 0 and 2 is no dosage: NaN, or the code of a missing or partial call."""
    dosages = np.empty(stored.shape, np.float32)
    for marker in range(len(stored)):
        row, total, count = dosages[marker], np.float32(0), np.float32(0)
        for i in range(len(row)):
            value = row[i] = np.float32(stored[marker, i])
            known = (value >= 0) & (value <= 2)
            total += value if known else np.float32(0)
            count += np.float32(1) if known else np.float32(0)
        if count < len(row):
            mean = total / max(count, np.float32(1))
            for i in range(len(row)):
                row[i] = row[i] if (row[i] >= 0) & (row[i] <= 2) else mean
    return dosages


@vector_kernel
def _expect(probabilities: Array, codes: Array, out: Array, first: int) -> None:
    for column in range(len(codes)):
        for marker in range(len(probabilities)):
            row = out[column, first + marker]
            row.fill(0.0)
            for state in range(codes.shape[1]):
                for i in range(len(row)):
                    row[i] += probabilities[marker, state, i] * codes[column, state, i]
