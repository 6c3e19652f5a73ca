"""A population of any size, written quickly as PLINK files and tables, with planted effects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hpcnet.pipeline.outputs import write_tsv
from hpcnet.simulate.cohort import spread_out
from hpcnet.simulate.simulation import numbered

LD_BLOCK = 5  # neighbouring SNPs that share most of their haplotypes
BLOCKS_A_WRITE = 4000
CLASS_SNPS, CLASS_GENES = 10, 20
TRAIT = "status"

# A byte of haplotypes holds two alleles of each of four people.
_BYTES = np.arange(256)
_DOSAGES = np.stack([(_BYTES >> bit & 1) + (_BYTES >> bit + 1 & 1) for bit in (0, 2, 4, 6)], axis=1)
_BED = (np.array([3, 2, 0])[_DOSAGES] << [0, 2, 4, 6]).sum(1).astype(np.uint8)


@dataclass(frozen=True)
class Planted:
    folder: Path
    expression: pd.DataFrame
    blocks: pd.Series  # each marker's LD block
    eqtl: pd.DataFrame  # gene, marker
    edges: pd.DataFrame  # source, target
    signature: list[str]

    def files(self):
        """The arguments of `import_study`, but for the expression."""
        names = {"genotypes": "people.bed", "genes": "genes.tsv", "traits": "traits.tsv"}
        return {option: self.folder / name for option, name in names.items()}


def write_population(folder, samples, markers, genes, seed=0):
    """Three genes in four have a cis eQTL, and half have a parent gene. Ten SNPs raise the risk of being a
    case, which shifts twenty genes.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    people, snp_ids, gene_ids = (
        numbered(*what)
        for what in (("p", samples, "sample"), ("rs", markers, "marker"), ("g", genes, "gene"))
    )
    chrom, bp = spread_out(markers)
    home = np.sort(rng.choice(markers, genes, replace=genes > markers))  # the SNP at each gene's start
    risk = rng.choice(markers, CLASS_SNPS, replace=False)
    dosages = _write_bed(folder / "people.bed", samples, markers, np.append(home, risk), rng)
    dosages = (dosages - dosages.mean(1, keepdims=True)) / dosages.std(1, keepdims=True).clip(0.1)
    bim = pd.DataFrame({"chrom": chrom, "id": snp_ids, "cm": 0, "bp": bp, "a1": "A", "a2": "G"})
    fam = pd.DataFrame({"family": people, "id": people, "father": 0, "mother": 0, "sex": 0, "trait": -9})
    for table, name in ((bim, "people.bim"), (fam, "people.fam")):
        table.to_csv(folder / name, sep="\t", header=False, index=False)

    case = dosages[genes:].sum(0) + rng.normal(0, 1.5, samples) > 0
    has_eqtl = rng.random(genes) < 0.75
    levels = rng.standard_normal((genes, samples), np.float32)
    levels += (has_eqtl * _effects(genes, rng))[:, None] * dosages[:genes]
    shifted = rng.choice(genes, CLASS_GENES, replace=False)
    levels[shifted] += case
    order = rng.permutation(genes)
    places = np.arange(genes // 2, genes)
    sources, targets = order[rng.integers(places)], order[places]
    for source, target, weight in zip(sources, targets, _effects(len(places), rng), strict=True):
        levels[target] += weight * levels[source]

    place = {"gene": gene_ids, "chrom": chrom[home], "start": bp[home], "end": bp[home] + 10_000}
    write_tsv(folder / "genes.tsv", pd.DataFrame(place))
    write_tsv(
        folder / "traits.tsv", pd.DataFrame({"sample": people, TRAIT: np.where(case, "case", "control")})
    )
    return Planted(
        folder,
        pd.DataFrame((8 + levels / 2).round(3), gene_ids, people),
        pd.Series(np.arange(markers) // LD_BLOCK, snp_ids),
        pd.DataFrame({"gene": gene_ids[has_eqtl], "marker": snp_ids[home[has_eqtl]]}),
        pd.DataFrame({"source": gene_ids[sources], "target": gene_ids[targets]}),
        [*snp_ids[risk], *gene_ids[shifted]],
    )


def _effects(count, rng):
    return (rng.choice([-1, 1], count) * rng.uniform(0.35, 0.7, count)).astype(np.float32)


def _write_bed(path, samples, markers, wanted, rng):
    """Stream the genotypes to the file, and return the dosages of the `wanted` markers."""
    width, dosages = -(-samples // 4), np.empty((len(wanted), samples), np.float32)

    def coins(*shape):
        return np.frombuffer(rng.bytes(np.prod(shape) * width), np.uint8).reshape(*shape, width)

    with path.open("wb") as file:
        file.write(bytes([0x6C, 0x1B, 0x01]))
        for start in range(0, markers, LD_BLOCK * BLOCKS_A_WRITE):
            blocks = min(BLOCKS_A_WRITE, -(-(markers - start) // LD_BLOCK))
            # Each further coin halves a block's allele frequency: 1/2, 1/4 or 1/8.
            unused = np.uint8(255) * (
                rng.integers(3, size=(blocks, 1, 1)) < np.arange(3)[:, None, None, None]
            )
            alleles = np.bitwise_and.reduce(coins(3, blocks, LD_BLOCK + 1) | unused)
            redrawn = np.bitwise_and.reduce(coins(3, blocks, LD_BLOCK))
            haplotypes = (alleles[:, :1] & ~redrawn | alleles[:, 1:] & redrawn).reshape(-1, width)
            haplotypes = haplotypes[: markers - start]
            file.write(_BED[haplotypes].data)
            here = (wanted >= start) & (wanted < start + len(haplotypes))
            dosages[here] = _DOSAGES[haplotypes[wanted[here] - start]].reshape(-1, 4 * width)[:, :samples]
    return dosages
