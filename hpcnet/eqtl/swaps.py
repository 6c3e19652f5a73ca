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


def find_swaps(setup: Setup, expression: Array, eqtls: Array, samples: pd.Index) -> pd.DataFrame:
    """The samples whose expression does not fit their own genotypes, and whose it fits instead, if any."""
    if len(eqtls) < LEAST_EQTLS:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    observed, predicted = _observed_and_predicted(setup, expression, eqtls)
    present, everyone = (observed != 0).astype(np.float32), np.arange(len(samples))

    def likelihood(profiles: Array, genotypes: Array) -> Array:
        """The log-likelihood of each pairing, over that of no genotype at all."""
        expected = predicted[genotypes]
        return np.sum((observed[profiles] - present[profiles] * expected / 2) * expected, axis=1)

    best, as_labelled = _best_matches(observed, present, predicted), likelihood(everyone, everyone)
    gain = np.maximum(likelihood(everyone, best), 0) - as_labelled
    # A likelihood ratio exceeds t with probability at most 1 / t, and there are n^2 of them.
    unlikely = gain > np.log(len(samples) ** 2 / FALSE_ALARM)
    returned = likelihood(best, everyone) > np.maximum(as_labelled[best], 0)
    mutual = np.zeros(len(samples), bool)
    for sample in sorted(np.flatnonzero(unlikely & returned), key=lambda sample: -gain[sample]):
        if not mutual[pair := [sample, best[sample]]].any():
            mutual[pair], best[pair[1]] = True, sample
    own, other = (_cosines(observed, genotypes * present) for genotypes in (predicted, predicted[best]))
    typical = np.median(own)
    # Alone, that trusts the model too far. A profile that is only noisy still resembles its own sample.
    wrong = mutual | (unlikely & (own < np.maximum(other, typical / 2) / 2))
    # The best of many strangers can fit fairly well. Name one whose fit is usual, or who is wrong too.
    fits = samples.take(best).where(wrong[best] | (other > 0.75 * typical), "")
    lod = (np.maximum(likelihood(everyone, best), 0) - as_labelled) / np.log(10)
    table = pd.DataFrame(dict(zip(COLUMNS, (samples, fits, lod, other, own, mutual), strict=True)))
    return table[wrong].sort_values("lod", ascending=False, kind="stable")


def _best_matches(observed: Array, present: Array, predicted: Array) -> Array:
    """Each profile's likeliest sample."""
    left, right = np.hstack([observed, present]), np.hstack([predicted, -(predicted**2) / 2])
    return np.concatenate(
        [(left[start : start + BLOCK] @ right.T).argmax(axis=1) for start in range(0, len(left), BLOCK)]
    )


def _observed_and_predicted(setup: Setup, expression: Array, eqtls: Array) -> tuple[Array, Array]:
    """(sample, eQTL), in units of each gene's residual standard deviation."""
    fitted, genes = setup.residuals, eqtls["gene"]
    values = fitted.values[genes]
    dosages = orthonormal(setup.genome.additive(eqtls["marker"])[None], fitted.basis).basis[0]
    seen = dosages * (values != 0)
    slopes = np.sum(values * seen, axis=1) / np.maximum(np.sum(seen**2, axis=1), 1e-6)
    # No gene is trusted beyond r^2 = 0.8: one wrong genotype call must not outweigh the other genes.
    noise = np.maximum(np.sum((values - slopes[:, None] * seen) ** 2, axis=1), 0.2)
    precision = np.sqrt(fitted.counts[genes] / noise).astype(np.float32)[:, None]
    observed, predicted = values * precision, slopes[:, None] * dosages * precision
    if 0 < fitted.basis.shape[1] - 1 < len(genes) / 2:
        # Covariates may have moved with the profile or stayed with the label, so ignore all that they can do.
        centred = np.nan_to_num(expression[genes] - np.nanmean(expression[genes], axis=1, keepdims=True))
        loadings = np.linalg.qr(centred @ fitted.basis[:, 1:] * precision / fitted.norms[genes, None])[0]
        observed -= (loadings @ (loadings.T @ observed)) * (values != 0)
        predicted -= loadings @ (loadings.T @ predicted)
    limit = 3 / np.sqrt(noise)[:, None]
    return np.clip(observed, -limit, limit).T, predicted.T


def _cosines(left: Array, right: Array) -> Array:
    return np.sum(left * right, axis=1) / (
        np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1) + 1e-9
    )
