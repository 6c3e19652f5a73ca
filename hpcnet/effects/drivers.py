"""Key drivers: genes that have more of a gene set downstream of them than chance allows."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import pdtrc

from hpcnet.arrays import Array
from hpcnet.eqtl.residuals import residuals
from hpcnet.eqtl.significance import p_value, q_values
from hpcnet.study.dataset import Dataset

DEEPEST = 3  # steps downstream; each depth is a test of its own
MOST_Q = 0.05
LIKELY = 0.5
COLUMNS = ["driver", "score", "hits", "reach", "expected", "p", "q"]


def adjacency(edges: pd.DataFrame, nodes: pd.Index) -> sparse.csr_array:
    ends = nodes.get_indexer(edges["source"]), nodes.get_indexer(edges["target"])
    return sparse.csr_array((np.ones(len(edges), bool), ends), (len(nodes), len(nodes)))


def key_drivers(children: sparse.csr_array, nodes: pd.Index, members: Array) -> pd.DataFrame:
    """A hypergeometric test of each regulator's descendants, at its best depth. `members` masks nodes."""
    from scipy.stats import hypergeom

    regulators = np.flatnonzero(children.sum(axis=1))
    others = members.sum() - members[regulators]
    downstream, depths = children[regulators], []
    for depth in range(1, DEEPEST + 1):
        coordinates = downstream.tocoo()
        row, node = coordinates.row, coordinates.col
        elsewhere = node != regulators[row]
        reach, hits = (
            np.bincount(row, counted, len(regulators)).astype(int)
            for counted in (elsewhere, elsewhere & members[node])
        )
        p = hypergeom.sf(hits - 1, len(nodes) - 1, others, reach)
        depths.append(
            pd.DataFrame(
                {
                    "driver": nodes[regulators],
                    "hits": hits,
                    "reach": reach,
                    "expected": reach * others / (len(nodes) - 1),
                    "p": np.minimum(p * DEEPEST, 1),
                    "steps": depth,
                }
            )
        )
        downstream = downstream + downstream @ children
    best = (
        pd.concat(depths, ignore_index=True)
        .sort_values(["p", "steps"], kind="stable")
        .drop_duplicates("driver")
    )
    table = _with_significance(best, len(nodes))
    return table[table["hits"] > 0].reset_index(drop=True)


def association_p(transcripts: Array, trait: int, data: Dataset) -> Array:
    """The p-value of each node's correlation with `trait`, on the samples that have it; 1 for itself."""
    present = ~np.isnan(data.expression[trait])
    values = residuals(transcripts[:, present], data.covariates[present])
    p = p_value(
        np.square(values.values @ values.values[trait]), 1, np.maximum(values.counts - values.ranks, 2)
    )
    p[trait] = 1
    return p


def trait_drivers(
    children: sparse.csr_array,
    nodes: pd.Index,
    p: Array,
    path: Array | None = None,
    effect: Array | None = None,
) -> pd.DataFrame:
    """The drivers of a trait's correlates. If it is a node, the genes with a likely `path` to it come first.

    Such a gene's p is that of its own correlation with the trait.
    """
    table = key_drivers(children, nodes, q_values(p, len(p)) <= MOST_Q)
    if path is None or effect is None:
        return table
    causes = np.flatnonzero(path >= LIKELY)
    causes = causes[np.argsort(p[causes], kind="stable")]
    table = table.set_index("driver")
    first = table.reindex(nodes[causes], fill_value=0).assign(p=p[causes])
    table = pd.concat([first, table.drop(first.index, errors="ignore")]).rename_axis("driver").reset_index()
    rows = nodes.get_indexer(table["driver"])
    return _with_significance(table, len(nodes)).assign(path=path[rows], effect=effect[rows])


def hubs(children: sparse.csr_array, nodes: pd.Index) -> pd.DataFrame:
    """The genes with more children than a Poisson count of the network's mean allows."""
    count = children.sum(axis=1)
    table = pd.DataFrame({"driver": nodes, "hits": count, "reach": count, "expected": count.mean()})[
        count > 0
    ]
    table["p"] = pdtrc(table["hits"] - 1, table["expected"])
    table = _with_significance(table.sort_values("hits", ascending=False, kind="stable"), len(nodes))
    return table[table["q"] <= MOST_Q]


def _with_significance(table: pd.DataFrame, tests: int) -> pd.DataFrame:
    p = table["p"].to_numpy()
    table = table.assign(score=-np.log10(np.maximum(p, 1e-300)) + 0.0, q=q_values(p, tests))
    return table[[*COLUMNS, *table.columns.difference(COLUMNS)]]
