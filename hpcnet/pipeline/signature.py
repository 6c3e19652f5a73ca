"""Which genes respond if one is perturbed."""

from os import PathLike

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.pipeline.nodes import find_nodes, open_network
from hpcnet.pipeline.result import Result


def signature(run: str | PathLike[str] | Result, gene: str, *, threshold: float = 0.0) -> pd.DataFrame:
    """The predicted responses to `gene`, an ID or a name, that score at least `threshold`; the surest first.

    `effect` is the target's change when the gene rises, both in standard deviations, and `knockout` the way
    that the target moves when the gene is lost.
    """
    result = open_network(run, "signature")
    nodes = result.table("nodes")
    (row,) = find_nodes(nodes, [gene])
    if row < 0:
        raise InputError(f"This run has no one gene called {gene!r}. Give an ID from its nodes.tsv.")
    effects = result.table("effects")
    table = effects[(effects["source"] == nodes["node"].iloc[row]) & (effects["score"] >= threshold)]
    table = table.drop(columns="source_name", errors="ignore").reset_index(drop=True)
    table.insert(4, "knockout", np.where(table["effect"] > 0, "down", "up"))
    return table
