"""Small seeded cohorts for the tests of this room."""

import numpy as np

from hpcnet.cluster.engine import Engine
from hpcnet.phenotype.screen import Matrices
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.validation import Procedure


def cohort(seed, samples=60, snps=30, genes=30, classes=2, missing=0.0):
    """SNPs 0 to 2 and genes 0 to 2 depend on the class; SNP 1 follows SNP 0, and gene 1 gene 0 and SNP 2."""
    rng = np.random.default_rng(seed)
    labels = np.arange(samples) % (classes + 1) % classes
    high = labels / (classes - 1)
    calls = rng.binomial(2, 0.3, (snps, samples)).astype(np.int8)
    calls[:3] = rng.binomial(2, 0.2 + 0.5 * high, (3, samples))
    calls[1] = np.where(rng.random(samples) < 0.8, calls[0], calls[1])
    levels = rng.normal(size=(genes, samples))
    levels[:3] += 1.5 * high
    levels[1] += levels[0] + calls[2]
    calls[rng.random(calls.shape) < missing] = -1
    levels[rng.random(levels.shape) < missing] = np.nan
    return calls, (7 + levels).astype(np.float32), labels


def learner(calls, levels, labels, folds=0, seed=0, engine=None, **settings):
    data = Matrices(calls, levels, np.arange(len(labels)))
    return Procedure(data, labels, Settings(**settings), folds, seed).screened(engine or Engine())
