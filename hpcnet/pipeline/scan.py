"""`hpcnet.scan`: map eQTLs."""

import logging
import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl import placement, swaps
from hpcnet.eqtl.cross import Cross
from hpcnet.eqtl.curves import WHOLE_GENOME, curve_table, curves_around, named_genes, strongest_genes
from hpcnet.eqtl.factors import remove_factors
from hpcnet.eqtl.genome import Genome, load_genome
from hpcnet.eqtl.mapping import Mapping, find_peaks
from hpcnet.eqtl.models import LEAST_DF, MAF, Setup, set_up
from hpcnet.eqtl.permutations import MOST_PERMUTATIONS, permutation_test
from hpcnet.errors import InputError
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import Run, start_run
from hpcnet.study.dataset import Dataset
from hpcnet.study.store import Study

log = logging.getLogger("hpcnet")

LEAST_STEP = 0.01  # cM


class ScanResult(Result):
    @property
    def peaks(self) -> pd.DataFrame:
        """eqtl.tsv, the strongest peak first."""
        return self.table("eqtl")

    @property
    def curves(self) -> pd.DataFrame:
        """LOD scores along the genome, of the genes that were named or else of the strongest."""
        return self.table("curves")

    @property
    def genes(self) -> pd.DataFrame:
        """Each gene's best peak, or the reason that it has none."""
        return self.table("gene_summary")

    @property
    def permutations(self) -> pd.DataFrame:
        """Each gene's threshold, permutation p-value and q-value."""
        return self.table("permutations")

    @property
    def swaps(self) -> pd.DataFrame:
        """Samples whose expression fits another sample's genotypes."""
        return self.table("swaps")


def scan(
    study: Study | str | os.PathLike[str],
    *,
    lod: float | None = None,
    cis_window: float | str | None = None,
    permutations: int = 0,
    kinship: bool = False,
    curves: str | Iterable[str] | None = None,
    method: str = "hk",
    step: float = 0,
    maf: float = MAF,
    cis_only: bool = False,
    all_pairs: bool = False,
    **options: Unpack[Options],
) -> ScanResult:
    """Test every gene at every marker, and keep the peaks.

    lod: the least LOD score kept. By default 3 in a cross; in a population it follows the number of tests.
    cis_window: how far cis reaches, such as "500kb" or "10cM". The default is 1 Mb around the gene in a
        population, and 5 cM around the support interval in a cross.
    permutations: how many to run for each gene's threshold and p-value; in cis, for a population.
    kinship: fit a mixed model, with kinship from the other chromosomes.
    curves: genes whose LOD score is kept at every marker.
    method: "hk" for regression on expected genotypes, or "em" for maximum likelihood in a cross.
    step: in a cross, also test every so many cM between the markers.
    maf: in a population, the least minor allele frequency of a variant that is tested.
    cis_only: keep cis peaks only; a population's other pairs are not tested.
    all_pairs: in a population, keep every variant that passes, and not only the best of each locus.
    """
    _check(lod, permutations, step, maf)
    names = curves.split(",") if isinstance(curves, str) else [] if curves is None else curves
    names = [name for name in (str(name).strip() for name in names) if name]
    factors = options.get("factors") or 0
    model: dict[str, Any] = {
        "method": method,
        "step": float(step),
        "maf": float(maf),
        "kinship": bool(kinship),
        "permutations": permutations,
        "factors": factors,
    }
    free: dict[str, Any] = {"lod": lod, "curves": names, "cis_only": cis_only, "all_pairs": all_pairs}
    # A population's permutations are run within the window.
    (model if permutations else free)["cis_window"] = cis_window
    with start_run("scan", study, options, model=model, free=free) as run:
        window = placement.cis_window(cis_window, run.study.cross != "population")
        data = run.dataset()
        genome = load_genome(data)
        _check_design(data, genome, step=step, cis_only=cis_only, all_pairs=all_pairs)
        data, factors = remove_factors(data, genome, run.engine, factors)
        setup = set_up(data, genome, method=method, kinship=kinship, step=step, maf=maf)
        drawn = named_genes(names, data.genes, len(setup.genome))
        if not names and (kinship or method == "em") and len(setup.genome) <= WHOLE_GENOME:
            # These scans are too slow to repeat for the curves, so a plain one picks the genes beforehand.
            plain = Setup(genome, setup.residuals, maf=maf)
            preview = find_peaks(plain, data.genes, run.engine, "preview", lod=None, window=window)
            drawn = np.sort(strongest_genes(preview)["gene"])
        mapping = find_peaks(
            setup,
            data.genes,
            run.engine,
            "scan",
            lod=lod,
            window=window,
            cis_only=cis_only,
            all_pairs=all_pairs,
            curves=drawn,
        )
        if rare := len(setup.genome) - mapping.markers:
            log.warning("%s variants are rarer than --maf %g, and were not tested.", f"{rare:,}", maf)
        table = mapping.table
        if permutations:
            by_gene, table = permutation_test(setup, data.genes, mapping, run.engine, permutations, run.seed)
            run.write("permutations", by_gene)
        run.write("eqtl", table)
        run.write("gene_summary", _gene_summary(setup, data.genes, mapping, cis_only))
        run.write("curves", _curves(setup, data.genes, mapping, drawn))
        run.note(factors=factors, cis_window=str(window))
        _report_swaps(run, setup, data, mapping)
        _report_peaks(run, mapping)
        return run.finish(ScanResult)


