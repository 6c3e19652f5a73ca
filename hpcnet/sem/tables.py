"""The result tables, under the study's own IDs."""

from itertools import pairwise

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.sem.identification import TIGHT_LINKAGE, USABLE_Z, closest_eqtls
from hpcnet.sem.loops import shortest_loops
from hpcnet.sem.variables import Variables

_EVIDENCE = ["score", "weight", "se", "z", "support", "direction"]


def ranked(terms: pd.DataFrame) -> pd.DataFrame:
    """The terms with any score, strongest first; many have full support, so z breaks ties."""
    order = np.lexsort((terms["source"], terms["target"], -terms["z"].abs(), -terms["score"]))
    return terms.take(order[terms["score"].to_numpy()[order] > 0])


def edge_table(terms: pd.DataFrame, ids: pd.Index, names: Array) -> pd.DataFrame:
    """`names` are the display names of the variables in `ids`."""
    ends = {end: terms[end].to_numpy() for end in ("source", "target")}
    columns = {end: ids[rows] for end, rows in ends.items()}
    columns |= {name: terms[name].to_numpy() for name in _EVIDENCE if name in terms}
    if np.any(names != ""):
        columns |= {f"{end}_name": names[rows] for end, rows in ends.items()}
    return pd.DataFrame(columns)


def own_eqtl_table(variables: Variables, terms: pd.DataFrame, chromosomes: Array) -> pd.DataFrame:
    """One row a gene. `chromosomes` are those of the system's markers."""
    system, own = variables.system, terms[terms["own"]]
    genes = own["target"].to_numpy()
    marker, numbers = np.full(system.genes, -1), np.full((3, system.genes), np.nan)
    marker[genes], numbers[:, genes] = own["source"], [own[name] for name in ("weight", "se", "z")]
    strong = np.abs(numbers[2]) >= USABLE_Z
    chromosome = np.full(system.genes, "", object)
    chromosome[strong] = chromosomes[marker[strong] - system.genes]
    partner, r_squared = closest_eqtls(system.values, np.where(strong, marker, -1), chromosome)
    linked = r_squared >= TIGHT_LINKAGE
    ids = np.append(variables.ids.to_numpy(object), "")
    order = np.argsort(-np.nan_to_num(np.abs(numbers[2])), kind="stable")
    columns = {
        "gene": ids[: system.genes],
        "marker": ids[marker],
        "status": np.select([linked, strong, marker >= 0], ["linked", "usable", "weak"], "none"),
        "origin": np.select([system.own_cost == 0, system.unplaced], ["given", "search"], "position"),
        **dict(zip(("weight", "se", "z"), numbers, strict=True)),
        "linked_gene": ids[np.where(linked, partner, -1)],
        "r2": np.where(linked, r_squared, np.nan),
    }
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def loop_table(edges: pd.DataFrame, ids: pd.Index, genes: int) -> pd.DataFrame:
    """The shortest loop through each of `edges`, whose ends are rows of the system; best supported first."""
    source, target = edges["source"].to_numpy(), edges["target"].to_numpy()
    loops = shortest_loops(source, target, genes)
    lengths = np.array([len(loop) for loop in loops], int)
    row_of = {edge: row for row, edge in enumerate(zip(source.tolist(), target.tolist(), strict=True))}
    steps = np.array([row_of[edge] for loop in loops for edge in pairwise((*loop, loop[0]))], int)
    starts = np.cumsum(lengths) - lengths
    gain = np.multiply.reduceat(edges["weight"].to_numpy()[steps], starts)
    score = np.minimum.reduceat(edges["score"].to_numpy()[steps], starts)
    labels = ids[:genes].tolist()
    columns = {
        "loop": np.array(
            [" -> ".join([labels[gene] for gene in (*loop, loop[0])]) for loop in loops], object
        ),
        "length": lengths,
        "score": score,
        "gain": gain,
        "sign": np.where(gain > 0, "positive", "negative"),
    }
    order = np.lexsort((-np.abs(gain), -score))
    return pd.DataFrame({name: column[order] for name, column in columns.items()})
