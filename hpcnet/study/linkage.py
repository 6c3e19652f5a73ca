"""The markers of a cross, made fit for a model of linkage: in map order, informative, and in phase."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.chromosomes import chromosome_order
from hpcnet.study.design import Survey, centre
from hpcnet.study.matrix import Matrix
from hpcnet.study.recoding import flip
from hpcnet.study.store import as_dosages
from hpcnet.study.text import examples

log = logging.getLogger("hpcnet")

MIN_CALLS_TO_JUDGE = 20
MEMORY = 0.7  # how much of the earlier markers' pattern is carried to the next one


def in_map_order(genotypes: Matrix) -> Matrix:
    """By chromosome and position; ties keep the order of the file."""
    markers = genotypes.known
    cm, bp = markers["cm"].to_numpy(), markers["bp"].to_numpy()
    keys = (bp, cm) if np.isnan(cm).sum() <= np.isnan(bp).sum() else (cm, bp)
    order = np.lexsort((*keys, chromosome_order(markers["chrom"]).to_numpy()))
    return genotypes if (np.diff(order) == 1).all() else genotypes.take(order, genotypes.samples)


def check_map(by_file: Survey, by_map: Survey, genotypes: str, markers: str) -> None:
    """Numbered IDs match any map, but only the right one keeps linked markers together."""
    if by_file.is_linked and not by_map.is_linked and by_file.linkage > 2.5 * by_map.linkage:
        raise InputError(
            f"{markers} does not look like the map of {genotypes}: neighbouring markers have a correlation "
            f"of {by_file.linkage:.2f} in the order of the genotype file, but {by_map.linkage:.2f} in the "
            "order of the map. Give the map of these genotypes."
        )


def placed_markers(genotypes: Matrix) -> Matrix:
    """Leave out the markers that a partial map does not place. Gaps in cM are filled in from bp."""
    markers = genotypes.known
    unplaced = (markers["chrom"] == "").to_numpy()
    if unplaced.all():
        return genotypes
    best = max(("cm", "bp"), key=lambda unit: markers[unit].count())
    if markers[best].count():
        unplaced = unplaced | markers[best].isna().to_numpy()
    genotypes = genotypes.without(unplaced, "marker", "no position on the map")
    markers = genotypes.known
    if 0 < markers["cm"].count() < len(markers):
        lacking = markers.index[markers["cm"].isna()]
        log.warning("%d markers (%s) have no cM, and are placed by bp.", len(lacking), examples(lacking))
        cm = [_interpolated(part) for _, part in markers.groupby("chrom", sort=False)]
        return replace(genotypes, labels=markers.assign(cm=np.concatenate(cm)))
    return genotypes


def informative_markers(genotypes: Matrix) -> Matrix:
    """A marker that is the same in everyone would force its genotype on its neighbours."""
    constant = []
    for rows in genotypes.blocks():
        block = genotypes.read(rows)
        called = block >= 0
        same = block.max(axis=1, where=called, initial=0) == block.min(axis=1, where=called, initial=9)
        constant.append(same & (called.sum(axis=1) >= MIN_CALLS_TO_JUDGE))
    return genotypes.without(np.concatenate(constant), "marker", "the same genotype in every sample")


def in_phase(genotypes: Matrix, highest: int) -> Matrix:
    """Make the markers of a chromosome count the same parent's allele.

    A VCF counts whichever allele differs from the reference, and some tables count the rarer one. Linked
    markers then disagree, and would look as if they recombined in everyone.
    """
    chrom = pd.factorize(genotypes.known["chrom"])[0]
    samples = len(genotypes.samples)
    # A table's own coding stands unless the evidence against it is overwhelming.
    limit = 0.0 if genotypes.by_allele else -max(0.5, 5 / np.sqrt(samples))
    flipped = np.zeros(len(chrom), bool)
    pattern = np.zeros(samples, np.float32)
    for rows in genotypes.blocks():
        centred = centre(as_dosages(genotypes.read(rows)))
        centred /= np.maximum(1e-6, np.linalg.norm(centred, axis=1, keepdims=True))
        for row, marker in zip(rows, centred, strict=True):
            pattern *= MEMORY if chrom[row] == chrom[row - 1] else 0
            agreement = marker @ pattern
            flipped[row] = agreement < 0 and agreement < limit * np.linalg.norm(pattern)
            pattern += -marker if flipped[row] else marker
    if not flipped.any():
        return genotypes
    flipped ^= (np.bincount(chrom, flipped) > np.bincount(chrom) / 2)[chrom]
    log.log(
        logging.INFO if genotypes.by_allele else logging.WARNING,
        "%s: %d markers (%s) were out of phase with their neighbours, and now count their other allele.",
        genotypes.name, flipped.sum(), examples(genotypes.ids[flipped]),
    )  # fmt: skip
    return flip(genotypes, flipped, highest)


def _interpolated(markers: pd.DataFrame) -> Array:
    known = markers.dropna(subset="cm")
    if known.empty:
        return np.full(len(markers), np.nan)
    return np.asarray(
        markers["cm"].where(markers["cm"].notna(), np.interp(markers["bp"], known["bp"], known["cm"]))
    )
