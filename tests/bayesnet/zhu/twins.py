"""Slow, obvious versions of the kernels, and data for them."""

from collections import Counter
from math import log

import numpy as np

from hpcnet.bayesnet.known_edges import KnownEdges
from hpcnet.bayesnet.zhu.families import QUOTAS, score_families
from hpcnet.bayesnet.zhu.search import search_space
from hpcnet.bayesnet.zhu.states import discretise
from hpcnet.cluster.engine import Engine
from hpcnet.simulate.scenarios import simulate_scenario


def bic_gain(states, child, parents):
    """BIC with these parents less BIC with none, on the samples that have the whole family."""
    rows = [tuple(row) for row in states[[child, *parents]].T.tolist() if min(row) >= 0]
    given, alone = Counter(row[1:] for row in rows), Counter(row[0] for row in rows)
    ratio = sum(k * log(k / given[row[1:]] / (alone[row[0]] / len(rows))) for row, k in Counter(rows).items())
    levels = [len(set(states[gene]) - {-1}) for gene in (child, *parents)]
    return ratio - log(states.shape[1]) / 2 * (levels[0] - 1) * (np.prod(levels[1:]) - 1)


def simulated_states(genes, samples, seed=0, scenario="bxd-strong"):
    return discretise(
        simulate_scenario(scenario, genes=genes, samples=samples, seed=seed).expression.to_numpy()
    )


def space_of(states, cis=None, known=None, quotas=QUOTAS):
    cis = np.zeros(len(states), bool) if cis is None else cis
    return search_space(score_families(Engine(), states, cis, known or KnownEdges(), quotas))


def parents_of(space, gene, family):
    return [int(space.candidates[gene, slot]) for slot in space.members[family] if slot >= 0]


def edges_of(space, families):
    return {
        (parent, gene) for gene, family in enumerate(families) for parent in parents_of(space, gene, family)
    }


def total_score(space, families):
    return float(space.scores[np.arange(len(families)), families].sum(dtype=float))
