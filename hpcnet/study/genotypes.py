"""The steps from a file's genotypes to a study's: decode, place on the map, settle the design."""

import logging
from collections.abc import Sequence

import pandas as pd

from hpcnet.study.annotation import annotate
from hpcnet.study.coding import TWO_CLASS, decode
from hpcnet.study.design import infer_design, survey
from hpcnet.study.formats.cross import Cross
from hpcnet.study.linkage import check_map, in_map_order, in_phase, informative_markers, placed_markers
from hpcnet.study.matrix import Matrix
from hpcnet.study.recoding import fit_design, name_alleles

log = logging.getLogger("hpcnet")


def settle_genotypes(
    genotypes: Matrix,
    markers: pd.DataFrame | None,
    cross_file: Cross | None,
    design: str | None,
    codes: Sequence[str],
    missing: Sequence[str],
) -> tuple[Matrix, str, str]:
    """The genotypes as they will be stored, the design, and the file's coding in words."""
    design = design or (cross_file.design if cross_file else None)
    coding = cross_file.coding if cross_file else None
    if coding is None:
        genotypes, coding = decode(genotypes, design, codes, missing)
    unsorted = annotate(genotypes, None, genotypes=True)
    genotypes = in_map_order(annotate(unsorted, markers, genotypes=True))
    seen = survey(genotypes)
    if markers is not None and not genotypes.ids.equals(unsorted.ids):
        check_map(survey(unsorted), seen, genotypes.name, markers.attrs["name"])
    if design is None:
        design, evidence = infer_design(seen, coding, is_cross=cross_file is not None)
        log.info("Design: %s (%s). --cross sets another.", design, evidence)
    genotypes = fit_design(genotypes, seen, design, coding)
    if not genotypes.by_allele:
        genotypes = name_alleles(genotypes, "A", "B")
    if design != "population":
        genotypes = informative_markers(placed_markers(genotypes))
        # R/qtl's files count one parent's allele by definition; without a map there are no neighbours.
        if cross_file is None and (genotypes.by_allele or genotypes.known["chrom"].iloc[0] != ""):
            genotypes = in_phase(genotypes, 1 if design in TWO_CLASS else 2)
    description = str(coding) if coding else "allele counts" if seen.are_calls else "dosages"
    return genotypes, design, description
