"""Swapped sample labels: expression profiles that fit another sample's genotypes at strong eQTLs."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl.design import orthonormal
from hpcnet.eqtl.genome import X
from hpcnet.eqtl.mapping import Mapping
from hpcnet.eqtl.models import Setup

STRONG_LOD = 5.0
LEAST_EQTLS, MOST_EQTLS = 10, 300
FALSE_ALARM = 0.01  # for the whole study, if the model is right
BLOCK = 1024  # profiles compared with all samples at a time
COLUMNS = {
    "sample": str,
    "fits": str,
    "lod": float,
    "correlation": float,
    "own_correlation": float,
    "mutual": bool,
}


def strong_eqtls(mapping: Mapping) -> Array:
    """Peaks that are not known to be trans, one for each gene and marker, the strongest first."""
    table = mapping.table
    # Targets of one hotspot err together, and X tells of sex more than of the sample.
    usable = table[(table["lod"] >= STRONG_LOD) & table["cis"].fillna(True) & (table["chrom"] != X)]
    return mapping.peaks[usable.drop_duplicates("gene").drop_duplicates("marker").index[:MOST_EQTLS]]


def find_swaps(setup: Setup, eqtls: Array, samples: pd.Index) -> pd.DataFrame:
    """The samples whose expression does not fit their own genotypes, and whose it fits instead, if any."""
    if len(eqtls) < LEAST_EQTLS:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    observed, predicted = _observed_and_predicted(setup, eqtls)
    present = (observed != 0).astype(np.float32)
    best, gain = _best_matches(observed, present, predicted)
    own, other = (_cosines(observed, genotypes * present) for genotypes in (predicted, predicted[best]))
    typical = np.median(own)
    # A likelihood ratio exceeds t with probability at most 1 / t, and there are n^2 of them. That trusts the
    # model too far: a profile that is noisy, or extreme in genes that move together, still resembles its own.
    unlikely = gain > np.log(len(samples) ** 2 / FALSE_ALARM)
    wrong = unlikely & (own < np.maximum(other, typical / 2) / 2)
    # The best of many strangers can fit fairly well. Name one whose fit is usual, or who is wrong too.
    named = wrong[best] | (other > 0.75 * typical)
    mutual = best[best] == np.arange(len(samples))
    columns = samples, samples.take(best).where(named, ""), gain / np.log(10), other, own, mutual & named
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return table[wrong].sort_values("lod", ascending=False, kind="stable")


def _best_matches(observed: Array, present: Array, predicted: Array) -> tuple[Array, Array]:
    """Each profile's likeliest sample, and the log-likelihood that it, or no genotype at all, gains."""
    best, gain = np.empty(len(observed), np.intp), np.empty(len(observed))
    for start in range(0, len(observed), BLOCK):
        own = np.arange(start, min(start + BLOCK, len(observed)))
        likelihood = observed[own] @ predicted.T - present[own] @ (predicted**2).T / 2
        best[own] = likelihood.argmax(axis=1)
        gain[own] = np.maximum(likelihood.max(axis=1), 0) - likelihood[own - start, own]
    return best, gain


def _observed_and_predicted(setup: Setup, eqtls: Array) -> tuple[Array, Array]:
    """(sample, eQTL), in units of each gene's residual standard deviation."""
    counts = setup.residuals.counts[eqtls["gene"], None]
    observed = np.clip(setup.residuals.values[eqtls["gene"]], -3 / np.sqrt(counts), 3 / np.sqrt(counts))
    dosages = orthonormal(setup.genome.additive(eqtls["marker"])[None], setup.residuals.basis).basis[0]
    seen = dosages * (observed != 0)
    slopes = np.sum(observed * seen, axis=1) / np.maximum(np.sum(seen**2, axis=1), 1e-6)
    noise = np.sum((observed - slopes[:, None] * seen) ** 2, axis=1)
    # No gene is trusted beyond r^2 = 0.8: one wrong genotype call must not outweigh the other genes.
    spread = np.sqrt(np.maximum(noise, 0.2 * np.sum(observed**2, axis=1))[:, None] / counts)
    return (observed / spread).T.astype(np.float32), (slopes[:, None] * dosages / spread).T.astype(np.float32)


def _cosines(left: Array, right: Array) -> Array:
    return np.sum(left * right, axis=1) / (
        np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1) + 1e-9
    )
