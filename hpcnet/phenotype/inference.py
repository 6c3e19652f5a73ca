"""The likelihood of a patient's values under each class, with what is missing summed or integrated out.

A missing variable with nothing measured below it drops out exactly. The others fall into groups that share
no family, and each group is summed by itself: over the states of a SNP, and over a quadrature of a gene's
predictive. Past `MOST_STATES` joint states, the light ones are thinned without bias.
"""

import math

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


def log_likelihoods(network: Network, scaling: Scaling, values: Array) -> Array:
    """(sample, class), up to a constant a sample, of (variable, sample) values with NaN for missing."""
    snps = len(network.arity) - 1
    nodes = np.zeros((values.shape[1], len(values) + 1))
    nodes[:, 1:] = scaling.standardise(values).T
    nodes[:, 1 : snps + 1] = scaling.seen_calls(values[:snps]).T
    # A SNP stays a call, and is standardised where it has a slope.
    dosage = np.zeros((2, len(values) + 1))
    dosage[1] = 1
    dosage[:, 1 : snps + 1] = scaling.centre[:snps], scaling.spread[:snps]
    half = network.freedom / 2
    constant = gammaln(half + 0.5) - gammaln(half) - np.log(np.pi * network.freedom) / 2
    return _log_likelihoods(network, dosage, constant, nodes, _DRAWS)


@kernel
def _predictive(net: Network, dosage: Array, node: int, x: Array) -> tuple[int, float, float]:
    """A node's row given its parents' values and, for a gene, the location and scale of its t."""
    row, first, count, is_gene = 0, 0, 0, node >= len(net.arity)
    while count < net.parents.shape[1] and net.parents[node, count] >= 0:
        parent = net.parents[node, count]
        count += 1
        if parent < net.splitting or not is_gene:
            row, first = row * net.arity[parent] + int(x[parent]), count
    row += net.first_row[node]
    if not is_gene:
        return row, 0.0, 1.0
    location, inflation = net.coefficients[row, 0], 1 + net.covariance[row, 0, 0]
    for i in range(1, count - first + 1):
        a = net.parents[node, first + i - 1]
        level = (x[a] - dosage[0, a]) / dosage[1, a]
        location += net.coefficients[row, i] * level
        inflation += level * (2 * net.covariance[row, i, 0] + level * net.covariance[row, i, i])
        for j in range(1, i):
            b = net.parents[node, first + j - 1]
            inflation += 2 * level * net.covariance[row, i, j] * (x[b] - dosage[0, b]) / dosage[1, b]
    return row, location, math.sqrt(net.variance[row] * inflation)


@kernel
def _log_density(net: Network, dosage: Array, constant: Array, node: int, x: Array) -> float:
    row, location, scale = _predictive(net, dosage, node, x)
    if node < len(net.arity):
        return net.table[row, int(x[node])]
    freedom, t = net.freedom[row], (x[node] - location) / scale
    return constant[row] - math.log(scale) - (freedom + 1) / 2 * math.log1p(t * t / freedom)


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
def _log_likelihoods(net: Network, dosage: Array, constant: Array, patients: Array, draws: Array) -> Array:
    nodes = patients.shape[1]
    result = np.zeros((len(patients), net.arity[0]))
    group, turn = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for patient in range(len(patients)):
        x = patients[patient]
        _group(net.parents, x, group, turn)
        for label in range(net.arity[0]):
            x[0] = label
            for node in range(1, nodes):
                if turn[node] == MEASURED and net.parents[node, 0] == 0:
                    result[patient, label] += _log_density(net, dosage, constant, node, x)
                elif group[node] == node:
                    result[patient, label] += _sum_out(net, dosage, constant, x, group, turn, node, draws)
    return result


@kernel
def _sum_out(
    net: Network,
    dosage: Array,
    constant: Array,
    x: Array,
    group: Array,
    turn: Array,
    first: int,
    draws: Array,
) -> float:
    """Take the group's variables in order, and weigh each family as soon as all of it has a value."""
    members, families = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    size = 0
    for node in range(first, len(x)):
        if group[node] == first:
            members[size] = node
            size += 1
    states, weights, total = np.empty((1, size)), np.ones(1), 0.0
    for step in range(size):
        node, ready = members[step], 0
        for child in range(node, len(x)):
            if turn[child] == node:
                families[ready] = child
                ready += 1
        is_gene = node >= len(net.arity)
        branches = len(_POINTS) if is_gene else net.arity[node]
        values, grown = np.empty(len(weights) * branches), np.empty(len(weights) * branches)
        for state in range(len(weights)):
            for earlier in range(step):
                x[members[earlier]] = states[state, earlier]
            _, location, scale = _predictive(net, dosage, node, x)
            base = math.log(weights[state] * scale)
            for branch in range(branches):
                x[node] = location + scale * _POINTS[branch] if is_gene else branch
                weight = base + _LOG_WIDTHS[branch] if is_gene else base
                for family in range(ready):
                    weight += _log_density(net, dosage, constant, families[family], x)
                values[state * branches + branch], grown[state * branches + branch] = x[node], weight
        total += _normalise(grown)
        kept, weights = _thin(grown, draws, step * MOST_STATES)
        before, states = states, np.empty((len(kept), size))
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
