"""How close scored edges come to a true network: precision, recall, average precision and calibration."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array

MEASURES = ("directed", "undirected", "paths", "top_layer")
ENDS = ["source", "target"]


def precision_recall(edges: pd.DataFrame, truth: pd.DataFrame, measure: str = "directed") -> pd.DataFrame:
    """One row a distinct score, from the highest: `threshold`, `edges` kept, `precision` and `recall`.

    `edges` has source, target and score; `truth` has source and target. The measures:
    - directed: an edge is right if the truth has it;
    - undirected: direction is ignored, and a pair has the better of its two scores;
    - paths: an edge is right if the truth has a directed path of one or two edges between its ends, and a
      true edge is found if the edges kept have one;
    - top_layer: directed, among the true network's head nodes and their children.
    """
    claimed, true = _numbered(edges, truth)
    if measure == "undirected":
        claimed, true = _without_direction(claimed), _without_direction(true)
    elif measure == "top_layer":
        from_heads = true[~true["source"].isin(true["target"])]
        layer = np.union1d(from_heads["source"], from_heads["target"])
        claimed, true = (table[table[ENDS].isin(layer).all(axis=1)] for table in (claimed, true))
    claimed, true = _best_of_repeats(claimed), _best_of_repeats(true)
    lookup = _path_scores if measure == "paths" else _direct_scores
    return _curve(claimed["score"].to_numpy(), ~np.isnan(lookup(claimed, true)), lookup(true, claimed))


def curves(edges: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """The curves of all measures in one table, with a first column `measure`."""
    by_measure = {measure: precision_recall(edges, truth, measure) for measure in MEASURES}
    return pd.concat(by_measure, names=["measure"]).reset_index("measure").reset_index(drop=True)


def average_precision(edges: pd.DataFrame, truth: pd.DataFrame, measure: str = "directed") -> float:
    """The sum, down the ranked list, of precision times the gain in recall, tied scores taken together."""
    return area(precision_recall(edges, truth, measure))


def area(curve: pd.DataFrame) -> float:
    """The average precision of a precision-recall curve."""
    return float(np.sum(curve["precision"].to_numpy() * np.diff(curve["recall"].to_numpy(), prepend=0)))


def recall_at(curve: pd.DataFrame, precision: float) -> float:
    """The most recall that any threshold gives at this precision or better."""
    return float(np.max(curve["recall"][curve["precision"] >= precision].to_numpy(), initial=0))


def calibration_error(edges: pd.DataFrame, truth: pd.DataFrame) -> float:
    """The gap between mean score and true share in five equal bins of score from 0.1 to 1, weighted by count.

    NaN if no edge scores 0.1 or more, or if the scores cannot be probabilities.
    """
    claimed, true = (_best_of_repeats(table) for table in _numbered(edges, truth))
    claimed = claimed[claimed["score"] >= 0.1]
    score = claimed["score"].to_numpy()
    if len(score) == 0 or score.max() > 1:
        return np.nan
    bins = np.digitize(score, np.linspace(0.1, 1, 6)[1:-1])
    excess = np.bincount(bins, score - ~np.isnan(_direct_scores(claimed, true)))
    return float(np.abs(excess).sum() / len(score))


def accuracy(edges: pd.DataFrame, truth: pd.DataFrame, threshold: float = -np.inf) -> pd.DataFrame:
    """One row a measure. `edges`, `precision` and `recall` are of the edges from `threshold` up."""
    rows = {}
    for measure in MEASURES:
        curve = precision_recall(edges, truth, measure)
        kept = curve[curve["threshold"] >= threshold]
        last = kept.iloc[-1] if len(kept) else {"edges": 0, "precision": np.nan, "recall": 0.0}
        rows[measure] = {
            "average_precision": area(curve),
            "edges": int(last["edges"]),
            "precision": last["precision"],
            "recall": last["recall"],
            "recall_at_95": recall_at(curve, 0.95),
            "calibration_error": calibration_error(edges, truth) if measure == "directed" else np.nan,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")


def _numbered(edges: pd.DataFrame, truth: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    codes, _ = pd.factorize(pd.concat([table[end] for table in (edges, truth) for end in ENDS]))
    claimed, true = (part.reshape(2, -1) for part in np.split(codes, [2 * len(edges)]))
    return (
        pd.DataFrame({"source": claimed[0], "target": claimed[1], "score": edges["score"].to_numpy(float)}),
        pd.DataFrame({"source": true[0], "target": true[1], "score": 1.0}),
    )


def _without_direction(edges: pd.DataFrame) -> pd.DataFrame:
    return edges.assign(source=edges[ENDS].min(axis=1), target=edges[ENDS].max(axis=1))


def _best_of_repeats(edges: pd.DataFrame) -> pd.DataFrame:
    return edges.groupby(ENDS, as_index=False)["score"].max()


def _direct_scores(pairs: pd.DataFrame, network: pd.DataFrame) -> Array:
    """The network's score for each pair, NaN where it has no such edge."""
    return pairs[ENDS].merge(network, on=ENDS, how="left")["score"].to_numpy(float)


def _path_scores(pairs: pd.DataFrame, network: pd.DataFrame) -> Array:
    """The highest threshold at which the network joins each pair by one or two edges; NaN if none."""
    # Stepping back from the target keeps the join small: hubs have many children but few parents.
    last_step = network.rename(columns={"source": "via", "score": "last"})
    first_step = network.rename(columns={"target": "via", "score": "first"})
    paths = pairs[ENDS].merge(last_step, on="target").merge(first_step, on=["source", "via"])
    two_steps = _best_of_repeats(paths.assign(score=np.minimum(paths["first"], paths["last"])))
    return np.fmax(_direct_scores(pairs, network), _direct_scores(pairs, two_steps))


def _curve(score: Array, right: Array, found_at: Array) -> pd.DataFrame:
    thresholds = np.unique(score)[::-1]

    def reaching(values: Array) -> Array:
        return np.searchsorted(np.sort(-values), -thresholds, side="right")

    kept = reaching(score)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "edges": kept,
            "precision": reaching(score[right]) / kept,
            "recall": reaching(found_at[~np.isnan(found_at)]) / max(len(found_at), 1),
        }
    )
