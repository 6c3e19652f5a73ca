"""Metropolis-Hastings moves. A proposal lists links to remove and links to add; `_decide` judges them all."""

import math

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.evidence import family_evidence
from hpcnet.bayesnet.joint.graph import REVERSALS_A_GENE, Graph, fits, stays_acyclic, toggle
from hpcnet.bayesnet.joint.prior import Prior
from hpcnet.bayesnet.joint.space import GENE, TICKETS_A_MOVE, Space
from hpcnet.jit import inline_kernel, inner_kernel
from hpcnet.prefetch import prefetch

REMOVED, ADDED, TOUCHED = 0, 1, 2  # rows of graph.edits
LONGEST_PATH = 12
PATH_GOES_ON = 0.4

# Links removed, links added, genes touched, and the log ratio of the reverse proposal's chance to this one's.
Proposal = tuple[int, int, int, float]
NOTHING = (0, 0, 0, 0.0)


@inline_kernel
def _below(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@inline_kernel
def _tickets(space: Space, gene: int) -> int:
    return space.ticket_start[gene + 1] - space.ticket_start[gene]


@inline_kernel
def _draw_link(space: Space, gene: int, rng: np.random.Generator) -> int:
    return space.tickets[space.ticket_start[gene] + _below(rng, _tickets(space, gene))]


@inline_kernel
def _propose_parent(space: Space, graph: Graph, gene: int, rng: np.random.Generator) -> Proposal:
    """Add or remove one parent, or put a new one in another's place."""
    link = _draw_link(space, gene, rng)
    edits, size = graph.edits, graph.nodes[gene].width
    edits[TOUCHED, 0] = gene
    edits[REMOVED, 0] = edits[ADDED, 0] = link
    if rng.random() < 0.5:
        return (1, 0, 1, 0.0) if graph.active[link] else (0, 1, 1, 0.0)
    if graph.active[link] or size == 0:
        return NOTHING
    old = edits[REMOVED, 0] = graph.family[gene, _below(rng, size)]
    return 1, 1, 1, math.log(space.links[old].tickets / space.links[link].tickets)


@inline_kernel
def _propose_reversal(space: Space, graph: Graph, bottom: int, rng: np.random.Generator) -> Proposal:
    """Move a subtree's root by reversing a path. The old top may lose a parent, and the new gain one."""
    links, edits = space.links, graph.edits
    top = edits[TOUCHED, 0] = bottom
    length, ratio = 0, 1.0
    while length == 0 or rng.random() < PATH_GOES_ON:
        size = graph.nodes[top].width
        if size == 0 or length == LONGEST_PATH:
            return NOTHING
        link = graph.family[top, _below(rng, size)]
        if links[link].reverse < 0:
            return NOTHING
        forms = links[link].reverse_forms
        edits[REMOVED, length] = link
        edits[ADDED, length] = links[link].reverse + _below(rng, forms)
        ratio *= forms / links[link].forms
        top = links[link].source
        length += 1
        edits[TOUCHED, length] = top

    # Genes inside the path keep their number of parents, so only the ends enter the ratio.
    removed = added = length
    top_size, bottom_size = graph.nodes[top].width, graph.nodes[bottom].width
    ratio *= bottom_size
    if rng.random() < 0.5:
        if top_size == 0:
            return NOTHING
        lost = edits[REMOVED, length] = graph.family[top, _below(rng, top_size)]
        ratio *= links[lost].tickets / _tickets(space, top)
        removed += 1
    else:
        ratio /= top_size + 1
    if rng.random() < 0.5:
        gained = edits[ADDED, length] = _draw_link(space, bottom, rng)
        ratio *= _tickets(space, bottom) / links[gained].tickets / bottom_size
        added += 1
    return removed, added, length + 1, math.log(ratio)


@inline_kernel
def _rescore(space: Space, prior: Prior, graph: Graph, gene: int) -> float:
    node = graph.nodes[gene]
    node.proposed = family_evidence(space, prior, graph, gene)
    return node.proposed - node.evidence


@inline_kernel
def _decide(
    space: Space, prior: Prior, graph: Graph, proposal: Proposal, heat: float, rng: np.random.Generator
) -> None:
    """Accept a proposal or leave the graph as it was. Loops are looked for last, since that costs most."""
    removed, added, touched, gain = proposal
    links, edits = space.links, graph.edits
    for edit in range(removed):
        if links[edits[REMOVED, edit]].required:
            return
    for edit in range(removed):
        gain += toggle(links, prior, graph, edits[REMOVED, edit])
    placed = 0
    while placed < added and fits(links, prior, graph, edits[ADDED, placed]):
        gain += toggle(links, prior, graph, edits[ADDED, placed])
        placed += 1
    accepted = placed == added
    if accepted:
        for edit in range(touched):
            gain += _rescore(space, prior, graph, edits[TOUCHED, edit]) / heat
        accepted = gain > 0 or (gain > -30 and rng.random() < math.exp(gain))
    for edit in range(placed):
        toggle(links, prior, graph, edits[ADDED, edit])

    placed = 0
    while accepted and placed < added and stays_acyclic(links, graph, edits[ADDED, placed]):
        toggle(links, prior, graph, edits[ADDED, placed])
        placed += 1
    if accepted and placed == added:
        for edit in range(touched):
            node = graph.nodes[edits[TOUCHED, edit]]
            node.evidence = node.proposed
        return
    for edit in range(placed):
        toggle(links, prior, graph, edits[ADDED, edit])
    for edit in range(removed):
        stays_acyclic(links, graph, edits[REMOVED, edit])  # always true; it mends the levels
        toggle(links, prior, graph, edits[REMOVED, edit])


@inline_kernel
def _prepare(space: Space, graph: Graph, gene: int) -> None:
    """Fetch what the next two visits will read. A large network's sweep would mostly wait for memory."""
    after, later = (gene + 1) % len(graph.nodes), (gene + 2) % len(graph.nodes)
    prefetch(space.tickets, space.ticket_start[later], space.ticket_start[later + 1])
    prefetch(space.links, space.link_start[later], space.link_start[later + 1])
    prefetch(graph.views, space.link_start[later], space.link_start[later + 1])
    prefetch(graph.memo, after, after + 1)
    prefetch(space.columns, after, after + 1)
    for link in range(space.link_start[after], space.link_start[after + 1]):
        _fetch_source(space.links, graph, link)
    for move in range(REVERSALS_A_GENE):
        bottom = graph.bottoms[gene % 2, move]
        prefetch(space.columns, bottom, bottom + 1)
        for slot in range(graph.nodes[bottom].width):
            _fetch_source(space.links, graph, graph.family[bottom, slot])


@inline_kernel
def _fetch_source(links: Array, graph: Graph, link: int) -> None:
    prefetch(graph.regressors, graph.views[link], graph.views[link] + 1)
    if links[link].kind == GENE:
        _fetch_node(graph, links[link].source)


@inline_kernel
def _fetch_node(graph: Graph, gene: int) -> None:
    prefetch(graph.nodes, gene, gene + 1)
    prefetch(graph.parents, gene, gene + 1)
    prefetch(graph.family, gene, gene + 1)


@inline_kernel
def _draw_bottoms(graph: Graph, bottoms: Array, rng: np.random.Generator) -> None:
    """Where reversals start is drawn a visit ahead, to be fetched in time."""
    for move in range(len(bottoms)):
        bottoms[move] = _below(rng, len(graph.nodes))
        _fetch_node(graph, bottoms[move])


@inner_kernel
def sweep(space: Space, prior: Prior, graph: Graph, heat: float, rng: np.random.Generator) -> None:
    """Visit every gene once. The evidence is divided by `heat`, as if the study were smaller."""
    _draw_bottoms(graph, graph.bottoms[0], rng)
    for gene in range(len(graph.nodes)):
        _draw_bottoms(graph, graph.bottoms[(gene + 1) % 2], rng)
        _prepare(space, graph, gene)
        parent_moves = -(-_tickets(space, gene) // TICKETS_A_MOVE)
        for move in range(parent_moves + REVERSALS_A_GENE):
            if move < parent_moves:
                proposal = _propose_parent(space, graph, gene, rng)
            else:
                proposal = _propose_reversal(space, graph, graph.bottoms[gene % 2, move - parent_moves], rng)
            if proposal[2] > 0:
                _decide(space, prior, graph, proposal, heat, rng)
