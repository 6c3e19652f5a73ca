"""Sparse selection under the full likelihood, n log|det(I - B)| included.

Each round scatters tiles of equations against a frozen network, then merges them in a fixed order.
A merge is kept only if the penalised likelihood rises, so the rounds cannot go in circles.
"""

from dataclasses import dataclass, replace

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.sem.equations import Equations, System
from hpcnet.sem.matching import own_markers, reverse_unstable_loops
from hpcnet.sem.pools import gather_pools, likelihood_pools, residual_squares
from hpcnet.sem.reversal import reverse_edges
from hpcnet.sem.rows import refit_rows
from hpcnet.sem.screen import nearest_genes
from hpcnet.sem.start import instrumental_start, restart_tangles
from hpcnet.sem.tiles import TILE, scatter_tiles, tile_count
from hpcnet.sem.total_effects import TotalEffects

NEAREST = 128
ROUGH_ROUNDS, MOST_ROUNDS = 3, 20
REVERSALS = 6
RESTARTS = 2

_SETTLED = 0.02  # the gain a gene, in twice the log-likelihood, at which the rounds stop
_NOTABLE = 0.5  # the gain of one equation that is worth a second look
_KEPT_PROMISE = 0.8


@dataclass(frozen=True)
class Fit:
    """A network with its total effects and twice its penalised log-likelihood, up to a constant."""

    equations: Equations
    effects: TotalEffects
    score: float
    nearest: Array  # each variable's nearest genes, where the search looks first
    unsettled: Array  # the genes for the next round


@dataclass(frozen=True)
class _Round:
    system: System
    fit: Fit
    tiles: list[Array]


def rough_fit(system: System, engine: Engine, stage: str) -> Fit:
    """The start and a few rounds: most edges, though some point the wrong way."""
    nearest = nearest_genes(system.values, system.genes, NEAREST, engine, f"{stage} screen")
    start = instrumental_start(system, nearest, engine, f"{stage} start")
    fit = scored(system, nearest, start, np.arange(system.genes))
    return _ascend(system, fit, engine, stage, range(1, ROUGH_ROUNDS + 1))


def refined(system: System, fit: Fit, engine: Engine, stage: str) -> Fit:
    """Finish the rounds of a rough fit, then try the moves that change several equations at once."""

    def try_from(equations: Equations, name: str) -> Fit:
        if np.array_equal(equations.terms, fit.equations.terms):
            return fit
        moved = scored(system, fit.nearest, equations, _around_changes(fit.equations, equations))
        again = _ascend(system, moved, engine, name, range(1, MOST_ROUNDS + 1))
        return again if again.score > fit.score else fit

    fit = _ascend(system, fit, engine, stage, range(ROUGH_ROUNDS + 1, MOST_ROUNDS + 1))
    for number in range(1, REVERSALS + 1):
        name, before = f"{stage} reversal {number}", fit.score
        fit = try_from(reverse_edges(system, fit.equations, fit.effects, number, engine, name), name)
        if fit.score - before < _SETTLED * system.genes:
            break
    # A gene may hold its neighbour's equation, markers and all, right round a loop.
    fit = try_from(reverse_unstable_loops(fit.equations, np.ones(system.genes, bool)), f"{stage} loops")
    for number in range(1, RESTARTS + 1):
        name, before = f"{stage} restart {number}", fit.score
        fit = try_from(restart_tangles(system, fit.nearest, fit.equations, engine, name), name)
        if fit.score - before < _SETTLED * system.genes:
            break
    return fit


def scored(system: System, nearest: Array, equations: Equations, unsettled: Array) -> Fit:
    genes = np.arange(system.genes, dtype=np.int32)
    effects = TotalEffects(equations)
    # A gene that the covariates explain in full has no residual, whatever the network.
    squares = np.maximum(residual_squares(system.values, genes, equations), 1e-30)
    likelihood = system.dof * (2 * effects.log_det - np.log(squares).sum())
    score = float(likelihood - system.costs(genes, equations.terms).sum())
    return Fit(equations, effects, score, nearest, unsettled)


