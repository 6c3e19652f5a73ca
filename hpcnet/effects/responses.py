"""Which nodes respond when a gene is perturbed, directly or not.

Where the seeds agree on one graph, its paths answer that. On real data they often cannot: many graphs fit
about as well, and a true target may hang from any gene of its module. The score then leans on how closely the
target follows the gene's transcript and genotype, with the ensemble saying which way round the two lie.
"""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.bayesnet.candidates import TARGET_TILE, scatter_rows
from hpcnet.cluster.engine import Engine
from hpcnet.effects.evidence import Measurements
from hpcnet.effects.paths import Paths

MOST_TRUST, VAGUE, SHARP = 0.9, 0.55, 0.75  # trust in the paths rises between these mean edge probabilities
GENETIC_GAIN = 1.5  # a genotype cannot be the target's doing, so following it counts for more
DIRECTION_GAIN = 0.3
HUB_POWER = 0.04  # a gene that the ensemble gives many children is the likelier regulator of its module
SPREAD_POWER, MOST_SPREAD = 0.05, 4.0  # a gene that varies much also responds visibly
LINKED = 0.5  # two genes whose own markers correlate more than this would seem to act on each other
LEAST_Z = 3.0
LEAST_SCORE, ALWAYS_LISTED, LISTED_FROM, MOST_LISTED = 0.05, 25, 0.3, 1000


@dataclass(frozen=True)
class _Shared:
    measured: Measurements
    downstream: Paths
    upstream: Paths
    trust: float


def trust_in(paths: Paths) -> float:
    """From the mean probability of the edges in a sampled graph."""
    scores = paths.probability.data
    sharpness = np.square(scores).sum() / max(scores.sum(), 1e-30)
    return MOST_TRUST * float(np.clip((sharpness - VAGUE) / (SHARP - VAGUE), 0, 1))


def responses(measured: Measurements, paths: Paths, engine: Engine) -> Arrays:
    """source, target, score, effect, and the probabilities of an edge and of a path; strongest first."""
    shared = _Shared(measured, paths, paths.reversed(), trust_in(paths))
    tiles = -(-len(measured.transcripts) // TARGET_TILE)
    found = scatter_rows(engine, "effects", _responses_task, shared, tiles, batch=1)
    order = np.argsort(-found["score"], kind="stable")
    return {name: values[order] for name, values in found.items()}


def _responses_task(shared: _Shared, tile: int, _stop: int) -> Arrays:
    measured = shared.measured
    sources = np.arange(tile * TARGET_TILE, min((tile + 1) * TARGET_TILE, len(measured.transcripts)))
    path, carried = shared.downstream.from_sources(sources)
    direct = shared.downstream.probability[sources].toarray()
    correlation = measured.transcripts[sources] @ measured.transcripts.T
    strength = _association(measured, sources, correlation)
    strength += DIRECTION_GAIN * (np.abs(carried) - np.abs(shared.upstream.from_sources(sources)[1]))
    strength *= (1 + direct.sum(axis=1, keepdims=True)) ** HUB_POWER
    strength = np.square(np.maximum(strength, 0) * np.minimum(measured.spread, MOST_SPREAD) ** SPREAD_POWER)
    score = shared.trust * path + (1 - shared.trust) * strength / (1 + strength)
    score[np.arange(len(sources)), sources] = 0

    row, target = np.nonzero(score >= LEAST_SCORE)
    order = np.lexsort((-score[row, target], row))
    row, target = row[order], target[order]
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    listed = (rank < ALWAYS_LISTED) | ((score[row, target] >= LISTED_FROM) & (rank < MOST_LISTED))
    at = row[listed], target[listed]
    # The size if there is a response: that of the paths and of the correlation, mixed as in the score.
    by_paths = shared.trust * carried[at]
    by_correlation = (score[at] - shared.trust * path[at]) * correlation[at]
    return {
        "source": sources[at[0]],
        "target": at[1],
        "score": score[at],
        "effect": (by_paths + by_correlation) / score[at],
        "direct": direct[at],
        "path": path[at],
    }


def _association(measured: Measurements, sources: Array, correlation: Array) -> Array:
    transcript = np.abs(correlation)
    transcript[transcript < LEAST_Z / np.sqrt(measured.transcripts.shape[1])] = 0
    own = measured.genotypes[sources]
    if not own.any():
        return transcript
    genotype = np.abs(own @ measured.transcripts.T)
    strength = np.maximum(transcript, GENETIC_GAIN * np.sqrt(transcript * genotype))
    strength[np.abs(own @ measured.genotypes.T) > LINKED] = 0
    return np.asarray(strength)
