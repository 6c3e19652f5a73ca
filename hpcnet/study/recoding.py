"""Storing genotypes as the design requires, and naming or changing the counted allele."""

import logging
from dataclasses import replace

import numpy as np

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.coding import TWO_CLASS, Coding
from hpcnet.study.design import MAX_STRAY_SHARE, Survey
from hpcnet.study.matrix import Matrix, translate
from hpcnet.study.store import MISSING, NOT_0, NOT_2

log = logging.getLogger("hpcnet")


def fit_design(genotypes: Matrix, seen: Survey, cross: str, coding: Coding | None) -> Matrix:
    """Check the genotypes against the design. A two-class design is stored as 0 and 1."""
    if cross == "f2" and seen.are_calls and seen.dosages.size >= 200 and seen.shares.min() == 0:
        raise InputError(
            f"{genotypes.name} has only two genotypes ({coding or 'at each marker'}), and an F2 has three. "
            f"Give --cross as one of {', '.join(TWO_CLASS)}."
        )
    if cross not in TWO_CLASS:
        return genotypes
    if not seen.are_calls:
        return (
            genotypes.converted(lambda block, _: block / 2) if np.nanmax(seen.dosages) > 1.05 else genotypes
        )
    if genotypes.by_allele and cross == "backcross" and seen.shares[1] > MAX_STRAY_SHARE:
        return _fold_backcross(genotypes)
    low, high = seen.classes
    stray = 3 - low - high
    if seen.shares[stray] > MAX_STRAY_SHARE:
        raise InputError(
            f"{genotypes.name} has three genotypes ({coding or '0/1/2'}), the rarest in "
            f"{seen.shares[stray]:.0%} of the calls, and a {cross} design has two. Give --cross f2 or "
            "population, or name the code that means missing with --missing-genotype."
        )
    if seen.shares[stray] > 0:
        code = repr(coding.code(stray)) if coding else "the heterozygote"
        log.warning(
            "%s: a %s design has two genotypes; the third (%s, %.2g%% of the calls) is taken as missing.",
            genotypes.name, cross, code, 100 * seen.shares[stray],
        )  # fmt: skip
    return _fold(genotypes, low, high, cross, coding)


def _fold(genotypes: Matrix, low: int, high: int, cross: str, coding: Coding | None) -> Matrix:
    markers = genotypes.known
    autosomal = np.full(3, MISSING, np.int8)
    autosomal[[low, high]] = 0, 1
    x_linked = autosomal.copy()
    if cross == "backcross" and high - low == 1:
        x_linked[3 - low - high] = autosomal[1]  # a male with the other parent's X
    on_x = (markers["chrom"] == "X").to_numpy()
    if coding is not None and coding.alleles is None:
        genotypes = name_alleles(genotypes, coding.code(low), coding.code(high))
    return genotypes.converted(
        lambda block, rows: np.where(
            on_x[rows, None], translate(block, x_linked), translate(block, autosomal)
        )
    )


def name_alleles(genotypes: Matrix, other: str, counted: str) -> Matrix:
    """Name the alleles of the markers that have no names for them."""
    markers = genotypes.known.copy()
    markers.loc[markers["counted_allele"] == "", ["other_allele", "counted_allele"]] = other, counted
    return replace(genotypes, labels=markers)


def _fold_backcross(genotypes: Matrix) -> Matrix:
    """Heterozygotes carry the donor's allele, which is the rarer one."""
    common = np.concatenate(
        [
            (genotypes.read(rows) == 2).sum(axis=1) > (genotypes.read(rows) == 0).sum(axis=1)
            for rows in genotypes.blocks()
        ]
    )
    folded = flip(genotypes, common, 2).converted(lambda block, _: np.minimum(block, 1))
    return replace(folded, by_allele=False)


def flip(genotypes: Matrix, flipped: Array, highest: int) -> Matrix:
    """Count the other allele at some markers."""
    markers = genotypes.known
    counted, other = markers["counted_allele"], markers["other_allele"]
    markers = markers.assign(
        counted_allele=counted.mask(flipped, other), other_allele=other.mask(flipped, counted)
    )
    calls = np.array([highest, highest - 1, 0, NOT_2, NOT_0], np.int8)

    def convert(block: Array, rows: Array) -> Array:
        return np.where(
            flipped[rows, None], translate(block, calls) if block.dtype == np.int8 else highest - block, block
        )

    return replace(genotypes.converted(convert), labels=markers)