def _ascend(system: System, fit: Fit, engine: Engine, stage: str, rounds: range) -> Fit:
    """Rounds over the unsettled genes, until nothing is gained."""
    for number in rounds:
        if not len(fit.unsettled):
            break
        # Tiles are dealt anew each round, so that no two genes are always refitted blind to each other.
        dealt = stream(0, "sem tiles", number).permutation(fit.unsettled).astype(np.int32)
        fit.effects.invert()
        frozen = _Round(system, fit, np.array_split(dealt, tile_count(len(dealt))))
        proposal = scatter_tiles(engine, f"{stage} round {number}", _refit_tile, frozen, len(dealt))
        before, fit = fit, _merge(frozen, proposal)
        unanchored = system.unplaced | (own_markers(system, fit.equations) < 0)
        matched = reverse_unstable_loops(fit.equations, unanchored)
        if not np.array_equal(matched.terms, fit.equations.terms):
            fit = scored(system, fit.nearest, matched, fit.unsettled)
        if fit.score - before.score < _SETTLED * system.genes:
            unsettled: Array = dealt[:0]
        elif system.genes <= TILE:
            unsettled = np.arange(system.genes)
        else:
            near = _around_changes(before.equations, fit.equations)
            unsettled = np.union1d(near, dealt[proposal["gains"] > _NOTABLE])
        fit = replace(fit, unsettled=unsettled)
    return fit


def _refit_tile(frozen: _Round, tile: int) -> Arrays:
    system, genes = frozen.system, frozen.tiles[tile]
    effects = frozen.fit.effects.columns(genes)
    pools = likelihood_pools(system, frozen.fit.nearest, frozen.fit.equations, genes, effects)
    part, costs = frozen.fit.equations.rows(genes), system.costs(genes, pools)
    gains = refit_rows(system.values, pools, costs, effects, part.terms, part.weights, *system.limits)
    return {"terms": part.terms, "weights": part.weights, "gains": gains}


def _merge(frozen: _Round, proposal: Arrays) -> Fit:
    """Take all proposed rows if they keep their promise together; otherwise confirm them one by one."""
    system, fit, genes = frozen.system, frozen.fit, np.concatenate(frozen.tiles)
    merged = fit.equations.copy()
    merged.terms[genes], merged.weights[genes] = proposal["terms"], proposal["weights"]
    together = scored(system, fit.nearest, merged, genes)
    if together.score - fit.score > _KEPT_PROMISE * proposal["gains"].sum() - _NOTABLE:
        return together
    merged, effects = fit.equations.copy(), fit.effects
    best_first = np.argsort(-proposal["gains"], kind="stable")[: np.sum(proposal["gains"] > _NOTABLE)]
    for start in range(0, len(best_first), TILE):
        rows = best_first[start : start + TILE]
        heads, part = genes[rows], merged.rows(genes[rows])
        pools = gather_pools(
            [heads, system.own[heads], part.terms, proposal["terms"][rows]], len(system.values)
        )
        columns = (TotalEffects(merged) if start else effects).columns(heads)
        refit_rows(
            system.values,
            pools,
            system.costs(heads, pools),
            columns,
            part.terms,
            part.weights,
            *system.limits,
        )
        merged.terms[heads], merged.weights[heads] = part.terms, part.weights
    return scored(system, fit.nearest, merged, genes)


def _around_changes(before: Equations, after: Equations) -> Array:
    """The genes whose terms changed, with their parents and children, old and new."""
    changed = (np.sort(before.terms) != np.sort(after.terms)).any(axis=1)
    near = changed.copy()
    for equations in (before, after):
        sources, targets = equations.edges()
        near[sources[changed[targets]]] = True
        near[targets[changed[sources]]] = True
    return np.flatnonzero(near)
