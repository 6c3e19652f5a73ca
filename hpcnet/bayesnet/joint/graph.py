"""One chain's graph, and the edits that keep it within its limits and free of loops."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.prior import Prior
from hpcnet.bayesnet.joint.space import GENE, Space
from hpcnet.jit import inner_kernel, vector_kernel

REMEMBERED_FAMILIES = 256  # a gene; a power of two

NODE = np.dtype(
    [
        ("width", np.int32),
        ("children", np.int32),
        ("angle", np.int32),
        ("waiting", np.bool_),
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
        ("row", np.int32),
        ("marker_row", np.int32),
        ("kind", np.int32),
        ("weight", np.float64),
        ("marker_weight", np.float64),
        ("slope", np.float64),
    ],
    align=True,
)


class Graph(NamedTuple):
    nodes: Array
    family: Array  # (gene, slot): the links into each gene
    parents: Array  # (gene, kind): how many of each
    active: Array  # by link
    memo: Array
    # The rest is scratch space, since the kernels allocate nothing.
    terms: Array
    gram: Array
    stack: Array
    edits: Array


def empty_graph(space: Space, prior: Prior) -> Graph:
    slots = sum(prior.family.shape) - 3
    return Graph(
        nodes=np.zeros(space.genes, NODE),
        family=np.zeros((space.genes, slots), np.int32),
        parents=np.zeros((space.genes, 3), np.int32),
        active=np.zeros(len(space.links), np.bool_),
        memo=np.zeros((space.genes, REMEMBERED_FAMILIES), MEMO),
        terms=np.zeros(2 * slots + 1, TERM),
        gram=np.zeros((2 * slots + 1, 2 * slots + 1)),
        stack=np.zeros(space.genes + 1, np.int64),
        edits=np.zeros((3, 32), np.int64),
    )


@inner_kernel
def fits(links: Array, prior: Prior, graph: Graph, link: int) -> bool:
    """Whether the target has room for this parent and lacks it in every form."""
    target, kind = links[link].target, links[link].kind
    room = graph.parents[target, kind] + 1 < prior.family.shape[kind]
    for slot in range(graph.nodes[target].width):
        room &= links[graph.family[target, slot]].source != links[link].source
    return room


@inner_kernel
def _node_prior(prior: Prior, graph: Graph, gene: int) -> float:
    parents = graph.parents
    family = prior.family[parents[gene, 0], parents[gene, 1], parents[gene, 2]]
    return family + prior.children[min(parents[gene, GENE], 1), graph.nodes[gene].children]


@inner_kernel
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
    node.width += step
    change += _node_prior(prior, graph, target)
    if edge.kind == GENE:
        source, role = graph.nodes[edge.source], min(graph.parents[edge.source, GENE], 1)
        change += prior.children[role, source.children + step] - prior.children[role, source.children]
        source.children += step
    return change


@vector_kernel
def order_before(links: Array, nodes: Array, family: Array, stack: Array, source: int, target: int) -> bool:
    """Put `source` and its ancestors on levels below `target`, unless `target` is one of them."""
    floor = nodes[target].level
    stack[-1] += 1
    visit = nodes[source].seen = stack[-1]
    stack[0] = source
    done, found = 0, 1
    while done < found:
        gene = stack[done]
        done += 1
        for slot in range(nodes[gene].width):
            edge = links[family[gene, slot]]
            if edge.kind == GENE and nodes[edge.source].level >= floor and nodes[edge.source].seen != visit:
                if edge.source == target:
                    return False
                nodes[edge.source].seen = visit
                stack[found] = edge.source
                found += 1

    # Only genes whose level just fell wait on the stack, each at most once at a time.
    nodes[source].level = floor - 1
    waiting = 1
    while waiting > 0:
        waiting -= 1
        gene = stack[waiting]
        nodes[gene].waiting = False
        for slot in range(nodes[gene].width):
            edge = links[family[gene, slot]]
            if edge.kind == GENE and nodes[edge.source].level >= nodes[gene].level:
                nodes[edge.source].level = nodes[gene].level - 1
                if not nodes[edge.source].waiting:
                    nodes[edge.source].waiting = True
                    stack[waiting] = edge.source
                    waiting += 1
    return True


@inner_kernel
def stays_acyclic(links: Array, graph: Graph, link: int) -> bool:
    """Whether the link can be added without closing a loop; if so, the levels are ready for it."""
    edge = links[link]
    if edge.kind != GENE or graph.nodes[edge.source].level < graph.nodes[edge.target].level:
        return True
    return order_before(links, graph.nodes, graph.family, graph.stack, edge.source, edge.target)
