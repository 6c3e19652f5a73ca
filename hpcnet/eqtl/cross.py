"""The genome of a cross: genotype probabilities along a genetic map."""

import copy
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl import hmm, linkage, x_chromosome
from hpcnet.eqtl.genome import Genome, X, chromosome_rows
from hpcnet.jit import vector_kernel
from hpcnet.study.store import MISSING, Study

log = logging.getLogger("hpcnet")


class DosageCross(Genome):
    """A cross that was imported as dosages. They are used as they are, with no Markov model."""

    def __init__(self, study: Study, samples: Array) -> None:
        super().__init__(study, samples)
        self._map = _with_cm(self, self._calls_at, dict.fromkeys(self.chromosomes, study.cross))

    def _calls_at(self, rows: Array) -> Array:
        return np.nan_to_num(self._chosen(self.study.dosages(rows)), nan=MISSING).round().astype(np.int8)


class Cross(Genome):
    """Calls along a genetic map, held in memory, with what is missing inferred from the neighbours."""

    def __init__(self, study: Study, samples: Array) -> None:
        super().__init__(study, samples)
        self.calls: Array = self._chosen(study.genotypes[:])
        self.designs = dict.fromkeys(self.chromosomes, study.cross)  # as the Markov model names them
        if X in self.chromosomes:
            self._prepare_x()
        self.typed = np.ones(len(self), bool)  # False between markers
        self._map = _with_cm(self, self.calls.__getitem__, self.designs)
        self.gaps = self._linkage()  # cM from each row to the next
        self._expected: dict[str, Array] = {}  # the columns of each chromosome, once they were needed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_expected": {}}

    @property
    def stored(self) -> Array:
        return self.calls

    def additive(self, rows: Array | slice | range) -> Array:
        return self._gather(rows, 0)

    def dominance(self, rows: Array | slice | range) -> Array | None:
        return self._gather(rows, 1) if self.study.cross == "f2" else None

    def columns(self, rows: range, stored: Array) -> Array:
        return np.concatenate(
            [self._columns_of(name, stored[part]) for name, part in self.parts(rows)], axis=1
        )

    def width(self, rows: range) -> int:
        return len(self._codes(self.chromosome_at(rows)))

    def mixtures(self, rows: range, stored: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Each chromosome's part of `rows`, its genotype probabilities, and the genotypes' codes."""
        for name, part in self.parts(rows):
            yield part, self._probabilities(name, stored[part]), self._codes(name)

    def with_grid(self, step: float) -> Cross:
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
        dense._map, dense.chromosomes, dense.typed = table, chromosome_rows(table), rows >= 0
        dense.calls = np.where(dense.typed[:, None], self.calls[rows], np.int8(MISSING))
        # Each interval keeps the length that the Markov model had for it.
        interval = np.maximum.accumulate(rows)[:-1]
        whole = np.diff(self.markers["cm"])[interval]
        share = np.divide(np.diff(table["cm"]), whole, out=np.ones(len(whole)), where=whole > 0)
        dense.gaps = self.gaps[interval] * share
        return dense

    def _probabilities(self, chromosome: str, calls: Array) -> Array:
        span = self.chromosomes[chromosome]
        return hmm.genotype_probabilities(
            calls, self.gaps[span.start : span.stop - 1], self.designs[chromosome]
        )

    def _columns_of(self, chromosome: str, calls: Array) -> Array:
        if chromosome not in self._expected:
            self._expected[chromosome] = _expect(
                self._probabilities(chromosome, calls), self._codes(chromosome)
            )
        return self._expected[chromosome]

    def _gather(self, rows: Array | slice | range, column: int) -> Array:
        """Dosages (column 0) or heterozygosity (column 1) at any markers."""
        rows = (
            np.arange(len(self))[rows] if isinstance(rows, slice) else np.asarray(rows, np.intp) % len(self)
        )
        gathered = np.empty((len(rows), len(self.samples)), np.float32)
        for name, span in self.chromosomes.items():
            here = (span.start <= rows) & (rows < span.stop)
            if not here.any():
                continue
            calls = self.calls[span.start : span.stop]
            if column and self.designs[name] != "f2":  # on X, further columns are contrasts between groups
                columns = _expect(
                    self._probabilities(name, calls), (self._codes(name)[:1] == 1).astype(np.float32)
                )[0]
            else:
                columns = self._columns_of(name, calls)[column]
            gathered[here] = columns[rows[here] - span.start]
        return gathered

    def _codes(self, chromosome: str) -> Array:
        """(column, genotype, sample). The first column is the dosage."""
        ones = np.ones(len(self.samples), np.float32)
        if self.designs[chromosome] == "f2":
            return np.array([[0, 1, 2], [0, 1, 0]], np.float32)[:, :, None] * ones
        dosage = np.stack([0 * ones, ones])
        if self.designs[chromosome] == "risib X":
            return np.abs(dosage - self.mothers)[None]
        if chromosome != X or self.x_groups is None:
            return dosage[None]
        if self.study.cross == "f2":
            dosage = x_chromosome.DOSAGES[self.x_groups].T
        return np.ascontiguousarray(x_chromosome.effect_weights(self.x_groups)[:, None] * dosage)

    def _prepare_x(self) -> None:
        """Recode the calls on X as the two states that its Markov model has."""
        calls = self.calls[self.chromosomes[X].start : self.chromosomes[X].stop]
        if self.study.cross == "risib":
            direction = self.study.sample_info["cross_direction"].to_numpy(float)[self.samples]
            usual = np.sum(calls == 1) > np.sum(calls == 0)
            self.mothers = np.where(np.isnan(direction), usual, direction == 1).astype(np.int8)
            calls[:], self.designs[X] = np.where(calls < 0, calls, calls ^ self.mothers), "risib X"
        if self.study.cross != "f2":
            return
        self.x_groups = x_chromosome.f2_groups(calls, self.study.sample_info.iloc[self.samples])
        if self.x_groups is None:
            log.warning(
                "The study gives no sex, so X is scanned like an autosome. Import a covariate named sex."
            )
            return
        states = x_chromosome.two_state_calls(calls, self.x_groups)
        if impossible := np.count_nonzero((states == MISSING) & (calls >= 0) & (calls <= 2)):
            log.warning(
                "%d calls on X cannot occur with the sample's sex and pedigree: left out.", impossible
            )
        calls[:], self.designs[X] = states, "backcross"

    def _linkage(self) -> Array:
        gaps = np.abs(np.diff(self.markers["cm"].to_numpy(float)))
        gaps[[span.stop - 1 for span in self.chromosomes.values()][:-1]] = np.nan
        design = self.study.cross
        if linkage.contradicts(self.calls, gaps, design):
            # Trusting such a map would overrule good calls as genotyping errors.
            log.warning(
                "Neighbours on the map look unlinked. The map may belong to other genotypes, "
                "or the alleles may not be coded by parent. Scores use the linkage in the calls; "
                "positions, intervals and cis calls still come from the map."
            )
            return np.where(np.isnan(gaps), np.nan, linkage.estimated_gaps(self.calls, design))
        return gaps


def _with_cm(genome: Genome, calls_at: Callable[[Array], Array], designs: dict[str, str]) -> pd.DataFrame:
    """The study's markers, with cM estimated on the chromosomes that have bp alone."""
    markers = genome.study.markers
    cm, bp = markers["cm"].to_numpy(float, copy=True), markers["bp"].to_numpy(float)
    estimated = 0
    for name, span in genome.chromosomes.items():
        placed = span.start + np.flatnonzero(np.isfinite(bp[span.start : span.stop]))
        if name and len(placed) and not np.isfinite(cm[span.start : span.stop]).any():
            gaps = linkage.estimated_gaps(calls_at(placed), designs[name], bp[placed])
            cm[placed] = np.concatenate([[0], np.cumsum(gaps)])
            estimated += 1
    if estimated:
        log.info("The map has no cM on %d chromosomes: estimated from the genotypes.", estimated)
    return markers.assign(cm=cm)


@vector_kernel
def _expect(probabilities: Array, codes: Array) -> Array:
    markers, states, n = probabilities.shape
    columns = np.zeros((len(codes), markers, n), np.float32)
    for column in range(len(codes)):
        for marker in range(markers):
            for state in range(states):
                for i in range(n):
                    columns[column, marker, i] += probabilities[marker, state, i] * codes[column, state, i]
    return columns
