"""Burn-in steps that hand a whole brood of children to another gene.

A child that amplifies its regulator can be a better measure of it than the regulator's own transcript, and
then collects its siblings. Moving them back one at a time goes downhill, so chains do not. These steps move
them all at once. Where that was wrong, the ordinary moves undo it easily, since true children share their
parent's noise.
"""

import numpy as np

from hpcnet.bayesnet.joint.evidence import dot, fit_family
from hpcnet.bayesnet.joint.graph import Graph, fits, stays_acyclic, toggle
from hpcnet.bayesnet.joint.prior import Prior
from hpcnet.bayesnet.joint.space import GENE, TRANS, Space
from hpcnet.jit import inline_kernel, inner_kernel

CLOSE = 0.4  # the slope or correlation from which one gene can stand in for another
AT_LOCUS = 0.75  # the correlation of a gene's own marker with a locus that it may be the cause of


@inner_kernel
def shake(space: Space, prior: Prior, graph: Graph, rng: np.random.Generator) -> None:
    for gene in range(len(graph.nodes)):
        if graph.nodes[gene].children < 2:
            continue
        heir = _anchor(space, prior, graph, gene)
        if heir < 0 and rng.random() < 0.5:
            heir = _closest_parent(space, prior, graph, gene)
        for place in range(space.outgoing_start[gene], space.outgoing_start[gene + 1] if heir >= 0 else 0):
            link = space.outgoing[place]
            if graph.active[link]:
                _replace(space, prior, graph, link, heir)


@inline_kernel
def _anchor(space: Space, prior: Prior, graph: Graph, gene: int) -> int:
    """If a close gene lies at one of this gene's trans loci, make it the parent in the locus's place."""
    links, columns = space.links, space.columns
    best, heir, locus = CLOSE, -1, -1
    for slot in range(graph.nodes[gene].width):
        link = graph.family[gene, slot]
        for place in range(
            space.ticket_start[gene], space.ticket_start[gene + 1] if links[link].kind == TRANS else 0
        ):
            other = links[space.tickets[place]]
            if other.kind != GENE or space.own_marker[other.source] < 0:
                continue
            if abs(dot(columns[space.own_marker[other.source]], columns[links[link].source])) > AT_LOCUS:
                closeness = abs(dot(columns[other.source], columns[gene]))
                if closeness > best:
                    best, heir, locus = closeness, other.source, link
    if heir < 0:
        return -1
    for slot in range(graph.nodes[heir].width - 1, -1, -1):
        link = graph.family[heir, slot]
        if links[link].kind == GENE and not links[link].required:
            toggle(links, prior, graph, link)
    _replace(space, prior, graph, locus, heir)
    return heir


@inline_kernel
def _closest_parent(space: Space, prior: Prior, graph: Graph, gene: int) -> int:
    best, parent = CLOSE, -1
    for index in range(fit_family(space, prior, graph, gene)[1]):
        term = graph.terms[index]
        if term.kind == GENE and abs(term.slope) > best:
            best, parent = abs(term.slope), term.source
    return parent


@inner_kernel
def _replace(space: Space, prior: Prior, graph: Graph, old: int, source: int) -> None:
    """Give the old link's target this source in its place, if that is a candidate."""
    links = space.links
    for place in range(space.outgoing_start[source], space.outgoing_start[source + 1]):
        new = space.outgoing[place]
        if links[new].target == links[old].target and not links[old].required:
            toggle(links, prior, graph, old)
            if fits(links, prior, graph, new) and stays_acyclic(links, graph, new):
                toggle(links, prior, graph, new)
            return
