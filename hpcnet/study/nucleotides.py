"""Genotypes written as nucleotides (AG, A/G, or IUPAC's R), where each marker has its own two alleles."""

import re
from dataclasses import replace

import numpy as np

from hpcnet.study.labels import with_alleles
from hpcnet.study.matrix import Matrix
from hpcnet.study.store import MISSING

BASES = "ACGTDI"  # arrays write deletions and insertions as D and I
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}


def are_nucleotides(codes: list[str]) -> bool:
    """Codes that two letters explain, such as A and C, may as well stand for the two parents of a cross."""
    pairs = [_pair(code) for code in codes]
    return all(pairs) and len(set("".join(pairs)) & set("ACGT")) > 2


def decode_nucleotides(matrix: Matrix, words: list[str]) -> Matrix:
    """Count the allele that comes later in the alphabet, a choice that does not depend on the samples."""
    pairs = [_pair(word) for word in words]
    masks = np.array([sum(1 << BASES.index(base) for base in set(pair)) for pair in pairs], np.uint8)
    seen = np.concatenate(
        [np.bitwise_or.reduce(masks[matrix.read(rows)], axis=1) for rows in matrix.blocks()]
    )
    alleles = [[base for bit, base in enumerate(BASES) if mask >> bit & 1] for mask in range(2 ** len(BASES))]
    counted = np.array([bases[-1] if bases else "" for bases in alleles])
    other = np.array([bases[0] if len(bases) > 1 else "" for bases in alleles])
    calls = np.array([[pair.count(base) if pair else MISSING for pair in pairs] for base in counted], np.int8)
    decoded = replace(
        matrix.converted(lambda block, rows: calls[seen[rows, None], block]),
        by_allele=True,
        labels=with_alleles(matrix.ids, matrix.labels, other[seen], counted[seen]),
    )
    biallelic = np.bitwise_count(seen) <= 2
    return decoded.without(~biallelic, "marker", "more than two alleles")


def _pair(code: str) -> str:
    """The two bases, or "" if the code is not a nucleotide genotype."""
    if code in IUPAC:
        return IUPAC[code]
    found = re.fullmatch(rf"([{BASES}])[/|: ]?([{BASES}])?", code)
    return "".join(found.groups(found[1])) if found else ""
