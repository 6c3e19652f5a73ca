"""A simulated study on disk, beside the truth behind it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.importing import import_study
from hpcnet.pipeline.outputs import write_tsv
from hpcnet.simulate.scenarios import simulate_scenario
from hpcnet.study.store import Study
from hpcnet.study.tables import Source, source_name

STUDY = "study.zarr"


@dataclass(frozen=True)
class SimulatedStudy:
    study: Study
    true_edges: pd.DataFrame
    true_eqtl: pd.DataFrame | None


def simulate(
    folder: str | os.PathLike[str],
    scenario: str = "bxd-strong",
    *,
    seed: int = 0,
    network: Source = None,
    force: bool = False,
    **settings: Any,
) -> SimulatedStudy:
    """Write study.zarr, true_edges.tsv and true_eqtl.tsv into `folder`.

    `settings` change the scenario: samples, genes and its own, such as heritability or correlation. `network`
    is a table of source and target to simulate in place of its wiring. `force` replaces another simulation.
    """
    folder = Path(folder)
    paths = {name: folder / f"{name}.tsv" for name in ("true_edges", "true_eqtl")}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the simulation.")
    if seed < 0:
        raise InputError(f"--seed is {seed}. Use a whole number, 0 or more.")
    for path in paths.values():
        if path.exists() and not (folder / STUDY).exists() and not force:
            raise InputError(f"{path} exists and would be overwritten. Give --force, or another folder.")
    if network is not None:
        settings["network"] = read_edges(network)
        if settings["network"].empty:
            raise InputError(f"{source_name(network)} has no edges. Give a table of source and target.")
    drawn = simulate_scenario(scenario, seed=seed, **settings)
    study = import_study(
        folder / STUDY,
        genotypes=drawn.genotypes,
        expression=drawn.expression,
        markers=drawn.markers,
        genes=drawn.genes,
        traits=drawn.traits,
        cross=drawn.cross,
        force=force,
    )
    for name, path in paths.items():
        if (table := getattr(drawn, name)) is None:
            path.unlink(missing_ok=True)
        else:
            write_tsv(path, table)
    return SimulatedStudy(study, drawn.true_edges, drawn.true_eqtl)
