"""Kinship from all chromosomes but the one that is being scanned."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.genome import Genome, X
from hpcnet.errors import InputError

MOST_MARKERS = 20_000  # evenly spaced; more would barely change the estimate
MOST_SAMPLES = 10_000  # each task decomposes a samples x samples matrix
COMMON = 0.01  # least allele frequency in a population; rarer variants would dominate once scaled


@dataclass(frozen=True)
class Kinship:
    chromosomes: dict[str, range]
    rows: Array  # of the markers that it is made from
    dosages: Array  # (marker, sample), centred
    total: Array

    @classmethod
    def of(cls, genome: Genome) -> Kinship:
        """In a cross, the share of alleles in common, as in qtl2; in a population, of scaled dosages."""
        if len(genome.samples) > MOST_SAMPLES:
            raise InputError(
                f"--kinship takes up to {MOST_SAMPLES:,} samples, and there are {len(genome.samples):,}. "
                "Use genotype principal components as covariates instead."
            )
        usable = np.ones(len(genome), bool)
        if not genome.is_cross and X in genome.chromosomes:
            usable[genome.chromosomes[X]] = False
        rows = np.flatnonzero(usable)[:: -(-len(genome) // MOST_MARKERS)]
        dosages = genome.additive(rows)
        means = dosages.mean(axis=1, keepdims=True)
        dosages -= means
        if not genome.is_cross:
            variances = means * (1 - means / 2)
            common = variances > 2 * COMMON * (1 - COMMON)
            dosages *= np.divide(1, np.sqrt(variances), out=np.zeros_like(variances), where=common)
        varying = rows[dosages.any(axis=1)]
        if not len(varying) or any(
            varying[0] in span and varying[-1] in span for span in genome.chromosomes.values()
        ):
            raise InputError(
                "--kinship leaves out one chromosome at a time, so it needs markers on at least two. "
                "Import the whole genome with its map, or use genotype principal components as covariates."
            )
        return cls(genome.chromosomes, rows, dosages, dosages.T @ dosages)

    def without(self, chromosome: str) -> Array:
        """Up to a factor, the kinship without this chromosome."""
        span = self.chromosomes[chromosome]
        own = self.dosages[slice(*np.searchsorted(self.rows, [span.start, span.stop]))]
        return self.total - own.T @ own
