"""K2: each node greedily takes parents from the nodes before it."""

import math
from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.jit import kernel
from hpcnet.phenotype.families import Training, family_score, regress, score_with_slope

CANDIDATES = 12  # of a node in the default's search: the earlier nodes that it is most correlated with
NODES_A_TASK = 64


@dataclass(frozen=True)
class Search:
    data: Training
    candidates: Array  # (node, candidate), padded with -1; no columns means every earlier node
    max_parents: int


def find_parents(data: Training, max_parents: int, engine: Engine | None = None) -> Array:
    """(node, parent) in rising order, padded with -1. With an engine, the nodes' searches are scattered."""
    nodes = len(data.levels)
    search = Search(data, np.empty((nodes, 0), np.int64) if data.splitting else _shortlist(data), max_parents)
    if engine is None:
        return search_nodes(search, 0, nodes)["parents"]
    batches = engine.scatter("parents", search_nodes, search, nodes, batch=NODES_A_TASK)
    return np.vstack([batch["parents"] for batch in batches])


def search_nodes(search: Search, start: int, stop: int) -> Arrays:
    parents = np.full((stop - start, search.max_parents), -1)
    _search(search.data, search.candidates, start, parents)
    return {"parents": parents}


def _shortlist(data: Training) -> Array:
    """By correlation within the classes, since every variable here is correlated through the class."""
    levels = data.levels.astype(np.float32)
    in_class = (data.states[0] == np.arange(data.arity[0])[:, None]).astype(np.float32)
    levels -= (levels @ in_class.T / np.maximum(in_class.sum(1), 1)) @ in_class
    levels /= np.linalg.norm(levels, axis=1, keepdims=True) + 1e-6
    return _strongest(levels @ levels.T)


@kernel
def _strongest(correlation: Array) -> Array:
    best = np.full((len(correlation), CANDIDATES), -1, np.int64)
    for node in range(len(correlation)):
        for other in range(1, node):
            place, strength = min(other - 1, CANDIDATES), abs(correlation[node, other])
            while place and strength > abs(correlation[node, best[node, place - 1]]):
                if place < CANDIDATES:
                    best[node, place] = best[node, place - 1]
                place -= 1
            if place < CANDIDATES:
                best[node, place] = other
    return best


@kernel
def _search(data: Training, candidates: Array, start: int, found: Array) -> None:
    for node in range(max(start, 1), start + len(found)):
        parents = found[node - start]
        if data.splitting:
            count, score = _grow(data, node, np.arange(node), 0.0, parents)
        else:
            # The class goes first so that it keeps its place, and leaves if the others explain it away.
            # Any other parent was the best of many, and pays for that with a prior of 1 in `node`.
            parents[0] = 0
            count, score = _grow(data, node, candidates[node], math.log(node), parents)
            if family_score(data, node, parents[1:count]) > score:
                count -= 1
                parents[0] = parents[count]
        parents[count:] = -1
        for i in range(count):
            for j in range(i):
                if parents[j] > parents[i]:
                    parents[i], parents[j] = parents[j], parents[i]


@kernel
def _grow(data: Training, node: int, candidates: Array, cost: float, parents: Array) -> tuple[int, float]:
    """Add the best candidate to `parents` while it gains more than `cost`. Returns their count and score."""
    count = int(parents[0] == 0)
    score, is_gene = family_score(data, node, parents[:count]), node >= len(data.arity)
    while count < len(parents):
        if is_gene:
            fit = regress(data, node, parents[:count], data.observed[node])
        best, best_score = -1, score + cost
        for candidate in candidates:
            taken = candidate < 0
            for place in range(count):
                taken |= parents[place] == candidate
            if taken:
                continue
            if is_gene and candidate >= data.splitting:
                trial = score_with_slope(fit, data.levels[candidate], data.ridge)
            else:
                parents[count] = candidate
                trial = family_score(data, node, parents[: count + 1])
            # Rounding must not choose between SNPs that are copies of each other: the earlier one wins.
            if trial > best_score + 1e-9:
                best, best_score = candidate, trial
        if best < 0:
            break
        parents[count], score = best, best_score
        count += 1
    return count, score
