"""What VCF and PLINK files have in common: named alleles, and IDs that may be absent or repeated."""

from dataclasses import replace

import pandas as pd

from hpcnet.study.chromosomes import normalise
from hpcnet.study.matrix import Matrix


def with_variants(matrix: Matrix, variants: pd.DataFrame) -> Matrix:
    """Label a matrix by its variants' id, chrom, cm, bp, counted_allele and other_allele.

    Variants without an ID are named chrom:bp:other:counted, and a repeated ID gets the same as a suffix.
    """
    variants = variants.assign(chrom=normalise(variants["chrom"]).replace("0", ""))  # PLINK's "unplaced"
    ids = variants.pop("id")
    unnamed = ids == "."
    unclear = unnamed | ids.duplicated(keep=False)
    if unclear.any():
        parts = variants[unclear]
        position = parts["chrom"] + ":" + parts["bp"].fillna(0).astype("int64").astype(str)
        full = position + ":" + parts["other_allele"] + ":" + parts["counted_allele"]
        ids = ids.mask(unclear, full.where(unnamed[unclear], ids[unclear] + ":" + full))
    index = pd.Index(ids, dtype=str, name=None).rename(None)
    labelled = replace(matrix, ids=index, labels=variants.set_axis(index), by_allele=True, read_columns=None)
    return labelled.without(index.duplicated(), "marker", "a second record of the same variant")
