"""One chain's graph, and the edits that keep it within its limits and free of loops."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.prior import Prior
from hpcnet.bayesnet.joint.space import GENE, Space
from hpcnet.jit import inline_kernel, inner_kernel

REVERSALS_A_GENE = 6
REMEMBERED_FAMILIES = 128  # a gene; a power of two
LEVEL_GAP = 2**40
PATH, NEXT_SLOT, FOUND = 0, 1, 2  # rows of graph.search; the last entry of FOUND counts the searches

NODE = np.dtype(
    [
        ("width", np.int32),
        ("children", np.int32),
        ("angle", np.int32),
        ("unmeasured", np.int32),
        ("version", np.int64),  # names the present activity, for the memo
        ("level", np.int64),  # below that of each child, which bounds the search for loops
        ("seen", np.int64),
        ("evidence", np.float64),
        ("proposed", np.float64),
    ],
    align=True,
)
MEMO = np.dtype([("key", np.uint64), ("evidence", np.float64)], align=True)
TERM = np.dtype(
    [
        ("source", np.int32),
        ("row", np.int32),
        ("kind", np.int32),
        ("factored", np.int32),  # the regressor that this row of the Cholesky factor was last computed for
        ("gene", np.int32),  # and the gene that `explained` was
        ("left", np.float64),  # the term's variance, given the earlier terms
        ("explained", np.float64),  # the gene's product with that part of it
        ("slope", np.float64),
    ],
    align=True,
)


class Graph(NamedTuple):
    nodes: Array
    family: Array  # (gene, slot): the links into each gene
    sources: Array  # (gene, slot): each of those links' source, which saves looking it up
    parents: Array  # (gene, kind): how many of each
    active: Array  # by link
    regressors: Array  # the space's columns, with activities for transcripts; then children's own views
    views: Array  # by link, the row of its linear term
    passes: Array  # how often the activities were redrawn
    memo: Array
    bottoms: Array  # where the coming reversals start
    # The rest is scratch space, since the kernels allocate nothing.
    terms: Array
    gram: Array
    search: Array
    edits: Array
    partials: Array
    witnesses: Array
    vectors: Array


def empty_graph(space: Space, prior: Prior) -> Graph:
    slots = sum(prior.family.shape) - 3
    most_children, samples = np.diff(space.outgoing_start).max(), space.columns.shape[1]
    # Room for two passes' views of every edge; the pages that go unused cost no memory.
    regressors = np.zeros(
        (len(space.columns) + 2 * space.genes * (len(prior.family) - 1), samples), np.float32
    )
    regressors[: len(space.columns)] = space.columns
    return Graph(
        nodes=np.zeros(space.genes, NODE),
        family=np.zeros((space.genes, slots), np.int32),
        sources=np.zeros((space.genes, slots), np.int32),
        parents=np.zeros((space.genes, 3), np.int32),
        active=np.zeros(len(space.links), np.bool_),
        regressors=regressors,
        views=space.links["source"].copy(),
        passes=np.zeros(1, np.int64),
        memo=np.zeros((space.genes, REMEMBERED_FAMILIES), MEMO),
        bottoms=np.zeros((2, REVERSALS_A_GENE), np.int32),
        terms=np.full(2 * slots + 1, -1, TERM),
        gram=np.zeros((2 * slots + 1, 2 * slots + 1)),
        search=np.zeros((3, space.genes + 1), np.int64),
        edits=np.zeros((3, 32), np.int64),
        partials=np.zeros((most_children, samples), np.float32),
        witnesses=np.zeros((most_children, 3)),
        vectors=np.zeros((2, samples), np.float32),
    )


@inline_kernel
def fits(links: Array, prior: Prior, graph: Graph, link: int) -> bool:
    """Whether the target has room for this parent and lacks it in every form."""
    target, kind = links[link].target, links[link].kind
    room = graph.parents[target, kind] + 1 < prior.family.shape[kind]
    for slot in range(graph.nodes[target].width):
        room &= graph.sources[target, slot] != links[link].source
    return room


@inline_kernel
def _node_prior(prior: Prior, graph: Graph, gene: int) -> float:
    parents = graph.parents
    family = prior.family[parents[gene, 0], parents[gene, 1], parents[gene, 2]]
    return family + prior.children[min(parents[gene, GENE], 1), graph.nodes[gene].children]


@inline_kernel
def toggle(links: Array, prior: Prior, graph: Graph, link: int) -> float:
    """Add or remove a link, unchecked. Returns the change in the log prior."""
    edge = links[link]
    target, node = edge.target, graph.nodes[edge.target]
    step = -1 if graph.active[link] else 1
    change = step * (edge.log_weight + prior.form[edge.kind, int(edge.curve >= 0)])
    change -= _node_prior(prior, graph, target)
    graph.active[link] = step > 0
    graph.parents[target, edge.kind] += step
    slot = 0
    while slot < node.width and graph.family[target, slot] != link:
        slot += 1
    graph.family[target, slot] = link if step > 0 else graph.family[target, node.width - 1]
    graph.sources[target, slot] = edge.source if step > 0 else graph.sources[target, node.width - 1]
    node.width += step
    change += _node_prior(prior, graph, target)
    if edge.kind == GENE:
        source, role = graph.nodes[edge.source], min(graph.parents[edge.source, GENE], 1)
        change += prior.children[role, source.children + step] - prior.children[role, source.children]
        source.children += step
    return change


@inner_kernel
def _list_ancestors(nodes: Array, sources: Array, search: Array, gene: int, floor: int, found: int) -> int:
    """Append the gene and its unseen ancestors at or above `floor` to the found genes, parents first."""
    visit = nodes[gene].seen = search[FOUND, -1]
    depth = 0
    search[PATH, 0], search[NEXT_SLOT, 0] = gene, 0
    while depth >= 0:
        gene, slot = search[PATH, depth], search[NEXT_SLOT, depth]
        if slot == nodes[gene].width:
            search[FOUND, found] = gene
            found += 1
            depth -= 1
            continue
        search[NEXT_SLOT, depth] += 1
        parent = sources[gene, slot]
        if parent < len(nodes) and nodes[parent].level >= floor and nodes[parent].seen != visit:
            nodes[parent].seen = visit
            depth += 1
            search[PATH, depth], search[NEXT_SLOT, depth] = parent, 0
    return found


@inner_kernel
def _order_before(nodes: Array, sources: Array, search: Array, source: int, target: int) -> bool:
    """Put `source` and its ancestors on levels below `target`, unless `target` is one of them."""
    ceiling = nodes[target].level
    search[FOUND, -1] += 1
    found = _list_ancestors(nodes, sources, search, source, ceiling, 0)
    if nodes[target].seen == search[FOUND, -1]:
        return False
    crowded = ceiling < -(2**60)
    for place in range(found):
        gene, floor = search[FOUND, place], ceiling - LEVEL_GAP
        for slot in range(nodes[gene].width):
            if sources[gene, slot] < len(nodes):
                floor = max(floor, nodes[sources[gene, slot]].level)
        step = (ceiling - floor) // (found - place + 1)
        nodes[gene].level = floor + step
        crowded |= step == 0
    if crowded:
        # Space all levels out again, with the source's ancestors first.
        search[FOUND, -1] += 1
        lowest = -(2**62)
        found = _list_ancestors(nodes, sources, search, source, lowest, 0)
        for gene in range(len(nodes)):
            if nodes[gene].seen != search[FOUND, -1]:
                found = _list_ancestors(nodes, sources, search, gene, lowest, found)
        for place in range(found):
            nodes[search[FOUND, place]].level = place * LEVEL_GAP
    return True


@inline_kernel
def stays_acyclic(links: Array, graph: Graph, link: int) -> bool:
    """Whether the link can be added without closing a loop; if so, the levels are ready for it."""
    edge = links[link]
    if edge.kind != GENE or graph.nodes[edge.source].level < graph.nodes[edge.target].level:
        return True
    return _order_before(graph.nodes, graph.sources, graph.search, edge.source, edge.target)
