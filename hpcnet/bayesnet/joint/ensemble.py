"""From a design to counts of edges: screen, learn the prior in pilot chains, then scatter the seeds."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.joint.chain import Chain
from hpcnet.bayesnet.joint.design import Design
from hpcnet.bayesnet.joint.prior import Prior, Tally, learn_prior, new_tally
from hpcnet.bayesnet.joint.screen import first_links, second_links
from hpcnet.bayesnet.joint.space import GENE, Space, build_space, new_links, pair_keys
from hpcnet.bayesnet.known_edges import KnownEdges
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream

PILOT_CHAINS = 2
PILOT_COOLING, PILOT_ROUNDS, PILOT_ROUND_SWEEPS, PILOT_SWEEPS = 8, 10, 2, 6
COOLING_SWEEPS, SETTLING_SWEEPS, SAMPLED_SWEEPS = 12, 4, 16
# A network with fewer genes than this gets more sweeps in proportion, as it can afford finer probabilities.
FULL_SIZE, MOST_EFFORT = 1500, 8
MOST_TICKETS = 14


@dataclass(frozen=True)
class Posterior:
    space: Space
    halves: list[Tally]  # of the even seeds, and of the odd ones

    @property
    def tally(self) -> Tally:
        return reduce(Tally.plus, self.halves)


def sample_posterior(
    design: Design, known: KnownEdges, engine: Engine, *, seeds: int, seed: int
) -> Posterior:
    def space_of(links: Array) -> Space:
        return build_space(design.columns, design.degrees_of_freedom, design.own_row, links)

    links, stand_ins = first_links(design, engine)
    space = space_of(_with_known(links, known))
    tally = _pilot(engine, "first pilot", space, learn_prior(space, new_tally(space)), seed)

    more = _with_known(second_links(design, engine, space, tally, stand_ins), known)
    prior = learn_prior(space, tally)
    space = space_of(np.concatenate([_with_tickets(space.links, tally), more]))
    tally = _pilot(engine, "second pilot", space, prior, seed)

    prior, space = learn_prior(space, tally), space_of(_with_tickets(space.links, tally))
    halves = [new_tally(space), new_tally(space)]
    batches = engine.scatter("seeds", _seed_task, (space, prior, seed), seeds, ensemble=True)
    for number, batch in enumerate(batches):
        halves[number % 2] = halves[number % 2].plus(Tally(**batch))
    return Posterior(space, halves)


def _with_known(links: Array, known: KnownEdges) -> Array:
    """A banned edge is no link, and a required one is never removed, so no move gets round either."""
    links = np.concatenate([links, new_links(known.target, known.source, GENE)])
    log_weight = known.log_weights(links["source"], links["target"])
    links["required"] = log_weight == np.inf
    links["log_weight"] += np.where(np.isfinite(log_weight), log_weight, 0)
    return np.asarray(links[np.isfinite(log_weight) | ((log_weight == np.inf) & (links["curve"] < 0))])


def _with_tickets(links: Array, tally: Tally) -> Array:
    """Propose more often the pairs that the pilots used, in either direction."""
    links = links.copy()
    pair = np.unique(pair_keys(links["target"], links["source"]), return_inverse=True)[1]
    used = np.bincount(pair, tally.probabilities)[pair]
    used = used + np.where(links["reverse"] >= 0, used[links["reverse"]], 0)
    links["tickets"] = 1 + np.ceil((MOST_TICKETS - 1) * np.sqrt(used))
    return links


def _pilot(engine: Engine, stage: str, space: Space, prior: Prior, seed: int) -> Tally:
    batches = engine.scatter(stage, _pilot_task, (space, prior, seed, stage), PILOT_CHAINS)
    return reduce(Tally.plus, (Tally(**batch) for batch in batches))


def _pilot_task(shared: tuple[Space, Prior, int, str], number: int, _stop: int) -> Arrays:
    """Stochastic EM: sample graphs under the prior, and fit the prior to them, in turn."""
    space, prior, seed, stage = shared
    chain = Chain(space, prior, stream(seed, stage, number))
    effort = _effort(space)
    chain.burn_in(effort * PILOT_COOLING)
    for _ in range(PILOT_ROUNDS):
        chain.set_prior(learn_prior(space, chain.sample(effort * PILOT_ROUND_SWEEPS)))
    return chain.sample(effort * PILOT_SWEEPS)._asdict()


def _seed_task(shared: tuple[Space, Prior, int], number: int, _stop: int) -> Arrays:
    space, prior, seed = shared
    chain = Chain(space, prior, stream(seed, "joint", number))
    effort = _effort(space)
    chain.burn_in(effort * COOLING_SWEEPS)
    chain.sample(effort * SETTLING_SWEEPS)
    return chain.sample(effort * SAMPLED_SWEEPS)._asdict()


def _effort(space: Space) -> int:
    return min(max(FULL_SIZE // space.genes, 1), MOST_EFFORT)
