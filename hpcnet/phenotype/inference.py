"""The likelihood of a patient's values under each class, with what is missing summed or integrated out.

A missing variable with nothing measured below it drops out exactly. The others fall into groups that share
no family, and each group is summed by itself: over the states of a SNP, and over a quadrature of a gene's
predictive. Past `MOST_STATES` joint states, the light ones are thinned without bias.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from hpcnet.arrays import Array
from hpcnet.cluster.streams import stream
from hpcnet.jit import kernel
from hpcnet.phenotype.network import Network
from hpcnet.phenotype.scaling import Scaling

MOST_STATES = 256
# The trapezoid rule after x = sinh(u), which reaches far into Student's tails with few points.
_STEP = 1 / 6
_U = np.arange(-24, 25) * _STEP
_POINTS, _LOG_WIDTHS = np.sinh(_U), np.log(np.cosh(_U) * _STEP)
_DRAWS = stream(0, "thinning").random(4099)  # fixed, so that a prediction depends on the patient alone

MEASURED, IDLE = -1, -2  # in place of a missing variable's group


class Densities(NamedTuple):
    network: Network
    # A SNP's value stays a call, and is standardised with these where it has a slope.
    centre: Array
    spread: Array
    constant: Array  # of each row's Student t


def log_likelihoods(network: Network, scaling: Scaling, values: Array) -> Array:
    """(sample, class), up to a constant a sample, of (variable, sample) values with NaN for missing."""
    snps = len(network.arity) - 1
    nodes = np.zeros((len(values) + 1, values.shape[1]))
    nodes[1:] = scaling.standardise(values)
    nodes[1 : snps + 1] = scaling.seen_calls(values[:snps])
    centre, spread = np.zeros(len(nodes)), np.ones(len(nodes))
    centre[1 : snps + 1], spread[1 : snps + 1] = scaling.centre[:snps], scaling.spread[:snps]
    half = network.freedom / 2
    net = Densities(
        network, centre, spread, gammaln(half + 0.5) - gammaln(half) - np.log(2 * np.pi * half) / 2
    )

    result = np.zeros((network.arity[0], values.shape[1]))
    _add_measured(net, nodes, result)
    for patient in np.flatnonzero(np.isnan(nodes).any(0)):
        result[:, patient] += _sum_missing(net, nodes[:, patient].copy(), _DRAWS)
    return result.T


@kernel
def _add_log_density(net: Densities, node: int, x: Array, out: Array) -> tuple[float, float]:
    """Add a node's log predictive in the first columns of `x` (node, column), where its family is whole.

    For a gene, return the location and scale of its t in the last of them.
    """
    parents, arity, splitting, first_row, table, coefficients, covariance, variance, freedom = net.network
    centre, spread, constant = net.centre, net.spread, net.constant
    is_gene, count, splitters = node >= len(arity), 0, 0
    while count < parents.shape[1] and parents[node, count] >= 0:
        splitters += parents[node, count] < splitting or not is_gene
        count += 1
    design, location, scale = np.ones(1 + count - splitters), 0.0, 1.0
    for column in range(len(out)):
        configuration = 0.0
        for parent in parents[node, :splitters]:
            configuration = configuration * arity[parent] + x[parent, column]
        if math.isnan(configuration):
            continue
        row, value = first_row[node] + int(configuration), x[node, column]
        if not is_gene:
            out[column] += 0.0 if math.isnan(value) else table[row, int(value)]
            continue
        for i in range(1, len(design)):
            parent = parents[node, splitters + i - 1]
            design[i] = (x[parent, column] - centre[parent]) / spread[parent]
        location, inflation = 0.0, 1.0
        for i in range(len(design)):
            location += coefficients[row, i] * design[i]
            for j in range(len(design)):
                inflation += design[i] * covariance[row, i, j] * design[j]
        scale = math.sqrt(variance[row] * inflation)
        t = (value - location) / scale
        if not math.isnan(t):
            out[column] += (
                constant[row] - math.log(scale) - (freedom[row] + 1) / 2 * math.log1p(t * t / freedom[row])
            )
    return location, scale


@kernel
def _add_measured(net: Densities, x: Array, result: Array) -> None:
    """Of the whole families, only those that hold the class differ between the classes."""
    for label in range(len(result)):
        x[0] = label
        for node in range(1, len(x)):
            if net.network.parents[node, 0] == 0:
                _add_log_density(net, node, x, result[label])


@kernel
def _group(parents: Array, x: Array, group: Array, turn: Array) -> None:
    """Label each missing node with the first of its group, and each family with its last missing member."""
    for node in range(len(x)):
        group[node], turn[node] = IDLE if math.isnan(x[node]) else MEASURED, MEASURED
    for node in range(len(x) - 1, 0, -1):
        if group[node] == IDLE:
            turn[node] = IDLE
            continue
        joined, last = group[node], node if group[node] >= 0 else MEASURED
        for parent in parents[node]:
            if parent < 0 or group[parent] == MEASURED:
                continue
            if group[parent] == IDLE:
                group[parent] = parent
            last = max(last, parent)
            if joined >= 0 and joined != group[parent]:
                joined, merged = min(joined, group[parent]), max(joined, group[parent])
                for other in range(merged, len(x)):
                    if group[other] == merged:
                        group[other] = joined
            joined = group[parent]
        turn[node] = last


@kernel
def _sum_missing(net: Densities, patient: Array, draws: Array) -> Array:
    """For each class, the log likelihood of one patient's families that are not whole."""
    group, turn = np.empty(len(patient), np.int64), np.empty(len(patient), np.int64)
    _group(net.network.parents, patient, group, turn)
    x, result = np.empty((len(patient), len(_POINTS))), np.zeros(net.network.arity[0])
    for node in range(len(patient)):
        x[node] = patient[node]
    for label in range(len(result)):
        x[0] = label
        for node in range(1, len(patient)):
            if group[node] == node:
                result[label] += _sum_group(net, x, _find(group, node), turn, draws)
    return result


