"""A user's required, banned and favoured edges, checked once for every method."""

import logging
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError

log = logging.getLogger("hpcnet")

KINDS = ("required", "banned", "favoured")
DEFAULT_WEIGHT = 10.0  # the factor on a favoured edge's prior odds
ENDS = ["source", "target"]


@dataclass(frozen=True)
class KnownEdges:
    """Edges between numbered nodes, sorted by target and then source. `KnownEdges()` has none.

    `log_weight` is inf for a required edge, -inf for a banned one, and the log of a favoured one's weight.
    """

    source: Array = field(default_factory=lambda: np.empty(0, np.int64))
    target: Array = field(default_factory=lambda: np.empty(0, np.int64))
    log_weight: Array = field(default_factory=lambda: np.empty(0))

    def into(self, target: int) -> tuple[Array, Array]:
        """The sources and log weights of the known edges into one node."""
        rows = slice(*np.searchsorted(self.target, [target, target + 1]))
        return self.source[rows], self.log_weight[rows]

    def log_weights(self, source: Array, target: Array) -> Array:
        """The log weight of each of these edges, 0 where nothing is known."""
        known = pd.Series(self.log_weight, index=(self.target << 32) + self.source)
        return known.reindex((target.astype(np.int64) << 32) + source, fill_value=0.0).to_numpy()

    def kinds(self, source: Array, target: Array) -> Array:
        """The kind of each of these edges, "" where nothing is known."""
        log_weight = self.log_weights(source, target)
        return np.select([log_weight == np.inf, log_weight == -np.inf, log_weight != 0], KINDS, "")

    def check_parents(self, nodes: pd.Index, most: int) -> None:
        """Refuse more required parents than the method allows a node."""
        counts = np.bincount(self.target[self.log_weight == np.inf], minlength=1)
        if counts.max() > most:
            raise InputError(
                f"--known-edges requires {counts.max()} parents of {nodes[counts.argmax()]}, and this method "
                f"allows a node {most}. Make some of them favoured."
            )


def check_known_edges(table: pd.DataFrame, label: str, genes: pd.DataFrame, traits: pd.Index) -> pd.DataFrame:
    """The checked table of source, target, kind and weight, with a study's IDs in place of gene names."""
    table = table.assign(kind=table["kind"].fillna("").str.lower().replace("favored", "favoured"))

    def refuse(rows: pd.Series, problem: str) -> None:
        for edge in table[rows].head(1).itertuples():
            raise InputError(f"{label}, edge {edge.source} -> {edge.target}: {problem.format(edge=edge)}")

    refuse(~table["kind"].isin(KINDS), f"the kind is {{edge.kind!r}}. Use one of: {', '.join(KINDS)}.")
    favoured = table["kind"] == "favoured"
    weight = table["weight"] if "weight" in table else pd.Series(np.nan, table.index)
    table["weight"] = weight.fillna(DEFAULT_WEIGHT).where(favoured)
    refuse(
        favoured & ~table["weight"].between(1, np.inf, inclusive="left"),
        "the weight is {edge.weight}. It multiplies the edge's prior odds: give a finite number, 1 or more.",
    )
    ids = ids_by_name(genes, traits)
    for end in ENDS:
        found = table[end].where(table[end].isin(genes.index.union(traits)), table[end].str.lower().map(ids))
        refuse(
            found.isna(),
            f"the study has no one gene or trait called {{edge.{end}!r}}. Correct or remove the row.",
        )
        table[end] = found
    refuse(
        (table["source"] == table["target"]) & (table["kind"] != "banned"),
        "a gene cannot be its own parent. Remove the row.",
    )
    table = table[[*ENDS, "kind", "weight"]].drop_duplicates()
    refuse(
        table.duplicated(ENDS), "it is listed twice, with different kinds or weights. Keep one of the rows."
    )
    _refuse_cycles(table[table["kind"] == "required"], label)
    return table.sort_values(ENDS, ignore_index=True)


def ids_by_name(genes: pd.DataFrame, traits: pd.Index) -> pd.Series:
    """IDs by their lower-case form and by their gene's name, where that points to one ID alone."""
    ids = genes.index.append(traits)
    names = pd.DataFrame(
        {"id": ids.append(genes.index), "name": ids.append(pd.Index(genes["name"])).str.lower()}
    )
    return names.drop_duplicates().drop_duplicates("name", keep=False).set_index("name")["id"]


def _refuse_cycles(required: pd.DataFrame, label: str) -> None:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for source, target in zip(required["source"], required["target"], strict=True):
        graph.add(target, source)
    try:
        graph.prepare()
    except CycleError as error:
        raise InputError(
            f"{label}: the required edges form a cycle, {' -> '.join(error.args[1])}. "
            "Remove one of them, or make it favoured."
        ) from None


def number_known_edges(table: pd.DataFrame | None, nodes: pd.Index) -> KnownEdges:
    """Number the edges by the nodes of this run. One with an end outside it is left out, unless required."""
    if table is None:
        return KnownEdges()
    source, target = (nodes.get_indexer(table[end]).astype(np.int64) for end in ENDS)
    inside, kind = (source >= 0) & (target >= 0), table["kind"].to_numpy()
    for edge in table[~inside & (kind == "required")].head(1).itertuples():
        absent = edge.target if edge.source in nodes else edge.source
        raise InputError(
            f"--known-edges requires {edge.source} -> {edge.target}, but {absent} is not a node of this run. "
            "Include it (--only-genes, --top-genes, --trait), or remove the row."
        )
    if not inside.all():
        log.warning(
            "%d known edges have an end that is not a node of this run, and are left out.", np.sum(~inside)
        )
    log_weight = np.select([kind == "required", kind == "banned"], [np.inf, -np.inf], np.log(table["weight"]))
    order = np.lexsort((source, target))
    order = order[inside[order]]
    return KnownEdges(source[order], target[order], log_weight[order])
