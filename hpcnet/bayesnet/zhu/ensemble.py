"""Zhu's method from end to end: states, family scores, priors, and the seeds' votes."""

import numpy as np

from hpcnet.arrays import Arrays
from hpcnet.bayesnet.candidates import pair_correlations
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.bayesnet.zhu.families import score_families
from hpcnet.bayesnet.zhu.priors import cis_genes, edge_priors
from hpcnet.bayesnet.zhu.search import SearchSpace, add_votes, search, search_space
from hpcnet.bayesnet.zhu.states import discretise
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream


def zhu_edges(problem: Problem, engine: Engine) -> ScoredEdges:
    """Score each edge by the share of the seeds whose graph has it."""
    families = score_families(engine, discretise(problem.expression), cis_genes(problem), problem.known)
    target, slot = np.nonzero(families.promising)
    source = families.candidates[target, slot]
    evidence = {"weight": pair_correlations(problem.expression, source, target)[0]}
    if problem.genetics == "all":
        evidence |= edge_priors(problem, engine, source, target)
        log_priors = np.zeros(families.candidates.shape)
        log_priors[target, slot] = np.log(evidence["prior"])
        families.add_log_priors(log_priors)
    shared, seeds = (search_space(families), problem.seed), problem.seeds
    votes = np.zeros((2, len(target)), np.int64)
    for batch in engine.scatter("seeds", _seeds_task, shared, seeds, batch=50, ensemble=True):
        votes += batch["votes"]
    halves = (votes[0] / (seeds - seeds // 2), votes[1] / (seeds // 2)) if seeds > 1 else None
    return ScoredEdges(source, target, votes.sum(axis=0) / seeds, evidence, halves)


def _seeds_task(shared: tuple[SearchSpace, int], start: int, stop: int) -> Arrays:
    space, seed = shared
    votes = np.zeros((2, len(space.slot)), np.int32)
    for index in range(start, stop):
        add_votes(space, search(space, stream(seed, "zhu", index)), votes[index % 2])
    return {"votes": votes}
