"""The genotypes of a study as the models see them: dosages at variants, or probabilities along a map."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl.placement import nearest_markers
from hpcnet.errors import InputError
from hpcnet.jit import vector_kernel
from hpcnet.study.store import Study

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

X = "X"


class Genome:
    """Dosages at the variants, read from the store when they are needed. A missing one is the mean."""

    def __init__(self, study: Study, samples: Array) -> None:
        self.study = study
        self.samples = samples
        self.is_cross = study.cross != "population"
        self.chromosomes = chromosome_rows(study.markers)  # the rows of each; "" holds the unplaced markers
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

    def parts(self, rows: range) -> list[tuple[str, slice]]:
        """The chromosomes that start within `rows`, and each one's part of them."""
        spans = ((name, span) for name, span in self.chromosomes.items() if span.start in rows)
        return [(name, slice(span.start - rows.start, span.stop - rows.start)) for name, span in spans]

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

    def common(self, stored: Array, maf: float) -> Array:
        """Whether the rarer allele of each of these variants is at least this frequent."""
        return 1 - np.abs(_means(self._chosen(stored)) - 1) >= 2 * maf - 1e-6

    def _imputed(self, stored: Array) -> Array:
        chosen = self._chosen(stored)
        return _impute(chosen, _means(chosen))

    def _chosen(self, stored: Array) -> Array:
        everyone = np.array_equal(self.samples, np.arange(stored.shape[1]))
        return np.ascontiguousarray(stored) if everyone else stored.take(self.samples, axis=1)


def load_genome(data: Dataset) -> Genome:
    """The genotypes of the samples in `data`."""
    from hpcnet.eqtl.cross import Cross, DosageCross  # which build on this module

    study, samples = data.study, np.asarray(data.samples)
    if study.genotypes is None:
        raise InputError(f"{study.path} has no genotypes. Import it again with --genotypes.")
    if study.cross == "population":
        return Genome(study, samples)
    return (Cross if study.genotypes.dtype == np.int8 else DosageCross)(study, samples)


def chromosome_rows(markers: pd.DataFrame) -> dict[str, range]:
    codes, names = pd.factorize(markers["chrom"])
    bounds = np.searchsorted(codes, np.arange(len(names) + 1)).tolist()
    return {name: range(*span) for name, span in zip(names, pairwise(bounds), strict=True)}


@vector_kernel
def _means(stored: Array) -> Array:
    """Whatever is not between 0 and 2 is no dosage: NaN, or the code of a missing or partial call."""
    means = np.empty(len(stored), np.float32)
    for marker in range(len(stored)):
        total, count = np.float32(0), np.float32(0)
        for i in range(stored.shape[1]):
            value = np.float32(stored[marker, i])
            known = (value >= 0) & (value <= 2)
            total += value if known else np.float32(0)
            count += np.float32(1) if known else np.float32(0)
        means[marker] = total / max(count, np.float32(1))
    return means


@vector_kernel
def _impute(stored: Array, means: Array) -> Array:
    dosages = np.empty(stored.shape, np.float32)
    for marker in range(len(stored)):
        mean = means[marker]
        for i in range(stored.shape[1]):
            value = np.float32(stored[marker, i])
            dosages[marker, i] = value if (value >= 0) & (value <= 2) else mean
    return dosages
