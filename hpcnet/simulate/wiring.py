"""The shapes of true networks. Genes are numbers here, and an edge is a row of (source, target)."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError

# The counts of the BXD network in Zhu et al. 2007.
BXD_GENES = 2169
BXD_EDGES = 1676
BXD_SINGLETONS, BXD_CIS_SINGLETONS = 639, 45
BXD_HEADS, BXD_CIS_HEADS = 110, 70
BXD_MAX_PARENTS = 3


@dataclass(frozen=True)
class Wiring:
    """An acyclic network whose edges all run from a lower number to a higher one."""

    edges: Array
    cis: Array
    names: pd.Index | None = None

    @property
    def genes(self) -> int:
        return len(self.cis)


def triples(genes: int) -> Wiring:
    """Chains and forks of three genes in turn, each headed by a gene with a cis eQTL."""
    heads = np.arange(0, genes - 2, 3)
    second_parent = heads + (np.arange(len(heads)) % 2 == 0)
    edges = np.concatenate([np.column_stack([heads, heads + 1]), np.column_stack([second_parent, heads + 2])])
    return Wiring(edges, np.isin(np.arange(genes), heads))


def bxd_like(genes: int, rng: np.random.Generator) -> Wiring:
    """The BXD network's counts, scaled to `genes` and wired by preferential attachment."""

    def scaled(count: int) -> int:
        return max(1, round(count * genes / BXD_GENES))

    heads, connected = scaled(BXD_HEADS), genes - scaled(BXD_SINGLETONS)
    children = np.arange(heads, connected)
    # The first children take one head each, so that no head is left a singleton.
    spare_places = np.repeat(children[max(heads, BXD_MAX_PARENTS) :], BXD_MAX_PARENTS - 1)
    extra = rng.permutation(spare_places)[: max(0, scaled(BXD_EDGES) - len(children))]
    in_degree = 1 + np.bincount(extra, minlength=connected)

    urn = list(range(heads))  # a gene stands here once, and once more for each child
    edges: list[tuple[int, int]] = []
    for child in children:
        parents = {int(child) - heads} if child < 2 * heads else set()
        while len(parents) < in_degree[child]:
            parents.add(urn[rng.integers(len(urn))])
        edges += [(parent, int(child)) for parent in sorted(parents)]
        urn += [*sorted(parents), int(child)]

    cis = np.zeros(genes, bool)
    cis[rng.permutation(heads)[: scaled(BXD_CIS_HEADS)]] = True
    cis[connected : connected + scaled(BXD_CIS_SINGLETONS)] = True
    return Wiring(np.array(edges), cis)


def from_edges(edges: pd.DataFrame) -> Wiring:
    """A user's network, from its `source` and `target` columns. Each parentless gene gets a cis eQTL."""
    pairs = edges[["source", "target"]].astype(str).drop_duplicates()
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for source, target in pairs.itertuples(index=False):
        sorter.add(target, source)
    try:
        names = pd.Index(list(sorter.static_order()), name="gene")
    except CycleError as error:
        loop = " -> ".join(error.args[1])
        raise InputError(f"The network to simulate has a loop ({loop}). Remove one of its edges.") from None
    numbers = np.column_stack([names.get_indexer(pairs["source"]), names.get_indexer(pairs["target"])])
    return Wiring(numbers, ~names.isin(pairs["target"]), names)


def heavy_tailed(genes: int, edges: int, rng: np.random.Generator) -> Array:
    """Edges with Pareto out-degrees and uniform targets, so with hubs and with feedback."""
    reach = np.minimum(rng.pareto(1.5, genes) + 0.2, genes / 20)
    sources = rng.choice(genes, 2 * edges, p=reach / reach.sum())
    targets = (sources + rng.integers(1, genes, len(sources))) % genes
    return rng.permutation(np.unique(np.column_stack([sources, targets]), axis=0))[:edges]
