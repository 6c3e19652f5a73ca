"""Telling the design of a study from its genotypes."""

from dataclasses import dataclass, replace

import numpy as np

from hpcnet.arrays import Array
from hpcnet.study.coding import TWO_CLASS, Coding
from hpcnet.study.matrix import Matrix
from hpcnet.study.store import as_dosages

CROSSES = ("f2", *TWO_CLASS, "population")
SURVEY_VALUES = 400_000
SURVEY_RUN = 20  # neighbouring markers
# Inbred lines keep some heterozygosity; an F2's rarest genotype is a quarter of the calls.
MAX_STRAY_SHARE = 0.15


@dataclass(frozen=True)
class Survey:
    """Runs of neighbouring autosomal markers from all over the genome."""

    dosages: Array
    are_calls: bool
    linked: Array  # whether each marker follows the one before it on a chromosome
    cm: Array

    @property
    def shares(self) -> Array:
        counts = np.array([np.count_nonzero(self.dosages == call) for call in range(3)])
        return np.asarray(counts / max(1, counts.sum()))

    @property
    def classes(self) -> list[int]:
        """The two commonest genotypes."""
        return sorted(np.argsort(-self.shares, kind="stable")[:2].tolist())

    @property
    def linkage(self) -> float:
        """The typical correlation of neighbours, whichever alleles they count."""
        centred = centre(self.dosages)
        norms = np.sqrt((centred**2).sum(axis=1))
        pairs = self.linked[1:] & (norms[1:] * norms[:-1] > 0)
        products = np.abs((centred[1:] * centred[:-1]).sum(axis=1))[pairs]
        return float(np.median(products / (norms[1:] * norms[:-1])[pairs])) if pairs.any() else 0.0

    @property
    def is_linked(self) -> bool:
        samples = self.dosages.shape[1]
        return samples >= 10 and self.linkage > max(0.25, 2 / np.sqrt(samples))

    def segregates(self, call: int) -> bool:
        """Whether half of the samples have this genotype at most markers, as in a cross."""
        called = np.maximum(1, np.count_nonzero(self.dosages >= 0, axis=1))
        deviation = np.abs(np.count_nonzero(self.dosages == call, axis=1) / called - 0.5)
        return bool(np.mean(deviation < np.maximum(0.1, 1.1 / np.sqrt(called))) > 0.8)

    @property
    def has_scattered_third(self) -> bool:
        """Whether the rarest genotype ignores linkage, as a code for missing calls does."""
        rarest = int(self.shares.argmin())
        carriers = replace(self, dosages=(self.dosages == rarest).astype(np.float32))
        return self.shares[rarest] <= MAX_STRAY_SHARE and not carriers.is_linked

    @property
    def is_balanced(self) -> bool:
        """Whether the homozygotes are about as common as each other at most markers."""
        low, high = (np.count_nonzero(self.dosages == call, axis=1) for call in (0, 2))
        return bool(
            np.mean(np.abs(low - high) < np.maximum(0.25 * (low + high), 2.2 * np.sqrt(low + high))) > 0.8
        )


def centre(dosages: Array) -> Array:
    """Rows minus their means, with 0 for missing values."""
    means = np.nansum(dosages, axis=1) / np.maximum(1, np.count_nonzero(dosages >= 0, axis=1))
    return np.asarray(np.nan_to_num(dosages - means[:, None].astype(np.float32)))


def survey(genotypes: Matrix) -> Survey:
    markers = genotypes.known
    rows = np.flatnonzero((markers["chrom"] != "X").to_numpy())
    rows = rows if len(rows) else np.arange(len(markers))
    runs = max(5, SURVEY_VALUES // (SURVEY_RUN * len(genotypes.samples)))
    if len(rows) > runs * SURVEY_RUN:
        starts = np.linspace(0, len(rows) - SURVEY_RUN, runs).astype(int)
        rows = rows[(starts[:, None] + np.arange(SURVEY_RUN)).ravel()]
    chrom = markers["chrom"].iloc[rows].to_numpy()
    linked = np.r_[False, (np.diff(rows) == 1) & (chrom[1:] == chrom[:-1])]
    block = genotypes.read(rows)
    return Survey(as_dosages(block), block.dtype == np.int8, linked, markers["cm"].to_numpy()[rows])


def infer_design(seen: Survey, coding: Coding | None, is_cross: bool) -> tuple[str, str]:
    """The design and the evidence for it. Without clear signs of a cross, regression on dosages is safe."""
    if not seen.are_calls:
        return "population", "the genotypes are dosages"
    if not is_cross and not seen.is_linked:
        return "population", "neighbouring markers are not closely linked"
    if seen.shares.min() > MAX_STRAY_SHARE and (is_cross or (seen.segregates(1) and seen.is_balanced)):
        return "f2", "linked markers with three genotypes in the ratio 1:2:1"
    low, high = seen.classes
    inbred = (low, high) == (0, 2) and seen.shares[1] <= MAX_STRAY_SHARE and seen.is_balanced
    two_codes = seen.shares.min() < 0.05 or seen.has_scattered_third
    if two_codes:
        called = replace(seen, dosages=np.where(seen.dosages == 3 - low - high, np.nan, seen.dosages))
        two_codes = abs(called.shares[high] - 0.5) < 0.1 and called.segregates(high)
    if not (is_cross or inbred or two_codes):
        return "population", "allele frequencies are not those of a cross"
    if (low, high) != (0, 2) and coding is not None and coding.alleles is not None:
        return "backcross", "one homozygote and the heterozygote"
    return _two_class_design(seen)


def _two_class_design(seen: Survey) -> tuple[str, str]:
    """Inbreeding expands the map twofold (selfing) or fourfold (sibling mating): see which fits the map."""
    low, high = seen.classes
    calls = np.where(seen.dosages == low, 0, np.where(seen.dosages == high, 1, np.nan))
    distance = np.diff(seen.cm)
    pairs = seen.linked[1:] & (distance > 0.5)
    changes = np.abs(np.diff(calls, axis=0))[pairs]
    if np.nansum(changes) < 20:
        return "haploid", "two genotypes, and no cM to tell it from backcross, riself or risib"
    r = 0.5 * (1 - np.exp(-distance[pairs] / 50))
    expected = {"haploid": r, "riself": 2 * r / (1 + 2 * r), "risib": 4 * r / (1 + 6 * r)}
    changed, same = (changes == 1).sum(axis=1), (changes == 0).sum(axis=1)
    best = max(expected, key=lambda name: changed @ np.log(expected[name]) + same @ np.log1p(-expected[name]))
    return best, "two genotypes, which recombine as often as this design does on the given map"
