"""The columns that the joint model regresses on."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.residuals import unit_rows


@dataclass(frozen=True)
class Design:
    """Unit rows, free of the covariates: genes, their squares, markers, and the markers' dominance."""

    columns: Array
    degrees_of_freedom: int
    genes: int
    own_marker: Array  # by gene, a marker or -1
    chromosome_start: Array  # bounds of the runs of linked markers
    genome_markers: int  # how many a trans eQTL could have been at; 0 allows none

    @property
    def markers(self) -> int:
        return int(self.chromosome_start[-1])

    @property
    def expression(self) -> Array:
        return self.columns[: self.genes]

    @property
    def squares(self) -> Array:
        return self.columns[self.genes : 2 * self.genes]

    @property
    def additive(self) -> Array:
        return self.columns[2 * self.genes : 2 * self.genes + self.markers]

    @property
    def dominance(self) -> Array:
        """Empty unless the design has heterozygotes to compare."""
        return self.columns[2 * self.genes + self.markers :]

    @property
    def own_row(self) -> Array:
        """The genotype that may be part of each gene's activity, or -1.

        With no trans markers to compete, it would make a gene the parent of all that map near it.
        """
        usable = (self.own_marker >= 0) & (self.genome_markers > 0)
        return np.where(usable, 2 * self.genes + self.own_marker, -1)

    @property
    def own_genotypes(self) -> Array:
        """By gene; zeros for one without an `own_row`."""
        return np.asarray(self.columns[self.own_row] * (self.own_row >= 0)[:, None])


def design_columns(expression: Array, additive: Array, dominance: Array | None, nuisance: Array) -> Array:
    """Stack the rows of a `Design`. The orthonormal rows of `nuisance`, which span 1, are projected out."""

    def cleaned(rows: Array, against: Array | None = None) -> Array:
        rows = rows - (rows @ nuisance.T) @ nuisance
        if against is not None:
            rows -= np.einsum("ij,ij->i", rows, against)[:, None] * against
        return unit_rows(rows)

    genes, markers = cleaned(unit_rows(expression)), cleaned(additive)
    parts = [genes, cleaned(unit_rows(genes**2), genes), markers]
    if dominance is not None:
        parts.append(cleaned(dominance, markers))
    return np.concatenate(parts, dtype=np.float32)
