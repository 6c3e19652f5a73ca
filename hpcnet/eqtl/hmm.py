"""Genotype probabilities in a cross: a hidden Markov model along one chromosome, on the Haldane map."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.jit import kernel

ERROR_RATE = 1e-4
LEAST_RECOMBINATION = 1e-14  # as in R/qtl; markers at one position may still disagree

# Before any call is seen. Two of the three X chromosomes that found a sib-mated line are the mother's.
SHARES = {"f2": [0.25, 0.5, 0.25], "risib X": [2 / 3, 1 / 3]}

# A line has many meioses behind it: its neighbours differ with probability a r / (1 + b r).
MAP_EXPANSION = {"riself": (2.0, 2.0), "risib": (4.0, 6.0), "risib X": (8 / 3, 4.0)}


def genotype_probabilities(calls: Array, gaps: Array, design: str) -> Array:
    """(marker, genotype, sample), from int8 calls and the cM between neighbours; NaN means unlinked."""
    start = np.array(SHARES.get(design, [0.5, 0.5]))
    probabilities = np.empty((len(calls), len(start), calls.shape[1]), np.float32)
    _forward_backward(
        np.ascontiguousarray(calls), start, transitions(gaps, design), emissions(design), probabilities
    )
    return probabilities


def transitions(gaps: Array, design: str) -> Array:
    """(interval, from, to)."""
    r = np.maximum(-np.expm1(-np.nan_to_num(gaps, nan=np.inf) / 50) / 2, LEAST_RECOMBINATION)
    a, b = MAP_EXPANSION.get(design, (1.0, 0.0))
    r = a * r / (1 + b * r)
    s = 1 - r
    if design == "f2":
        table = [[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]]
    else:
        up, down = (r / (2 * share) for share in SHARES.get(design, [0.5, 0.5]))
        table = [[1 - up, up], [down, 1 - down]]
    return np.ascontiguousarray(np.moveaxis(np.array(table), 2, 0))


def emissions(design: str) -> Array:
    """(genotype, call + 1): the calls are missing, 0, 1, 2, not 0 and not 2."""
    e = ERROR_RATE
    if design == "f2":
        return np.array(
            [
                [1, 1 - e, e / 2, e / 2, e, 1 - e / 2],
                [1, e / 2, 1 - e, e / 2, 1 - e / 2, 1 - e / 2],
                [1, e / 2, e / 2, 1 - e, 1 - e / 2, e],
            ]
        )
    return np.array([[1, 1 - e, e, 1, 1, 1], [1, e, 1 - e, 1, 1, 1]])


@kernel
def _forward_backward(calls: Array, start: Array, steps: Array, emit: Array, out: Array) -> None:
    """Samples are the inner loop throughout, so that it vectorises."""
    markers, states, n = out.shape
    carried = np.empty((states, n))
    work = np.empty((states, n))
    total = np.empty(n)
    for state in range(states):
        for i in range(n):
            carried[state, i] = start[state]
    for marker in range(markers):
        _observe(carried, calls[marker], emit, total)
        for state in range(states):
            for i in range(n):
                out[marker, state, i] = carried[state, i]
        if marker + 1 < markers:
            _step(carried, steps[marker], True, work)
            carried, work = work, carried
    carried.fill(1.0)
    for marker in range(markers - 2, -1, -1):
        _observe(carried, calls[marker + 1], emit, total)
        _step(carried, steps[marker], False, work)
        carried, work = work, carried
        for state in range(states):
            for i in range(n):
                work[state, i] = carried[state, i] * out[marker, state, i]
        _normalise(work, total)
        for state in range(states):
            for i in range(n):
                out[marker, state, i] = work[state, i]


@kernel
def _observe(weights: Array, calls: Array, emit: Array, total: Array) -> None:
    for state in range(len(weights)):
        for i in range(len(calls)):
            weights[state, i] *= emit[state, np.uint8(calls[i] + 1)]
    _normalise(weights, total)


@kernel
def _step(weights: Array, step: Array, forward: bool, out: Array) -> None:
    out.fill(0.0)
    for new in range(len(weights)):
        for old in range(len(weights)):
            chance = step[old, new] if forward else step[new, old]
            for i in range(weights.shape[1]):
                out[new, i] += chance * weights[old, i]


@kernel
def _normalise(weights: Array, total: Array) -> None:
    total.fill(0.0)
    for state in range(len(weights)):
        for i in range(len(total)):
            total[i] += weights[state, i]
    for i in range(len(total)):
        total[i] = 1 / total[i]
    for state in range(len(weights)):
        for i in range(len(total)):
            weights[state, i] *= total[i]
