"""From scored edges to one network: ranking, the cut, loop removal, and how well the seeds agree."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.jit import kernel


def edge_table(
    nodes: pd.Index, source: Array, target: Array, score: Array, **evidence: Array
) -> pd.DataFrame:
    """Edges, strongest first. Ties go to required edges, then larger |weight|, then the nodes' order."""
    weight = np.abs(evidence.get("weight", np.zeros(len(score))))
    required = evidence.get("known", np.full(len(score), "")) == "required"
    order = np.lexsort((target, source, -weight, ~required, -score))
    columns = {"source": nodes[source], "target": nodes[target], "score": score, **evidence}
    return pd.DataFrame(columns).iloc[order].reset_index(drop=True)


def consensus(
    edges: pd.DataFrame, *, threshold: float | None = None, fdr: float | None = None
) -> pd.DataFrame:
    """The acyclic network of ranked edges that score at least `threshold`, or that keep to `fdr` instead."""
    score = edges["score"].to_numpy()
    kept = edges[score >= (threshold if fdr is None else fdr_threshold(score, fdr))]
    return remove_loops(kept).reset_index(drop=True)


def fdr_threshold(probabilities: Array, fdr: float) -> float:
    """The lowest cut at which the expected share of false edges is at most `fdr`. Ties stay together."""
    levels, counts = np.unique(probabilities, return_counts=True)
    levels, counts = levels[::-1], counts[::-1]
    passing = levels[np.cumsum((1 - levels) * counts) <= fdr * np.cumsum(counts)]
    return float(passing[-1]) if len(passing) else np.inf


def remove_loops(edges: pd.DataFrame) -> pd.DataFrame:
    """Break each loop at its weakest edge, which is the last of the loop in the ranked table."""
    ends, nodes = pd.factorize(pd.concat([edges["source"], edges["target"]]))
    source, target = np.split(ends.astype(np.int64), 2)
    kept = np.zeros(len(edges), np.bool_)
    last_in, seen, stack = np.full((3, len(nodes)), -1)
    _keep_acyclic(source, target, kept, last_in, seen, stack, np.empty(len(edges), np.int64))
    return edges[kept]


@kernel
def _keep_acyclic(
    source: Array, target: Array, kept: Array, last_in: Array, seen: Array, stack: Array, previous_in: Array
) -> None:
    """Admit edges in order, unless the target is an ancestor of the source. In-edges are linked lists."""
    for edge in range(len(source)):
        stack[0] = source[edge]
        seen[source[edge]] = edge
        depth = 1
        while depth > 0 and seen[target[edge]] != edge:
            depth -= 1
            incoming = last_in[stack[depth]]
            while incoming >= 0:
                parent = source[incoming]
                if seen[parent] != edge:
                    seen[parent] = edge
                    stack[depth] = parent
                    depth += 1
                incoming = previous_in[incoming]
        if seen[target[edge]] != edge:
            kept[edge] = True
            previous_in[edge] = last_in[target[edge]]
            last_in[target[edge]] = edge


def agreement(first: Array, second: Array, threshold: float) -> dict[str, float | None]:
    """Compare the scores that two independent halves of the seeds give to the same edges.

    `correlation` and `mean_difference` are over edges that either half scores 0.1 or more; `shared_edges` is
    the share of one half's edges at `threshold` that the other half has too.
    None where there is nothing to compare.
    """
    supported = np.maximum(first, second) >= 0.1
    first_scores, second_scores = first[supported], second[supported]
    varies = supported.any() and np.ptp(first_scores) > 0 and np.ptp(second_scores) > 0
    chosen = np.sum(first >= threshold) + np.sum(second >= threshold)
    return {
        "correlation": float(np.corrcoef(first_scores, second_scores)[0, 1]) if varies else None,
        "mean_difference": float(np.abs(first_scores - second_scores).mean()) if supported.any() else None,
        "shared_edges": float(2 * np.sum(np.minimum(first, second) >= threshold) / chosen)
        if chosen
        else None,
    }
