"""What a user chooses, and the priors that are fixed."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from hpcnet.errors import InputError

METHODS = ("tuned", "paper")

ALPHA = 10.0  # BDeu's prior sample size
NU = 10.0  # the Normal-Gamma prior's, with a prior variance of 1

PAPER_SNP_LBF, PAPER_GENE_LBF = 5.0, 0.0
MOST_TUNED = 2048  # the largest size that is tried by default
MOST_VARIABLES = 10_000  # in any network: the paper's search is quadratic in them
MOST_PARENTS = 6
INNER_FOLDS = 5


@dataclass(frozen=True)
class Settings:
    method: str = "tuned"
    size: int | None = None
    snp_lbf: float | None = None
    gene_lbf: float | None = None
    max_parents: int = 3
    rank: bool = False  # expression as normal scores of the training samples

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"--method is {self.method!r}. Choose from: {', '.join(METHODS)}.")
        for name, value, most in (
            ("size", 1 if self.size is None else self.size, MOST_VARIABLES),
            ("max-parents", self.max_parents, MOST_PARENTS),
        ):
            if not (isinstance(value, Integral) and 1 <= value <= most):
                raise InputError(f"--{name} is {value!r}. Use a whole number from 1 to {most}.")
        for name, least in (("snp-lbf", self.snp_lbf), ("gene-lbf", self.gene_lbf)):
            if least is not None and not (isinstance(least, Real) and not np.isnan(least)):
                raise InputError(f"--{name} is {least!r}. Use a number.")

    @property
    def paper(self) -> bool:
        return self.method == "paper"

    @property
    def chooses_size(self) -> bool:
        return not self.paper and self.size is None and self.snp_lbf is None and self.gene_lbf is None

    @property
    def inner_folds(self) -> int:
        return 0 if self.paper else INNER_FOLDS

    @property
    def shortlist(self) -> int:
        """How many variables a screen hands on. The one past the last shows what was left out."""
        return 1 + (MOST_TUNED if self.chooses_size else self.size or MOST_VARIABLES)

    def threshold(self, snps: bool) -> float:
        """The log Bayes factor that a variable must exceed."""
        given = self.snp_lbf if snps else self.gene_lbf
        if given is not None:
            return given
        if self.size:
            return -np.inf
        if self.chooses_size:
            return 0.0
        return PAPER_SNP_LBF if snps else PAPER_GENE_LBF