@kernel
def _find(values: Array, wanted: int) -> Array:
    places, count = np.empty(len(values), np.int64), 0
    for place in range(wanted, len(values)):  # a label is never past the nodes that carry it
        places[count] = place
        count += values[place] == wanted
    return places[:count]


@kernel
def _sum_group(net: Densities, x: Array, members: Array, turn: Array, draws: Array) -> float:
    """Take the group's variables in order, and weigh each family as soon as all of it has a value.

    The columns of `x` are the values that one variable can take, given a joint state of those before it.
    """
    arity, unused = net.network.arity, np.zeros(1)
    states, weights, total = np.empty((1, len(members))), np.ones(1), 0.0
    for step, node in enumerate(members):
        families, is_gene = _find(turn, node), node >= len(arity)
        branches = len(_POINTS) if is_gene else arity[node]
        values, grown = np.empty(len(weights) * branches), np.empty(len(weights) * branches)
        for state in range(len(weights)):
            for earlier in range(step):
                x[members[earlier], :branches] = states[state, earlier]
            location, scale = _add_log_density(net, node, x, unused) if is_gene else (0.0, 1.0)
            base, out = math.log(weights[state] * scale), grown[state * branches : (state + 1) * branches]
            for branch in range(branches):
                x[node, branch] = location + scale * _POINTS[branch] if is_gene else branch
                values[state * branches + branch] = x[node, branch]
                out[branch] = base + _LOG_WIDTHS[branch] if is_gene else base
            for family in families:
                _add_log_density(net, family, x, out)
        total += _normalise(grown)
        kept, weights = _thin(grown, draws, step * MOST_STATES)
        before, states = states, np.empty((len(kept), len(members)))
        for state in range(len(kept)):
            for earlier in range(step):
                states[state, earlier] = before[kept[state] // branches, earlier]
            states[state, step] = values[kept[state]]
    return total


@kernel
def _normalise(weights: Array) -> float:
    """Turn log weights into shares, and return the logarithm of their sum."""
    top, total = -np.inf, 0.0
    for weight in weights:
        top = max(top, weight)
    for i in range(len(weights)):
        weights[i] = math.exp(weights[i] - top)
        total += weights[i]
    for i in range(len(weights)):
        weights[i] /= total
    return top + math.log(total)


@kernel
def _thin(shares: Array, draws: Array, draw: int) -> tuple[Array, Array]:
    """Keep heavy states as they are. Of each stretch of light ones, draw one to carry its weight."""
    stretch = 1 / MOST_STATES if len(shares) > MOST_STATES else 0.0
    kept, weights = np.empty(len(shares) + 1, np.int64), np.empty(len(shares) + 1)
    count, passed, drawn = 0, 0.0, 0
    for state in range(len(shares)):
        if shares[state] > stretch:
            kept[count], weights[count] = state, shares[state]
            count += 1
            continue
        passed += shares[state]
        while stretch and passed > (drawn + draws[(draw + drawn) % len(draws)]) * stretch:
            kept[count], weights[count] = state, stretch
            count += 1
            drawn += 1
    return kept[:count], weights[:count]
