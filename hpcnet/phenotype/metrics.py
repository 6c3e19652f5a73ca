"""How well classes were predicted. `labels` and `predicted` are class numbers."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, ndtri

from hpcnet.arrays import Array
from hpcnet.cluster.streams import stream

TAIL = 0.025  # of a 95% interval
DRAWS = 20_000


def confusion_matrix(labels: Array, predicted: Array, classes: int) -> Array:
    """(true, predicted) counts."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(evidence: Array) -> Array:
    """(sample, class) log odds of each class against the rest, at equal priors.

    A fold's prior leans away from the classes that were held out, so pooled posteriors would rank noise
    worse than chance.
    """
    logs = log_softmax(evidence, axis=1)
    rest = [np.logaddexp.reduce(np.delete(logs, label, 1), axis=1) for label in range(logs.shape[1])]
    return logs - np.transpose(rest)


def roc_curve(positive: Array, scores: Array) -> tuple[Array, Array]:
    """False and true positive rates from (0, 0) to (1, 1), tied scores taken together."""
    _, place = np.unique(-scores, return_inverse=True)
    false, true = (np.append(0, np.bincount(place, side).cumsum()) for side in (~positive, positive))
    return false / false[-1], true / true[-1]


def auc(labels: Array, evidence: Array) -> float:
    """The mean over the classes of the area under the curve of one against the rest."""
    curves = (roc_curve(labels == label, scores) for label, scores in enumerate(class_scores(evidence).T))
    return float(np.mean([np.trapezoid(true, false) for false, true in curves]))


def accuracies(labels: Array, logits: Array, evidence: Array) -> dict[str, float]:
    confusion = confusion_matrix(labels, logits.argmax(1), logits.shape[1])
    return {
        "accuracy": float(confusion.trace() / len(labels)),
        "balanced_accuracy": float(np.mean(confusion.diagonal() / confusion.sum(1))),
        "auc": auc(labels, evidence),
    }


def summarise(labels: Array, logits: Array, evidence: Array) -> dict[str, Any]:
    """`logits` are (sample, class) log posteriors up to a constant; `evidence` lacks the prior."""
    confusion = confusion_matrix(labels, logits.argmax(1), logits.shape[1])
    right, sizes = confusion.diagonal(), confusion.sum(1)
    return accuracies(labels, logits, evidence) | {
        "accuracy_interval": wilson_interval(right.sum(), sizes.sum()),
        "balanced_accuracy_interval": _balanced_interval(right, sizes),
        "log_loss": -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean(),
        "confusion": confusion,
    }


def wilson_interval(right: int, total: int) -> list[float]:
    z = ndtri(1 - TAIL)
    reach = z * np.sqrt(right * (total - right) / total + z**2 / 4)
    low, high = (right + z**2 / 2 + np.array([-reach, reach])) / (total + z**2)
    return [float(low) if right else 0.0, float(high) if right < total else 1.0]


def _balanced_interval(right: Array, sizes: Array) -> list[float]:
    """From Jeffreys' posterior of each class's recall, widened to hold the estimate."""
    draws = stream(0, "interval").beta(right + 0.5, sizes - right + 0.5, (DRAWS, len(sizes))).mean(1)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    estimate = np.mean(right / sizes)
    return [float(min(low, estimate)), float(max(high, estimate))]
