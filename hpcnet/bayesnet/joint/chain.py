"""One Markov chain over graphs: start it, cool it, and tally what it visits."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.activity import FEWEST_WITNESSES, redraw_activities
from hpcnet.bayesnet.joint.evidence import effect_bin, fit_family
from hpcnet.bayesnet.joint.graph import Graph, empty_graph, stays_acyclic, toggle
from hpcnet.bayesnet.joint.moves import sweep
from hpcnet.bayesnet.joint.prior import Prior, Tally, new_tally
from hpcnet.bayesnet.joint.space import GENE, Space
from hpcnet.jit import inner_kernel

# Cooling starts as if the study had this many samples, where graphs are sparse and easy to turn round.
HOTTEST_SAMPLES = 30
SLOPE_UNIT = 1e-6


class Chain:
    """Starts from the required edges alone."""

    def __init__(self, space: Space, prior: Prior, rng: np.random.Generator) -> None:
        self.space, self.prior, self.rng = space, prior, rng
        self.graph = empty_graph(space, prior)

    def set_prior(self, prior: Prior) -> None:
        self.prior = prior
        self.graph.memo["key"] = 0

    def cool(self, sweeps: int) -> None:
        hottest = max(self.space.degrees_of_freedom / HOTTEST_SAMPLES, 1.0)
        self._run(np.geomspace(hottest, 1, sweeps), tallied=False)

    def shake(self, rounds=4, sweeps=3) -> None:
        from hpcnet.bayesnet.joint.hubs import shake
        for _ in range(rounds):
            shake(self.space, self.prior, self.graph, self.rng)
            for _ in range(6):
                redraw_activities(self.space, self.prior, self.graph, 1.0, self.rng)
            self.sample(sweeps)

    def sample(self, sweeps: int) -> Tally:
        """Tally one graph a sweep."""
        return self._run(np.ones(sweeps), tallied=True)

    def _run(self, heats: Array, *, tallied: bool) -> Tally:
        tally = new_tally(self.space)
        _run(self.space, self.prior, self.graph, heats, tallied, tally, self.rng)
        return tally


@inner_kernel
def _run(
    space: Space,
    prior: Prior,
    graph: Graph,
    heats: Array,
    tallied: bool,
    tally: Tally,
    rng: np.random.Generator,
) -> None:
    for link in range(len(space.links)):
        if space.links[link].required and not graph.active[link] and stays_acyclic(space.links, graph, link):
            toggle(space.links, prior, graph, link)
    for gene in range(len(graph.nodes)):
        graph.nodes[gene].evidence = fit_family(space, prior, graph, gene)[0]
    for heat in heats:
        sweep(space, prior, graph, heat, rng)
        redraw_activities(space, prior, graph, heat, rng)
        if tallied:
            for gene in range(len(graph.nodes)):
                _count(space, prior, graph, gene, tally)


@inner_kernel
def _count(space: Space, prior: Prior, graph: Graph, gene: int, tally: Tally) -> None:
    node, parents = graph.nodes[gene], graph.parents
    tally.family[parents[gene, 0], parents[gene, 1], parents[gene, 2]] += 1
    tally.children[min(parents[gene, GENE], 1), node.children] += 1
    tally.angles[gene, node.angle] += 1
    tally.angle[node.angle] += node.children > 0 and space.own_marker[gene] >= 0
    tally.unmeasured[node.unmeasured] += node.children >= 3
    fit_family(space, prior, graph, gene)
    place = 0
    for slot in range(node.width):
        link = graph.family[gene, slot]
        curved = int(space.links[link].curve >= 0)
        tally.links[link] += 1
        tally.slopes[link] += round(graph.terms[place].slope / SLOPE_UNIT)
        tally.form[space.links[link].kind, curved] += 1
        for _ in range(1 + curved):
            tally.effect[graph.terms[place].kind, effect_bin(graph.terms[place].slope)] += 1
            place += 1
