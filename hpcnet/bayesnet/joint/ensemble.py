"""From a design to edge probabilities: screen, learn the prior in pilot chains, then scatter the seeds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.joint import screen
from hpcnet.bayesnet.joint.chain import SLOPE_UNIT, Chain
from hpcnet.bayesnet.joint.design import Design, unit_rows
from hpcnet.bayesnet.joint.prior import Prior, Tally, learn_prior, new_tally
from hpcnet.bayesnet.joint.space import ANGLES, GENE, TRANS, Space, build_space, pair_keys
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream

PILOT_CHAINS = 2
PILOT_COOLING, PILOT_ROUNDS, PILOT_ROUND_SWEEPS, PILOT_SWEEPS = 20, 12, 3, 12
COOLING_SWEEPS, SETTLING_SWEEPS, SAMPLED_SWEEPS = 20, 10, 50
PARTNERS, POTENCY_PARTNERS, CURVED_PARTNERS, SECOND_PARTNERS = 14, 5, 2, 8
SAME_LOCUS = 0.7  # correlation above which a second marker adds nothing to a gene's candidates
MOST_TICKETS = 6


@dataclass(frozen=True)
class Posterior:
    """Sums over the sampled graphs, for the even and the odd seeds."""

    space: Space
    prior: Prior
    halves: tuple[Tally, Tally]

    @property
    def tally(self) -> Tally:
        return _sum(list(self.halves))


def graphs_in(tally: Tally) -> int:
    return int(tally.angles[0].sum())


def sample_posterior(
    design: Design,
    engine: Engine,
    *,
    seeds: int,
    seed: int,
    constrain: Callable[[Array], Array] = lambda links: links,
) -> Posterior:
    """`constrain` applies a user's known edges to a table of links."""

    def space_of(links: Array) -> Space:
        return build_space(design.columns, design.degrees_of_freedom, design.own_row, constrain(links))

    links = _first_links(design, engine)
    space = space_of(links)
    tally = _pilot(engine, "first pilot", space, learn_prior(space, new_tally(space)), seed)

    links = np.concatenate([links, _second_links(design, engine, space, tally)])
    prior, space = learn_prior(space, tally, graphs_in(tally)), space_of(links)
    tally = _pilot(engine, "second pilot", space, prior, seed)

    prior = learn_prior(space, tally, graphs_in(tally))
    space = build_space(
        space.columns, space.degrees_of_freedom, space.own_marker, _with_tickets(space, tally)
    )
    halves = [new_tally(space), new_tally(space)]
    for batch in engine.scatter("seeds", _seeds_task, (space, prior, seed), seeds, ensemble=True):
        halves[int(batch["seed"]) % 2] = _sum([halves[int(batch["seed"]) % 2], _tally_of(batch)])
    return Posterior(space, prior, (halves[0], halves[1]))


def _first_links(design: Design, engine: Engine) -> Array:
    genes = design.expression
    pairs = [
        screen.gene_pairs(engine, "partners", design, genes, genes, PARTNERS),
        screen.gene_pairs(engine, "curved partners", design, genes, design.squares, CURVED_PARTNERS, 3.5),
    ]
    if (design.own_marker >= 0).any():
        for name, angle in (("raising", np.pi / 5), ("lowering", -np.pi / 5)):
            activity = screen.blended(design, angle)
            pairs.append(
                screen.gene_pairs(engine, f"{name} alleles", design, genes, activity, POTENCY_PARTNERS, 3.3)
            )
    gene_links = screen.gene_links(design, genes, np.concatenate(pairs))
    return np.concatenate(
        [gene_links, screen.cis_links(design), screen.trans_links(engine, "loci", design, genes)]
    )


