"""Each gene's candidate parents, and the score of every family they can form, computed once for all seeds."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import keep_best, scatter_rows
from hpcnet.bayesnet.known_edges import KnownEdges
from hpcnet.bayesnet.zhu.bic import Counts, count_states, score_one_more
from hpcnet.cluster.engine import Engine
from hpcnet.jit import kernel

MAX_PARENTS = 3
# Candidates taken by their score alone, then beside the best parent, then beside the best two.
QUOTAS = (10, 4, 2)
# The most that a genetic prior adds for one edge.
LARGEST_PRIOR = float(np.log(2))


class Subsets(NamedTuple):
    """Every set of up to three candidate slots, numbered from the empty set upwards by size."""

    members: Array  # (set, 3) slots, padded with -1
    toggled: Array  # (set, slot): the set with this slot added or taken out, -1 if it would be too large


@cache
def subsets(slots: int) -> Subsets:
    sets = [
        frozenset(chosen) for size in range(MAX_PARENTS + 1) for chosen in combinations(range(slots), size)
    ]
    number = {chosen: index for index, chosen in enumerate(sets)}
    return Subsets(
        np.array([sorted(chosen) + [-1] * (MAX_PARENTS - len(chosen)) for chosen in sets], np.int32),
        np.array([[number.get(chosen ^ {slot}, -1) for slot in range(slots)] for chosen in sets], np.int32),
    )


@dataclass(frozen=True)
class Families:
    candidates: Array  # (gene, slot), -1 for an empty slot
    scores: Array  # (gene, set): BIC less that with no parents, plus log priors; -inf where not allowed
    promising: Array  # (gene, slot): in some family that could beat all its own subsets
    required: Array  # (gene,): the set of required parents

    def add_log_priors(self, log_priors: Array) -> None:
        """Add a (gene, slot) log prior to every family that holds the slot."""
        _add_to_members(self.scores, log_priors, subsets(self.candidates.shape[1]).members)


@dataclass(frozen=True)
class _Problem:
    counts: Counts
    cis: Array
    known: KnownEdges
    quotas: tuple[int, ...]


def score_families(
    engine: Engine, states: Array, cis: Array, known: KnownEdges, quotas: tuple[int, ...] = QUOTAS
) -> Families:
    """Choose candidates and score their families. A gene marked `cis` takes no parent that is not."""
    problem = _Problem(count_states(states), cis, known, quotas)
    return Families(**scatter_rows(engine, "families", _families_task, problem, len(states), batch=512))


def _families_task(problem: _Problem, start: int, stop: int) -> Arrays:
    counts, sets = problem.counts, subsets(sum(problem.quotas))
    candidates = np.empty((stop - start, sum(problem.quotas)), np.int32)
    log_weights = np.empty(candidates.shape)
    scores = np.full((stop - start, len(sets.members)), -np.inf, np.float32)
    for row, child in enumerate(range(start, stop)):
        from_each = _log_weights_into(problem, child)
        candidates[row] = _choose_candidates(counts, child, from_each, problem.quotas)
        log_weights[row] = np.where(candidates[row] >= 0, from_each[candidates[row]], -np.inf)
        planes, levels = counts.planes.take(candidates[row], axis=2), counts.levels[candidates[row]]
        slack = np.maximum(log_weights[row], 0).max() + LARGEST_PRIOR
        _score_sets(counts, child, candidates[row], planes, levels, slack, sets, scores[row])
    required = np.zeros(len(scores), np.int32)
    for row, slot in np.argwhere(log_weights == np.inf):
        required[row] = sets.toggled[required[row], slot]
        scores[row, ~np.any(sets.members == slot, axis=1)] = -np.inf
    _add_to_members(scores, np.where(log_weights == np.inf, 0, log_weights), sets.members)
    promising = np.zeros(candidates.shape, np.bool_)
    _mark_promising(scores, sets, promising, np.empty(len(sets.members)))
    return {"candidates": candidates, "scores": scores, "promising": promising, "required": required}


def _log_weights_into(problem: _Problem, child: int) -> Array:
    """Each gene's log weight as a parent before the data: inf if required, -inf if ruled out."""
    varies = problem.counts.levels > 1
    allowed = varies & problem.cis if problem.cis[child] else varies
    log_weights = np.where(allowed & varies[child], 0, -np.inf)
    sources, known = problem.known.into(child)
    log_weights[sources] = np.where(np.isneginf(log_weights[sources]) & (known < np.inf), -np.inf, known)
    log_weights[child] = -np.inf
    return log_weights


def _choose_candidates(counts: Counts, child: int, log_weights: Array, quotas: tuple[int, ...]) -> Array:
    """Follow a greedy choice of parents among all genes, and keep the runners-up of each step."""
    candidates = np.full(sum(quotas), -1, np.int32)
    parents: list[int] = []
    scores = np.empty(len(log_weights))
    reached, filled = 0.0, 0
    for step, quota in enumerate(quotas):
        if len(parents) == step:
            score_one_more(counts, child, np.array(parents, np.int32), counts.planes, counts.levels, scores)
            merit = scores + log_weights
            merit[parents] = -np.inf
            best = int(merit.argmax())
            if merit[best] > reached:
                parents.append(best)
                reached = scores[best]
        taken = candidates[:filled]
        merit[taken[taken >= 0]] = -np.inf
        keep_best(merit, 0, np.full(quota, -np.inf), candidates[filled : filled + quota])
        filled += quota
    return candidates


@kernel
def _score_sets(
    counts: Counts,
    child: int,
    candidates: Array,
    planes: Array,
    levels: Array,
    slack: float,
    sets: Subsets,
    scores: Array,
) -> None:
    """Extend each smaller set by every later slot, unless a perfect fit would not pay for it."""
    scores[0] = 0
    parents = np.empty(MAX_PARENTS, np.int32)
    extended = np.empty(len(candidates))
    fewest_levels = min(levels)
    for base in range(len(scores)):
        size, rows, first_later = 0, fewest_levels, 0
        for slot in sets.members[base]:
            if slot >= 0:
                parents[size] = candidates[slot]
                size, rows, first_later = size + 1, rows * levels[slot], slot + 1
        if size == MAX_PARENTS:
            break
        penalty = counts.cost * (counts.levels[child] - 1) * (rows - 1)
        if counts.entropy[child] - penalty + MAX_PARENTS * slack > max(scores[base], 0):
            score_one_more(counts, child, parents[:size], planes, levels, extended)
            for slot in range(first_later, len(candidates)):
                scores[sets.toggled[base, slot]] = extended[slot]


@kernel
def _add_to_members(scores: Array, log_weights: Array, members: Array) -> None:
    for gene in range(len(scores)):
        for family in range(len(members)):
            for slot in members[family]:
                if slot >= 0:
                    scores[gene, family] += log_weights[gene, slot]


@kernel
def _mark_promising(scores: Array, sets: Subsets, promising: Array, best_within: Array) -> None:
    for gene in range(len(scores)):
        for family in range(len(best_within)):
            best_subset, score = -np.inf, np.float64(scores[gene, family])
            for slot in sets.members[family]:
                if slot >= 0:
                    best_subset = max(best_subset, best_within[sets.toggled[family, slot]])
                    score += LARGEST_PRIOR
            best_within[family] = max(best_subset, score)
            for slot in sets.members[family]:
                if slot >= 0 and score > best_subset:
                    promising[gene, slot] = True
