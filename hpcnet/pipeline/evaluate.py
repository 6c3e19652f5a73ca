"""Scored edges against a true network."""

import logging
import os
from pathlib import Path

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.outputs import write_tsv
from hpcnet.pipeline.result import Result, open_run
from hpcnet.simulate.scoring import ENDS, accuracy
from hpcnet.simulate.scoring import curves as precision_recall_curves
from hpcnet.study.tables import Source, source_name

log = logging.getLogger("hpcnet")


def evaluate(
    edges: Source | Result, truth: Source, *, threshold: float | None = None, curves: str | Path | None = None
) -> pd.DataFrame:
    """Accuracy by four measures, one a row: directed, undirected, paths (of up to two edges) and top_layer.

    `edges` is a run, its folder, or a table of source, target and score; without scores all edges tie.
    Precision and recall are of the edges that score `threshold` or more, or of all. `curves` is a file to
    write them to at every threshold.
    """
    if threshold is not None and np.isnan(threshold):
        raise InputError("--threshold is nan. Give a number.")
    for given in (edges, truth):
        if (
            curves
            and isinstance(given, str | os.PathLike)
            and Path(given).resolve() == Path(curves).resolve()
        ):
            raise InputError(f"--curves would overwrite the input {given}. Choose another file.")
    scored = _read_scored(edges)
    nodes = _nodes(scored)
    true = read_edges(truth, known=nodes)
    if true.empty:
        raise InputError(f"{source_name(truth)} has no edges. Give a table of source and target.")
    if nodes and nodes.isdisjoint(_nodes(true)):
        log.warning(
            "The edges and the truth have no node in common (%s against %s): do they use the same IDs?",
            scored["source"].iloc[0],
            true["source"].iloc[0],
        )
    if curves:
        write_tsv(Path(curves), precision_recall_curves(scored, true))
    return accuracy(scored, true, -np.inf if threshold is None else threshold)


def _read_scored(edges: Source | Result) -> pd.DataFrame:
    if isinstance(edges, Result) or (isinstance(edges, str | os.PathLike) and Path(edges).is_dir()):
        return open_run(edges).table("edges")
    table = read_edges(edges, numbers=["score"])
    if "score" not in table:
        log.warning("%s has no column `score`, so all its edges tie.", source_name(edges))
        return table.assign(score=1.0)
    for edge in table[table["score"].isna()].head(1).itertuples():
        raise InputError(
            f"{source_name(edges)}: the edge {edge.source} -> {edge.target} has no score. "
            "Give it one or remove the row."
        )
    return table


def _nodes(edges: pd.DataFrame) -> set[str]:
    return set(edges[ENDS].to_numpy().ravel())
