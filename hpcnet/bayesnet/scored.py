"""What every network method is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.bayesnet.known_edges import KnownEdges

if TYPE_CHECKING:
    from hpcnet.eqtl.genome import Genome


@dataclass(frozen=True)
class Problem:
    nodes: pd.Index  # genes, then traits
    expression: Array  # (node, sample) float32: covariates regressed out, unit variance, NaN where missing
    covariates: Array  # (sample, k): those that were regressed out
    known: KnownEdges = field(default_factory=KnownEdges)
    genetics: str = "none"  # "all" or "cis" only with `genome` and `eqtls`
    genome: Genome | None = None
    eqtls: pd.DataFrame | None = None
    own_markers: Array = field(default_factory=lambda: np.empty(0, np.int64))  # by node, a marker's row or -1
    seeds: int = 1
    seed: int = 0


@dataclass(frozen=True)
class ScoredEdges:
    """Edges between numbered nodes. `evidence` holds further columns, `weight` first."""

    source: Array
    target: Array
    score: Array
    evidence: dict[str, Array]
    halves: tuple[Array, Array] | None = None  # the scores from the even seeds alone, and from the odd ones
    marker_edges: pd.DataFrame | None = None  # marker (its row), target, score, weight and further columns
