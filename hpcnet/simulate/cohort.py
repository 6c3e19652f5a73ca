"""Unrelated patients in two classes, with a planted phenotype-centric network among many idle variables."""

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.simulate.simulation import Simulation, numbered

TRAIT = "subtype"
CLASSES = ("A", "B")
MINORITY = 8 / 28
CHROMOSOMES, CHROMOSOME_BP = 22, 130_000_000
PLANTED_SNPS, PLANTED_GENES = 12, 6


def simulate_cohort(
    *,
    rng: np.random.Generator,
    samples: int = 28,
    genes: int = 50_000,
    markers: int = 100_000,
    effect: float = 1.0,
) -> Simulation:
    """The defaults are the shape of the leukaemia study in the phenotype-centric network's paper.

    Twelve SNPs differ between the classes by 3 `effect` in the log odds of their allele. Four genes differ by
    2 `effect` residual standard deviations. Two of those also have a planted SNP as an eQTL, and the other
    two each drive a further gene. With no `effect`, nothing depends on the class.
    """
    if markers < PLANTED_SNPS or effect < 0:
        raise InputError(f"A cohort needs at least {PLANTED_SNPS} markers, and an effect of 0 or more.")
    patients = numbered("p", samples, "sample")
    snp_ids, gene_ids = numbered("snp", markers, "marker"), numbered("g", genes, "gene")
    in_a = rng.permutation(samples) < round(MINORITY * samples)
    side = np.where(in_a, 0.5, -0.5)

    frequency = rng.uniform(0.1, 0.5, (markers, 1)).astype(np.float32)
    calls = (rng.random((2, markers, samples), np.float32) < frequency).sum(0, dtype=np.int8)
    snps = rng.choice(markers, PLANTED_SNPS, replace=False)
    log_odds = (
        rng.uniform(-0.5, 0.5, (PLANTED_SNPS, 1)) + 3 * effect * rng.choice([-1, 1], (PLANTED_SNPS, 1)) * side
    )
    calls[snps] = rng.binomial(2, 1 / (1 + np.exp(-log_odds)))

    levels = rng.standard_normal((genes, samples), np.float32)
    planted = rng.choice(genes, PLANTED_GENES, replace=False)
    levels[planted[:4]] += 2 * effect * side
    # Each eQTL pushes its gene the way that the class does, so that the screen can see the gene.
    levels[planted[:2]] += np.sign(log_odds[:2] @ side)[:, None] * calls[snps[:2]]
    levels[planted[4:]] += levels[planted[2:4]]
    levels = rng.normal(7, 1, (genes, 1)).astype(np.float32) + 0.5 * levels

    edges = [
        (gene_ids[source], gene_ids[target], 1.0)
        for source, target in zip(planted[2:4], planted[4:], strict=True)
    ]
    if effect:
        edges += [(TRAIT, child, effect) for child in (*snp_ids[snps], *gene_ids[planted[:4]])]
    marker_chrom, marker_bp = spread_out(markers)
    gene_chrom, gene_bp = spread_out(genes)
    return Simulation(
        genotypes=pd.DataFrame(calls, snp_ids, patients),
        expression=pd.DataFrame(levels, gene_ids, patients),
        cross="population",
        true_edges=pd.DataFrame(edges, columns=["source", "target", "weight"]),
        markers=pd.DataFrame({"chrom": marker_chrom, "bp": marker_bp}, snp_ids),
        genes=pd.DataFrame({"chrom": gene_chrom, "start": gene_bp, "end": gene_bp + 10_000}, gene_ids),
        traits=pd.DataFrame({TRAIT: np.where(in_a, *CLASSES)}, patients),
        true_eqtl=pd.DataFrame({"gene": gene_ids[planted[:2]], "marker": snp_ids[snps[:2]]}),
    )


def spread_out(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Chromosomes and positions, evenly along the genome."""
    chromosome, bp = np.divmod(np.arange(count) * (CHROMOSOMES * CHROMOSOME_BP // count), CHROMOSOME_BP)
    return (chromosome + 1).astype(str), bp + 1