def _second_links(design: Design, engine: Engine, space: Space, tally: Tally) -> Array:
    """Parents that show once the first ones are accounted for. Hubs get the benefit of the doubt."""
    links, graphs = space.links, graphs_in(tally)
    activity = screen.blended(design, tally.angles @ ANGLES / graphs)
    slopes = sparse.csr_array(
        ((tally.slopes * SLOPE_UNIT / graphs).astype(np.float32), (links["target"], links["source"])),
        (design.genes, len(design.columns)),
    )
    without_genes = design.expression - slopes[:, : design.genes] @ activity
    residual = unit_rows(without_genes - slopes[:, design.genes :] @ design.columns[design.genes :])
    children = np.bincount(links["source"], tally.links / graphs, design.genes)[: design.genes]
    activity *= np.sqrt(1 + np.log1p(children) / 4)[:, None].astype(np.float32)
    pairs = screen.gene_pairs(engine, "second partners", design, residual, activity, SECOND_PARTNERS)
    between_genes = links[links["kind"] == GENE]
    pairs = np.concatenate([pairs, np.column_stack([between_genes["target"], between_genes["source"]])])

    pairs = np.concatenate([pairs, _relatives(space, tally)])
    loci = screen.trans_links(engine, "second loci", design, unit_rows(without_genes))
    return np.concatenate([screen.gene_links(design, residual, pairs), _new_loci(design, links, loci)])


def _relatives(space: Space, tally: Tally) -> Array:
    links = space.links
    slope = np.abs(tally.slopes * SLOPE_UNIT / graphs_in(tally))
    def matrix(chosen):
        chosen = chosen & (links["kind"] == GENE)
        return sparse.csr_array((np.ones(chosen.sum()), (links["target"][chosen], links["source"][chosen])), (space.genes,) * 2)
    parent, close = matrix(tally.links > 0.3 * graphs_in(tally)), matrix(slope > 0.2)
    pairs = np.column_stack((parent @ close).nonzero())
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _new_loci(design: Design, links: Array, loci: Array) -> Array:
    import pandas as pd

    known = links[(links["kind"] == TRANS) & (links["curve"] < 0)]
    both = pd.DataFrame(
        {"target": loci["target"], "new": loci["source"], "place": np.arange(len(loci))}
    ).merge(pd.DataFrame({"target": known["target"], "old": known["source"]}))
    linked = (
        np.abs(screen.pair_products(design.columns, both["new"].to_numpy(), design.columns, both["old"].to_numpy()))
        > SAME_LOCUS
    )
    return np.delete(loci, both["place"][linked])


def _with_tickets(space: Space, tally: Tally) -> Array:
    """Propose more often the pairs that the pilots used, in either direction."""
    links = space.links.copy()
    pair = np.unique(pair_keys(links["target"], links["source"]), return_inverse=True)[1]
    used = np.bincount(pair, tally.links)[pair] / graphs_in(tally)
    used += np.where(links["reverse"] >= 0, used[links["reverse"]], 0)
    links["tickets"] = 1 + np.ceil((MOST_TICKETS - 1) * np.sqrt(used))
    return links


def _pilot(engine: Engine, stage: str, space: Space, prior: Prior, seed: int) -> Tally:
    return _sum(
        [
            _tally_of(batch)
            for batch in engine.scatter(stage, _pilot_task, (space, prior, seed, stage), PILOT_CHAINS)
        ]
    )


def _pilot_task(shared: tuple[Space, Prior, int, str], start: int, stop: int) -> Arrays:
    """Stochastic EM: sample graphs under the prior, and fit the prior to them, in turn."""
    space, prior, seed, stage = shared
    chain = Chain(space, prior, stream(seed, stage, start))
    chain.cool(PILOT_COOLING)
    chain.shake()
    for _ in range(PILOT_ROUNDS):
        chain.set_prior(learn_prior(space, chain.sample(PILOT_ROUND_SWEEPS), PILOT_ROUND_SWEEPS))
    return chain.sample(PILOT_SWEEPS)._asdict()


def _seeds_task(shared: tuple[Space, Prior, int], start: int, stop: int) -> Arrays:
    space, prior, seed = shared
    chain = Chain(space, prior, stream(seed, "joint", start))
    chain.cool(COOLING_SWEEPS)
    chain.shake()
    chain.sample(SETTLING_SWEEPS)
    return {"seed": np.array(start), **chain.sample(SAMPLED_SWEEPS)._asdict()}


def _tally_of(batch: Arrays) -> Tally:
    return Tally(*(batch[name] for name in Tally._fields))


def _sum(tallies: list[Tally]) -> Tally:
    return Tally(*(np.sum(counts, axis=0) for counts in zip(*tallies, strict=True)))
