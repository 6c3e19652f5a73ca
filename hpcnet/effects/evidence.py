"""What the data say of a regulator and a target apart from any graph: its transcript, and its genotype."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import residuals
from hpcnet.study.dataset import Dataset
from hpcnet.study.outliers import winsorised


@dataclass(frozen=True)
class Measurements:
    """Rows of unit length by node, free of covariates and hidden factors.

    Transcripts keep their scale, outliers pulled in: ranks would blur a gene that an allele turns off.
    """

    transcripts: Array
    genotypes: Array  # at each node's own marker; zeros where it has none
    spread: Array  # each node's standard deviation, relative to the median node's


def measure(data: Dataset, genome: Genome | None, own_markers: Array) -> Measurements:
    values = winsorised(data.expression)
    genotypes = np.zeros_like(values)
    located = own_markers >= 0
    if genome is not None and located.any():
        markers, place = np.unique(own_markers[located], return_inverse=True)
        genotypes[located] = residuals(genome.additive(markers), data.covariates).values[place]
    deviation = np.nanstd(values, axis=1)
    spread = deviation / max(np.median(deviation), 1e-30)
    return Measurements(residuals(values, data.covariates).values, genotypes, spread)
