"""Simulate the paper's set-up, fit it, and count the edges."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import hpcnet
from hpcnet.simulate.scenarios import simulate_scenario
from hpcnet.simulate.simulation import Simulation
from hpcnet.study.store import Study


@contextmanager
def simulated(*, positions: bool = False, **settings: Any) -> Iterator[tuple[Study, Simulation]]:
    """A throw-away study, with no map or gene positions unless asked, and the truth behind it."""
    truth = simulate_scenario("structural", **settings)
    tables = {"markers": truth.markers, "genes": truth.genes} if positions else {}
    with TemporaryDirectory() as folder:
        matrices = {"genotypes": truth.genotypes, "expression": truth.expression}
        yield hpcnet.import_study(Path(folder) / "study.zarr", cross=truth.cross, **matrices, **tables), truth


def power_and_fdr(edges: pd.DataFrame, truth: Simulation) -> dict[str, float]:
    right = len(edges.merge(truth.true_edges, on=["source", "target"]))
    return {"power": right / len(truth.true_edges), "fdr": (len(edges) - right) / max(len(edges), 1)}
