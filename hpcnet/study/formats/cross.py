"""What R/qtl and R/qtl2 files have in common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.study.coding import Coding
from hpcnet.study.matrix import Matrix, in_memory


@dataclass(frozen=True)
class Cross:
    """`phenotypes` and `covariates` are typed tables of samples. With a `coding`, the genotypes are calls."""

    genotypes: Matrix
    phenotypes: pd.DataFrame | None = None
    design: str | None = None
    coding: Coding | None = None
    covariates: pd.DataFrame | None = None


def split_phenotypes(phenotypes: pd.DataFrame) -> tuple[Matrix | None, pd.DataFrame]:
    """The numeric phenotypes as a matrix, to be scanned like genes; and the others."""
    numeric = np.array([dtype.kind == "f" for dtype in phenotypes.dtypes], bool)
    if not numeric.any():
        return None, phenotypes
    values = np.ascontiguousarray(phenotypes.loc[:, numeric].to_numpy(np.float32).T)
    matrix = in_memory(phenotypes.attrs["name"], phenotypes.columns[numeric], phenotypes.index, values)
    return matrix, phenotypes.loc[:, ~numeric]