def _check(lod: float | None, permutations: int, step: float, maf: float) -> None:
    if lod is not None and not (isinstance(lod, Real) and 0 <= lod < np.inf):
        raise InputError(f"--lod is {lod!r}. Use a number, 0 or more.")
    if not (isinstance(permutations, Integral) and 0 <= permutations <= MOST_PERMUTATIONS):
        raise InputError(
            f"--permutations is {permutations!r}. Use a whole number from 0 to {MOST_PERMUTATIONS:,}."
        )
    if not (isinstance(step, Real) and (step == 0 or LEAST_STEP <= step < np.inf)):
        raise InputError(f"--step is {step!r}. Use 0 for the markers alone, or at least {LEAST_STEP} cM.")
    if not (isinstance(maf, Real) and 0 <= maf <= 0.5):
        raise InputError(f"--maf is {maf!r}. Use a frequency from 0 to 0.5.")


def _check_design(data: Dataset, genome: Genome, *, step: float, cis_only: bool, all_pairs: bool) -> None:
    if step and not isinstance(genome, Cross):
        raise InputError("--step needs the genotype calls of a cross. Leave it out to test the variants.")
    if all_pairs and genome.is_cross:
        raise InputError(
            "--all-pairs is for populations. In a cross, --curves gives the score at every marker."
        )
    placed = placement.is_placed(genome.markers, data.genes)
    if cis_only and not placed.any():
        raise InputError(
            "--cis-only needs positions in bp of genes and markers. Import --genes and --markers."
        )
    if not placed.any():
        log.warning("Cis is unknown, as the study does not place both genes and markers on one map.")


def _gene_summary(setup: Setup, genes: pd.DataFrame, mapping: Mapping, cis_only: bool) -> pd.DataFrame:
    """One row for every gene, so that none is left without a result or a reason."""
    peaks = np.bincount(mapping.peaks["gene"], minlength=len(genes))
    reasons: dict[str, Array] = {
        "mapped": peaks > 0,
        "too few samples": setup.null_df < LEAST_DF,
        "no variation beyond the covariates": setup.residuals.norms == 0,
    }
    if cis_only:
        reasons["no position"] = ~placement.is_placed(setup.genome.markers, genes)
    if cis_only and mapping.windows is not None:
        reasons["no variant in the cis window"] = mapping.cis_markers == 0
    status = np.select(list(reasons.values()), list(reasons), "no peak above the threshold")
    summary = pd.DataFrame(
        {"gene": genes.index, "status": status, "samples": setup.residuals.counts, "peaks": peaks}
    )
    if untested := len(genes) - len(setup.testable):
        log.warning("%d of the genes cannot be tested; gene_summary.tsv says why.", untested)
    best = mapping.table.drop_duplicates("gene")[["gene", "marker", "chrom", "lod", "cis"]]
    return summary.merge(best, how="left", on="gene").sort_values("lod", ascending=False, kind="stable")


def _curves(setup: Setup, genes: pd.DataFrame, mapping: Mapping, drawn: Array) -> pd.DataFrame:
    """Of the genes that the scan drew, or else of its strongest."""
    scores = mapping.curves
    if not len(drawn):
        peaks = strongest_genes(mapping)
        drawn, scores = curves_around(setup, peaks["gene"], peaks["marker"])
    return curve_table(setup.genome.markers, genes.index.take(drawn), scores)


def _report_peaks(run: Run, mapping: Mapping) -> None:
    table = mapping.table
    run.note(lod=mapping.lod, cis_lod=mapping.cis_lod, tests=mapping.tests, peaks=len(table))
    log.info(
        "%s peaks in %s genes at LOD %g%s; %s have q < 0.05.",
        f"{len(table):,}",
        f"{table['gene'].nunique():,}",
        mapping.lod,
        f" ({mapping.cis_lod:g} in cis)" if mapping.cis_lod != mapping.lod else "",
        f"{(table['q'] < 0.05).sum():,}",
    )


def _report_swaps(run: Run, setup: Setup, data: Dataset, mapping: Mapping) -> None:
    eqtls = swaps.strong_eqtls(mapping)
    found = swaps.find_swaps(setup, data.expression, eqtls, data.study.samples.take(data.samples))
    run.write("swaps", found)
    run.note(swap_check_eqtls=len(eqtls))
    if len(eqtls) < swaps.LEAST_EQTLS:
        log.info(
            "Sample labels were not checked: that needs %d strong eQTLs that reach --lod.", swaps.LEAST_EQTLS
        )
    if len(found):
        pairs = list(found["sample"] + " fits " + found["fits"].replace("", "no sample"))
        log.warning(
            "Sample labels look swapped. These expression profiles do not fit their own genotypes: %s%s. "
            "Correct the labels, or leave the samples out with --only-samples; see swaps.tsv.",
            ", ".join(pairs[:10]),
            f" and {len(pairs) - 10} more" if len(pairs) > 10 else "",
        )
