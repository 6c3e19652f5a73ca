from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from hpcnet.simulate import scoring


def table(text):
    rows = [(word[0], word[1], float(word[2:] or 1)) for word in text.split()]
    return pd.DataFrame(rows, columns=["source", "target", "score"])


def random_networks(seed):
    rng = np.random.default_rng(seed)
    pairs = pd.DataFrame(
        [pair for pair in product("abcdefghij", repeat=2) if pair[0] != pair[1]], columns=scoring.ENDS
    )
    true = (rng.random(90) < 0.3) & (pairs["source"] < pairs["target"])
    return pairs.assign(score=np.round(rng.random(90) + 0.4 * true, 1)), pairs[true], true


def within_two(pairs):
    return pairs | {(a, d) for (a, b), (c, d) in product(pairs, pairs) if b == c}


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_scikit_learns(seed):
    edges, truth, true = random_networks(seed)
    assert scoring.average_precision(edges, truth) == pytest.approx(
        average_precision_score(true, edges["score"])
    )


@pytest.mark.parametrize(("measure", "seed"), list(product(scoring.MEASURES, range(2))))
def test_curves_match_sets_at_every_threshold(measure, seed):
    edges, truth, _ = random_networks(seed)
    edges = edges.sample(40, random_state=seed)
    heads = set(truth["source"]) - set(truth["target"])
    layer = heads | set(truth["target"][truth["source"].isin(heads)])

    def as_set(network):
        pairs = set(zip(network["source"], network["target"], strict=True))
        pairs = {pair for pair in pairs if measure != "top_layer" or set(pair) <= layer}
        return {tuple(sorted(pair)) for pair in pairs} if measure == "undirected" else pairs

    reach = within_two if measure == "paths" else set
    curve = scoring.precision_recall(edges, truth, measure)
    assert len(curve) > 3
    for point in curve.itertuples():
        kept, true = as_set(edges[edges["score"] >= point.threshold]), as_set(truth)
        assert point.edges == len(kept)
        assert point.precision == pytest.approx(len(kept & reach(true)) / len(kept))
        assert point.recall == pytest.approx(len(true & reach(kept)) / len(true))


def test_a_true_edge_that_is_not_listed_lowers_average_precision():
    assert scoring.average_precision(table("ab.9 ab.2"), table("ab bc")) == 0.5


def test_calibration_error_weighs_bins_by_their_counts():
    edges = table("ab.9 bc.9 cd.9 de.2 ef.05")
    assert scoring.calibration_error(edges, table("ab bc ef")) == pytest.approx((3 * (0.9 - 2 / 3) + 0.2) / 4)
    assert np.isnan(scoring.calibration_error(table("ab7"), table("ab")))


def test_accuracy_at_a_threshold_and_with_no_edges():
    row = scoring.accuracy(table("ab.9 cb.6 cd.2"), table("ab bc cd"), 0.5).loc["directed"]
    assert row[["edges", "precision", "recall", "recall_at_95"]].tolist() == pytest.approx(
        [2, 0.5, 1 / 3, 1 / 3]
    )
    empty = scoring.accuracy(table(""), table("ab"))
    assert (empty[["average_precision", "edges", "recall"]] == 0).all(axis=None)
