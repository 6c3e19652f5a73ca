"""From a study's genes and markers to the rows of a System, and back to their names and units."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import residuals
from hpcnet.errors import InputError
from hpcnet.sem.equations import System
from hpcnet.sem.instruments import Instruments

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

FEWEST_DOF = 5


@dataclass(frozen=True)
class Variables:
    """`lengths` restores each row of the system to its own units; `marker_rows` places its markers."""

    system: System
    lengths: Array
    ids: pd.Index
    marker_rows: Array


def build_variables(data: Dataset, genome: Genome, instruments: Instruments, covariates: Array) -> Variables:
    """Covariates leave genes and markers alike, which keeps every equation as it was."""
    private = np.setdiff1d(instruments.own[instruments.own >= 0], instruments.shared)
    rows = np.concatenate([instruments.shared, private]).astype(np.intp)
    fitted = residuals(np.concatenate([data.expression, genome.additive(rows)]), covariates)
    genes, dof = len(data.genes), len(covariates) - fitted.basis.shape[1]
    if dof < FEWEST_DOF:
        raise InputError(
            f"{len(covariates)} samples are too few beside {fitted.basis.shape[1] - 1} covariates and hidden "
            f"factors. Structural equations need {FEWEST_DOF + 1} samples more than those."
        )
    variable = np.full(len(genome) + 1, -1, np.int32)  # the last is for padding
    variable[rows] = np.where(fitted.norms[genes:] > 0, genes + np.arange(len(rows)), -1)
    system = System(
        fitted.values, variable[instruments.own], instruments.own_cost, dof, len(instruments.shared)
    )
    return Variables(system, fitted.norms, data.genes.index.append(genome.markers.index[rows]), rows)
