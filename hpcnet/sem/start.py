"""A sparse instrumental-variable start, which needs no more samples than genes.

A gene's own marker is correlated with one disturbance only: the gene less its parents' effects. So the
regression of that marker on all genes is a multiple of the gene's equation: sparse, and free of the bias
that feedback gives to least squares. Linked markers enter as further terms and are then left out.
"""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.sem.equations import MOST_TERMS, Equations, System
from hpcnet.sem.matching import match_genes, own_markers
from hpcnet.sem.pools import gather_pools, lists_of, residuals, steepest
from hpcnet.sem.rows import refit_rows
from hpcnet.sem.tiles import TILE, scatter_tiles

_PASSES = 4
_MOST_VARIANCE = 2.0
_SHRUNK = 1 - 1e-6  # two linked markers can give one equation twice, which would make I - B singular
_DISCOUNT = 0.7  # a false term is easier for the likelihood to drop than a missing one is to find


@dataclass(frozen=True)
class _Instruments:
    system: System
    nearest: Array
    markers: Array
    owners: Array  # -1 where the marker's gene is not known
    hints: Array  # variables to try first


def instrumental_start(system: System, nearest: Array, engine: Engine, stage: str) -> Equations:
    """Equations for the genes that a marker of their own identifies; the others start empty."""
    first = system.own[:, 0]
    claims = np.bincount(first[first >= 0], minlength=len(system.values))
    owners = np.flatnonzero((first >= 0) & (claims[first] == 1))
    markers = first[owners]
    if system.unplaced.any():
        unclaimed = system.genes + np.flatnonzero(claims[system.genes :][: system.shared_markers] == 0)
        markers, owners = np.append(markers, unclaimed), np.append(owners, np.full(len(unclaimed), -1))
    hints = np.zeros((len(markers), 0), np.int32)
    instruments = _Instruments(system, nearest, markers.astype(np.int32), owners, hints)
    return _solve(instruments, Equations.empty(system.genes), engine, stage)


def restart_tangles(system: System, nearest: Array, fit: Equations, engine: Engine, stage: str) -> Equations:
    """Start afresh the genes whose own marker is also in another gene's equation.

    That is the mark of equations that have been swapped or blended, which no change to one row undoes.
    """
    own = own_markers(system, fit)
    first = np.where(system.unplaced | (own >= 0), own, system.own[:, 0])
    alone = (first >= 0) & (np.bincount(first + 1)[first + 1] == 1)
    rows, places = np.nonzero(np.isin(fit.terms, first[alone]) & (fit.terms != first[:, None]))
    borrower = np.full(len(system.values), -1)
    borrower[fit.terms[rows, places]] = rows
    owners = np.flatnonzero(alone & (borrower[first] >= 0))
    pairs = np.column_stack([owners, borrower[first[owners]]])
    hints = np.column_stack([pairs, fit.terms[pairs].reshape(len(pairs), 2 * MOST_TERMS)])
    hints[hints >= system.genes] = -1
    return _solve(_Instruments(system, nearest, first[owners], owners, hints), fit.copy(), engine, stage)


def _solve(instruments: _Instruments, equations: Equations, engine: Engine, stage: str) -> Equations:
    """Regress each marker on the genes, and write the result into `equations`, solved for its owner."""
    system, markers, owners = instruments.system, instruments.markers, instruments.owners.copy()
    if not len(markers):
        return equations
    fit = scatter_tiles(engine, stage, _regress_tile, instruments, len(markers))
    terms, weights = fit["terms"], np.where(fit["terms"] < system.genes, fit["weights"], 0)
    free = owners < 0
    if free.any():
        available = np.isin(terms[free], np.flatnonzero(system.unplaced))
        owners[free] = match_genes(terms[free], weights[free] * available, system.genes)
    squares = (residuals(system.values, markers, terms, weights) - system.values[markers]) ** 2
    found = zip(markers, owners, terms, weights, squares.sum(axis=1), strict=True)
    for marker, gene, row_terms, row_weights, explained in found:
        lead = row_weights[row_terms == gene].sum()
        # If the parents add much to the gene's variance, the equation is some neighbour's.
        if gene >= 0 and explained < _MOST_VARIANCE * lead**2:
            parents = (row_weights != 0) & (row_terms != gene)
            equations.set_row(
                gene, [*row_terms[parents], marker], [*(-_SHRUNK * row_weights[parents] / lead), 1 / lead]
            )
    return equations


def _regress_tile(shared: _Instruments, tile: int) -> Arrays:
    system, nearest = shared.system, shared.nearest
    rows = slice(tile * TILE, (tile + 1) * TILE)
    markers, owners, hints = shared.markers[rows], shared.owners[rows], shared.hints[rows]
    fit = Equations.empty(len(markers))
    active = np.arange(len(markers))
    for attempt in range(_PASSES):
        heads, part = markers[active], fit.rows(active)
        anchors = np.where(owners[active] < 0, nearest[heads, 0], owners[active])
        wishes = [heads, anchors, part.terms, hints[active]]
        if attempt:
            wishes += [steepest(system, heads, part, None), nearest[heads, :8], nearest[anchors, :16]]
            wishes += [lists_of(part.terms, nearest[: system.genes, :32])]
        wishes += [np.stack([nearest[heads, :32], nearest[anchors, :32]], axis=2)]
        pools = gather_pools(wishes, len(system.values))
        costs = np.full(pools.shape, _DISCOUNT * system.cost)
        costs[:, 0] = 0
        costs[owners[active] >= 0, 1] = 1
        no_effects = np.zeros((0, len(heads)))
        gains = refit_rows(system.values, pools, costs, no_effects, part.terms, part.weights, *system.limits)
        fit.terms[active], fit.weights[active] = part.terms, part.weights
        if attempt:
            active = active[gains > 1e-3]
        if not len(active):
            break
    return {"terms": fit.terms, "weights": fit.weights}
