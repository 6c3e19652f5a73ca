"""Columns of (I - B)^-1 and its determinant, for a sparse B, without a genes x genes matrix.

Cutting the outgoing edges of a few feedback genes leaves an acyclic network, which substitution solves.
Only the system among the feedback genes is dense. A general sparse LU fills in far more.
"""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel
from hpcnet.sem.equations import Equations

_COLUMNS = 256  # solved at once


class TotalEffects:
    """The response of every gene to a push on one, through all paths and loops."""

    def __init__(self, equations: Equations) -> None:
        self._terms = np.where(equations.gene_mask(), equations.terms, -1).astype(np.int32)
        self._weights = equations.weights
        self._order, cut = _order_and_cut(self._terms, *equations.children())
        self._feedback = np.flatnonzero(cut)
        self._slot = np.where(cut, np.cumsum(cut) - 1, -1)
        size = len(self._feedback)
        self._loop: Array = np.eye(size)
        for start in range(0, size, _COLUMNS):
            fed = np.eye(size, min(_COLUMNS, size - start), -start)
            response = self._propagate(np.zeros((len(cut), fed.shape[1])), fed)
            self._loop[:, start : start + _COLUMNS] -= response[self._feedback]
        self.log_det = float(np.linalg.slogdet(self._loop)[1])
        self._inverted = False

    def invert(self) -> TotalEffects:
        """Get ready for `columns`. A network that is only scored never pays for this."""
        if not self._inverted:
            self._loop, self._inverted = np.linalg.inv(self._loop), True
        return self

    def columns(self, sources: Array) -> Array:
        """(genes, sources): the total effect of each source on every gene."""
        self.invert()
        fed = np.zeros((len(self._feedback), len(sources)))
        if len(fed):
            fed = self._loop @ self._propagate(self._pushes(sources), fed)[self._feedback]
        return self._propagate(self._pushes(sources), fed)

    def _pushes(self, sources: Array) -> Array:
        pushes = np.zeros((len(self._terms), len(sources)))
        pushes[sources, np.arange(len(sources))] = 1
        return pushes

    def _propagate(self, levels: Array, fed: Array) -> Array:
        _substitute(self._order, self._terms, self._weights, self._slot, fed, levels)
        return levels


@kernel
def _substitute(order: Array, terms: Array, weights: Array, slot: Array, fed: Array, levels: Array) -> None:
    """Add to each gene its parents' levels, reading those of feedback genes from `fed`."""
    for gene in order:
        level = levels[gene]
        for place in range(terms.shape[1]):
            parent = terms[gene, place]
            if parent >= 0:
                weight = weights[gene, place]
                source = levels[parent] if slot[parent] < 0 else fed[slot[parent]]
                for column in range(len(level)):
                    level[column] += weight * source[column]


@kernel
def _order_and_cut(terms: Array, starts: Array, children: Array) -> tuple[Array, Array]:
    """An order in which every edge runs forward, but for those that leave the genes flagged as cut.

    Genes with no parent left go to the front and those with no child left to the back. When there are
    neither, the gene with the most paths through it is cut.
    """
    genes = len(terms)
    inward, outward = np.zeros(genes, np.int64), np.zeros(genes, np.int64)
    for child in children:
        inward[child] += 1
    cut, queued = np.zeros(genes, np.bool_), np.zeros(genes, np.bool_)
    order, stack = np.zeros(genes, np.int64), np.zeros(genes, np.int64)
    front, back, height = 0, genes - 1, 0
    for gene in range(genes):
        outward[gene] = starts[gene + 1] - starts[gene]
        if inward[gene] == 0 or outward[gene] == 0:
            stack[height], queued[gene] = gene, True
            height += 1
    while front <= back:
        if height:
            height -= 1
            gene = stack[height]
        else:
            gene, busiest = 0, -1
            for other in range(genes):
                if not queued[other] and inward[other] * outward[other] > busiest:
                    gene, busiest = other, inward[other] * outward[other]
            cut[gene] = queued[gene] = True
        if inward[gene] == 0:
            order[front] = gene
            front += 1
        else:
            order[back] = gene
            back -= 1
        for child in children[starts[gene] : starts[gene + 1]]:
            inward[child] -= 1
            if inward[child] == 0 and not queued[child]:
                stack[height], queued[child] = child, True
                height += 1
        for parent in terms[gene]:
            if parent >= 0:
                outward[parent] -= 1
                if outward[parent] == 0 and not queued[parent]:
                    stack[height], queued[parent] = parent, True
                    height += 1
    return order, cut
