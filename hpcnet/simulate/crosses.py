"""Genetic maps, and genotypes drawn along them without interference."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.simulate.simulation import numbered

BP_PER_CM = 2_000_000  # about the mouse's rate


def even_map(markers: int, chromosomes: int, length_cm: float) -> pd.DataFrame:
    """Evenly spaced markers on chromosomes of one length."""
    sizes = [len(part) for part in np.array_split(np.arange(markers), chromosomes)]
    cm = np.concatenate([np.linspace(0, length_cm, size) for size in sizes])
    return pd.DataFrame(
        {
            "chrom": np.repeat(np.arange(1, chromosomes + 1), sizes).astype(str),
            "cm": cm,
            "bp": np.round((cm + 0.5) * BP_PER_CM).astype(np.int64),
        },
        index=numbered("m", markers, "marker"),
    )


def genes_at(markers: pd.DataFrame, rows: Array, ids: pd.Index) -> pd.DataFrame:
    """A gene table that puts each gene on the marker in its row."""
    at = markers.iloc[rows]
    bp = at["bp"].to_numpy()
    return pd.DataFrame({"chrom": at["chrom"].to_numpy(), "start": bp - 500, "end": bp + 500}, index=ids)


def f2_genotypes(markers: pd.DataFrame, samples: int, rng: np.random.Generator) -> Array:
    """Counts of one founder's allele, as (marker, sample)."""
    fractions = _recombination_fractions(markers)
    return _mosaics(fractions, samples, rng) + _mosaics(fractions, samples, rng)


def inbred_genotypes(markers: pd.DataFrame, samples: int, rng: np.random.Generator) -> Array:
    """Founder (0 or 1) of lines inbred by selfing, whose map is about doubled."""
    fractions = _recombination_fractions(markers)
    return _mosaics(2 * fractions / (1 + 2 * fractions), samples, rng)


def _recombination_fractions(markers: pd.DataFrame) -> Array:
    """Haldane's fraction between each marker and the one before; a half where a chromosome starts."""
    gaps = markers.groupby("chrom", sort=False)["cm"].diff().fillna(np.inf).to_numpy()
    return (1 - np.exp(-gaps / 50)) / 2


def _mosaics(fractions: Array, samples: int, rng: np.random.Generator) -> Array:
    switches = rng.random((len(fractions), samples)) < fractions[:, None]
    return np.logical_xor.accumulate(switches).astype(np.int8)
