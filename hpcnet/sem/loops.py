"""Feedback loops: listing them, and what they add to the uncertainty of their weights."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel
from hpcnet.sem.equations import System
from hpcnet.sem.likelihood import Fit
from hpcnet.sem.pools import reach_of
from hpcnet.sem.tiles import TILE

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def shortest_loops(sources: Array, targets: Array, genes: int) -> list[tuple[int, ...]]:
    """The shortest loop through each edge that is on one, once each, starting at its lowest gene.

    All loops would be too many: their number can grow exponentially with the genes.
    """
    graph = _graph(sources, targets, genes)
    looped = np.concatenate([np.empty(0, np.intp), *_strong_components(graph)])
    steps, ends = (part.tolist() for part in _loops_from(looped, graph.indptr, graph.indices))
    return sorted({tuple(steps[start:stop]) for start, stop in pairwise(ends)})


@kernel
def _loops_from(looped: Array, bounds: Array, children: Array) -> tuple[Array, Array]:
    """A breadth-first search from each gene, noting each way back. Returns the loops joined, and bounds."""
    steps, ends = [np.int64(0)][:0], [0]
    queue, came_from = np.empty(len(bounds), np.int64), np.empty(len(bounds), np.int64)
    seen_from = np.full(len(bounds), len(bounds))  # genes on no loop count as seen from everywhere
    seen_from[looped] = -1
    for turn, gene in enumerate(looped):
        queue[0], seen_from[gene], done, count = gene, turn, 0, 1
        while done < count:
            parent = queue[done]
            done += 1
            for child in children[bounds[parent] : bounds[parent + 1]]:
                if seen_from[child] < turn:
                    queue[count], seen_from[child], came_from[child] = child, turn, parent
                    count += 1
                elif child == gene:
                    back = [parent]
                    while back[-1] != gene:
                        back.append(came_from[back[-1]])
                    first = back.index(min(back))
                    for step in range(len(back)):
                        steps.append(back[first - step])
                    ends.append(len(steps))
    return np.array(steps), np.array(ends)


def coupled_errors(system: System, fit: Fit) -> Iterator[tuple[Array, Array, Array]]:
    """(sources, targets, standard errors) for the terms of genes whose equations a loop ties together.

    The information matrix is inverted whole for each strongly connected set of up to TILE genes. In a
    larger set, where most loops are long and tie little, it is inverted for genes that regulate each other.
    """
    graph = _graph(*fit.equations.edges(), system.genes)
    groups = []
    for members in _strong_components(graph):
        if len(members) <= TILE:
            groups.append(members)
        else:
            inside = graph[members][:, members]
            mutual = _strong_components(inside.multiply(inside.T))
            groups += [members[part] for part in mutual if len(part) <= TILE]
    while groups:
        count = np.searchsorted(np.cumsum([len(group) for group in groups]), TILE, side="right")
        batch, groups = groups[:count], groups[count:]
        effects = fit.effects.columns(np.concatenate(batch))
        for genes in batch:
            yield _group_errors(system, fit, genes, effects[:, : len(genes)])
            effects = effects[:, len(genes) :]


def _group_errors(system: System, fit: Fit, genes: Array, effects: Array) -> tuple[Array, Array, Array]:
    part = fit.equations.rows(genes)
    rows, places = np.nonzero(part.terms >= 0)
    sources = part.terms[rows, places]
    reach = reach_of(effects, sources[:, None], rows[None, :])
    information = system.dof * reach * reach.T
    for row, gene in enumerate(genes):
        mine = np.flatnonzero(rows == row)
        terms = system.values[sources[mine]].astype(float)
        left = system.values[gene] - part.weights[row, places[mine]] @ terms
        left /= np.sqrt(squares := left @ left)
        curvature = terms @ terms.T - 2 * np.outer(terms @ left, terms @ left)
        information[np.ix_(mine, mine)] += system.dof * curvature / squares
    # A loop that no eQTL pins down has a flat direction; the floor turns that into a large error.
    scale = np.sqrt(np.abs(np.diag(information)))
    eigenvalues, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    variances = vectors**2 @ (1 / np.maximum(np.abs(eigenvalues), 1e-12))
    return sources, genes[rows], np.sqrt(variances) / scale


def _graph(sources: Array, targets: Array, genes: int) -> csr_array:
    from scipy.sparse import csr_array

    cells = sources.astype(np.int32), targets.astype(np.int32)
    return csr_array((np.ones(len(sources)), cells), shape=(genes, genes))


def _strong_components(graph: csr_array) -> list[Array]:
    """The sets of two or more genes that all reach each other."""
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(graph, connection="strong")[1]
    looped = np.flatnonzero(np.bincount(labels)[labels] > 1)
    looped = looped[np.argsort(labels[looped], kind="stable")]
    return np.split(looped, np.flatnonzero(np.diff(labels[looped])) + 1) if len(looped) else []
