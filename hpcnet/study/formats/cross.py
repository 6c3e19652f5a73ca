"""What R/qtl and R/qtl2 files have in common."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.coding import Coding
from hpcnet.study.matrix import Matrix, in_memory
from hpcnet.study.variables import SEXES


@dataclass(frozen=True)
class Cross:
    """`phenotypes` and `covariates` are typed tables of samples. With a `coding`, the genotypes are calls."""

    genotypes: Matrix
    phenotypes: pd.DataFrame | None = None
    design: str | None = None
    coding: Coding | None = None
    covariates: pd.DataFrame | None = None


def sexes(cells: pd.Series, name: str) -> pd.Series:
    return _translated(cells, {**SEXES, "0": "female", "1": "male"}, f"{name}: the sex", "0 or f, and 1 or m")


def directions(cells: pd.Series, name: str) -> pd.Series:
    return _translated(cells, {"0": 0.0, "1": 1.0}, f"{name}: the cross direction", "0 or 1").astype(float)


def _translated(cells: pd.Series, codes: Mapping[str, object], what: str, choices: str) -> pd.Series:
    words = cells.str.lower().str.removesuffix(".0")
    unknown = ~words.isin([*codes, *MISSING_WORDS, "u", "unknown"])
    if unknown.any():
        sample = unknown.idxmax()
        raise InputError(f"{what} of sample {sample} is {cells[sample]!r}. Write {choices}, or NA.")
    return words.map(codes)


def split_phenotypes(phenotypes: pd.DataFrame) -> tuple[Matrix | None, pd.DataFrame]:
    """The numeric phenotypes as a matrix, to be scanned like genes; and the others."""
    numeric = np.array([dtype.kind == "f" for dtype in phenotypes.dtypes], bool)
    if not numeric.any():
        return None, phenotypes
    values = np.ascontiguousarray(phenotypes.loc[:, numeric].to_numpy(np.float32).T)
    matrix = in_memory(phenotypes.attrs["name"], phenotypes.columns[numeric], phenotypes.index, values)
    return matrix, phenotypes.loc[:, ~numeric]
