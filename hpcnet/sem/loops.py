"""Feedback loops: listing them, and what they add to the uncertainty of their weights."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hpcnet.arrays import Array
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
    from scipy.sparse.csgraph import breadth_first_order

    graph, loops = _graph(sources, targets, genes), set()
    for members in _strong_components(graph):
        inside = graph[members][:, members]
        into, names = inside.T.tocsr(), members.tolist()
        for gene in range(len(members)):
            came_from = breadth_first_order(inside, gene)[1].data
            for parent in into.indices[into.indptr[gene] : into.indptr[gene + 1]].tolist():
                path = [parent]
                while path[-1] != gene:
                    path.append(came_from[path[-1]])
                loop = [names[step] for step in reversed(path)]
                first = loop.index(min(loop))
                loops.add(tuple(loop[first:] + loop[:first]))
    return sorted(loops)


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
