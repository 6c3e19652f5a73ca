"""What is fitted at each position, and the fixed blocks of the genome that it is fitted in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from hpcnet.arrays import Array
from hpcnet.eqtl.cross import Cross
from hpcnet.eqtl.fit import Fit
from hpcnet.eqtl.genome import Genome, X
from hpcnet.eqtl.kinship import Kinship
from hpcnet.eqtl.regression import Regression
from hpcnet.eqtl.residuals import Residuals, residuals
from hpcnet.errors import InputError

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

METHODS = ("hk", "em")
MAF = 0.01  # with a rarer allele, one outlier of expression among the carriers makes a peak
LEAST_DF = 4  # an F2's X has three columns, and one more degree of freedom is needed to test them

# No size here may follow the storage chunks or the workers: a product's last bits depend on its shape.
CROSS_BLOCK = 512  # markers; whole chromosomes are added to a block until it has this many
BLOCK = 8192  # variants of a population in one task
KINSHIP_BLOCK = 32768  # larger, as each task decomposes the kinship
BLOCK_VALUES = 2**27  # fewer variants when there are very many samples
TILE = 2048  # variants in one product
TILE_VALUES = 2**21  # results of one product: they are read again while they are in the cache


class Model(Protocol):
    @property
    def genes(self) -> Array: ...

    def design(self, rows: range, stored: Array) -> Any: ...

    def batches(self, genes: Array, size: int) -> Iterator[Array]: ...

    def fit(self, design: Any, genes: Array, orders: Array | None = None) -> Fit: ...


@dataclass(frozen=True)
class Setup:
    """All that a task needs to fit any gene at any position."""

    genome: Genome
    residuals: Residuals
    method: str = "hk"
    kinship: Kinship | None = None
    maf: float = MAF

    @property
    def testable(self) -> Array:
        """The genes that have something left to explain."""
        return np.flatnonzero((self.residuals.norms > 0) & (self.null_df >= LEAST_DF))

    @property
    def null_df(self) -> Array:
        return self.residuals.counts - self.residuals.ranks

    def null_df_at(self, rows: range) -> Array:
        """Each gene's residual degrees of freedom under the null model of these positions."""
        fitted = self._residuals_at(rows)
        return fitted.counts - fitted.ranks

    def blocks(self) -> list[range]:
        """The rows of each task. Within one, the covariates, the columns and the kinship are the same."""
        genome, joinable = self.genome, False
        size = min(KINSHIP_BLOCK if self.kinship else BLOCK, BLOCK_VALUES // len(genome.samples))
        blocks: list[range] = []
        for name, rows in genome.chromosomes.items():
            ordinary = name not in (X, "") and not self.kinship and self.method == "hk"
            joinable = joinable and ordinary
            if joinable and (
                len(blocks[-1]) < CROSS_BLOCK if genome.is_cross else rows.stop - blocks[-1].start <= size
            ):
                blocks[-1] = range(blocks[-1].start, rows.stop)
            else:
                blocks += [rows] if genome.is_cross else _cut(rows, size)
            joinable = ordinary
        return blocks

    def tiles(self, rows: range) -> list[range]:
        """The parts of a block. A cross is not cut: its peaks need whole chromosomes."""
        size = min(TILE, BLOCK_VALUES // (4 * len(self.genome.samples)))
        return [rows] if self.genome.is_cross else _cut(rows, size)

    def tested(self, stored: Array) -> Array:
        """Which of these markers may have a peak."""
        return np.ones(len(stored), bool) if self.genome.is_cross else self.genome.common(stored, self.maf)

    def batch_size(self, rows: range) -> int:
        """Genes in one product with these positions."""
        return int(np.clip(TILE_VALUES // (len(rows) * self.genome.width(rows)), 64, 4096))

    def models(self, rows: range, genes: Array) -> Iterator[Model]:
        """Models that between them cover `genes` in one block."""
        fitted = self._residuals_at(rows)
        genes = genes[(fitted.norms[genes] > 0) & ((fitted.counts - fitted.ranks)[genes] >= LEAST_DF)]
        if not len(genes):
            return
        if self.kinship:
            from hpcnet.eqtl.mixed import mixed_models

            yield from mixed_models(
                self.genome, fitted, self.kinship.without(self.genome.chromosome_at(rows)), genes
            )
        elif self.method == "em":
            from hpcnet.eqtl.mixture import Mixture

            yield Mixture(Regression(self.genome, fitted, genes))
        else:
            yield Regression(self.genome, fitted, genes)

    def _residuals_at(self, rows: range) -> Residuals:
        strata = self.genome.strata(rows)
        return self.residuals if strata is None else self.residuals.given(strata)


def _cut(rows: range, most: int) -> list[range]:
    """Parts of about equal length."""
    size = math.ceil(len(rows) / math.ceil(len(rows) / most))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def set_up(
    data: Dataset,
    genome: Genome,
    *,
    method: str = "hk",
    kinship: bool = False,
    step: float = 0,
    maf: float = MAF,
) -> Setup:
    if method not in METHODS:
        raise InputError(f"--method is {method!r}. Choose from {', '.join(METHODS)}.")
    if method == "em" and kinship:
        raise InputError("--method em has no mixed model. Leave out --kinship, or use --method hk.")
    if method == "em" and not isinstance(genome, Cross):
        raise InputError("--method em needs the genotype calls of a cross. Use --method hk for dosages.")
    fitted = residuals(data.expression, data.covariates)
    samples, rank = fitted.basis.shape
    if samples - rank < LEAST_DF:
        raise InputError(
            f"{samples} samples are too few for a scan with {rank - 1} covariates, which needs "
            f"{rank + LEAST_DF}. Use more samples or fewer covariates."
        )
    # Kinship comes from the markers alone, so that a grid changes no score at them.
    relatedness = Kinship.of(genome) if kinship else None
    scanned = genome.with_grid(step) if step and isinstance(genome, Cross) else genome
    return Setup(scanned, fitted, method, relatedness, maf)
