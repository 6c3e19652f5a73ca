"""Covariates as columns of a regression."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError


def covariate_matrix(table: pd.DataFrame, name: str) -> tuple[Array, list[str], list[str]]:
    """Independent numeric columns without an intercept, their names, and the names of those left out.

    A category becomes one indicator for each level but the first. Pass only the samples in use: a column may
    be redundant among them and not in the whole study.
    """
    columns: dict[str, Array] = {}
    redundant = []
    for label, cells in table.items():
        if cells.dtype.kind == "f":
            columns[str(label)] = cells.to_numpy()
            continue
        levels = sorted(cells.unique())
        if len(levels) > max(2, len(cells) / 2):
            raise InputError(
                f"{name}: the covariate {label!r} is text with {len(levels)} different values in "
                f"{len(cells)} samples, so it would explain nearly everything. Import the study without it."
            )
        columns |= {f"{label}={level}": (cells == level).to_numpy(float) for level in levels[1:]}
        redundant += [str(label)] * (len(levels) == 1)
    basis = np.full((len(table), 1), len(table) ** -0.5)
    kept = []
    for label, values in columns.items():
        centred = residual = values - values[0]
        for _ in range(2):  # once more removes what rounding left
            residual = residual - basis @ (basis.T @ residual)
        if np.linalg.norm(residual) <= 1e-6 * np.linalg.norm(centred):
            redundant.append(label)
        else:
            kept.append(label)
            basis = np.column_stack([basis, residual / np.linalg.norm(residual)])
    if kept and len(kept) > len(table) - 4:
        raise InputError(
            f"{name}: {len(columns)} covariates leave nothing to test in {len(table)} samples. Import fewer."
        )
    matrix = np.array([columns[label] for label in kept], np.float64).reshape(len(kept), len(table))
    return np.ascontiguousarray(matrix.T), kept, redundant
