"""The data that the equations are fitted to, and the equations."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array

MOST_TERMS = 16  # genes and markers on the right of one equation
# What a marker that is not the gene's own costs on top. Two genes in a negative loop can look just like
# two unconnected genes that share both markers, and the loop is the likelier.
TRANS_COST = 5.0


@dataclass(frozen=True)
class System:
    """Genes, then markers, as the rows of `values`: float32, free of covariates and of unit length.

    `own` lists, padded with -1, the variables that may be each gene's own eQTL, likeliest first, and
    `own_cost` is what each costs that gene: nothing if it was given, and then it is always in the equation.
    The cost is infinite for a gene with neither a position nor a given eQTL.
    The first `shared_markers` markers are searched for every gene.
    """

    values: Array
    own: Array
    own_cost: Array
    dof: int
    shared_markers: int

    @property
    def genes(self) -> int:
        return len(self.own)

    @property
    def cost(self) -> float:
        """What any other term must add to twice the log-likelihood: the extended BIC."""
        return float(np.log(self.dof) + 2 * np.log(len(self.values)))

    @property
    def unplaced(self) -> Array:
        """The genes whose own eQTL may be anywhere."""
        return self.own_cost == np.inf

    @property
    def limits(self) -> tuple[float, int, int]:
        """For the stepwise search: degrees of freedom, most terms, and most variables to start with."""
        return float(self.dof), int(np.clip(self.dof // 4, 2, MOST_TERMS)), self.dof // 3

    def is_own(self, genes: Array, terms: Array) -> Array:
        return (terms >= 0) & (terms[:, :, None] == self.own[genes][:, None, :]).any(axis=2)

    def costs(self, genes: Array, terms: Array) -> Array:
        """What each of `terms` costs the gene of its row. The gene itself and padding cost nothing."""
        costs = self.cost + TRANS_COST * ((terms >= self.genes) & ~self.unplaced[genes, None])
        costs = np.where(self.is_own(genes, terms), self.own_cost[genes, None], costs)
        return np.where((terms < 0) | (terms == genes[:, None]), 0, costs)


@dataclass(frozen=True)
class Equations:
    """Row k says: variable k = the sum of weights[k] times the variables terms[k]. Padding is -1 and 0."""

    terms: Array
    weights: Array

    @classmethod
    def empty(cls, rows: int) -> Equations:
        return cls(np.full((rows, MOST_TERMS), -1, np.int32), np.zeros((rows, MOST_TERMS)))

    def copy(self) -> Equations:
        return Equations(self.terms.copy(), self.weights.copy())

    def rows(self, rows: Array) -> Equations:
        """A copy of some rows."""
        return Equations(self.terms[rows], self.weights[rows])

    def set_row(self, row: int, terms: list[int], weights: list[float]) -> None:
        self.terms[row], self.weights[row] = -1, 0
        self.terms[row, : len(terms)], self.weights[row, : len(terms)] = terms, weights

    def gene_mask(self) -> Array:
        """Which terms are genes."""
        return (self.terms >= 0) & (self.terms < len(self.terms))

    def edges(self) -> tuple[Array, Array]:
        """Sources and targets of the edges among genes, in the order of `gene_mask`."""
        mask = self.gene_mask()
        return self.terms[mask], np.nonzero(mask)[0].astype(np.int32)

    def children(self) -> tuple[Array, Array]:
        """(starts, genes): the children of gene k are genes[starts[k]:starts[k + 1]]."""
        sources, targets = self.edges()
        order = np.argsort(sources, kind="stable")
        return np.searchsorted(sources[order], np.arange(len(self.terms) + 1)), targets[order]
