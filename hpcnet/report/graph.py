"""A run's network as a networkx graph, and as files that Cytoscape opens."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.files import replacing
from hpcnet.report.columns import numbers
from hpcnet.report.source import Source

if TYPE_CHECKING:
    import networkx

ENDS = ["source", "target"]
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def node_table(run: Source) -> pd.DataFrame:
    """Every node of the network, linked or not, by its ID: `name` (or else the ID) and `kind`."""
    if run.result.has("nodes"):
        kinds = run.table("nodes").set_index("node")["kind"]
    elif run.result.has("own_eqtl"):
        kinds = pd.Series("gene", run.table("own_eqtl")["gene"])
    else:
        ends = [run.edges.set_index(end)[f"{end}_kind"] for end in ENDS]
        kinds = pd.concat(ends).replace({"phenotype": "trait", "snp": "marker"})
        kinds = kinds[~kinds.index.duplicated()]
    ids = kinds.index.rename("node")
    return pd.DataFrame({"name": run.names(ids.to_series()), "kind": kinds.to_numpy()}, ids)


def edge_signs(edges: pd.DataFrame) -> Array:
    """1, -1, or 0 where the sign is not known."""
    for column in ("sign", "weight"):
        if column in edges and pd.api.types.is_numeric_dtype(edges[column]):
            return np.sign(np.nan_to_num(numbers(edges[column]))).astype(int)
    return np.zeros(len(edges), int)


def chosen_edges(run: Source, threshold: float | None = None) -> pd.DataFrame:
    """The consensus, or all edges that reach `threshold`, with a word for each one's sign."""
    if not run.result.has("edges"):
        raise InputError(f"A run of `{run.command}` has no network. Use one of network, sem or phenotype.")
    if threshold is not None and np.isnan(threshold):
        raise InputError("--threshold is nan. Give a number.")
    edges = run.consensus if threshold is None else run.edges[run.edges["score"] >= threshold]
    causal = run.directed and run.command != "phenotype"
    words = ["affects", "activates", "represses"] if causal else ["associated", "positive", "negative"]
    return edges.assign(interaction=np.array(words)[edge_signs(edges)])


def to_networkx(run: Source, threshold: float | None = None) -> networkx.DiGraph:
    import networkx

    edges, nodes = chosen_edges(run, threshold), node_table(run)
    # Cytoscape shows `name` in place of a node's ID, which would be lost without a column of its own.
    nodes = nodes.assign(identifier=nodes.index).join(run.genes[["chrom", "start", "end"]])
    graph = networkx.DiGraph()
    graph.add_nodes_from(zip(nodes.index, _attributes(nodes), strict=True))
    graph.add_edges_from(
        zip(edges["source"], edges["target"], _attributes(edges.drop(columns=ENDS)), strict=True)
    )
    return graph


def _attributes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """GraphML has no missing value, so an attribute that is unknown is left out."""
    return [
        {name: value for name, value in row.items() if not pd.isna(value) and value != ""}
        for row in table.to_dict("records")
    ]


def write_graphml(run: Source, path: Path, threshold: float | None = None) -> None:
    import networkx

    graph = to_networkx(run, threshold)
    for node, name in graph.nodes(data="name"):
        if NOT_IN_XML.search(node + name):
            raise InputError(f"GraphML cannot hold the control character in {node!r} ({name!r}). Rename it.")
    with replacing(path) as partial:
        networkx.write_graphml(graph, partial, named_key_ids=True)


def write_sif(run: Source, path: Path, threshold: float | None = None) -> None:
    edges = chosen_edges(run, threshold)
    for end in ENDS:
        for node in edges[end][edges[end].str.contains("[\t\r\n]")].head(1):
            raise InputError(f"SIF cannot hold the tab or line break in {node!r}. Export to GraphML instead.")
    rows = edges[["source", "interaction", "target"]].itertuples(index=False)
    with replacing(path) as partial:
        partial.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")


WRITERS = {".graphml": write_graphml, ".sif": write_sif}
