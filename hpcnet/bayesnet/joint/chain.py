"""One Markov chain over graphs: start it, cool it, and tally what it visits."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.activity import redraw_activities
from hpcnet.bayesnet.joint.evidence import effect_bin, fit_family
from hpcnet.bayesnet.joint.graph import Graph, empty_graph, stays_acyclic, toggle
from hpcnet.bayesnet.joint.hubs import shake
from hpcnet.bayesnet.joint.moves import sweep
from hpcnet.bayesnet.joint.prior import SLOPE_UNIT, Prior, Tally, new_tally
from hpcnet.bayesnet.joint.space import GENE, Space
from hpcnet.jit import bare_kernel, inline_kernel

# Cooling starts as if the study had this many samples, where graphs are sparse and easy to turn round.
HOTTEST_SAMPLES = 30
FEWEST_WITNESSES = 3  # children that it takes to tell an unmeasured part from an edge between them
SWEEPS_A_REDRAW = 2
SHAKES, SWEEPS_A_SHAKE, REDRAWS_A_SHAKE = 4, 2, 4


class Chain:
    """Starts from the required edges alone."""

    def __init__(self, space: Space, prior: Prior, rng: np.random.Generator) -> None:
        self.space, self.prior, self.rng = space, prior, rng
        self.graph = empty_graph(space, prior)

    def set_prior(self, prior: Prior) -> None:
        self.prior = prior
        self.graph.memo["key"] = 0

    def burn_in(self, sweeps: int) -> None:
        """Cool for this many sweeps, then shake the hubs."""
        hottest = max(self.space.degrees_of_freedom / HOTTEST_SAMPLES, 1.0)
        self._advance(np.geomspace(hottest, 1, sweeps))
        for _ in range(SHAKES):
            self._advance(np.ones(SWEEPS_A_SHAKE), shaken=True)

    def sample(self, sweeps: int) -> Tally:
        """Tally one graph a sweep."""
        return self._advance(np.ones(sweeps), tallied=True)

    def _advance(self, heats: Array, *, shaken: bool = False, tallied: bool = False) -> Tally:
        tally = new_tally(self.space)
        _advance(self.space, self.prior, self.graph, heats, shaken, tallied, tally, self.rng)
        return tally


@bare_kernel
def _advance(
    space: Space,
    prior: Prior,
    graph: Graph,
    heats: Array,
    shaken: bool,
    tallied: bool,
    tally: Tally,
    rng: np.random.Generator,
) -> None:
    for link in range(len(space.links)):
        if space.links[link].required and not graph.active[link] and stays_acyclic(space.links, graph, link):
            toggle(space.links, prior, graph, link)
    if shaken:
        shake(space, prior, graph, rng)
    for step, heat in enumerate(heats):
        # The first redraw also brings each family's evidence up to date with the prior and the edits above.
        for _ in range(REDRAWS_A_SHAKE if shaken and step == 0 else step % SWEEPS_A_REDRAW == 0):
            redraw_activities(space, prior, graph, heat, rng)
        sweep(space, prior, graph, heat, rng)
        for gene in range(len(graph.nodes) if tallied else 0):
            _count(space, prior, graph, gene, tally)


@inline_kernel
def _count(space: Space, prior: Prior, graph: Graph, gene: int, tally: Tally) -> None:
    node, parents = graph.nodes[gene], graph.parents
    tally.family[parents[gene, 0], parents[gene, 1], parents[gene, 2]] += 1
    tally.children[min(parents[gene, GENE], 1), node.children] += 1
    tally.angles[gene, node.angle] += 1
    tally.angle[node.angle] += node.children > 0 and space.own_marker[gene] >= 0
    tally.unmeasured[node.unmeasured] += node.children >= FEWEST_WITNESSES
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
