"""Users' tables of edges: known edges, scored edges, true networks."""

from collections.abc import Collection, Sequence

import pandas as pd

from hpcnet.bayesnet.known_edges import KINDS
from hpcnet.study.tables import Source, read_table

ENDS = {"source": ("regulator", "from", "parent"), "target": ("to", "child")}
FURTHER = {"kind": ("type",), "weight": (), "score": ("probability", "confidence", "strength")}


def read_edges(
    source: Source, *, needed: Sequence[str] = (), numbers: Sequence[str] = (), known: Collection[str] = ()
) -> pd.DataFrame:
    """The columns source, target and `needed` as text, and those of `numbers` that the table has.

    `known` IDs tell a first edge from a header.
    """
    columns = ENDS | {name: FURTHER[name] for name in needed}
    if "kind" in needed:
        known = [*known, *KINDS, "favored"]
    return read_table(
        source, columns, {name: FURTHER[name] for name in numbers}, numeric=numbers, known=known
    )
